"""Generate through transformers' text-generation pipeline: any causal architecture, one request at a time."""

import time
from typing import Any

import torch
from greenlet import getcurrent, greenlet

from wordgate.core.errors import is_fatal
from wordgate.engine.causal.streams import Stream
from wordgate.engine.causal.token_pipeline import Finished, generate
from wordgate.engine.fair_queue import FairQueue

STEP_S = 0.02
TRIAL_PROMPT_TOKENS = 4


class PipelineEngine:
    """A call to the pipeline lasts a whole answer, so it runs in a coroutine that pauses between the model's layers."""

    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline
        self._streams: FairQueue[Stream] = FairQueue()
        self._call: greenlet | None = None
        self._pause_at_s = 0.0
        for module in pipeline.model.modules():
            for layer in module if isinstance(module, torch.nn.ModuleList) else ():
                layer.register_forward_pre_hook(self._pause)

    @property
    def busy(self) -> bool:
        return bool(self._streams)

    def add(self, stream: Stream) -> None:
        self._streams.add(stream, stream.caller)

    def try_model(self) -> None:
        """Read a short prompt and decode a token after it, outside any request."""
        tokens = torch.zeros(1, TRIAL_PROMPT_TOKENS, dtype=torch.long, device=self._pipeline.device)
        self._pipeline.model.generate(tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=2).tolist()

    def step(self) -> None:
        self._call = self._call or greenlet(self._generate)  # a finished greenlet is false
        self._pause_at_s = time.monotonic() + STEP_S
        self._call.switch()

    def _generate(self) -> None:
        stream = self._streams.peek()
        try:
            self._pause()
            generate(self._pipeline, stream, self._pause)
        except Finished:
            pass
        except Exception as error:
            if is_fatal(error):
                raise
            stream.on_token(error)
        self._streams.pop()

    def _pause(self, *_: object) -> None:
        if getcurrent() is not self._call:  # the trial
            return
        if time.monotonic() > self._pause_at_s and (stepping := getcurrent().parent):
            stepping.switch()
        if self._streams.peek().cancelled:
            raise Finished
