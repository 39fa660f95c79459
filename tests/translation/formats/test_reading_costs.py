"""No small file may cost much to read, and reading stops with its request."""

import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import gevent
import pytest

from loadtest.chaos import readers
from loadtest.chaos.reader_samples import SRT_TIMES, VTT_TIMES, word_file
from tests.support.rewriting import read_file, rewrite
from wordgate.core import pacing
from wordgate.core.errors import DeadlineError, TooLargeError
from wordgate.translation.formats.limits import Budget

TEXT = "The house is wonderful."
# Each format's beginning, what is repeated, and its end.
LONG = {
    "a.md": ("", f"- {TEXT}\n", ""),
    "a.html": ("", f"<p>{TEXT}</p>", ""),
    "a.srt": ("", f"1\n{SRT_TIMES}\n{TEXT}\n\n", ""),
    "a.vtt": ("WEBVTT\n\n", f"{VTT_TIMES}\n{TEXT}\n\n", ""),
    "a.po": ("", f'msgid "{TEXT}"\nmsgstr ""\n\n', ""),
    "a.json": ("[", f'"{TEXT}",', "1]"),
    "a.docx": ("", f"<w:p><w:r><w:t>{TEXT}</w:t></w:r></w:p>", ""),
}


def long_file(name, count):
    head, unit, tail = LONG[name]
    return (word_file if name == "a.docx" else str.encode)(head + unit * count + tail)


def test_every_reader_passes_the_fuzz_and_growth_trial():
    report = readers.run()
    assert report.failures == []
    assert report.files / 3 < report.answered < report.files


@pytest.mark.parametrize(("power", "is_caught"), [(1, False), (2, True)])
def test_the_trial_tells_a_quadratic_reader_from_a_linear_one(monkeypatch, power, is_caught):
    clock = SimpleNamespace(now=0.0, longest_collection_s=0)
    clock.now_s = lambda: clock.now
    monkeypatch.setattr(readers, "_clock", clock)
    monkeypatch.setattr(readers, "SAMPLES", {"srt": readers.SAMPLES["srt"]})
    monkeypatch.setattr(
        readers,
        "_check",
        lambda _, data, target: setattr(clock, "now", clock.now + 0.08 * (len(data) / 20_000) ** power),
    )
    assert bool(readers.try_all(20_000, 0, 0).too_steep) == is_caught


def test_the_trial_compares_sizes_in_one_language(monkeypatch):
    targets = []
    monkeypatch.setattr(readers, "_check", lambda *_, target: targets.append(target))
    report, sample = readers.Report(), readers._Sample("", b"", 20_000)
    for _ in range(3):
        readers._try_growth("po", sample, sample, report)
    assert (targets[::2], set(targets)) == (targets[1::2], {"ar", "de"})


def test_the_trial_counts_the_time_of_a_child_process(monkeypatch):
    burn = [sys.executable, "-Ic", "import time\nwhile time.process_time() < 0.1: pass"]
    monkeypatch.setattr(readers, "_check", lambda *_, target: subprocess.run(burn, check=True).stdout)
    assert readers._try("pdf", readers._Sample("", b"", 20_000), "de", readers.Report()) >= 0.1


def test_a_format_without_samples_fails_the_trial(monkeypatch):
    monkeypatch.setattr(readers, "SAMPLES", {})
    assert "srt: it has no samples" in readers.try_all(100, 0, 0).failures


@pytest.mark.parametrize("name", LONG)
def test_reading_stops_as_soon_as_the_prose_passes_the_limit(name, monkeypatch):
    checked, check = [], Budget.check
    monkeypatch.setattr(Budget, "check", lambda budget, count: (checked.append(count), check(budget, count)))
    with pytest.raises(TooLargeError, match=r"the limit is 1000.*MAX_CHARACTERS"):
        read_file(name, long_file(name, 10_000), max_characters=1000)
    assert len(checked) < 200
    assert read_file(name, long_file(name, 43), max_characters=1000).document


@pytest.mark.parametrize("name", LONG)
@pytest.mark.parametrize("pauses", [1, 30, 300])
def test_what_ends_a_request_comes_through_a_reader(name, pauses, monkeypatch):
    left = iter(range(pauses - 1))

    def sleep(_):
        if next(left, None) is None:
            raise DeadlineError("late")

    gevent.sleep(0.001)  # ends any slice of time that has begun
    monkeypatch.setattr(pacing, "YIELD_AFTER_S", -1)
    monkeypatch.setattr(pacing.gevent, "sleep", sleep)
    with pytest.raises(DeadlineError):
        read_file(name, long_file(name, 300))


def test_readings_that_interleave_share_nothing(monkeypatch):
    files = [(name, long_file(name, count)) for name in LONG for count in (2, 3)]
    files += [("a.md", b"[Go]\n\n[go]: /x"), ("a.md", b"[Go]\n\n<b translate=no>\n\nGo\n\n</b>")]
    alone = [rewrite(*file) for file in files]
    monkeypatch.setattr(pacing, "YIELD_AFTER_S", -1)
    together = [gevent.spawn(rewrite, *file) for file in files]
    assert [each.get() for each in together] == alone


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.md", "- Hi\n" * 200_000, "100000 lines"),
        ("a.md", "|1" * 200 + "\n" + "|-" * 200 + "\n" + ("|1" * 200 + "\n") * 200, "list items and cells"),
        ("a.md", "- Hi\n" * 20_000, "list items and cells"),
        ("a.md", "> # a\nb\n" * 2000, "tangled"),
        ("a.md", "*a " * 30_000, "20000 lines and marks"),
        ("a.md", "- " * 30_000, "in a row"),
        ("a.html", "<a " + "b " * 20_000, "attributes"),
        ("a.json", "[" + '"a",' * 40_000 + "1]", "30000 passages"),
        ("a.txt", "a" * (9 << 20), "MAX_BODY_BYTES"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bound_on_structure_is_named(name, content, reason):
    with pytest.raises(TooLargeError, match=reason):
        read_file(name, content.encode())


def test_bounds_grow_with_the_limit_on_prose():
    content = b"[" + b'"a",' * 40_000 + b"1]"
    assert len(read_file("a.json", content, max_characters=400_000).document) > 40_000


def test_a_list_in_a_code_block_is_no_list():
    code = "```yaml\n" + "- a\n" * 20_000 + "```\n"
    assert rewrite("a.md", code + "Go") == code + "GO"


def test_short_rows_cost_no_cells():
    table = ("|1" * 250 + "|\n" + "|-" * 250 + "|\n" + "1\n" * 250 + "\n") * 8
    assert rewrite("a.md", table + "Go") == table + "GO"


def test_a_word_document_holds_little_more_than_its_xml():
    size = 1 << 20
    content = word_file(f"<w:p><w:r><w:rPr>{'<w:b/>' * (size // 6)}</w:rPr><w:t>Go</w:t></w:r></w:p>")
    rewrite("a.docx", word_file(""))  # which loads the languages' data
    tracemalloc.start()
    try:
        rewrite("a.docx", content)
        assert tracemalloc.get_traced_memory()[1] < 2 * size
    finally:
        tracemalloc.stop()
