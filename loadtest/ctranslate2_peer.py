"""CTranslate2 in int8 as a library, with no server in its way."""

import tempfile
import time

import ctranslate2

from loadtest.measure import Result, Workload, median_seconds
from loadtest.reference import Prompter


def measure_layouts(work: Workload, cores: int) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(work.model).convert(folder, quantization="int8", force=True)
        return [_measure(folder, work, replicas, cores // replicas) for replicas in sorted({1, cores})]


def _measure(folder: str, work: Workload, replicas: int, threads: int) -> Result:
    prompter = Prompter(work.model)
    tokenizer = prompter.tokenizer
    translator = ctranslate2.Translator(folder, compute_type="int8", inter_threads=replicas, intra_threads=threads)

    def translate(texts: list[str]) -> list[str]:
        prompts, forced = prompter.prepare(texts, work.source, work.target)
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(tokenizer.encode(prompt)) for prompt in prompts],
            target_prefix=None if forced is None else [tokenizer.convert_ids_to_tokens([forced])] * len(texts),
            beam_size=2,
            max_batch_size=max(1, work.users // replicas),
        )
        outputs = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
        return list(tokenizer.batch_decode(outputs, skip_special_tokens=True))

    translate(work.sentences[-1:])
    one_user_s = median_seconds(lambda text: translate([text]), work.sentences[: work.single])
    started_s, answers = time.perf_counter(), []
    for start in range(0, len(work.sentences), work.users):
        answers += translate(work.sentences[start : start + work.users])
    per_s = len(answers) / (time.perf_counter() - started_s)
    return Result(f"CTranslate2, {replicas} × {threads} threads", answers, per_s, one_user_s)
