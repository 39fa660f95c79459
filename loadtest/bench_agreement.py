"""How closely each engine follows fp32: all answer the same prompts, and transformers scores the answers."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

from client import call
from loadtest import openvino_peer
from loadtest.generators import Generator, LlamaCpp, OpenVino, Wordgate
from loadtest.perplexity import load_rounded
from loadtest.reporting import progress
from loadtest.workloads import Agreement, Streams
from wordgate.engine.paging import BLOCK_TOKENS, Chunk, blocks_for

ANSWER_TOKENS = 48
TOP_TOKENS = 40  # llama.cpp's server reports only the likeliest, so both are compared over those
INSTRUCTION = "Write a paragraph that goes on from this: "


@dataclass
class Answer:
    """For each greedy step, the likeliest tokens, best first, and their logits or log-probabilities if known."""

    prompt: list[int]
    top_tokens: list[list[int]] = field(default_factory=list)
    top_scores: list[list[float]] = field(default_factory=list)

    @property
    def tokens(self) -> list[int]:
        return self.prompt + [top[0] for top in self.top_tokens]


def make_prompts(tokenizer: Any, lines: Sequence[str], count: int) -> list[list[int]]:
    chosen = lines[:: max(1, len(lines) // count)][:count]
    if not tokenizer.chat_template:
        return [tokenizer.encode(line) for line in chosen]
    chats = [[{"role": "user", "content": INSTRUCTION + line}] for line in chosen]
    return [tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"] for chat in chats]


def answer_with_wordgate(
    model: str, prompts: list[list[int]], end_token: int, length: int, precision: str = "int8"
) -> tuple[str, list[Answer]]:
    """The kernels' name, and the answers."""
    each = blocks_for(max(map(len, prompts)) + length)
    decoder, kernels = load_rounded(model, len(prompts) * each * BLOCK_TOKENS, precision)
    answers = [Answer(prompt) for prompt in prompts]
    chunks = {i: Chunk(prompt, 0, range(i * each, (i + 1) * each), True) for i, prompt in enumerate(prompts)}
    while chunks:
        scores, tokens = torch.as_tensor(decoder(list(chunks.values()))).topk(TOP_TOKENS)
        running, chunks = chunks, {}
        for (i, chunk), top, top_scores in zip(running.items(), tokens.tolist(), scores.tolist(), strict=True):
            answers[i].top_tokens.append(top)
            answers[i].top_scores.append(top_scores)
            if top[0] != end_token and len(answers[i].top_tokens) < length:
                chunks[i] = Chunk(top[:1], chunk.end, chunk.blocks, True)
    return kernels, answers


def answer_with_llama_cpp(generator: LlamaCpp, layout: str, load: Streams) -> list[Answer]:
    options = {"n_predict": ANSWER_TOKENS, "temperature": 0, "n_probs": TOP_TOKENS, "cache_prompt": False}

    def ask(prompt: list[int]) -> Answer:
        answer = Answer(prompt)
        for step in call(f"{server.url}/completion", {"prompt": prompt, **options})["completion_probabilities"]:
            # The chosen token goes first even in a tie.
            top = sorted(step["top_logprobs"], key=lambda each: each["id"] != step["id"])
            answer.top_tokens.append([each["id"] for each in top])
            answer.top_scores.append([each["logprob"] for each in top])
        return answer

    longest = max(map(len, load.prompts)) + ANSWER_TOKENS
    with generator.start(layout, load.count, longest) as server, ThreadPoolExecutor(load.count) as pool:
        server.wait_for("/health")
        return list(pool.map(ask, load.prompts))


def answer_with(generator: Generator, layout: Any, load: Streams, end_token: int) -> list[Answer] | None:
    """None for the reference itself."""
    match generator:
        case Wordgate():
            return answer_with_wordgate(generator.model, load.prompts, end_token, ANSWER_TOKENS, generator.precision)[1]
        case LlamaCpp():
            return answer_with_llama_cpp(generator, layout, load)
        case OpenVino():
            written = openvino_peer.answer(generator.checkpoint, generator.cores, layout, load, ANSWER_TOKENS)
            pairs = zip(load.prompts, written, strict=True)
            return [Answer(prompt, [[token] for token in tokens]) for prompt, tokens in pairs]
    return None


@torch.no_grad()
def score(reference: Any, answers: Sequence[Answer]) -> Agreement:
    """`reference` is transformers' model. It reads each answer as it was written, so one slip is counted once."""
    regrets, divergences = [], []
    for answer in answers:
        logits = reference(torch.tensor([answer.tokens[:-1]]), logits_to_keep=len(answer.top_tokens)).logits[0]
        exact = logits.gather(1, torch.tensor(answer.top_tokens)).double()
        regrets.append(logits.amax(1) - exact[:, 0])
        if answer.top_scores:
            exact, found = exact.log_softmax(1), torch.tensor(answer.top_scores).double().log_softmax(1)
            divergences.append((exact.exp() * (exact - found)).sum(1))
    regret, divergence = torch.cat(regrets), float(torch.cat(divergences).mean()) if divergences else None
    return Agreement(len(regret), float((regret == 0).double().mean()), divergence, float(regret.max()))


def measure(
    layouts: Mapping[Generator, Any], lines: Sequence[str], count: int, streams: int
) -> dict[Generator, Agreement]:
    first = next(iter(layouts))
    torch.set_num_threads(first.cores)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(first.checkpoint)
    reference = transformers.AutoModelForCausalLM.from_pretrained(first.checkpoint, dtype=torch.float32)
    load, agreements = Streams(streams, make_prompts(tokenizer, lines, count), []), {}
    for generator, layout in layouts.items():
        if answers := answer_with(generator, layout, load, tokenizer.eos_token_id):
            agreements[generator] = score(reference, answers)
            progress(f"{generator.name} picks {agreements[generator].same:.1%} of fp32's tokens")
    return agreements
