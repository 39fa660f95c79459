"""How closely int8 follows fp32: Wordgate and llama.cpp answer the same prompts, and transformers scores both."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

from client import call
from loadtest import llama_cpp
from loadtest.perplexity import load_int8
from wordgate.engine.paging import BLOCK_TOKENS, Chunk, blocks_for

ANSWER_TOKENS = 48
TOP_TOKENS = 40  # llama.cpp's server reports only the likeliest, so both are compared over those
INSTRUCTION = "Write a paragraph that goes on from this: "


@dataclass
class Answer:
    """For each greedy step, the likeliest tokens, best first, and their logits or log-probabilities."""

    prompt: list[int]
    top_tokens: list[list[int]] = field(default_factory=list)
    top_scores: list[list[float]] = field(default_factory=list)

    @property
    def tokens(self) -> list[int]:
        return self.prompt + [top[0] for top in self.top_tokens]


@dataclass(frozen=True)
class Agreement:
    tokens: int
    same: float  # the share of tokens that are fp32's choice too
    divergence: float  # the mean KL divergence from fp32, in nats
    worst_regret: float  # how far below its best fp32 puts any chosen token, in nats


def make_prompts(tokenizer: Any, lines: Sequence[str], count: int) -> list[list[int]]:
    chosen = lines[:: max(1, len(lines) // count)][:count]
    if not tokenizer.chat_template:
        return [tokenizer.encode(line) for line in chosen]
    chats = [[{"role": "user", "content": INSTRUCTION + line}] for line in chosen]
    return [tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"] for chat in chats]


def answer_with_wordgate(model: str, prompts: list[list[int]], end_token: int, length: int) -> tuple[str, list[Answer]]:
    """The kernels' name, and the answers."""
    each = blocks_for(max(map(len, prompts)) + length)
    decoder, kernels = load_int8(model, len(prompts) * each * BLOCK_TOKENS)
    answers = [Answer(prompt) for prompt in prompts]
    chunks = {i: Chunk(prompt, 0, range(i * each, (i + 1) * each), True) for i, prompt in enumerate(prompts)}
    while chunks:
        scores, tokens = decoder(list(chunks.values())).topk(TOP_TOKENS)
        running, chunks = chunks, {}
        for (i, chunk), top, top_scores in zip(running.items(), tokens.tolist(), scores.tolist(), strict=True):
            answers[i].top_tokens.append(top)
            answers[i].top_scores.append(top_scores)
            if top[0] != end_token and len(answers[i].top_tokens) < length:
                chunks[i] = Chunk(top[:1], chunk.end, chunk.blocks, True)
    return kernels, answers


def answer_with_llama_cpp(folder: Path, prompts: list[list[int]], cores: int, flash: str) -> list[Answer]:
    options = {"n_predict": ANSWER_TOKENS, "temperature": 0, "n_probs": TOP_TOKENS, "cache_prompt": False}
    answers = []
    with llama_cpp.start_server(folder, cores, 1, max(map(len, prompts)) + 2 * ANSWER_TOKENS, flash) as server:
        for prompt in prompts:
            steps = call(f"{server.wait_for('/health').url}/completion", {"prompt": prompt, **options})
            answers.append(Answer(prompt))
            for step in steps["completion_probabilities"]:
                # The chosen token goes first even in a tie.
                top = sorted(step["top_logprobs"], key=lambda each: each["id"] != step["id"])
                answers[-1].top_tokens.append([each["id"] for each in top])
                answers[-1].top_scores.append([each["logprob"] for each in top])
    return answers


@torch.no_grad()
def score(reference: Any, answers: Sequence[Answer]) -> Agreement:
    """`reference` is transformers' model. It reads each answer as it was written, so one slip is counted once."""
    regrets, divergences = [], []
    for answer in answers:
        logits = reference(torch.tensor([answer.tokens[:-1]]), logits_to_keep=len(answer.top_tokens)).logits[0]
        exact = logits.gather(1, torch.tensor(answer.top_tokens)).double()
        regrets.append(logits.amax(1) - exact[:, 0])
        exact, found = exact.log_softmax(1), torch.tensor(answer.top_scores).double().log_softmax(1)
        divergences.append((exact.exp() * (exact - found)).sum(1))
    regret, divergence = torch.cat(regrets), torch.cat(divergences)
    return Agreement(len(regret), float((regret == 0).double().mean()), float(divergence.mean()), float(regret.max()))


def run(model: str, folder: Path, lines: Sequence[str], count: int, peers: Collection[str], cores: int) -> None:
    torch.set_num_threads(cores)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    prompts = make_prompts(tokenizer, lines, count)
    kernels, ours = answer_with_wordgate(model, prompts, tokenizer.eos_token_id, ANSWER_TOKENS)
    contenders = {f"Wordgate in int8 ({kernels})": ours}
    for flash in llama_cpp.FLASH_ATTENTION if "llama.cpp" in peers else ():
        contenders[f"llama.cpp Q8_0, flash attention {flash}"] = answer_with_llama_cpp(folder, prompts, cores, flash)
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    print(f"\n{model}, {len(prompts)} prompts, up to {ANSWER_TOKENS} greedy tokens each, scored in fp32\n")
    print("| | Tokens | Picks fp32's token | KL divergence, millinats | Worst choice, nats under fp32's best |")
    print("|---" * 5 + "|")
    for name, answers in contenders.items():
        found = score(reference, answers)
        cells = f"{found.tokens:,} | {found.same:.1%} | {found.divergence * 1e3:.2f} | {found.worst_regret:.2f}"
        print(f"| {name} | {cells} |", flush=True)
