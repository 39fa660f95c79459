"""The int8 routes that are made of torch's operators, and their check at each start."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

from wordgate.engine.backends.native.check import compare
from wordgate.engine.backends.onednn import OnednnKernels, PortableKernels
from wordgate.engine.backends.quantize import dequantize, quantize
from wordgate.engine.backends.torch_ops import Kernels, Norm, Weights

# Without VNNI, oneDNN's sums of two products saturate unless inputs keep to 7 bits.
ROUTES: list[tuple[str, Callable[[], Kernels]]] = [
    ("onednn", partial(OnednnKernels, 8)),
    ("onednn", partial(OnednnKernels, 7)),
    ("portable", PortableKernels),
]


@cache
def checked(make: Callable[[], Kernels]) -> Kernels:
    """Models share the kernels, so they are checked once."""
    kernels = make()
    check(kernels)
    return kernels


def check(kernels: Kernels) -> None:
    """Raise ArithmeticError unless the products, which are all that these routes change, agree with plain fp32."""
    plain, seed = Kernels(), torch.Generator().manual_seed(0)
    random = partial(torch.randn, generator=seed)

    # Rows that, once rotated, are at their largest everywhere or in lone pairs: narrow sums would overflow.
    for pattern in (torch.ones(256), (torch.arange(256) % 32 < 2).float()):
        extreme = dequantize(torch.stack([pattern, -pattern]), torch.ones(2), 256)
        values, scales = quantize(extreme)
        _compare("an extreme product", kernels.linear(Weights(values, 256, scales))(extreme), extreme @ extreme.T)

    matrix, x = random(72, 256), random(27, 256)
    values, scales = quantize(matrix)
    bias, norm = random(72), Norm(random(256), random(256), 1e-5)
    layer, exact = kernels.linear(Weights(values, 256, scales, bias)), plain.linear(Weights(matrix, 256, None, bias))
    _compare("a product", layer(x), exact(x))
    _compare("a precise product", layer.precisely(x), exact(x))
    _compare("a one-row product", layer(x[:1]), exact(x[:1]))
    _compare("a normalized product", layer(x, norm, relu=True), exact(x, norm, relu=True))
    input_scales = random(256).div(4).exp()
    balanced_values, balanced_scales = quantize(matrix, input_scales)
    balanced = kernels.linear(Weights(balanced_values, 256, balanced_scales, bias, input_scales))
    _compare("a balanced product", balanced(x), exact(x))


def _compare(what: str, found: Tensor, expected: Tensor) -> None:
    compare(what, found.numpy(), expected.numpy())
