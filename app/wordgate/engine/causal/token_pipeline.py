"""transformers' text-generation pipeline, made to read a stream's tokens and to write with its sampler."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from wordgate.core.errors import ModelError
from wordgate.engine.causal.streams import Stream


class Finished(Exception):
    """Ends a call to the pipeline from within."""


class _TokenPipeline(transformers.TextGenerationPipeline):
    """Takes tokens, not text, so that both engines read a prompt alike."""

    def preprocess(self, stream: Stream, **_: Any) -> dict[str, Any]:  # type: ignore[override]
        tokens = torch.tensor([stream.prompt])
        return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), "prompt_text": ""}


def load_pipeline(folder: Path, dtype: torch.dtype, device: torch.device) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load: Any = transformers.AutoModelForCausalLM.from_pretrained
    model, report = load(
        folder, dtype=dtype, device_map=device, weights_only=True, trust_remote_code=False, output_loading_info=True
    )
    # transformers fills in missing weights at random, which would serve nonsense.
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"The checkpoint in {folder} lacks {len(missing)} weights, such as {missing[0]}.")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return make_pipeline(model, tokenizer, device)


def make_pipeline(model: Any, tokenizer: Any, device: torch.device) -> Any:
    # Given no device, a pipeline moves the model to any GPU. It refuses one for a model that accelerate has placed.
    placement = None if getattr(model, "hf_device_map", None) else device
    pipeline: Any = _TokenPipeline(model, tokenizer, device=placement)  # type: ignore[no-untyped-call]
    # The stream's own sampler applies the checkpoint's defaults and decides where the answer ends.
    model.generation_config = pipeline.generation_config = transformers.GenerationConfig(do_sample=False)
    return pipeline


def generate(pipeline: Any, stream: Stream, after_token: Callable[[], None] = lambda: None) -> None:
    """Blocks for the whole answer."""

    def choose(_tokens: Tensor, logits: Tensor) -> Tensor:
        stream.metrics.batch_size.observe(1)
        stream.note_prefilled(len(stream.prompt))
        token = stream.sampler.choose(logits[0].float().cpu().numpy())
        if not stream.emit(token):
            raise Finished
        after_token()
        only = torch.full_like(logits, -torch.inf)
        only[0, token] = 0
        return only

    stream.note_start()
    with suppress(Finished):
        choosing = transformers.LogitsProcessorList([choose])
        pipeline(stream, max_new_tokens=stream.max_new_tokens, logits_processor=choosing)
        raise RuntimeError("the pipeline stopped before the answer's end")
