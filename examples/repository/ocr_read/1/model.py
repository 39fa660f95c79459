"""Cut out the level lines of text that the detector found, and have the recognizer read them, three at a time."""

from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import triton_python_backend_utils as pb_utils

LINE_HEIGHT, BATCH, LEAST_CHANCE = 48, 3, 0.3


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        listed = Path(args["model_repository"], "characters.txt").read_text(encoding="utf-8")
        self.characters = ["", *listed.rstrip("\n").split("\n"), " "]  # the first is CTC's blank

    def execute(self, requests: list[Any]) -> list[Any]:
        responses = []
        for request in requests:
            pixels, chances = (
                pb_utils.get_input_tensor_by_name(request, n).as_numpy()[0] for n in ("pixels", "chances")
            )
            strips = cut_lines(pixels.transpose(1, 2, 0), chances[0])
            lines = [line for i in range(0, len(strips), BATCH) for line in self.read(strips[i : i + BATCH])]
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("lines", np.array([lines], object))]))
        return responses

    def read(self, strips: list[Any]) -> list[str]:
        batch = np.zeros((len(strips), 3, LINE_HEIGHT, max(strip.shape[1] for strip in strips)), np.float32)
        for row, strip in zip(batch, strips, strict=True):
            row[:, :, : strip.shape[1]] = strip.transpose(2, 0, 1)
        response = pb_utils.InferenceRequest(
            model_name="ocr_recognize", requested_output_names=["output"], inputs=[pb_utils.Tensor("input", batch)]
        ).exec()
        if response.has_error():
            raise pb_utils.TritonModelException(response.error().message())
        best = pb_utils.get_output_tensor_by_name(response, "output").as_numpy().argmax(-1)
        return ["".join(self.characters[index] for index, _ in groupby(row)).strip() for row in best]


def cut_lines(image: Any, chances: Any) -> list[Any]:
    boxes = cv2.connectedComponentsWithStats((chances > LEAST_CHANCE).astype(np.uint8))[2][1:]
    strips = []
    for left, top, width, height, _ in sorted(boxes[boxes[:, 3] > 2].tolist(), key=lambda box: (box[1], box[0])):
        margin = round(0.8 * width * height / (width + height))  # the detector marks only a line's core
        strip = image[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
        strips.append(cv2.resize(strip, (max(16, strip.shape[1] * LINE_HEIGHT // strip.shape[0]), LINE_HEIGHT)))
    return strips
