"""Small translators: each beside its own engine, and many in one worker."""

import json
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from client import call
from loadtest import comparison, ctranslate2_peer, fxtranslate_peer
from loadtest.bench_translation import measure_wordgate, noted
from loadtest.limits import Limits
from loadtest.measure import in_new_process, sampled
from loadtest.reporting import spread
from loadtest.servers import Server, start_wordgate
from loadtest.stand_ins.echo import describe
from loadtest.stand_ins.small_echoes import ensure_firefox_echo, ensure_opus_echo
from loadtest.swarm import Calls, swarm
from loadtest.workloads import Result, Workload

PARTS = ("t5", "opus", "firefox", "many")
PEERS = ("fxtranslate", "m2m100")
T5 = "google-t5/t5-small"
# These models finish a short list in seconds, of which filling and emptying the batch would be a large part.
LEAST_FOR_BEAMS, LEAST_FOR_FIREFOX = 512, 2000
TARGETS = ("de", "fr", "es", "it", "pt", "nl", "pl", "sv", "da", "cs")


@dataclass(frozen=True)
class Contest:
    """What the comparisons share."""

    sentences: list[str]
    users: int
    peers: Collection[str]
    cores: int
    runs: int
    limits: Limits | None
    ctranslate2_layout: ctranslate2_peer.Layout | None

    def run_t5(self, source: str, target: str, references: Mapping[str, str]) -> None:
        work = replace(self._work(T5, ctranslate2_peer.BEAMS, LEAST_FOR_BEAMS), source=source, target=target)
        self._compare(work, self._ctranslate2(work), references)
        if not references:
            print("- chrF needs --reference. This model should copy next to nothing.")

    def run_opus(self) -> None:
        work = self._work(str(in_new_process(ensure_opus_echo)), ctranslate2_peer.BEAMS, LEAST_FOR_BEAMS)
        self._compare(work, self._ctranslate2(work))

    def run_firefox(self, m2m100: str | None) -> None:
        larger: list[Callable[[], Result]] = []
        if m2m100:  # It is slow, so it takes a sample, once for both tables.
            larger = [cache(partial(_served, self._work(m2m100, 2, 1).shortened(8), "Wordgate with M2M100, beam 2"))]
        for shortlist in (True, False):
            folder = in_new_process(ensure_firefox_echo, "de", shortlist)
            offline = partial(fxtranslate_peer.measure, folder, self.sentences, self.cores)
            others: list[Callable[[], Result]] = [offline, *larger] if "fxtranslate" in self.peers else larger
            self._compare(self._work(str(folder), 1, LEAST_FOR_FIREFOX), others)
        if m2m100:
            print(f"\nM2M100 is {describe(m2m100)}.")

    def _work(self, model: str, beams: int, least: int) -> Workload:
        """A very short list goes only once, since Wordgate would share the work of twins in flight."""
        laps = math.ceil(least / len(self.sentences)) if len(self.sentences) >= 8 * self.users else 1
        return Workload(model, self.sentences * laps, "en", "de", [self.users], beams)

    def _ctranslate2(self, work: Workload) -> list[Callable[[], Result]]:
        if "ctranslate2" not in self.peers:
            return []
        layout = self.ctranslate2_layout or ctranslate2_peer.best_layout(work, self.cores)
        return [partial(ctranslate2_peer.measure_offline, work, layout)]

    def _compare(
        self, work: Workload, others: Sequence[Callable[[], Result]], references: Mapping[str, str] = {}
    ) -> None:
        contenders: list[Callable[[], Result]] = [partial(_served, work, "Wordgate"), *others]
        runs = [[noted(measure()) for measure in contenders] for _ in range(self.runs)]
        comparison.report(work, runs, self.limits, references)


def run_many(sentences: list[str], users: int, count: int) -> None:
    targets = TARGETS[:count]
    in_new_process(ensure_firefox_echo)  # only the first has to be built
    folders = [ensure_firefox_echo(target) for target in targets]
    start = partial(start_wordgate, ",".join(map(str, folders)), workers=1)
    with start() as server:  # fills the cache of converted models
        _first_requests(server, targets)
    with start() as server:
        waits_s = _first_requests(server, targets)[1:]  # the first model loads with the worker
        loaded_bytes = server.total_bytes()
        bodies = [_body(text, targets[i % count]) for i, text in enumerate(sentences)]
        with sampled(server.total_bytes, 0.2) as memory:
            outcome = swarm(Calls(server.url, "/translate", bodies), users)
        ready = [each for each in call(f"{server.url}/translators")["translators"] if each["state"] == "ready"]
        idle_bytes = server.total_bytes()
    copied = sum(map(str.__eq__, sentences, (json.loads(answer)["translated"] for answer in outcome.answers)))
    print(f"\n{len(ready)} of {count} models in one worker, each {describe(str(folders[0]))}\n")
    print(f"- A pair's first request, from a warm cache: {spread(waits_s)} s")
    print(
        f"- All of its processes: {loaded_bytes / 1e9:.2f} GB loaded, {max(memory) / 1e9:.2f} GB at its peak, ", end=""
    )
    print(f"{idle_bytes / 1e9:.2f} GB idle again")
    print(f"- {users} users over all pairs: {outcome.per_s:.1f} sentences/s, {copied}/{len(sentences)} copied")


def _body(text: str, target: str) -> bytes:
    return json.dumps({"src_text": text, "src_lang": "en", "tgt_lang": target}).encode()


def _first_requests(server: Server, targets: Sequence[str]) -> list[float]:
    url, waits_s = f"{server.wait_for().url}/translate", []
    for target in targets:
        started_s = time.perf_counter()
        call(url, json.loads(_body("The first sentence of this pair.", target)))
        waits_s.append(time.perf_counter() - started_s)
    return waits_s


def _served(work: Workload, name: str) -> Result:
    (result,) = measure_wordgate(work, name)
    return result
