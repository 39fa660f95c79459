"""A large translation memory: its import through a real server, and its look-ups."""

import tempfile
import time
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import httpx2

from loadtest.databases import TemporaryStore
from loadtest.measure import health_seconds, sampled, timed
from loadtest.reporting import median_and_p95_ms, print_columns, verdict
from loadtest.servers import Server, start_wordgate
from loadtest.stand_ins.echo import describe
from loadtest.stand_ins.memory_file import Language, write_tmx
from wordgate.core.callers import owner_of
from wordgate.core.settings import PREFIX, Settings
from wordgate.store.database import Database
from wordgate.store.memories import Memories
from wordgate.translation.memory import likeness
from wordgate.translation.memory.entries import Entry
from wordgate.translation.memory.patterns import pattern_of
from wordgate.translation.memory.recall import Recall

NAME, PAIR = "bench", ("en", "de")
IMPORT_S, IMPORT_BYTES, LOOK_UP_S = 120, 300e6, 0.002
LOOK_UPS, ENTRIES_PER_LOOK_UP = 1000, 20
LOOK_UPS_PER_REQUEST = 10  # since those without a memory run the model


@dataclass(frozen=True)
class Load:
    file: Path
    entries: int
    samples: list[Entry]
    near: dict[str, dict[str, Entry]]  # for each kind of change, the changed texts with their entries


def run(model: str, databases: Collection[str], entries: int) -> None:
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        load = _make_load(Path(folder, "bench.tmx"), entries)
        size = f"{load.file.stat().st_size / 1e6:.0f} MB of TMX"
        for kind in databases:
            with TemporaryStore(kind) as store, start_wordgate(model, workers=1, **store.settings) as server:
                with httpx2.Client(base_url=server.wait_for().url, timeout=None, trust_env=False) as client:
                    rows = _import(server, client, load) | _look_up(store, load) | _request(client, load)
                columns[store.title] = rows
    print(f"\nA memory of {entries} made-up entries ({size}), with {describe(model)}\n")
    print_columns(columns)


def _make_load(file: Path, entries: int) -> Load:
    language = Language()
    samples = write_tmx(file, language, entries, min(LOOK_UPS, max(1, entries // ENTRIES_PER_LOOK_UP)))
    near = {}
    for title, edits in (("one word changed", 1), ("two words changed", 2)):
        changed = {language.changed(entry.source, edits): entry for entry in samples}
        # A short sentence may have changed too much to be offered by any search.
        near[title] = {text: entry for text, entry in changed.items() if _is_near(text, entry.source)}
    return Load(file, entries, samples, near)


def _is_near(*texts: str) -> bool:
    return bool(likeness.score(*(likeness.words_of(pattern_of(text, PAIR[0])) for text in texts)))


def _import(server: Server, client: httpx2.Client, load: Load) -> dict[str, str]:
    (worker,) = server.workers()
    before_bytes = worker.memory_info().rss
    with (
        load.file.open("rb") as file,
        sampled(lambda: worker.memory_info().rss, 0.02) as memory,
        sampled(partial(health_seconds, server), 0.1) as health,
    ):
        started_s = time.perf_counter()
        answer = client.post(f"/memories/{NAME}/tmx", content=file, headers={"Content-Type": "application/xml"})
        seconds = time.perf_counter() - started_s
    if answer.json().get("entries") != load.entries:
        raise RuntimeError(f"Not all {load.entries} entries were imported: {answer.text}")
    growth = max(memory) - before_bytes
    return {
        "Import, s": f"{seconds:.1f} {verdict(seconds, IMPORT_S)}",
        "The worker before it, and at its peak, MB": f"{before_bytes / 1e6:.0f}, {max(memory) / 1e6:.0f}",
        "Its growth, MB": f"{growth / 1e6:.0f} {verdict(growth / 1e6, IMPORT_BYTES / 1e6)}",
        "The slowest health check meanwhile, ms": f"{max(health) * 1e3:.0f}",
    }


def _look_up(store: TemporaryStore, load: Load) -> dict[str, str]:
    """In this process, with the code and the threads that a worker uses."""
    settings = Settings.from_environment({PREFIX + name: value for name, value in store.settings.items()})
    with closing(Database(settings)) as database:
        memory = Memories(database, settings).open(owner_of("", settings), NAME)

        def find(entry: Entry) -> bool:
            return entry in memory.find(PAIR, {entry.source: pattern_of(entry.source, PAIR[0])}).get(entry.source, ())

        waits_s, found = timed(find, load.samples)
        if not all(found):
            raise RuntimeError(f"{found.count(False)} of {len(found)} entries were not found.")
        cell = f"{median_and_p95_ms(waits_s)} {verdict(median(waits_s) * 1e3, LOOK_UP_S * 1e3)}"
        rows = {"An exact look-up in the store, ms": cell}
        for title, changed in load.near.items():
            waits_s, matches = timed(Recall([memory], *PAIR).near, changed)
            offered = sum(
                entry.source in (match.source for match in each)
                for entry, each in zip(changed.values(), matches, strict=True)
            )
            rows[f"Near matches, with {title}, ms"] = median_and_p95_ms(waits_s)
            rows[f"Their recall, with {title}"] = f"{offered / len(changed):.1%} of {len(changed)}"
    return rows


def _request(client: httpx2.Client, load: Load) -> dict[str, str]:
    def translate(fields: dict[str, str], text: str) -> str:
        answer = client.post("/translate", json={"src_text": text, "src_lang": PAIR[0], "tgt_lang": PAIR[1], **fields})
        return str(answer.raise_for_status().json()["translated"])

    samples = load.samples[::LOOK_UPS_PER_REQUEST]
    with_s, answers = timed(partial(translate, {"memory": NAME}), [entry.source for entry in samples])
    if answers != [entry.target for entry in samples]:
        raise RuntimeError("A sentence that is in the memory did not get its entry's translation.")
    without_s, _ = timed(partial(translate, {}), [entry.source for entry in samples])
    empty_s, _ = timed(partial(translate, {}), ["" for _ in samples])
    return {
        "`/translate` of a sentence in the memory, ms": median_and_p95_ms(with_s),
        "The same without the memory, by the model, ms": median_and_p95_ms(without_s),
        "An empty text without the memory, ms": median_and_p95_ms(empty_s),
    }
