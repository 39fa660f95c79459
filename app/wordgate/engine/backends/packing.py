"""How rounded weights are stored: in one layout that every instruction set reads in place. It needs no torch.

A matrix is cut into panels of 16 outputs. A panel is a run of 64-byte lines, each with four inputs' weights for all
its outputs, plus 128. In 4 bits a weight is the number of one of its `LEVELS`, and a line has four more inputs in the
high halves of its bytes. In 5 bits those are the numbers of the levels from 0 up, and after every four such lines
comes one of bits, each of which says that a weight is its level's complement instead. quantize.py makes the values.
"""

from dataclasses import dataclass

import numpy as np

ROTATION = 64
PANEL = 16
WIDEST_STRIP = 2 * PANEL  # outputs are padded to this
WEIGHT_OFFSET = 128
# By bits: Lloyd and Max's levels for a normal distribution, which rotated weights follow, at so many steps to a
# standard deviation. The largest keeps any 16 of them within quantize.py's WEIGHT_GROUP_NORM.
_SIZES = np.array([0, 2, 4, 6, 8, 11, 13, 16, 19, 22, 25, 28, 32, 36, 42, 51], np.int8)
LEVELS = {
    4: np.array([-52, -39, -31, -24, -18, -12, -7, -2, 2, 7, 12, 18, 24, 31, 39, 52], np.int8),
    5: np.concatenate([~_SIZES[::-1], _SIZES]),
}
STEPS_PER_DEVIATION = {4: 19, 5: 15.6}
_BITS_OF_BYTE = np.arange(8, dtype=np.uint8)[:, None]


def _parity_sign(bits: int) -> float:
    return -1.0 if bits.bit_count() % 2 else 1.0


# Flipping these signs first spreads a constant input, which a Hadamard matrix alone would pile on one value.
SIGNS = np.array([_parity_sign(i & i >> 3) / ROTATION**0.5 for i in range(ROTATION)], np.float32)
HADAMARD = np.array([[_parity_sign(i & j) for j in range(ROTATION)] for i in range(ROTATION)], np.float32)


@dataclass(frozen=True)
class Packed:
    """A rounded linear layer. Every array but `input_scales` is padded."""

    weight: np.ndarray  # [panel, line, output, byte]
    scales: np.ndarray
    sizes: np.ndarray  # outputs, inputs and bits
    bias: np.ndarray | None = None
    input_scales: np.ndarray | None = None  # only if it is balanced

    @property
    def outputs(self) -> int:
        return int(self.sizes[0])

    @property
    def inputs(self) -> int:
        return int(self.sizes[1])

    @property
    def bits(self) -> int:
        return int(self.sizes[2])

    def values(self) -> np.ndarray:
        """As `pack` was given them."""
        lines = self.weight.transpose(0, 2, 1, 3).reshape(len(self.scales), -1, self.bits, 4)
        if self.bits == 8:
            values = (lines ^ np.uint8(WEIGHT_OFFSET)).view(np.int8)
        else:
            numbers = np.stack([lines[:, :, :4] & 15, lines[:, :, :4] >> 4], 3).reshape(len(lines), -1, 8, 4)
            values = LEVELS[self.bits][-16:][numbers]
            if self.bits == 5:
                values ^= -(lines[:, :, 4:] >> _BITS_OF_BYTE & 1).view(np.int8)
        return np.reshape(values, (len(lines), -1))[: self.outputs]


def pack(
    values: np.ndarray,
    scales: np.ndarray,
    inputs: int,
    bias: np.ndarray | None = None,
    input_scales: np.ndarray | None = None,
    bits: int = 8,
) -> Packed:
    """`values` is int8, [output, padded input]. In fewer bits, each is one of their `LEVELS`."""
    outputs, spare = len(values), -len(values) % WIDEST_STRIP
    stored = values.view(np.uint8) ^ np.uint8(WEIGHT_OFFSET) if bits == 8 else _level_numbers(values, bits)
    # Moved as 32-bit words: the four bytes that one instruction multiplies stay together.
    words = np.pad(stored, ((0, spare), (0, 0))).view(np.uint32).reshape(-1, PANEL, stored.shape[1] // 4)
    weight = np.ascontiguousarray(words.transpose(0, 2, 1))[..., None].view(np.uint8)
    padded_bias = None if bias is None else np.pad(bias, (0, spare))
    return Packed(weight, np.pad(scales, (0, spare)), np.array([outputs, inputs, bits]), padded_bias, input_scales)


def _level_numbers(values: np.ndarray, bits: int) -> np.ndarray:
    """Each output's bytes, in the order of its lines."""
    groups = values.reshape(len(values), -1, 8, 4)
    numbers = np.zeros(256, np.uint8)
    numbers[LEVELS[bits]] = [*range(15, -1, -1), *range(16)] if bits == 5 else range(16)
    halves = numbers[groups]
    lines = [halves[:, :, 0::2] | halves[:, :, 1::2] << 4]
    if bits == 5:
        lines.append(np.bitwise_or.reduce((groups < 0).view(np.uint8) << _BITS_OF_BYTE, 2, keepdims=True))
    return np.concatenate(lines, 2).reshape(len(values), -1)
