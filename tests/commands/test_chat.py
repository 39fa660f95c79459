"""`wordgate chat`, with its turns piped in."""

import io
from types import SimpleNamespace

import pytest

from wordgate.commands import chat
from wordgate.core.errors import BadInputError


def test_a_turn_that_is_not_utf_8_is_refused_and_not_garbled(monkeypatch):
    piped = "\ufeffGrüße\r\n\n".encode() + "Grüße\n".encode("cp1252")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    turns = chat._turns()
    assert next(turns) == "Grüße"
    with pytest.raises(BadInputError, match="not valid UTF-8"):
        next(turns)


def test_reasoning_goes_to_standard_error_and_is_no_part_of_the_answer(capsys):
    events = [("reasoning", {"text": "Hm\x1b"}), ("reasoning", {"text": "."}), ("delta", {"text": "Yes."})]
    connection = SimpleNamespace(events=lambda *_, **__: [*events, ("done", {"finish_reason": "stop"})])
    assert chat._answer(connection, {}) == "Yes."
    assert capsys.readouterr() == ("Yes.\n", "[Reasoning]\nHm\\x1b.\n[Answer]\n")
