"""Decode an image file into what the detector takes: BGR from -1 to 1, with sides that are multiples of 32."""

from typing import Any

import cv2
import numpy as np
import triton_python_backend_utils as pb_utils

LONGEST_SIDE = 1280


class TritonPythonModel:
    def execute(self, requests: list[Any]) -> list[Any]:
        return [prepare(pb_utils.get_input_tensor_by_name(request, "image").as_numpy().item()) for request in requests]


def prepare(file: bytes) -> Any:
    image = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR) if file else None
    if image is None:
        error = pb_utils.TritonError("image is not an image file", pb_utils.TritonError.INVALID_ARG)
        return pb_utils.InferenceResponse(error=error)
    scale = min(1, LONGEST_SIDE / max(image.shape))
    height, width = (max(1, round(side * scale / 32)) * 32 for side in image.shape[:2])
    pixels = cv2.resize(image, (width, height)).transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    return pb_utils.InferenceResponse([pb_utils.Tensor("pixels", pixels)])
