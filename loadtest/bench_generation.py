"""Generation: each engine's speed on the same prompts, in its best layout, beside its agreement with fp32."""

import random
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from loadtest.counters import describe_shares
from loadtest.generators import Generator, Wordgate
from loadtest.limits import Limits
from loadtest.measure import in_new_process
from loadtest.peer_cache import checkpoint_folder
from loadtest.reporting import print_table, progress, spread
from loadtest.workloads import Agreement, Speed, Streams
from wordgate.models import hub

AGREEMENT_COLUMNS = ("Picks fp32's token", "KL divergence, millinats", "Worst choice, nats under fp32's best")

# For each load, the speed in each run.
Speeds = list[list[Speed]]


@dataclass(frozen=True)
class Load:
    model: str
    lines: list[str]
    streams: int
    rounds: int
    tokens: int

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer  # seconds of imports, which the other parts skip

        return AutoTokenizer.from_pretrained(checkpoint_folder(self.model, hub.GENERATOR))

    def for_streams(self, count: int, prompts: int, tokens: int) -> Streams:
        """Each prompt starts with its own number, so that no cache of prefixes helps."""
        first = 1000 * count + 100 * prompts
        numbers = range(first, first + prompts + 1)
        texts = [" ".join([f"{number}.", *random.Random(number).choices(self.lines, k=tokens)]) for number in numbers]
        warm_up, *others = (self._tokenizer.encode(text, verbose=False)[:tokens] for text in texts)
        return Streams(count, others, warm_up)

    def full(self) -> list[Streams]:
        many = self.for_streams(self.streams, self.streams * self.rounds, self.tokens)
        return [many, self.for_streams(1, self.rounds + 1, self.tokens)]

    def trials(self) -> list[Streams]:
        tokens = max(1, self.tokens // 2)
        return [self.for_streams(self.streams, self.streams, tokens), self.for_streams(1, 1, tokens)]


def best_layouts(generator: Generator, trials: list[Streams]) -> list[Any]:
    """For each load, the layout that was fastest on its trial."""
    if len(generator.layouts) == 1:
        return [generator.layouts[0]] * len(trials)
    tried = [_measure(generator, layout, trials, "'s trial") for layout in generator.layouts]
    rates = ([speed.tokens_per_s for speed in speeds] for speeds in zip(*tried, strict=True))
    return [generator.layouts[each.index(max(each))] for each in rates]


def measure_speeds(layouts: Mapping[Generator, list[Any]], loads: list[Streams], runs: int) -> dict[Generator, Speeds]:
    speeds: dict[Generator, Speeds] = {generator: [[] for _ in loads] for generator in layouts}
    for _ in range(runs):
        for generator, best in layouts.items():
            for layout in dict.fromkeys(best):
                places = [place for place, each in enumerate(best) if each == layout]
                found = _measure(generator, layout, [loads[place] for place in places])
                for place, speed in zip(places, found, strict=True):
                    speeds[generator][place].append(speed)
    return speeds


def run(load: Load, generators: list[Generator], runs: int, prompts: int, limits: Limits | None) -> None:
    """With no `runs` it measures only agreement, and with no `prompts` only speed."""
    speeds, agreements, layouts = {}, {}, {generator: generator.layouts[0] for generator in generators}
    if runs:
        best = {generator: best_layouts(generator, load.trials()) for generator in generators}
        speeds = measure_speeds(best, load.full(), runs)
        layouts = {generator: each[0] for generator, each in best.items()}
    if prompts:
        agreements = in_new_process(_measure_agreement_here, layouts, load.lines, prompts, load.streams)
    header, rows = [""], {generator: [generator.name] for generator in generators}
    print(f"\n{load.model}, greedy", end="")
    if speeds:
        print(f", {load.tokens} tokens in and {load.tokens} out, distinct prompts", end="")
        for streams in (f"{load.streams} streams", "one"):
            header += [f"Tokens/s, {streams}", "Lead of Wordgate int8", "First token, s"]
        header.append("Resident, GB")
        for generator, row in rows.items():
            row += _speed_cells(speeds[generator], speeds[generators[0]])
    if agreements:
        counts = [each.tokens for each in agreements.values()]
        print(f". Agreement is over the answers to {prompts} prompts, {min(counts):,} tokens or more", end="")
        header += AGREEMENT_COLUMNS
        for generator, row in rows.items():
            row += _agreement_cells(agreements.get(generator))
    print("\n")
    print_table(header, rows.values())
    print("", *_notes(speeds, load.streams, limits), sep="\n", flush=True)


def _measure(generator: Generator, layout: Any, loads: list[Streams], what: str = "") -> list[Speed]:
    speeds = generator.measure(layout, loads)
    rates = (f"{speed.tokens_per_s:.1f} tokens/s for {load.count}" for speed, load in zip(speeds, loads, strict=True))
    progress(f"{generator.name}{what}, {speeds[0].layout}: {', '.join(rates)}")
    return speeds


def _measure_agreement_here(
    layouts: Mapping[Generator, Any], lines: Sequence[str], prompts: int, streams: int
) -> dict[Generator, Agreement]:
    from loadtest import bench_agreement  # with torch and a model in fp32, which must be gone before anything is timed

    return bench_agreement.measure(layouts, lines, prompts, streams)


def _speed_cells(speeds: Speeds, ours: Speeds) -> Iterator[str]:
    for runs, own in zip(speeds, ours, strict=True):
        yield spread([speed.tokens_per_s for speed in runs])
        yield "" if runs is own else spread([a.tokens_per_s / b.tokens_per_s for a, b in zip(own, runs, strict=True)])
        yield f"{statistics.median(speed.first_token_s for speed in runs):.2f}"
    yield f"{max(speed.peak_bytes for runs in speeds for speed in runs) / 1e9:.2f}"


def _agreement_cells(found: Agreement | None) -> list[str]:
    if not found:
        return ["The reference", "", ""]
    divergence = "" if found.divergence is None else f"{found.divergence * 1e3:.2f}"
    return [f"{found.same:.1%}", divergence, f"{found.worst_regret:.2f}"]


def _notes(speeds: Mapping[Generator, Speeds], streams: int, limits: Limits | None) -> Iterator[str]:
    for generator, (many, one) in speeds.items():
        for_one = "" if one[0].layout == many[0].layout else f"; for one stream, {one[0].layout}"
        yield f"- {generator.name}: {many[0].layout}{for_one}"
    for generator, (many, one) in speeds.items():
        if isinstance(generator, Wordgate):
            for load, runs in ((f"{streams} streams", many), ("one stream", one)):
                yield describe_shares(f"{generator.name}, {load}", [speed.rates for speed in runs], limits)
