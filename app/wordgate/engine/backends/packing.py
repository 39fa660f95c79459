"""How rounded weights are stored: in one layout that every instruction set reads in place. It needs no torch.

A matrix is cut into panels of 16 outputs. A panel is a run of 64-byte lines, each with four inputs' weights for all
its outputs, plus 128. In 4 bits a weight is the number of one of `LEVELS`, and a line has four more inputs in the high
halves of its bytes. quantize.py makes the values.
"""

from dataclasses import dataclass

import numpy as np

ROTATION = 64
PANEL = 16
WIDEST_STRIP = 2 * PANEL  # outputs are padded to this
WEIGHT_OFFSET = 128
# Lloyd and Max's for a normal distribution, which rotated weights follow, at this many steps to a standard deviation.
# The largest keeps any 16 of them within quantize.py's WEIGHT_GROUP_NORM.
LEVELS = np.array([-52, -39, -31, -24, -18, -12, -7, -2, 2, 7, 12, 18, 24, 31, 39, 52], np.int8)
STEPS_PER_DEVIATION = 19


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
        lines = self.weight.transpose(0, 2, 1, 3)
        if self.bits == 4:
            values = LEVELS[np.concatenate([lines & 15, lines >> 4], 3)]
        else:
            values = np.bitwise_xor(lines, WEIGHT_OFFSET, order="C").view(np.int8)
        return np.reshape(values, (len(self.scales), -1))[: self.outputs]


def pack(
    values: np.ndarray,
    scales: np.ndarray,
    inputs: int,
    bias: np.ndarray | None = None,
    input_scales: np.ndarray | None = None,
    bits: int = 8,
) -> Packed:
    """`values` is int8, [output, padded input]. In 4 bits, each is one of `LEVELS`."""
    outputs, spare = len(values), -len(values) % WIDEST_STRIP
    stored = values.view(np.uint8) ^ np.uint8(WEIGHT_OFFSET)
    if bits == 4:
        numbers = np.arange(-WEIGHT_OFFSET, WEIGHT_OFFSET)
        halves = LEVELS.searchsorted(numbers).astype(np.uint8)[stored].reshape(outputs, -1, 2, 4)
        stored = (halves[:, :, 0] | halves[:, :, 1] << 4).reshape(outputs, -1)
    # Moved as 32-bit words: the four bytes that one instruction multiplies stay together.
    words = np.pad(stored, ((0, spare), (0, 0))).view(np.uint32).reshape(-1, PANEL, stored.shape[1] // 4)
    weight = np.ascontiguousarray(words.transpose(0, 2, 1))[..., None].view(np.uint8)
    padded_bias = None if bias is None else np.pad(bias, (0, spare))
    return Packed(weight, np.pad(scales, (0, spare)), np.array([outputs, inputs, bits]), padded_bias, input_scales)
