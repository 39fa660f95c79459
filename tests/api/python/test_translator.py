"""`wordgate.Translator`, with a model in this process and with a server."""

import ast
import asyncio
import dataclasses
import hashlib
import io
import multiprocessing
import pickle
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import psutil
import pytest

import wordgate
from loadtest.servers import ROOT, free_port
from tests.api.python.conftest import KEY
from tests.support.toys import write_firefox_toy
from wordgate import BadInputError, Translator
from wordgate.api.protocols.native.files import FileRequest
from wordgate.api.protocols.native.translate import TranslateRequest
from wordgate.api.python.cancelling import CallCancelled, cancelled_by
from wordgate.api.python.failures import error_from
from wordgate.api.python.options import FileOptions, TextOptions
from wordgate.core import errors
from wordgate.engine.engine import Engine


def book(lines):
    return "".join(f"the dog sees {number}\n" for number in range(lines))


def wait_until(is_done):
    deadline_s = time.monotonic() + 10
    while not is_done():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def jobs_at(url):
    return httpx2.get(f"{url}/jobs", headers={"Authorization": f"Bearer {KEY}"}, trust_env=False).json()["jobs"]


def is_busy(local):
    return local._session._connection.runtime.translation.admission.is_busy()


def test_a_string_gives_a_frozen_result(translator, toy):
    result = translator.translate("the house is small", "de", "en", details=True, glossary={"house": "Villa"})
    assert (str(result), result.src_lang, result.model) == ("das Villa ist klein", "en", str(toy))
    assert [(each.source, each.origin) for each in result.segments] == [("the house is small", str(toy))]
    assert {pickle.loads(pickle.dumps(result))} == {result}
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.text = ""


def test_each_item_of_a_list_has_its_own_warnings_and_segments(translator):
    results = translator.translate(iter(["the cat", None, "the dog"]), "de", "en", skip_failed=True, details=True)
    summary = [(each.text, each.is_skipped, len(each.warnings), len(each.segments)) for each in results]
    assert summary == [("das Katze", False, 0, 1), ("", True, 1, 0), ("das Hund", False, 0, 1)]
    assert translator.translate([], "de") == []


def test_detection_and_languages(translator):
    found = translator.detect("Das Haus ist klein, und der Hund schläft im Garten.")
    assert (found.language, 0.5 < found.confidence <= 1) == ("de", True)
    assert wordgate.Language("en", "English", ("de",)) in translator.languages()


@pytest.mark.parametrize(
    ("call", "kind", "code"),
    [
        (lambda it: it.translate("the cat", "klingon"), BadInputError, "unknown_language"),
        (lambda it: it.translate("the cat", "de", glosary={}), BadInputError, "unknown_field"),
        (lambda it: it.translate("the cat", "de", stream=False), BadInputError, "unknown_field"),
        (lambda it: it.translate(b"the cat", "de"), BadInputError, "invalid_field"),
        (lambda it: it.translate({"the": "cat"}, "de"), BadInputError, "invalid_field"),
        (lambda it: it.translate("the \udc80", "de"), BadInputError, "bad_encoding"),
        (lambda it: it.translate("the cat", "de", memory="absent"), wordgate.NotFoundError, "memory_not_found"),
        (lambda it: it.translate_file(b"the cat", "de"), BadInputError, "missing_field"),
        (lambda it: it.translate_file(b"the cat", "de", name="a.exe"), BadInputError, "unsupported_format"),
        (lambda it: it.detect(["the cat"]), BadInputError, "invalid_field"),
    ],
)
def test_errors_are_the_same_in_both_modes(translator, call, kind, code):
    with pytest.raises(wordgate.WordgateError) as raised:
        call(translator)
    assert (type(raised.value), raised.value.code) == (kind, code)


def test_every_kind_of_error_is_exported_and_known_by_its_code():
    kinds = [each for each in vars(errors).values() if isinstance(each, type) and issubclass(each, Exception)]
    assert [getattr(wordgate, kind.__name__) for kind in kinds] == kinds
    assert [type(error_from({"error": "No.", "code": kind.code})) for kind in kinds] == kinds


def test_every_field_of_the_routes_is_a_typed_option():
    assert TranslateRequest.model_fields.keys() - TextOptions.__annotations__ == {
        *("src_text", "src_lang", "tgt_lang", "stream")
    }
    assert FileRequest.model_fields.keys() - FileOptions.__annotations__ == {"src_lang", "tgt_lang", "stream"}


