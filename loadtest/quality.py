"""chrF of a served model beside transformers in fp32: `python -m loadtest.quality MODEL SOURCE REFERENCE`."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sacrebleu.metrics.chrf import CHRF
from transformers import AutoModelForSeq2SeqLM

from client import call
from loadtest.reference import Prompter
from loadtest.servers import start_wordgate
from wordgate.commands.evaluate import read_pairs

BATCH = 32


def served(model: str, texts: list[str], source: str, target: str) -> list[str]:
    with start_wordgate(model) as server, ThreadPoolExecutor(BATCH) as pool:
        url = f"{server.wait_for().url}/translate"
        bodies = [{"src_text": text, "src_lang": source, "tgt_lang": target} for text in texts]
        return [answer["translated"] for answer in pool.map(call, [url] * len(texts), bodies)]


def with_transformers(model: str, texts: list[str], source: str, target: str) -> list[str]:
    prompter, loaded = Prompter(model), AutoModelForSeq2SeqLM.from_pretrained(model).eval()
    by_length = sorted(set(texts), key=lambda text: (len(text), text))
    answers: dict[str, str] = {}
    for start in range(0, len(by_length), BATCH):
        batch = by_length[start : start + BATCH]
        answers.update(zip(batch, prompter.generate(loaded, batch, source, target), strict=True))
    return [answers[text] for text in texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--src-lang", default="en")
    parser.add_argument("--tgt-lang", default="de")
    arguments = parser.parse_args()
    texts, references = map(list, zip(*read_pairs(arguments.source, arguments.reference), strict=True))
    for name, translate in (("Wordgate, over HTTP", served), ("transformers, fp32", with_transformers)):
        answers = translate(arguments.model, texts, arguments.src_lang, arguments.tgt_lang)
        print(f"{name}: chrF {CHRF().corpus_score(answers, [references]).score:.2f} on {len(texts)} lines", flush=True)


if __name__ == "__main__":
    main()
