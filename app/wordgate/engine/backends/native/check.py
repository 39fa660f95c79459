"""Compare a library's kernels with numpy, at each start. Importing this does not import torch."""

import numpy as np

from wordgate.engine.backends.native.kernels import GATED, PRECISE, RELU, SILU, NativeKernels, empty_best
from wordgate.engine.backends.native.structures import Cache, Layer, Metadata, Norm, Step
from wordgate.engine.backends.packing import HADAMARD, LEVELS, ROTATION, SIGNS, pack
from wordgate.engine.paging import BLOCK_TOKENS, Chunk, RowLayout

WIDTH, OUTPUTS, HEAD = 256, 72, 64
# One row, the most that fewer bits take directly, and more than a tile of any instruction set.
ROW_COUNTS = (1, 4, 11, 51)


def check(kernels: NativeKernels) -> None:
    """Raise ArithmeticError unless every kind of operation agrees."""
    _check_extremes(kernels)
    for bits in (8, *LEVELS):
        _check_products(kernels, bits)
    _check_attention(kernels)
    _check_paged_attention(kernels)


def compare(what: str, found: np.ndarray, expected: np.ndarray) -> None:
    error = float((np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max())
    if not error < 0.05:
        raise ArithmeticError(f"{what} is off by {error:.0%}")


def _random(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def _product(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Not with `@`, whose library would start threads of its own."""
    return np.asarray(np.einsum("...i,oi->...o", x, matrix))


def _unrotated(values: np.ndarray) -> np.ndarray:
    return _product(values.reshape(len(values), -1, ROTATION), SIGNS[:, None] * HADAMARD).reshape(values.shape)


def _softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def _check_extremes(kernels: NativeKernels) -> None:
    """Rows that, once rotated, are at their largest everywhere or in lone pairs: narrow sums would overflow."""
    for pattern in (np.full(WIDTH, 52), 127 * (np.arange(WIDTH) % 32 < 2)):
        values = np.stack([pattern, -pattern]).astype(np.int8)
        layer, extreme = Layer.of(pack(values, np.ones(2, np.float32), WIDTH)), _unrotated(values)
        compare("an extreme product", kernels.linear(layer, extreme), _product(extreme, extreme))


def _check_products(kernels: NativeKernels, bits: int) -> None:
    values = np.random.default_rng(0).choice(LEVELS[min(bits, 5)], (OUTPUTS, WIDTH))
    scales, bias, norm = np.exp(_random(OUTPUTS) / 4) / 300, _random(1, OUTPUTS)[0], Norm(*_random(2, WIDTH), 0.0)
    layer, matrix = Layer.of(pack(values, scales, WIDTH, bias, bits=bits)), _unrotated(values) * scales[:, None]
    for rows in ROW_COUNTS:
        x = _random(rows, WIDTH)
        compare(f"a product of {rows} rows in {bits} bits", kernels.linear(layer, x), _product(x, matrix) + bias)
    compare("a precise product", kernels.linear(layer, x, None, PRECISE), _product(x, matrix) + bias)
    gain, shift = _random(2, WIDTH)
    logits = _product((x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gain + shift, matrix) + bias
    compare("a normalized product", kernels.linear(layer, x, norm, RELU), logits.clip(0))
    scores, tokens = empty_best(len(x), 40)
    kernels.run("topk_logprobs", layer, norm, x, len(x), 40, scores, tokens)
    compare("token scores", scores, -np.sort(-np.log(_softmax(logits)))[:, :40])
    gated = _random(3, 2 * WIDTH)
    gates, opened = np.split(gated, 2, 1)
    expected = _product(gates / (1 + np.exp(-gates)) * opened, matrix) + bias
    compare("a gated product", kernels.linear(layer, gated, None, GATED | SILU), expected)


def _check_attention(kernels: NativeKernels) -> None:
    """A group of many rows takes another way."""
    stored, kv_cache = _random(5, 2 * HEAD), np.zeros((5, 2 * HEAD), np.float16)
    kernels.run("store_rows", stored, 2 * HEAD, 5, 2 * HEAD, kv_cache, 2 * HEAD, np.arange(5, dtype=np.int32))
    compare("stored keys", kv_cache, stored)
    for rows in (2, 13):
        queries, found = _random(rows, HEAD) / 8, np.empty((rows, HEAD), np.float32)
        kernels.run(
            "attend", queries, HEAD, kv_cache, Metadata.of([[3, 1, 4]], [rows], [0] * rows), 1, HEAD, None, 0, found
        )
        keys, values = np.split(stored[[3, 1, 4]], 2, 1)
        compare("attention", found, _product(_softmax(_product(queries, keys)), values.T))


def _check_paged_attention(kernels: NativeKernels) -> None:
    rows, frequencies = BLOCK_TOKENS + 3, _random(HEAD // 2)
    projected, found = _random(rows, 3 * HEAD), np.empty((rows, HEAD), np.float32)
    cache = Cache(np.zeros(3 * BLOCK_TOKENS * 2 * HEAD, np.float16), None, None, 1, 1, HEAD, 0, 0.0, HEAD**-0.5)
    step = Step.of(RowLayout([Chunk(range(rows), 0, [2, 0], True)]), frequencies, 1.0, None)
    kernels.run("paged_attention", cache, step, projected, found)
    queries, keys, values = projected.reshape(rows, 3, 2, -1).transpose(1, 0, 2, 3)
    turns = np.exp(1j * np.arange(rows)[:, None] * frequencies)
    queries, keys = ((halves[:, 0] + 1j * halves[:, 1]) * turns for halves in (queries, keys))
    scores = np.where(np.tri(rows), _product(queries, keys.conj()).real * HEAD**-0.5, -np.inf)
    compare("paged attention", found, _product(_softmax(scores), values.reshape(rows, -1).T))