def test_wrong_arguments_and_servers(url, tmp_path):
    for arguments in ({"key": KEY}, {"thread": 2}, {"threads": 0}, {"url": url, "threads": 2}, {"url": ""}):
        with pytest.raises(wordgate.SettingsError):
            Translator(**arguments)
    with Translator(url=url) as keyless, pytest.raises(wordgate.UnauthorizedError, match="key="):
        keyless.translate("the cat", "de")
    with Translator(url=url, key=KEY, model="absent") as other, pytest.raises(BadInputError, match="absent"):
        other.translate("the cat", "de")
    with Translator(f"http://127.0.0.1:{free_port()}") as absent, pytest.raises(wordgate.UnavailableError):
        absent.languages()
    with pytest.raises(wordgate.ModelError, match=tmp_path.name):
        Translator(tmp_path)


def test_a_file_is_a_path_bytes_or_an_object(translator, tmp_path):
    (source := tmp_path / "größe.md").write_text("# the cat\n")
    source.chmod(0o600)
    with source.open("rb") as opened:
        files = [(source, None), (str(source), None), (opened, None)]
        files += [(each, source.name) for each in (b"# the cat\n", io.StringIO("# the cat\n"))]
        results = {translator.translate_file(file, "de", "en", name=name, keep=("cat",)) for file, name in files}
    assert [(each.filename, each.content, each.path) for each in results] == [("größe.de.md", b"# das cat\n", None)]
    saved = translator.translate_file(source, "de", "en", output=f"{tmp_path}/new/").path
    assert (saved, saved.read_text()) == (tmp_path / "new/größe.de.md", "# das Katze\n")
    assert saved.stat().st_mode & 0o777 == 0o600
    with pytest.raises(BadInputError, match="is the input"):
        translator.translate_file(source, "de", "en", output=source)


def test_a_file_that_keeps_its_name_is_saved_apart_from_its_source(local, tmp_path):
    catalog = '{"sourceLanguage": "en", "strings": {"the dog": {}}, "version": "1.0"}'
    (source := tmp_path / "L.xcstrings").write_text(catalog)
    source.chmod(0o600)
    result = local.translate_file(source, "de", "en")
    with pytest.raises(BadInputError, match="is the input"):
        result.save(tmp_path)
    assert (source.read_text(), result.save(f"{tmp_path}/new/").stat().st_mode & 0o777) == (catalog, 0o600)
    result = local.translate_file(b'"a" = "the dog";', "de", "en", name=Path("L.strings"), output=tmp_path)
    assert result.path == result.save(tmp_path / "de.lproj") == tmp_path / "de.lproj/L.strings"


def test_a_word_document_is_not_saved_as_a_pdf(local, tmp_path):
    with pytest.raises(BadInputError, match=r"\.docx"):
        local.translate_file(b"%PDF-", "de", "en", name="a.pdf", output=tmp_path / "b.PDF")


def test_a_program_that_was_killed_may_read_its_file_again(local):
    content, folder = b"the cat sees 1", local._session._connection.runtime.settings.cache_folder / "reading"
    folder.mkdir(exist_ok=True)
    (marker := folder / f"{hashlib.sha256(content).hexdigest()}.left").touch()
    try:
        assert local.translate_file(content, "de", "en", name="a.txt").content == b"das Katze sieht 1"
    finally:
        marker.unlink()


def test_a_long_file_reports_progress_on_the_callers_thread_and_leaves_no_job(translator, url):
    told = []
    result = translator.translate_file(
        book(30).encode(),
        "de",
        "en",
        name="book.txt",
        details=True,
        progress=lambda share: told.append((share, threading.get_ident())),
    )
    assert (result.filename, result.content.decode()) == (
        "book.de.txt",
        book(30).replace("the dog sees", "das Hund sieht"),
    )
    assert (len(result.segments), result.segments[-1].location) == (30, {"line": 30})
    assert (told, told[-1]) == (sorted(set(told)), (1, threading.get_ident()))
    assert jobs_at(url) == []


def test_only_a_server_refuses_a_long_text(local, remote):
    assert len(local.translate([""] * 5001, "de", "en")) == 5001
    with pytest.raises(wordgate.TooLargeError):
        remote.translate(book(30), "de", "en")


def test_bodies_are_answered_as_by_the_route_and_fail_alone(translator):
    fields = {"src_text": b"the dog", "src_lang": b"en", "tgt_lang": b"de"}
    first, broken, last = translator.translate_all(
        ['{"src_text": ["the cat"], "src_lang": "en", "tgt_lang": "de"}', "[", fields]
    )
    assert (first["translated"], broken.code, last["translated"]) == (["das Katze"], "bad_json", "das Hund")


def test_threads_are_batched_together(local, monkeypatch):
    sizes, run = [], Engine._run
    monkeypatch.setattr(Engine, "_run", lambda self, batch: sizes.append(len(batch)) or run(self, batch))
    with ThreadPoolExecutor(16) as threads:
        results = list(threads.map(lambda number: local.translate(f"the dog {number}", "de", "en").text, range(48)))
    assert results == [f"das Hund {number}" for number in range(48)]
    assert max(sizes) > 1


