"""Rounding weights to 8 bits or fewer: rotated in blocks, with one scale for each output row.

Inputs get the same rotation, so products are unchanged, but a few large values no longer set the
scale for a whole row. A generator's layers are also balanced: each input channel is multiplied by a scale that its
weights are divided by, and the rotation goes on across the blocks.
"""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from wordgate.engine.backends.packing import HADAMARD, LEVELS, ROTATION, SIGNS, STEPS_PER_DEVIATION

# The AVX2 kernel adds 16 products in 16 bits. This bound, with its own on inputs, makes that exact.
WEIGHT_GROUP_NORM = 210
CHUNK_ROWS = 4096
# Channels that calibration found quiet may be loud on other text, so none counts as far below the usual size.
MEDIAN_FLOOR, MEAN_FLOOR = 0.5, 1e-4

_HADAMARD = torch.from_numpy(HADAMARD)
_ROTATE = torch.from_numpy(SIGNS[:, None] * HADAMARD)


def rotate(rows: Tensor, channel_scales: Tensor | None = None) -> Tensor:
    """Rotate each block of a matrix's rows, padding them with zeros to whole blocks. A balanced layer has scales."""
    if channel_scales is not None:
        return _mix_blocks(rotate(rows * channel_scales))
    if spare := -rows.shape[1] % ROTATION:
        rows = F.pad(rows, (0, spare))
    return (rows.reshape(-1, ROTATION) @ _ROTATE).view(rows.shape)


def _mix_blocks(rows: Tensor) -> Tensor:
    """A Hadamard matrix over equal parts of each row, of about a block each, so that no block stays the loudest."""
    parts = min(ROTATION, 1 << (rows.shape[1] // ROTATION - 1).bit_length())
    return torch.matmul(_HADAMARD[:parts, :parts] / parts**0.5, rows.unflatten(1, (parts, -1))).flatten(1)


def balance(matrix: Tensor, input_squares: Tensor) -> Tensor:
    """The input scales at which rounding costs least, given each input channel's mean square.

    Once rotated, both the weights' and the inputs' errors grow with the product of the two norms. By Cauchy-Schwarz
    that is least when each channel has the same share of both, which is SmoothQuant's rule at a strength of a half.
    """
    weight_squares = torch.linalg.vector_norm(matrix, dim=0).double().square()
    return (_floored_shares(weight_squares) / _floored_shares(input_squares.double())).pow(0.25).float()


def _floored_shares(squares: Tensor) -> Tensor:
    shares = squares / squares.mean().clamp_min(1e-60)
    return shares + MEDIAN_FLOOR * shares.median() + MEAN_FLOOR


def quantize(matrix: Tensor, input_scales: Tensor | None = None, bits: int = 8) -> tuple[Tensor, Tensor]:
    """Return the int8 matrix and its row scales. For fewer bits, every value is one of their LEVELS."""
    inverse = None if input_scales is None else 1 / input_scales
    round_rows = _quantize_rows if bits == 8 else partial(_round_to_levels, bits=bits)
    chunks = (round_rows(rotate(rows.float(), inverse)) for rows in matrix.split(CHUNK_ROWS))
    values, scales = zip(*chunks, strict=True)
    return torch.cat(values), torch.cat(scales)


def _quantize_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    # A group is every other pair in a run of 32 values. Rounding adds at most 2 to its norm.
    squares = rows.square().view(len(rows), -1, 8, 4).sum(2)
    group_norm = (squares[..., 0::2] + squares[..., 1::2]).amax((1, 2)).sqrt()
    scales = torch.maximum(rows.abs().amax(1) / 127, group_norm / (WEIGHT_GROUP_NORM - 2)).clamp_min(1e-20)
    return (rows / scales[:, None]).round().to(torch.int8), scales


def _round_to_levels(rows: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    levels = torch.from_numpy(LEVELS[bits]).float()
    level_of_half_step = levels[(torch.arange(-127.5, 128)[:, None] / 2 - levels).abs().argmin(1)]
    half_step = (rows.square().mean(1, keepdim=True).sqrt() / STEPS_PER_DEVIATION[bits] / 2).clamp_min(1e-20)
    values = level_of_half_step[(rows / half_step).floor_().clamp_(-128, 127).int() + 128]
    # Least squares would shrink every row a little. This scale leaves its product with itself as it was.
    return values.to(torch.int8), rows.square().sum(1) / (rows * values).sum(1).clamp_min(1e-30)


def dequantize(values: Tensor, scales: Tensor, inputs: int, input_scales: Tensor | None = None) -> Tensor:
    rows = values * scales[:, None]
    if input_scales is not None:  # the mixing is its own inverse
        return dequantize(_mix_blocks(rows), torch.ones_like(scales), inputs) * input_scales
    return (rows.view(-1, ROTATION) @ _ROTATE.T).view(rows.shape)[:, :inputs].contiguous()
