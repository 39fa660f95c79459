"""Voice activity detection with Silero VAD (MIT)."""

from typing import Any

import numpy as np
import torch
import triton_python_backend_utils as pb_utils
from silero_vad import get_speech_timestamps, load_silero_vad

SAMPLES_PER_S = 16_000


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        self.model = load_silero_vad()

    def execute(self, requests: list[Any]) -> list[Any]:
        responses = []
        for request in requests:
            audio = torch.tensor(pb_utils.get_input_tensor_by_name(request, "INPUT_0").as_numpy())
            spans = [(span["start"], span["end"]) for span in get_speech_timestamps(audio, self.model)]
            seconds = np.array(spans, np.float32).reshape(-1, 2) / SAMPLES_PER_S
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("OUTPUT_0", seconds)]))
        return responses
