"""The README's request, the client, Locust, the benchmark and `wordgate evaluate`, run as commands."""

import json
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from loadtest import bench, comparison, counters, ctranslate2_peer
from loadtest.limits import Limits
from loadtest.peer_cache import ensure_converted
from loadtest.postgres import find_initdb
from loadtest.servers import ROOT, Server, free_port
from loadtest.swarm import Outcome
from loadtest.workloads import Result, Workload
from tests.support.helpers import HOUSE, gunicorn, need, send
from wordgate import cli
from wordgate.commands.evaluate import read_pairs
from wordgate.core.errors import BadInputError

LOCUST = ("-m", "locust", "--headless", "--only-summary", "-u", "3", "-r", "3", "-t", "4s", "--stop-timeout", "60")


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, timeout=600)


def translated(server, text):
    return send(server.wait_for().port, HOUSE | {"src_text": text})[1]["translated"]


@pytest.fixture(scope="module")
def server(t5_small):
    with gunicorn(t5_small) as server:
        yield server


def test_the_client_waits_and_needs_no_packages(server):
    result = python("-S", "client.py", server.url, "--concurrency", "3")
    assert result.returncode == 0, result.stderr
    text, answer = re.search(r"\[en -> de, \d+\.\d+ s\] (The shop.*)\n  (.*)", result.stdout).groups()
    assert answer == translated(server, text) != text
    assert "3 of 3 translated" in result.stdout


def test_the_client_sends_given_text_and_files(server, tmp_path):
    (tmp_path / "a.txt").write_text(f"{HOUSE['src_text']}\r\n\r\n", "utf-16")
    result = python("client.py", server.url, "Good morning.", "--file", tmp_path / "a.txt")
    assert all(text in result.stdout for text in translated(server, ["Good morning.", HOUSE["src_text"]]))


def test_the_client_reports_failures(server):
    refused, absent = python("client.py", server.url, "--tgt-lang", "ko"), f"http://127.0.0.1:{free_port()}"
    assert (refused.returncode, "does not translate" in refused.stdout) == (1, True)
    assert "make run" in python("client.py", absent, "--wait", "0").stderr


def test_the_readmes_requests(chat_server):
    need(shutil.which("curl"), "curl")
    commands = re.findall(r"(?m)^curl .*", (ROOT / "README.md").read_text().replace("8888", str(chat_server.port)))
    translation, generation = (json.loads(subprocess.check_output(command, shell=True)) for command in commands)
    assert translation["translated"] == translated(chat_server, HOUSE["src_text"]) != HOUSE["src_text"]
    assert generation["generated_text"].strip()
    assert generation["usage"]["completion_tokens"] > 0


@pytest.mark.parametrize("concurrency", [1, 2])
def test_the_client_generates(chat_server, concurrency):
    options = ["--generate", "--max-new-tokens", "12", "--concurrency", concurrency]
    result = python("-S", "client.py", chat_server.url, *options, "Name the capital of France.")
    assert re.search(
        r"(?s)France\.\n\s*\w.*\n\[first token after [\d.]+ s, \d+ tokens, [\d.]+ tokens/s\]", result.stdout
    )
    refused = python("client.py", chat_server.url, *options, "--lang", "ko")
    assert (result.returncode, refused.returncode, "does not translate" in refused.stdout) == (0, 1, True)


def test_locust_times_first_tokens(chat_server):
    result = python(*LOCUST, "-H", chat_server.url, "--max-new-tokens", "4", "Generator")
    assert result.returncode == 0, result.stderr
    for pattern in (r"POST +/generate +[1-9]\d* +0\(", r"SSE +first token +[1-9]", r"[\d.]+ tokens/s"):
        assert re.search(pattern, result.stdout + result.stderr)


def test_locust_passes_right_answers_and_fails_wrong_ones(server):
    right = python(*LOCUST, "-H", server.wait_for().url)
    assert right.returncode == 0, right.stderr
    assert re.search(r"POST +/translate +[1-9]\d* +0\(", right.stdout + right.stderr)
    wrong = python(*LOCUST, "-H", server.url, "--expect-echo")
    assert (wrong.returncode, "not the text that was sent" in wrong.stdout + wrong.stderr) == (1, True)


