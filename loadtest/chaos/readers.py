"""The seeded fuzz and growth trial of every reader and writer.

Each file must be answered or refused within a cap on CPU time that is linear in its size, without holding the event
loop, and must come back as it went when nothing is translated. Its time is also compared with that of a tenth of it.
What is imported must survive an export. The trial has a process of its own, with capped memory.
"""

import argparse
import gc
import json
import random
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import gevent
import psutil

from loadtest.chaos.reader_samples import Samples
from loadtest.chaos.samples import all_samples
from wordgate.core.errors import WordgateError
from wordgate.core.pacing import pace
from wordgate.core.settings import Settings
from wordgate.translation.documents import File
from wordgate.translation.formats.html.blocks import Rules, read_html
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.registry import FORMATS, import_readers
from wordgate.translation.glossary.files import read_dictionaries
from wordgate.translation.glossary.tbx import write_tbx
from wordgate.translation.memory.po import read_po
from wordgate.translation.memory.tmx.reader import TmxReader
from wordgate.translation.memory.tmx.writer import write_tmx

# The slowest linear files take about a third of this. At 20 kB, a quadratic loop in Python takes many times as much.
CPU_S, CPU_S_PER_BYTE, MOST_CPU_S = 0.3, 150e-6, 30
# Ten times the size may take this many times as long: a quadratic reader takes 100. Briefer times are mostly noise.
MOST_GROWTH, LEAST_JUDGED_S, TIMINGS = 25, 0.05, 3
HOLD_S = 0.1
START_S = 1  # of a child process
MEMORY_BYTES = 200 << 20
SAMPLES = all_samples()
_FORMATS = {each.name: each for each in FORMATS}


@dataclass
class Report:
    files: int = 0
    answered: int = 0
    longest_cpu_s: float = 0
    longest_hold_s: float = 0  # CPU time between two turns of the event loop
    longest_collection_s: float = 0  # of garbage, which holds the loop too
    steepest_growth: float = 0
    failures: list[str] = field(default_factory=list)
    too_steep: list[str] = field(default_factory=list)  # apart, since only a quiet machine can judge it


@dataclass(frozen=True)
class _Sample:
    name: str
    data: bytes
    length: int  # before packing


class OverTime(BaseException):
    pass


class _Clock:
    """CPU time, less the garbage collector's: when that runs depends on all that came before."""

    def __init__(self) -> None:
        self.longest_collection_s = self._collecting_s = self._began_s = 0.0

    def now_s(self) -> float:
        return time.process_time() - self._collecting_s

    def on_collection(self, phase: str, _: object) -> None:
        if phase == "start":
            self._began_s = time.process_time()
        else:
            taken_s = time.process_time() - self._began_s
            self._collecting_s += taken_s
            self.longest_collection_s = max(self.longest_collection_s, taken_s)


_clock = _Clock()


def run(size: int = 20_000, rounds: int = 5, seed: int = 0) -> Report:
    """Each format's known shapes, and `rounds` random ones, are grown to a tenth of `size` bytes and to all of it."""
    command = [sys.executable, "-m", "loadtest.chaos.readers", str(size), str(rounds), str(seed)]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    if not result.stdout:
        return Report(failures=[f"The trial ended with status {result.returncode}: {result.stderr[-2000:]}"])
    return Report(**json.loads(result.stdout))


def try_all(size: int, rounds: int, seed: int, only: Sequence[str] = ()) -> Report:
    report = Report(failures=[f"{kind}: it has no samples" for kind in _FORMATS if kind not in SAMPLES])
    for kind in only or SAMPLES:
        samples, answered = SAMPLES[kind], report.answered
        chance = random.Random(f"{seed} {kind}")
        for small, large in _grown(samples, size, min(rounds, samples.most_grown or rounds), chance):
            _try_growth(kind, small, large, report)
        for file in _fuzzed(samples, rounds, chance):
            _try(kind, file, _next_target(report), report)
        if report.answered == answered:
            report.failures.append(f"{kind}: every file was refused")
    return report


def _splinters(samples: Samples, most: int, chance: random.Random) -> str:
    return "".join(chance.choices(samples.splinters, k=chance.randint(1, most)))


