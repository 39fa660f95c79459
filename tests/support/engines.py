"""Our engine and transformers, side by side on one checkpoint."""

import torch
from transformers import AutoModelForSeq2SeqLM

from wordgate.core.metrics import ModelMetrics
from wordgate.engine.backends.torch_ops import Kernels
from wordgate.engine.engine import Engine
from wordgate.engine.seq2seq.beam_search import Task
from wordgate.engine.seq2seq.loading import load_model, runner_for
from wordgate.engine.seq2seq.model import DecoderRows
from wordgate.engine.seq2seq.scheduler import SentenceRequest, Seq2SeqScheduler
from wordgate.engine.spec import ModelSpec
from wordgate.models.convert import convert, describe_translator
from wordgate.models.families import translator_family

SLOTS = 4096


class Ours:
    def __init__(self, source, folder, precision="fp32", kernels=None):
        describe_translator(source, folder)
        convert(source, folder, folder, precision)
        spec = ModelSpec.read(folder)
        self.model = load_model(spec, folder, kernels or Kernels(), SLOTS)
        self.tokenizer = translator_family(spec.family).tokenizer(folder, spec)

    def task(self, text, beams=2, pair=("en", "de"), limit=40, **options):
        prompt, forced = self.tokenizer.prefixes(*pair)
        return Task((*prompt, *self.tokenizer.encode(text), self.tokenizer.end_token), forced, beams, limit, **options)

    def logits(self, source, target):
        source_slots, rows = range(len(source)), range(len(target))
        histories = [range(len(source), len(source) + row + 1) for row in rows]
        self.model.encode([source], source_slots)
        logits = self.model.logits(DecoderRows(target, histories, [source_slots], [len(target)], rows))
        return torch.from_numpy(logits)

    def run(self, tasks):
        """One task joins at each step, so the batch holds sentences at different positions."""
        metrics, outputs = ModelMetrics("test"), {}
        engine = Engine(Seq2SeqScheduler(SLOTS, metrics), runner_for(self.model, SLOTS), metrics)
        for i, task in enumerate(tasks):
            engine.add(SentenceRequest(task, i, lambda output, i=i: outputs.update({i: output})))
            engine.step()
        while engine.busy:
            engine.step()
        return [outputs[i] for i in range(len(tasks))]


class Theirs:
    def __init__(self, source):
        self.model = AutoModelForSeq2SeqLM.from_pretrained(source).eval()

    @torch.no_grad()
    def logits(self, source, target):
        return self.model(torch.tensor([source]), decoder_input_ids=torch.tensor([target])).logits[0]

    def generate(self, task):
        tokens = self.model.generate(
            torch.tensor([task.source]),
            num_beams=task.num_beams,
            max_length=task.max_new_tokens + 1,
            forced_bos_token_id=task.forced[0] if task.forced else None,
            no_repeat_ngram_size=task.no_repeat_ngram_size,
            min_new_tokens=task.min_new_tokens,
        )[0, 1 + len(task.forced) :].tolist()
        return tuple(tokens[:-1] if tokens[-1] == self.model.config.eos_token_id else tokens)
