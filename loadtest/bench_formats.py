"""What reading and writing each format costs, at its usual size and at ten times that, beside the model's time."""

import re
import resource
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import psutil

from client import call
from loadtest.measure import in_new_process, sampled
from loadtest.reporting import verdict
from loadtest.servers import Server, start_wordgate
from loadtest.stand_ins.documents import KINDS, Kind
from wordgate.core.settings import Settings
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.registry import format_of

PHRASE_WORDS, TIMED_TEXTS = 5, 500
MOST_SHARE, MOST_SHARE_OF_PDF = 0.25, 0.5


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    growth_bytes: float


def distinct_texts(sentences: Sequence[str], count: int, is_terse: bool) -> list[str]:
    """With nothing that a format would have to escape."""
    words = [re.findall(r"[A-Za-z]+", each)[: PHRASE_WORDS if is_terse else None] for each in sentences]
    return [f"{' '.join(each)} on day {number}." for number, each in zip(range(count), cycle(words))]


def _cpu_s() -> float:
    """A PDF is read by a child."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _resident_bytes() -> float:
    processes = psutil.process_iter(["ppid", "memory_info"])
    own = psutil.Process()
    children = [each.info["memory_info"] for each in processes if each.info["ppid"] == own.pid]
    return float(own.memory_info().rss + sum(each.rss for each in children if each))


def read_and_write(name: str, data: bytes, texts: int) -> Cost:
    """Within a job's limits, and with longer words in place of the model's."""
    settings, file_format = Settings().for_jobs, format_of(name)
    reader = file_format.reader("de", Budget(settings.max_characters))
    with sampled(_resident_bytes, 0.1) as sizes:
        started_s, parts, changed = _cpu_s(), [], 0
        reader.unpacked_size(data, settings)
        file = reader.read(data, None, settings)
        for item in file.document:
            if not isinstance(item, str):
                changed += item.text.count("day")
                item = (item.render or str)(item.text.replace("day", "Kalendertag"))
            parts.append(item)
        file.write("".join(parts))
        cpu_s = _cpu_s() - started_s
        sizes.append(_resident_bytes())
    if changed < texts:
        sys.exit(f"Only {changed} of the {texts} texts in {name} were read as prose.")
    return Cost(cpu_s, max(sizes) - sizes[0])


def seconds_per_text(server: Server, texts: list[str]) -> float:
    started_s = time.perf_counter()
    call(f"{server.url}/translate", {"src_text": "\n".join(texts), "src_lang": "en", "tgt_lang": "de"})
    return (time.perf_counter() - started_s) / len(texts)


def _cost(kind: Kind, sentences: Sequence[str], count: int) -> Cost:
    content = kind.write(distinct_texts(sentences, count, kind.is_terse))
    return in_new_process(read_and_write, kind.name, content.encode() if isinstance(content, str) else content, count)


def run(model: str, sentences: Sequence[str]) -> None:
    with start_wordgate(model) as server:
        seconds_per_text(server.wait_for(), ["The first request is slower."])
        model_s = {
            is_terse: seconds_per_text(server, distinct_texts(sentences, TIMED_TEXTS, is_terse))
            for is_terse in (True, False)
        }
    print(f"\nThe model does {1 / model_s[False]:.0f} sentences or {1 / model_s[True]:.0f} phrases a second.\n")
    print("| Format | Usual size | CPU time, memory | Ten times | Of the model's time |\n|---|---|---|---|---|")
    for kind in KINDS:
        counts = [round(times * kind.usual * kind.texts_per_unit) for times in (1, 10)]
        costs = [_cost(kind, sentences, count) for count in counts]
        share = max(cost.cpu_s / (count * model_s[kind.is_terse]) for cost, count in zip(costs, counts, strict=True))
        cells = [
            format_of(kind.name).name,
            f"{kind.usual:,} {kind.unit}",
            *(f"{cost.cpu_s:.2f} s, {cost.growth_bytes / 1e6:.0f} MB" for cost in costs),
            f"{share:.2f} {verdict(share, MOST_SHARE_OF_PDF if kind.name == 'a.pdf' else MOST_SHARE)}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
