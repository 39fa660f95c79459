"""LibreTranslate's and DeepL's own clients, a browser's CORS, and the command line, against real Gunicorn."""

import os
import subprocess
import sys
from urllib.error import HTTPError

import deepl
import pytest
import requests
from libretranslatepy import LibreTranslateAPI

from helpers import HAUS, HOUSE, gunicorn
from loadtest.servers import free_port

TEXT, KEY, ORIGIN = HOUSE["src_text"], "sesame", "https://app.example"
MAISON = "La maison est merveilleuse."


@pytest.fixture(scope="module")
def server(t5_small, smollm):
    with gunicorn(t5_small, generate_model=smollm, api_keys=KEY, cors_origins=ORIGIN) as server:
        yield server.wait_for()


def test_libretranslates_client(server):
    client = LibreTranslateAPI(server.url, KEY)
    assert client.translate(TEXT, "auto", "DE") == HAUS
    assert {"code": "de", "name": "German"}.items() <= client.languages()[0].items()
    for text, language in (("주문한 상품이 아직 안 왔어요", "ko"), ("ఇల్లు చాలా బాగుంది", "te"), (HAUS, "de")):
        (found,) = client.detect(text)
        assert (found["language"], 50 < found["confidence"] <= 100) == (language, True)
    for key in ("wrong", None):
        with pytest.raises(HTTPError, match="403") as caught:
            LibreTranslateAPI(server.url, key).translate(TEXT, "en", "de")
        caught.value.close()


def test_libretranslates_other_forms(server):
    url, fields = f"{server.url}/translate", {"source": "auto", "target": "de", "api_key": KEY, "format": "html"}
    answer = requests.post(url, json={"q": [f"<p>{TEXT}</p>"], "alternatives": 2, **fields}).json()
    assert (answer["translatedText"], answer["alternatives"]) == ([f"<p>{HAUS}</p>"], [[]])
    assert answer["detectedLanguage"][0]["language"] == "en"
    as_a_browser = {name: (None, value) for name, value in (fields | {"q": TEXT}).items()}
    assert requests.post(url, files=as_a_browser).json()["translatedText"] == HAUS
    refusal = requests.post(url, data=fields | {"q": TEXT, "target": "xx"}).json()
    assert (list(refusal), refusal["error"][:11]) == (["error"], "target 'xx'")
    assert requests.get(f"{server.url}/health").json() == {"status": "ok"}


def test_deepls_client(server):
    client = deepl.Translator(KEY, server_url=server.url)
    result, _ = client.translate_text([TEXT, "12"], target_lang="DE", preserve_formatting=True, formality="prefer_less")
    assert (result.text, result.detected_source_lang, result.billed_characters) == (HAUS, "EN", len(TEXT))
    wrapped, xml = TEXT.replace(" is", "\nis"), "<doc><x>Keep it</x><t>{0}</t><t>{0}</t></doc>"
    assert client.translate_text(wrapped, target_lang="DE", split_sentences="nonewlines").text == HAUS
    assert client.translate_text(f"<p>{wrapped}</p>", target_lang="DE", tag_handling="html").text == f"<p>{HAUS}</p>"
    assert client.translate_text(
        xml.format(TEXT), target_lang="DE", tag_handling="xml", ignore_tags="x"
    ).text == xml.format(HAUS)
    assert [
        [each.code for each in side] for side in (client.get_source_languages(), client.get_target_languages())
    ] == [["EN"], ["DE", "FR", "RO"]]
    assert not client.get_usage().any_limit_reached
    for option in ({"formality": "more"}, {"context": "A shop."}, {"glossary": "id", "source_lang": "EN"}):
        with pytest.raises(deepl.DeepLException, match=next(iter(option))):
            client.translate_text(TEXT, target_lang="DE", **option)
    with pytest.raises(deepl.AuthorizationException):
        deepl.Translator("wrong", server_url=server.url).get_usage()
    form = {"text": [TEXT, TEXT], "target_lang": "fr", "auth_key": KEY, "preserve_formatting": "1"}
    assert [row["text"] for row in requests.post(f"{server.url}/v2/translate", form).json()["translations"]] == [
        MAISON
    ] * 2