def test_the_benchmark_runs_the_peers_that_need_no_set_up(echo_model, tiny_llama2, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDGATE_THREADS", "1")  # for the peers too, whose threads would spin on a busy machine
    options = ["--model", echo_model, "--sentences", "2", "--users", "2", "--runs", "1", "--plot", tmp_path / "a.png"]
    options += ["--generate-model", tiny_llama2, "--tokens", "8", "--streams", "2", "--rounds", "1", "--seconds", "0.1"]
    options += ["--only", "translate", "generate", "both", "hosting", "book"]
    options += ["--databases", "sqlite", "--book-characters", "9000", "--book-sentences", "40"]
    need(find_spec("ctranslate2"), "the bench extra")
    result = python("-m", "loadtest.bench", *options, "--peers", "plain", "ctranslate2", "pipeline")
    assert result.returncode == 0, result.stderr
    for name in ("Wordgate", "Plain recipe", "CTranslate2"):
        assert re.search(rf"\| 2 \| {name} \|.*\| 2/2 \|", result.stdout), result.stdout
    assert re.search(r"\| All at once \| CTranslate2 \|.*\| 2/2 \|", result.stdout), result.stdout
    assert all(text in result.stdout for text in ("| transformers", "| ONNX Runtime", "GB at its peak", "a stand-in"))
    assert re.search(r"(?s)40 of them distinct.*\| SQLite \|.*Ratio of the medians \| \d", result.stdout)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_slow_peers_sample_costs_what_the_corpus_does_and_fewer_users_get_the_same_sentences():
    corpus = [f"{number:03}" + "x" * (90 if number % 10 == 0 else 10) for number in range(200)]
    work = Workload("model", corpus, "en", "de", [1, 10])
    sample = work.shortened(2).sentences_for(10)
    assert (len(set(sample)), sum(map(len, sample)) * 10) == (20, sum(map(len, corpus)))
    assert (work.sentences_for(10), work.shortened(2).sentences_for(1)) == (corpus, work.sentences_for(1))


@pytest.mark.parametrize(
    ("size", "unit", "expected"),
    [(2, "sentences", [[1, 3], [0, 4], [2]]), (8, "tokens", [[1], [3, 0], [4, 2]])],
)
def test_ctranslate2_gets_batches_of_like_lengths(size, unit, expected):
    sentences = {place: ["a"] * length for place, length in enumerate([3, 9, 1, 4, 2])}
    batches = ctranslate2_peer.make_batches(sentences, ctranslate2_peer.Layout(1, 1, size, unit))
    assert list(map(list, batches)) == expected


def test_the_report_gives_leads_chrf_and_the_share_of_the_limits(capsys):
    before = {counters.OPERATIONS: 100e9, counters.WEIGHT_BYTES: 1e9}
    rates = counters.engine_rates(before, {counters.OPERATIONS: 500e9, counters.WEIGHT_BYTES: 5e9}, 2)
    sentences, references = ["One", "Two"], {"Two": "Zwei Hunde", "One": "Ein Hund"}
    ours = Result("Wordgate", 2, Outcome(2, [1, 1], []), sentences, ["Ein Hund", "Zwei Hunde"], 0, rates=rates)
    peer = Result("CTranslate2", 0, Outcome(3, [3, 3], []), sentences, ["xyx", "xyx"], 0)
    comparison.report(Workload("a/b", sentences, "en", "de", [2]), [[ours, peer]], Limits("", 800e9, 20e9), references)
    report = capsys.readouterr().out
    assert re.search(r"\| 2 \| Wordgate .*\| 100.00 \|\n\| All at once \| CTranslate2 .*\| 1.50 \| 0.00 \|", report)
    assert "200 billion int8 operations a second (25% of the limit), and 2.0 GB/s of weights (10%" in report


def test_a_peers_model_is_converted_again_only_when_the_checkpoint_changes(tmp_path):
    (checkpoint := tmp_path / "checkpoint").mkdir()
    conversions = []
    for weights in ("old", None, "newer"):
        if weights:
            (checkpoint / "weights").write_text(weights)
        ensure_converted(tmp_path / "peer", checkpoint, "int8", conversions.append)
    assert len(conversions) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--avx2 --only generate", "take no cap"),
        ("--reference de.txt", "needs --text"),
        ("--sentences 0", "at least 1"),
        ("--ctranslate2-layout 1 32 words", "`sentences` or `tokens`"),
    ],
)
def test_the_benchmark_refuses_options_that_it_cannot_honour(monkeypatch, capsys, options, message):
    monkeypatch.setattr(sys, "argv", ["bench", *options.split()])
    with pytest.raises(SystemExit) as refusal:
        bench.main()
    assert message in f"{refusal.value}{capsys.readouterr().err}"


