"""Continue each prompt with a transformers pipeline."""

import json
from typing import Any

import numpy as np
import transformers
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        parameters = {
            name: each["string_value"] for name, each in json.loads(args["model_config"])["parameters"].items()
        }
        on_gpu = args["model_instance_kind"] == "GPU"
        device, dtype = (f"cuda:{args['model_instance_device_id']}", "float16") if on_gpu else ("cpu", "float32")
        self.pipeline: Any = transformers.pipeline("text-generation", parameters["model"], device=device, dtype=dtype)
        self.max_new_tokens = int(parameters["max_new_tokens"])

    def execute(self, requests: list[Any]) -> list[Any]:
        responses = []
        for request in requests:
            prompts = [prompt.decode() for prompt in pb_utils.get_input_tensor_by_name(request, "prompt").as_numpy()]
            answers = self.pipeline(prompts, max_new_tokens=self.max_new_tokens, do_sample=False)
            texts = np.array([answer[0]["generated_text"].encode() for answer in answers], object)
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("generated_text", texts)]))
        return responses