def test_under_asyncio(translator):
    async def main():
        told = set()
        calls = [
            translator.atranslate(f"the dog {number}", "de", "en", progress=lambda _: told.add(threading.get_ident()))
            for number in range(70)
        ]
        assert [each.text for each in await asyncio.gather(*calls)] == [f"das Hund {number}" for number in range(70)]
        assert told == {threading.get_ident()}
        assert translator.translate("the cat", "de", "en").text == "das Katze"
        assert await translator.alanguages() == translator.languages()
        with pytest.raises(BadInputError):
            await translator.adetect(None)
        with pytest.raises(ZeroDivisionError):
            await translator.atranslate("the cat", "de", "en", progress=lambda _: 1 / 0)

    asyncio.run(main())


def test_cancelling_drops_the_work_and_saves_nothing(translator, local, url, tmp_path, monkeypatch):
    seen, run = set(), Engine._run
    monkeypatch.setattr(Engine, "_run", lambda self, batch: seen.update(batch) or run(self, batch))

    async def main():
        call = translator.atranslate_file(
            book(3000).encode(), "de", "en", name="a.txt", output=tmp_path, progress=lambda _: task.cancel()
        )
        with pytest.raises(asyncio.CancelledError):
            await (task := asyncio.create_task(call))

    asyncio.run(main())
    wait_until(lambda: not is_busy(local) and not jobs_at(url))
    assert len(seen) < 1500
    assert (translator.translate("the cat", "de", "en").text, list(tmp_path.iterdir())) == ("das Katze", [])


@pytest.mark.parametrize("is_local", [True, False])
def test_closing_ends_its_own_calls_and_no_others(is_local, toy, url, local):
    threads = set(threading.enumerate())
    other, started = Translator(toy) if is_local else Translator(url, key=KEY), threading.Event()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(
            other.translate_file, book(3000).encode(), "de", "en", name="a.txt", progress=lambda _: started.set()
        )
        assert started.wait(30)
        assert local.translate("the cat", "de", "en").text == "das Katze"
        other.close()
        assert (call.exception(10).code, jobs_at(url)) == ("closed", [])
    with pytest.raises(wordgate.UnavailableError, match="closed"):
        other.languages()
    assert "wordgate" not in [each.name for each in set(threading.enumerate()) - threads]
    assert local.translate("the dog", "de", "en").text == "das Hund"


def test_an_interrupted_load_leaves_no_child_behind(local, tmp_path, monkeypatch):
    toy = write_firefox_toy(tmp_path / "ende", "en", "de")  # a new one, which takes a child to convert
    monkeypatch.setattr("wordgate.api.python.loop_thread.CANCEL_POLL_S", 0.001)
    children, threads = set(psutil.Process().children()), set(threading.enumerate())
    for delay_s in (0.002, 0.004, 0.008, 0.016, 0.032, 0.064):
        threading.Timer(delay_s, (interrupted := threading.Event()).set).start()
        with pytest.raises(CallCancelled), cancelled_by(interrupted):
            Translator(toy)
        wait_until(lambda: set(threading.enumerate()) <= threads)
    assert set(psutil.Process().children()) <= children


def test_a_table_takes_its_columns_as_a_list(translator):
    table = b"a,b\nthe cat sleeps,the dog sleeps\n"
    result = translator.translate_file(table, "de", "en", name="a.csv", columns=["b"])
    assert result.content.decode().splitlines()[1] == "the cat sleeps,das Hund schläft"


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_forked_process_has_its_own_connection_to_a_server(remote):
    inherited = remote._session._connection
    process = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(remote._session._connection is inherited)
    )
    process.start()
    process.join()
    assert process.exitcode == 0


def test_a_program_is_left_as_it_was_and_exits_cleanly(tmp_path, monkeypatch):
    toy = write_firefox_toy(tmp_path / "ende", "en", "de")  # a new one, which has to be converted
    monkeypatch.delenv("THP_MEM_ALLOC_ENABLE", raising=False)  # which another test's model may have set
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "app"))
    command = [sys.executable, "-W", "ignore::DeprecationWarning", Path(__file__).with_name("program.py"), toy]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.stderr, ended.stdout, ended.returncode) == ("", "das Katze\nforked\n", 0)


def test_the_package_suits_a_hosted_models_older_python():
    tree = ast.parse(Path(wordgate.__file__).read_text(), feature_version=(3, 8))
    assert {node.module for node in tree.body if isinstance(node, ast.ImportFrom)} == {"importlib", "typing"}
    assert all(getattr(wordgate, name).__name__ == name for name in wordgate.__all__)


def test_the_manuals_examples_run(toy, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WORDGATE_TRANSLATE_MODEL", str(toy))
    monkeypatch.chdir(tmp_path)
    Path("guide.md").write_text("# The house is small, and the dog sleeps\n")
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)), {})
    assert "Mieze" in capsys.readouterr().out
    assert "Haus" in Path("translated/guide.de.md").read_text()