def test_the_benchmark_imports_a_memory_and_finds_its_entries(echo_model, monkeypatch, capfd):
    need(find_initdb(), "PostgreSQL")
    options = ["--model", str(echo_model), "--entries", "600", "--only", "memory", "--databases", "postgresql"]
    monkeypatch.setattr(sys, "argv", ["bench", *options])
    bench.run_store(bench.parse_arguments(), [])
    report = capfd.readouterr().out
    assert all(text in report for text in ("600 made-up entries", "| PostgreSQL |", "| An exact look-up", "a stand-in"))
    assert float(re.search(r"recall, with one word changed \| ([\d.]+)% of \d\d", report)[1]) > 90


def test_a_server_of_the_benchmark_keeps_off_the_users_store(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDGATE_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("WORDGATE_DATABASE_URL", f"sqlite:///{tmp_path}/mine.sqlite")
    with Server(["env"], 0, {}) as server:
        server.process.wait()
        assert ("WORDGATE_DATA_DIR=" in server.log, "mine.sqlite" in server.log) == (True, False)
        assert f"WORDGATE_DATA_DIR={tmp_path}" not in server.log


def test_evaluate_reports_both_precisions(server, t5_small, tmp_path):
    """Only the first line's reference is what the model says."""
    (tmp_path / "en").write_text(f"{HOUSE['src_text']}\r\n\r\nMilk\r\n", "utf-8-sig")
    (tmp_path / "de").write_text(f"{translated(server, HOUSE['src_text'])}\n\nQqqqq", "utf-16")
    result = python(
        "-m", "wordgate", "evaluate", tmp_path / "en", tmp_path / "de", "--tgt-lang", "de", "--model", t5_small
    )
    scores = dict(re.findall(r"(int8|fp32) +chrF ([\d.]+)", result.stdout))
    assert list(scores) == ["int8", "fp32"], result.stderr
    assert all(40 < float(score) < 99 for score in scores.values())
    assert len(re.findall(r"(?m)^  serious warnings: \d of 2 lines", result.stdout)) == 2
    assert result.stdout.count("least confident tenth: needs 10 lines") == 2


@pytest.mark.parametrize(
    ("source", "reference", "message"),
    [
        (b"a\nb", b"a", "2 lines"),
        (b"a\n\nb", b"a\nb\nc", "Line 2"),
        (b"a\n\xe9t\xe9", b"a\nb", "line 2"),
        (b"", b"", "no text"),
    ],
)
def test_evaluate_refuses_files_that_do_not_match(tmp_path, source, reference, message):
    (tmp_path / "a").write_bytes(source)
    (tmp_path / "b").write_bytes(reference)
    with pytest.raises(BadInputError, match=message):
        read_pairs(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize(
    "argument",
    ["docs/nothere", "docs/no such", "./nothere", "/no/where", "~/nothere", "C:\\notes", "a.pdf", "dcos/a.tex", "new/"],
)
def test_a_missing_path_is_not_taken_for_text(tmp_path, monkeypatch, argument):
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["wordgate", "translate", argument, "--to", "de"])
    with pytest.raises(SystemExit, match="There is no file or folder"):
        cli.main()


def test_the_command_translates_text_with_slashes_and_keeps_patterns(server, tmp_path, monkeypatch, capfd):
    url = server.wait_for().url

    def run(*arguments):
        command = ["wordgate", "translate", *arguments, "--from", "en", "--to", "de", "--server", url]
        monkeypatch.setattr(sys, "argv", command)
        with pytest.raises(SystemExit, match=r"^0$"):
            cli.main()
        return capfd.readouterr().out

    monkeypatch.chdir(tmp_path)
    for text in ("and/or", "Hello.", "yes/no/maybe", "See /usr/bin for more."):
        assert run(text) == translated(server, f"{text}\n")
    text, keep = "Good morning, [player], open the red door.", ("--keep", r"\[\w+\]", "--keep", "red door")
    (tmp_path / "a.txt").write_text(text)
    run("a.txt", *keep)
    for output in (run(text, *keep), (tmp_path / "a.de.txt").read_text()):
        assert ("[player]" in output, "red door" in output, "Good morning" in output) == (True, True, False)