def _grown(samples: Samples, size: int, rounds: int, chance: random.Random) -> Iterator[list[_Sample]]:
    parts, shapes = samples.document.split("¦"), [shape.split("¦") for shape in samples.shapes]
    for cut in chance.choices(range(1, len(parts)), k=rounds):
        shapes.append(["".join(parts[:cut]), _splinters(samples, 3, chance), "".join(parts[cut:])])
    for head, unit, tail in shapes:
        counts = {length: length // len(unit.encode()) or 1 for length in (size // 10, size)}
        yield [
            _Sample(f"{head[-40:]!r} + {unit[:40]!r} * {count}", samples.pack(head + unit * count + tail), length)
            for length, count in counts.items()
        ]


def _fuzzed(samples: Samples, rounds: int, chance: random.Random) -> Iterator[_Sample]:
    parts = samples.document.split("¦")
    for _ in range(rounds * samples.fuzzed_per_round):
        text = "".join(part + (_splinters(samples, 4, chance) if chance.random() < 0.25 else "") for part in parts)
        data = bytearray(samples.pack(text))
        for _ in range(chance.choice((0, 0, 0, 1, 3))):
            data[chance.randrange(len(data))] = chance.randrange(256)
        yield _Sample(repr(text) if data == samples.pack(text) else repr(bytes(data)), bytes(data), len(data))


def _next_target(report: Report) -> str:
    return "ar" if (report.files + 1) % 3 else "de"


def _try_growth(kind: str, small: _Sample, large: _Sample, report: Report) -> None:
    target = _next_target(report)  # for both sizes, since Arabic has three times German's plural forms
    small_s, large_s = _try(kind, small, target, report), _try(kind, large, target, report)
    for _ in range(TIMINGS - 1):
        if large_s > max(LEAST_JUDGED_S, MOST_GROWTH * small_s):
            large_s = min(large_s, _try(kind, large, target, Report()))
    if large_s > LEAST_JUDGED_S:
        report.steepest_growth = max(report.steepest_growth, growth := large_s / max(small_s, 1e-4))
        if growth > MOST_GROWTH:
            report.too_steep.append(f"{kind}: {large.name}: {growth:.0f} times as long as a tenth of it")


def _try(kind: str, file: _Sample, target: str, report: Report) -> float:
    """Returns its CPU time, with that of any process that it started."""
    turns_s, began_s, children_began_s = [_clock.now_s()], time.process_time(), _children_s()

    def note_turns() -> None:
        while True:
            turns_s.append(_clock.now_s())
            gevent.sleep(0.001)

    watcher, cap_s = gevent.spawn(note_turns), min(CPU_S + CPU_S_PER_BYTE * file.length, MOST_CPU_S)
    report.files += 1
    signal.setitimer(signal.ITIMER_PROF, cap_s, 1)  # and again, should it be raised where it is ignored
    try:
        failure = _check(kind, file.data, target=target)
        report.answered += 1
    except WordgateError:
        failure = None
    except OverTime:
        failure = f"over {cap_s:.1f} s of CPU time"
    except Exception as error:
        failure = repr(error)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        turns_s.append(_clock.now_s())
        watcher.kill()
    hold_s = max(map(float.__sub__, turns_s[1:], turns_s))
    children_s = _children_s() - children_began_s
    if children_s > cap_s + START_S:
        failure = failure or f"over {cap_s + START_S:.1f} s of CPU time in a child process"
    report.longest_hold_s = max(report.longest_hold_s, hold_s)
    report.longest_cpu_s = max(report.longest_cpu_s, time.process_time() - began_s + children_s)
    report.longest_collection_s = _clock.longest_collection_s
    if failure or hold_s > HOLD_S:
        report.failures.append(f"{kind}: {file.name}: {failure or f'held the loop for {hold_s:.2f} s'}")
    return turns_s[-1] - turns_s[0] + children_s


def _children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _check(kind: str, data: bytes, target: str) -> str | None:
    if kind in ("tmx", "tbx", "translated po"):
        return None if _survives_export(kind, data) else "it changed in an export"
    if kind == "xml":  # as DeepL's clients send it, in a request that has been decoded and measured
        data = (source := data.decode(errors="replace")[: Settings().max_characters]).encode()
        file = File(read_html(source, Rules(is_xml=True, left=["x"], keep_lines=True)))
    else:
        settings = Settings()
        reader = _FORMATS[kind].reader(target, Budget(settings.max_characters))
        reader.unpacked_size(data, settings)
        file = reader.read(data, None, settings)
    samples = SAMPLES[kind]
    # Any text comes back as plain UTF-8.
    if _write(file, str) != data and samples.comes_back_the_same and json.detect_encoding(data) == "utf-8":
        return "it changed, though nothing was translated"
    samples.check(_write(file, lambda text: text.replace("a", 'ع <&"*').replace("o", "O")))
    return None


def _survives_export(kind: str, data: bytes) -> bool:
    if kind == "tbx":
        terms, _ = read_dictionaries("a.tbx", data, None, None, None)
        return read_dictionaries("a.tbx", "".join(write_tbx(terms)).encode(), None, None, None)[0] == terms
    entries = list(TmxReader().entries([data])) if kind == "tmx" else read_po(data, "en", "de").entries
    return list(TmxReader().entries(map(str.encode, write_tmx(iter(entries))))) == entries


def _write(file: File, translate: Callable[[str], str]) -> bytes:
    parts = []
    for item in file.document:
        pace()
        parts.append(item if isinstance(item, str) else (item.render or str)(translate(item.text)))
    return file.write("".join(parts))


def _stop(*_: object) -> None:
    raise OverTime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"size": 2_000_000, "rounds": 5, "seed": 0}.items():
        parser.add_argument(name, type=int, nargs="?", default=default)
    parser.add_argument("--only", nargs="+", choices=SAMPLES, default=())
    arguments = parser.parse_args()
    import_readers()
    gc.freeze()
    gc.callbacks.append(_clock.on_collection)
    most_bytes = psutil.Process().memory_info().vms + MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))
    signal.signal(signal.SIGPROF, _stop)
    report = try_all(arguments.size, arguments.rounds, arguments.seed, arguments.only)
    print(json.dumps(asdict(report), indent=1))
    sys.exit(bool(report.failures or report.too_steep))


if __name__ == "__main__":
    main()
