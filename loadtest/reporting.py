"""How the benchmarks print their progress and their tables."""

import statistics
import sys
import time
from collections.abc import Iterable, Mapping, Sequence


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def median_and_p95_ms(waits_s: Sequence[float]) -> str:
    p95_s = sorted(waits_s)[len(waits_s) * 95 // 100]
    return f"{statistics.median(waits_s) * 1e3:.2f}, p95 {p95_s * 1e3:.2f}"


def verdict(value: float, most: float) -> str:
    return f"({'within' if value <= most else 'MISSES'} {most:g})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    print(lines[0], "|---" * len(header) + "|", *lines[1:], sep="\n", flush=True)


def print_columns(columns: Mapping[str, Mapping[str, str]]) -> None:
    """Each has the same rows."""
    names = next(iter(columns.values()))
    print_table(["", *columns], ([name, *(column[name] for column in columns.values())] for name in names))


def spread(values: Sequence[float]) -> str:
    """The median of several runs, then the least and the most."""
    digits = 2 if max(values) < 10 else 1 if max(values) < 100 else 0
    least, median, most = (f"{value:.{digits}f}" for value in (min(values), statistics.median(values), max(values)))
    return f"{median} ({least}–{most})" if len(values) > 1 else median