def test_cors_is_for_the_listed_origins_alone(server, t5):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    for origin, allowed in ((ORIGIN, ORIGIN), (f"{ORIGIN}.other.example", None)):
        preflight = requests.options(f"{server.url}/translate", headers={"Origin": origin, **asking})
        refusal = requests.post(f"{server.url}/translate", json=HOUSE, headers={"Origin": origin})
        assert (preflight.status_code, refusal.status_code) == (200, 401)
        assert {each.headers.get("Access-Control-Allow-Origin") for each in (preflight, refusal)} == {allowed}
    assert "Access-Control-Allow-Origin" not in t5.client.get("/languages", headers={"Origin": ORIGIN}).headers


@pytest.fixture
def wordgate(server, tmp_path):
    def run(*arguments, stdin=b"", **settings):
        environment = (
            os.environ | {"WORDGATE_BIND": f"127.0.0.1:{server.port}", "API_KEY": KEY, "LC_ALL": "C"} | settings
        )
        command = [sys.executable, "-m", "wordgate", *arguments]
        result = subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path, env=environment)
        return result.returncode, result.stdout.decode(), result.stderr.decode()

    return run


def test_the_command_takes_text_and_standard_input(wordgate, tmp_path):
    assert wordgate("translate", TEXT, "--to", "de,fr") == (0, f"de: {HAUS}\nfr: {MAISON}\n", "")
    (tmp_path / "terms.csv").write_text("Yes;Jawohl\r\n", encoding="utf-16")
    stdin = f"<p>{TEXT}</p><p>Yes</p>".encode("utf-16")
    output = wordgate("translate", "-t", "de", "--format", "html", "--glossary", "terms.csv", stdin=stdin)[1]
    assert output == f"<p>{HAUS}</p><p>Jawohl</p>"
    for arguments, reason in ((["absent.md"], "no file"), ([TEXT, "--key", "wrong"], "--key")):
        status, _, error = wordgate("translate", "-t", "de", *arguments)
        assert (status, reason in error) == (1, True)


def test_the_command_takes_files_and_folders_and_spares_what_exists(wordgate, tmp_path):
    (tmp_path / "docs/deep").mkdir(parents=True)
    for name, content in (("a.MD", f"# {TEXT}"), ("deep/b.txt", TEXT), ("bad.json", "{"), ("logo.png", "")):
        (tmp_path / "docs" / name).write_text(content)
    status, _, error = wordgate("translate", "docs", "-t", "de", "-t", "fr")
    assert (status, "Skipping docs/logo.png" in error, "2 of 6 failed" in error) == (1, True, True)
    written = {
        str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.glob("docs.*/**/*") if path.is_file()
    }
    assert (len(written), written["docs.de/a.MD"], written["docs.fr/deep/b.txt"]) == (4, f"# {HAUS}", MAISON)

    one = ("translate", "docs/a.MD", "-t", "de")
    assert [wordgate(*one, *more)[0] for more in ([], [], ["--force"])] == [0, 1, 0]
    (tmp_path / "link.md").symlink_to("docs/a.MD")
    assert "is an input" in wordgate(*one, "-o", "link.md", "--force")[2]
    assert [(tmp_path / "docs" / name).read_text() for name in ("a.MD", "a.de.MD")] == [f"# {TEXT}", f"# {HAUS}"]


def test_without_a_server_the_command_loads_the_model(wordgate, t5_small, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    settings = {"WORDGATE_BIND": f"127.0.0.1:{free_port()}", "WORDGATE_TRANSLATE_MODEL": str(t5_small)}
    assert wordgate("translate", "a.txt", "-t", "de", **settings)[0] == 0
    assert (tmp_path / "a.de.txt").read_text() == HAUS


def test_chat_remembers_its_turns(wordgate, server):
    status, output, _ = wordgate(
        "chat", "--max-new-tokens", "12", stdin=b"Name the capital of France.\nAnd of Italy?\n"
    )
    assert (status, "Paris" in output, "Rome" in output) == (0, True, True)
