"""The real local backend, with a script in place of the model."""

import json
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

from tests.generation.tools.templates import ENDS, train_tokenizer
from wordgate.generation.calls_or_json import prepare_request
from wordgate.generation.options import check_options
from wordgate.generation.prompts import PromptEncoder
from wordgate.generation.request import Answer, Chat, Options


class Script:
    """Stands for the compute thread. It writes its tokens for as long as they are allowed, and then at random."""

    def __init__(self, tokens, vocabulary, seed):
        self.tokens, self.vocabulary, self.random, self.followed = tokens, vocabulary, np.random.default_rng(seed), True

    def in_loop(self, function):
        return function

    def add(self, _, stream):
        self.prompt = stream.prompt
        while not stream.cancelled:
            logits = self.random.standard_normal(self.vocabulary, np.float32)
            wanted = self.tokens[stream.written] if self.followed and stream.written < len(self.tokens) else None
            if wanted is not None:
                logits[wanted] = 20
            token = stream.sampler.choose(logits)
            self.followed = token == wanted
            stream.emit(token)


@dataclass
class Written:
    answer: Answer
    deltas: list
    prompt: str
    prompt_tokens: list[str]
    followed: bool  # whether the grammar allowed the whole script

    @property
    def calls(self):
        return [(call.name, json.loads(call.arguments)) for call in self.answer.tool_calls]


@pytest.fixture(scope="session")
def write(reciting, tmp_path_factory):
    real, tokenizer_of = reciting.runtime.generation.model, cache(train_tokenizer)

    @cache
    def backend_for(template, tool_template, kind):
        folder, tokenizer = tmp_path_factory.mktemp("template"), tokenizer_of(kind)
        tokenizer.save(str(folder / "tokenizer.json"))
        named = [{"name": "default", "template": template}, {"name": "tool_use", "template": tool_template}]
        (folder / "tokenizer_config.json").write_text(
            json.dumps({"chat_template": named if tool_template else template})
        )
        spec = replace(real.spec, vocabulary=tokenizer.get_vocab_size(), end_tokens=[tokenizer.token_to_id(ENDS)])
        return replace(real, encoder=PromptEncoder(folder), tokenizer=tokenizer, spec=spec)

    def write(template, text, messages=None, kind="added", tool_template=None, draw=0, **fields):
        backend, options = backend_for(template, tool_template, kind), Options(**{"max_new_tokens": 400, **fields})
        tokenizer = backend.tokenizer
        script = Script(tokenizer.encode(text + ENDS).ids if text else [], backend.spec.vocabulary, draw)
        prompt = messages if isinstance(messages, str) else Chat(messages or [{"role": "user", "content": "Well?"}])
        check_options(prompt, options, backend.settings)
        answer = Answer("")
        with prepare_request(replace(backend, compute=script), prompt, options, "").start(answer) as pieces:
            deltas = [delta for delta in pieces if delta]
        for delta in deltas:
            answer.add(delta)
        shown, tokens = tokenizer.decode(script.prompt, False), list(map(tokenizer.id_to_token, script.prompt))
        return Written(answer, deltas, shown, tokens, script.followed)

    return write
