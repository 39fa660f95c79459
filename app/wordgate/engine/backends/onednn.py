"""Int8 layers made of torch operators, for machines where the C kernels cannot be built."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wordgate.engine.backends.quantize import rotate
from wordgate.engine.backends.torch_ops import Kernels, Linear, Weights

WIDENED_VALUES = 1 << 19  # 2 MB of fp32 weights at a time stay in cache


class PortableLinear(Linear):
    """Widens a few rows of weights at a time and multiplies in fp32. Right on any processor."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        assert weights.scales is not None
        self._matrix, self._scales = weights.matrix, weights.scales

    def multiply(self, x: Tensor) -> Tensor:
        x = rotate(x, self.input_scales)
        parts = self._matrix.split(WIDENED_VALUES // x.shape[1])
        return torch.cat([F.linear(x, part.float()) for part in parts], 1).mul_(self._scales)


class OnednnLinear(Linear):
    """Multiplies in int8 with torch's private oneDNN operators; select.py checks them first."""

    def __init__(self, weights: Weights, input_bits: int) -> None:
        super().__init__(weights)
        self._zero = 1 << input_bits - 1
        packed = torch.ops.onednn.qlinear_prepack(weights.matrix, None)
        self._weights = (packed, weights.scales, torch.zeros(self.outputs, dtype=torch.long))

    def multiply(self, x: Tensor) -> Tensor:
        return self._product(*self._round(rotate(x, self.input_scales)))

    def precisely(self, x: Tensor) -> Tensor:
        rotated = rotate(x, self.input_scales)
        values, scales = self._round(rotated)
        return self(x).add_(self._product(*self._round(rotated - (values.float() - self._zero) * scales)))

    def _round(self, rotated: Tensor) -> tuple[Tensor, Tensor]:
        scales = rotated.abs().amax(1, keepdim=True).clamp_min_(1e-20).div_(self._zero - 1)
        return (rotated / scales).add_(self._zero + 0.5).to(torch.uint8), scales

    def _product(self, values: Tensor, scales: Tensor) -> Tensor:
        plain_output: tuple[object, ...] = (None, 1.0, 0, torch.float32, "none", [], "")
        y: Tensor = torch.ops.onednn.qlinear_pointwise(values, 1.0, self._zero, *self._weights, *plain_output)
        return y.mul_(scales)


class PortableKernels(Kernels):
    name = "portable"
    kv_cache_dtype = torch.float16

    def linear(self, weights: Weights) -> Linear:
        return PortableLinear(weights)


class OnednnKernels(PortableKernels):
    def __init__(self, input_bits: int) -> None:
        self.name = f"onednn, {input_bits}-bit inputs"
        self._input_bits = input_bits

    def linear(self, weights: Weights) -> Linear:
        return OnednnLinear(weights, self._input_bits)
