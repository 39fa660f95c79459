"""The real local backend, with a script in place of the model."""

import json
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, trainers

from tests.generation.tools.templates import ENDS
from wordgate.generation.options import check_options
from wordgate.generation.prompts import PromptEncoder
from wordgate.generation.request import Answer, Chat, Options

MARKERS = ["<tool_call>", "</tool_call>", "<think>", "</think>", "[TOOL_CALLS]", "[ARGS]", "<use>", "<with>", "</use>"]
# Some tokens straddle the end of a marker or of the arguments.
CORPUS = [
    '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>',
    "</think>\n\n{",
    "It is cold.",
]


def train_tokenizer(kind):
    """Markers are `spelt` in ordinary tokens, or are `added` or `special` ones. `pieces` is as SentencePiece."""
    if kind == "pieces":
        letters = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", *map(chr, range(33, 127))]
        tokenizer = Tokenizer(models.BPE({each: id for id, each in enumerate(letters)}, [], byte_fallback=True))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
        tokenizer.decoder = decoders.Sequence(steps)
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False))
    tokenizer.add_special_tokens(["<|turn|>", ENDS, "<|python_tag|>"])
    if kind != "spelt":
        tokenizer.add_tokens([AddedToken(each, special=kind != "added", normalized=False) for each in MARKERS])
    return tokenizer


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
        with replace(backend, compute=script).prepare(prompt, options, "").start(answer) as pieces:
            deltas = [delta for delta in pieces if delta]
        for delta in deltas:
            answer.add(delta)
        shown, tokens = tokenizer.decode(script.prompt, False), list(map(tokenizer.id_to_token, script.prompt))
        return Written(answer, deltas, shown, tokens, script.followed)

    return write
