"""What `wordgate evaluate` says of the flags, and when."""

import sys
from unittest.mock import Mock

import pytest

from wordgate import cli
from wordgate.commands import evaluate
from wordgate.commands.flag_quality import describe_flags, line_of
from wordgate.core.settings import Settings
from wordgate.translation.documents import Notice, SentenceNotice
from wordgate.translation.request import Segment, Translation

RIGHT, WRONG = "das Haus", "xyz"
SERIOUS = SentenceNotice("wrong_language", "", "", "", serious=True)


def line(text, *warnings, confidences=(0.9,)):
    segments = [Segment("", "", None, each, "m", []) for each in confidences]
    return line_of(Translation("en", "de", 1, text, list(warnings), segments=segments), RIGHT)


def test_flags_are_compared_with_chrf():
    mild = SentenceNotice("translated_in_parts", "", "", "")
    lines = [line(RIGHT)] * 17 + [line(RIGHT, mild), line(WRONG, confidences=[0.2])]
    assert list(describe_flags([*lines, line(WRONG, SERIOUS, SERIOUS, confidences=[0.95, 0.0])])) == [
        "serious warnings: 1 of 20 lines (5.0%), chrF 0.00 against 95.58 for the rest",
        "translated_in_parts: 1 of 20 lines (5.0%), chrF 100.00 against 91.09 for the rest",
        "wrong_language: 1 of 20 lines (5.0%), chrF 0.00 against 95.58 for the rest",
        "worst tenth by chrF: a serious warning on 1 of 2 lines (50.0%)",
        "least confident tenth: chrF 0.00 against 100.00 for the rest",
    ]


def test_nothing_is_invented_where_there_is_nothing_to_compare():
    unrated = line(RIGHT, Notice("no_confidence", ""), confidences=[None])
    assert list(describe_flags([unrated])) == [
        "serious warnings: 0 of 1 lines (0.0%)",
        "worst tenth by chrF: needs 10 lines",
        "least confident tenth: the engine gives no confidence",
    ]
    assert next(describe_flags([line(WRONG, SERIOUS)])) == "serious warnings: 1 of 1 lines (100.0%)"
    assert list(describe_flags([unrated] + [line(RIGHT)] * 10))[-1].endswith("(lines with no confidence: 1)")


def test_a_score_is_printed_before_the_next_run_begins(tmp_path, monkeypatch, capsys):
    def scores(*_):
        yield evaluate.Score("m", "int8", 50, 2, 1, ["flags"])
        first = "m, 1 lines, default beam\nint8  chrF 50.00  (2.0 lines/s; lines with warnings: 1)\n  flags\n"
        assert capsys.readouterr().out == first
        yield evaluate.Score("n", "fp32", 51, 1, 0, ["flags"])

    (path := tmp_path / "a").write_text("Hi")
    monkeypatch.setattr(evaluate, "evaluate", scores)
    monkeypatch.setattr(sys, "argv", ["wordgate", "evaluate", str(path), str(path), "--tgt-lang", "de"])
    cli.main()
    assert capsys.readouterr().out == "fp32  chrF 51.00  (1.0 lines/s; lines with warnings: 0; by n)\n  flags\n"


@pytest.mark.parametrize(
    ("setting", "runs"), [("int4", ["int4", "fp32"]), ("auto", ["auto", "fp32"]), ("fp32", ["auto", "fp32"])]
)
def test_the_rounding_that_is_set_is_compared_with_fp32(monkeypatch, setting, runs):
    def score(runtime, *_):
        asked.append(runtime.settings.precision)
        return evaluate.Score("m", asked[-1].replace("auto", "int8"), 50, 1, 0, [])

    asked = []
    monkeypatch.setattr(evaluate, "Runtime", lambda settings: Mock(settings=settings))
    monkeypatch.setattr(evaluate, "_score", score)
    list(evaluate.evaluate(Settings(precision=setting), evaluate.Corpus(["a"], ["b"], "en", "de"), None))
    assert asked == runs
