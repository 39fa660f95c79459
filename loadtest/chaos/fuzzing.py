"""The trials of strange input."""

import asyncio
import json
import random
import re
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE, STDOUT

from loadtest.chaos.cluster import Cluster
from loadtest.chaos.traffic import Traffic, exchange, http_request, keep_busy
from loadtest.chaos.trials import Size, Verdict

HANG_S = 120
CHAT = [{"role": "user", "content": "Run `ls`:\n```sh\nls\n```\n안녕"}]
SCHEMA = {"type": "object", "properties": {"a": {"enum": [1, "b"]}}}
# Between them, these reach the parsers of bodies, forms, language codes, sentences, Markdown code and headers.
SEEDS = [
    ("/translate", {"src_text": ['He said "Stop!" 注文しました。x² 🫠', "- a\r\n\n b"], "tgt_lang": "zh-Hant_TW"}),
    ("/translate", {"src_text": "ｶﾀｶﾅ ฉันไป a.B… (x) X1", "src_lang": "kor_Hang", "tgt_lang": "en", "num_beams": 1}),
    ("/translate", b"src_text=Hello+%ED%95%9C&src_lang=en&tgt_lang=de"),
    ("/generate", {"messages": CHAT, "lang": "ko", "stop": ["a b"], "stream": True}),
    ("/generate", {"prompt": "<s>a", "json_schema": SCHEMA, "top_p": 0.5, "seed": 1}),
    ("/v1/completions", {"prompt": [[1, 2], "a"], "logit_bias": {"5": -1.5}, "max_tokens": 2}),
]
HEADERS = "Content-Type: text/plain; charset=utf-8\r\nX-Request-Timeout: 100\r\nX-Forwarded-For: ::1, 127.0.0.2\r\n"
SPLINTERS = [
    *(
        text.encode()
        for text in ("\\u0000", "\\ud83d", "\\n", "```", "1e999", "-", "9" * 30, "[" * 99, "%ff", "\u0301")
    ),
    *(text.encode() for text in ("\u202e", "\U000f0000", "</s>", "null", "。", "\u200d", " ", "utf-16", "\ufeff")),
    b"\xff",
]


def mutate(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.randint(1, 2)):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 0, 1, 3])
        copied = data[max(0, start - chance.randrange(20)) : start] * chance.randint(1, 9)
        data = data[:start] + chance.choice([chance.choice(SPLINTERS)] * 3 + [copied, b""]) + data[end:]
    return data


async def mutations(cluster: Cluster, traffic: Traffic, size: Size) -> Verdict:
    chance, todo, bad = random.Random(0), list(range(size.mutations)), list[bytes]()

    async def act() -> None:
        todo.pop()
        path, seed = chance.choice(SEEDS)
        body = seed if isinstance(seed, bytes) else json.dumps(seed, ensure_ascii=False).encode()
        if chance.random() < 0.2:
            lines = [line.partition(": ") for line in HEADERS.splitlines()]
            headers = "".join(
                f"{name}: {mutate(value.encode(), chance).decode('latin-1')}\r\n" for name, _, value in lines
            )
            request = http_request(path, body, headers)
        else:
            request = http_request(path, mutate(body, chance))
        # Straight to an instance, since Nginx would refuse or rewrite some of it.
        reply = await exchange(chance.choice(cluster.instances).port, request, HANG_S)
        traffic.outcomes[f"answered {reply.status}"] += 1
        asked_for_504 = re.search(rb"within \d?\d(\.\d+)? s", reply.body)  # a mutated X-Request-Timeout
        if not (200 <= reply.status < 500 or asked_for_504) or b"internal_error" in reply.body:
            bad.append(request)

    await keep_busy(8, act, lambda: bool(todo))
    return Verdict(traffic.summary() + "".join(f"; failed: {request!r}" for request in bad[:3]), not bad)


async def schemathesis(cluster: Cluster, traffic: Traffic, size: Size) -> Verdict:
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks} -n {size.examples} --seed 1 --request-timeout {HANG_S} --no-color --workers 2"
    options += " --suppress-health-check all --phases " + (
        "examples,coverage,fuzzing" if size.examples > 9 else "examples,fuzzing"
    )
    with tempfile.TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("schemathesis")), "run", f"{cluster.nginx.url}/openapi.json"]
        process = await asyncio.create_subprocess_exec(
            *command, *options.split(), cwd=folder, stdout=PIPE, stderr=STDOUT
        )
        report = (await process.communicate())[0].decode()
    cases = re.search(r"\d+ generated.*", report)
    if process.returncode or not cases:
        print(report, file=sys.stderr)
    return Verdict(cases[0] if cases else "no cases were run", bool(cases) and not process.returncode)
