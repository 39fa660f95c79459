"""What a script may hand to a Translator by mistake."""

import io
from types import SimpleNamespace

import httpx2
import pytest

from wordgate import BadInputError, SettingsError, Translator, WordgateError


def test_a_body_that_is_nested_too_deeply_fails_alone(translator):
    deep = []
    for _ in range(5000):
        deep = [deep]
    fine = {"src_text": "the dog", "src_lang": "en", "tgt_lang": "de"}
    *refused, answer = translator.translate_all(["[" * 5000, fine | {"src_text": deep}, fine])
    assert ([type(each) for each in refused], answer["translated"]) == ([BadInputError] * 2, "das Hund")


def test_a_missing_value_in_a_column_is_named_or_skipped(local):
    column = ["the dog", float("nan")]
    with pytest.raises(BadInputError, match=r"src_text\[1\]"):
        local.translate(column, "de", "en")
    assert [each.is_skipped for each in local.translate(column, "de", "en", skip_failed=True)] == [False, True]


def test_a_table_is_not_taken_for_its_headings(local):
    class Table(SimpleNamespace):
        def __iter__(self):
            return iter(["title", "price"])

    with pytest.raises(BadInputError, match="list of strings"):
        local.translate(Table(ndim=2), "de", "en")


def test_a_second_text_is_not_ignored(local):
    with pytest.raises(BadInputError, match="first argument"):
        local.translate("the dog", "de", "en", src_text="the cat")


@pytest.mark.parametrize(
    ("text", "encoding", "reason"), [("café", "cp1252", "text mode"), ("caf\udce9", None, "surrogate")]
)
def test_a_file_in_text_mode_is_not_garbled(local, text, encoding, reason):
    with pytest.raises(BadInputError, match=reason):
        local.translate_file(io.StringIO(text), "de", "en", name="a.txt", encoding=encoding)


@pytest.mark.parametrize("arguments", [{"model": ""}, {"model": []}, {"patience_s": None}, {"patience_s": -1}])
def test_an_empty_model_or_a_wrong_patience_is_refused(arguments):
    with pytest.raises(SettingsError, match=min(arguments)):
        Translator(url="unix:nowhere", **arguments)


@pytest.mark.parametrize("body", ["{}", "[1]", "<p>Hello</p>"])
def test_another_kind_of_server_is_named_and_asked_once(monkeypatch, body):
    asked = []
    transport = httpx2.MockTransport(lambda request: asked.append(request) or httpx2.Response(200, text=body))
    monkeypatch.setattr(httpx2, "HTTPTransport", lambda uds: transport)
    with Translator("http://localhost", patience_s=0) as other:
        for call in (lambda: other.translate("Hi", "de"), lambda: other.detect("Hi"), other.languages):
            with pytest.raises(WordgateError, match="not as Wordgate does"):
                call()
    assert len(asked) == 3
