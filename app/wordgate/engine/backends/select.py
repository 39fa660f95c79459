"""Choose the fastest int8 kernels that give right answers on this machine."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wordgate.core.errors import ModelError
from wordgate.engine.backends.native.kernels import NativeKernels
from wordgate.engine.backends.onednn import OnednnKernels, PortableKernels
from wordgate.engine.backends.paged_attention import Heads, PagedMetadata, QkNorm
from wordgate.engine.backends.quantize import dequantize, quantize
from wordgate.engine.backends.torch_ops import AttentionMetadata, Kernels, Norm, Weights
from wordgate.engine.paging import Chunk


@cache
def choose_kernels(precision: str, wanted: str, library: Path | None) -> tuple[Kernels, tuple[str, ...]]:
    """Return the kernels, and why any faster ones were passed over. Models share them, so they are checked once."""
    if precision == "fp32":
        return Kernels(), ()
    routes: list[tuple[str, Callable[[], Kernels]]] = [("native", partial(NativeKernels, library))] if library else []
    # Without VNNI, oneDNN's sums of two products saturate unless inputs keep to 7 bits.
    routes += [("onednn", partial(OnednnKernels, 8)), ("onednn", partial(OnednnKernels, 7))]
    routes += [("portable", PortableKernels)]
    failures: dict[str, str] = {}
    for route, make in routes:
        if wanted in ("auto", route):
            try:
                kernels = make()
                check(kernels)
            except (ArithmeticError, AttributeError, OSError, RuntimeError, TypeError) as error:
                failures[route] = f"The {route} kernels do not work here: {error}"
            else:
                return kernels, tuple(reason for other, reason in failures.items() if other != route)
    raise ModelError(f"{' '.join(failures.values())}. Unset WORDGATE_KERNELS, or set WORDGATE_PRECISION=fp32.")


def check(kernels: Kernels) -> None:
    """Raise ArithmeticError unless every operation agrees with plain fp32."""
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
    _compare("token scores", layer.topk_logprobs(x, norm, 40)[0], exact.topk_logprobs(x, norm, 40)[0])
    subsets = [np.arange(row, 72, 2, dtype=np.int32) for row in (0, 1)]
    among = [each.topk_among(x[:2], norm, 30, [each.subset(ids) for ids in subsets])[0] for each in (layer, exact)]
    _compare("a shortlist's scores", *among)
    gated = random(3, 512)
    _compare("a gated product", layer.gated(gated, torch.zeros(3, 72)), exact.gated(gated, torch.zeros(3, 72)))
    residual, rms_norm = x.flip(0), Norm(norm.weight, None, 1e-6)
    kernels.add_normalized(residual, 9 * x, rms_norm)
    _compare("an output norm", residual, x.flip(0) + rms_norm(x))

    metadata = AttentionMetadata([[3, 1, 4], [0, 2]], [2, 1], [0, 1, 1])
    attention = (random(3, 128) / 8, random(5, 256).to(kernels.kv_cache_dtype), metadata, 2, random(2, 7))
    _compare("attention", kernels.attend(*attention), plain.attend(*attention))
    rows, kv_cache = random(2, 64), torch.zeros(3, 64, dtype=kernels.kv_cache_dtype)
    kernels.store(rows, kv_cache, torch.tensor([2, 0], dtype=torch.int32))
    _compare("stored keys", kv_cache[[2, 0]].float(), rows)
    step = PagedMetadata([Chunk(range(19), 0, [2, 0], True), Chunk([0], 0, [1], True)], random(16), 1.0)
    projected, heads = random(20, 256), Heads(4, 2, 32)
    expected = plain.paged_attention(heads, 3)(projected, step)
    _compare("paged attention", kernels.paged_attention(heads, 3)(projected, step), expected)
    # The last query's window starts inside the second block.
    step = PagedMetadata([Chunk(range(20), 0, [2, 0], True)], random(16), 1.0, window=3)
    for after_rope in (False, True):
        heads = Heads(4, 2, 32, 0.3, QkNorm(random(32), random(32), 1e-6, after_rope))
        found, expected = (each.paged_attention(heads, 3)(3 * projected, step) for each in (kernels, plain))
        _compare("paged attention with a window and norms", found, expected)


def _compare(what: str, found: Tensor, expected: Tensor) -> None:
    error = float(((found - expected).norm(dim=1) / expected.norm(dim=1)).max())
    if not error < 0.05:
        raise ArithmeticError(f"{what} is off by {error:.0%}")
