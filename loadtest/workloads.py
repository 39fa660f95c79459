"""What the benchmarks give each contender, and what they record of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from loadtest.counters import EngineRates
from loadtest.swarm import Calls, Outcome

LEAST_SENTENCES = 12


@dataclass(frozen=True)
class Workload:
    model: str
    sentences: list[str]
    source: str
    target: str
    users: Sequence[int]
    num_beams: int | None = None  # for Wordgate, if its default is not the peers' search
    corpus: list[str] | None = None  # if `sentences` is a sample of it; fewer users get the same ones either way

    def sentences_for(self, users: int) -> list[str]:
        """The most users get them all. Fewer get three each."""
        if users == max(self.users):
            return self.sentences
        return sample_by_length(self.corpus or self.sentences, max(LEAST_SENTENCES, 3 * users))

    def shortened(self, each: int) -> "Workload":
        """For a slow peer: `each` sentences for each of the most users."""
        count = max(LEAST_SENTENCES, each * max(self.users))
        return replace(self, sentences=sample_by_length(self.sentences, count), corpus=self.sentences)

    def request(self, text: str) -> dict[str, Any]:
        search = {"num_beams": self.num_beams} if self.num_beams else {}
        return {"src_text": text, "src_lang": self.source, "tgt_lang": self.target, **search}

    def calls(self, url: str, path: str, users: int) -> Calls:
        return Calls(url, path, [json.dumps(self.request(text)).encode() for text in self.sentences_for(users)])


@dataclass(frozen=True)
class Result:
    """One contender, at one load, in one run."""

    name: str
    users: int  # 0 for the whole list in one call
    outcome: Outcome
    sentences: list[str]
    translations: list[str]
    peak_bytes: int
    layout: str = ""
    rates: EngineRates | None = None

    @property
    def copied(self) -> int:
        return sum(source == answer for source, answer in zip(self.sentences, self.translations, strict=True))


@dataclass(frozen=True)
class Streams:
    """A load on a generator: so many streams share the prompts."""

    count: int
    prompts: list[list[int]]
    warm_up: list[int]

    @property
    def length(self) -> int:
        """When speed is measured, this is the length of every prompt, and of every answer."""
        return len(self.prompts[0])


@dataclass(frozen=True)
class Speed:
    tokens_per_s: float
    first_token_s: float
    peak_bytes: int
    layout: str = ""
    rates: EngineRates | None = None


@dataclass(frozen=True)
class Agreement:
    tokens: int
    same: float  # the share of tokens that are fp32's choice too
    divergence: float | None  # the mean KL divergence from fp32, in nats, if the engine gives its scores
    worst_regret: float  # how far below its best fp32 puts any chosen token, in nats


def sample_by_length(sentences: list[str], count: int) -> list[str]:
    """In their own order. There is one from each band of lengths, so even a few cost what the whole list would."""
    if count >= len(sentences):
        return sentences
    by_length = sorted(range(len(sentences)), key=lambda place: len(sentences[place]))
    chosen = [by_length[(2 * band + 1) * len(sentences) // (2 * count)] for band in range(count)]
    return [sentences[place] for place in sorted(chosen)]
