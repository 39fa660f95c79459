"""Move many small arrays to a device at the cost of one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

ALIGNMENT = 16


def upload(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    """One transfer, which does not wait for the device. Each array keeps its type and shape."""
    starts = np.cumsum([0] + [-(-array.nbytes // ALIGNMENT) * ALIGNMENT for array in arrays]).tolist()
    places = [slice(start, start + array.nbytes) for start, array in zip(starts, arrays, strict=False)]
    packed = np.zeros(max(starts[-1], ALIGNMENT), np.uint8)
    for place, array in zip(places, arrays, strict=True):
        packed[place].view(array.dtype)[:] = array.ravel()
    # CUDA has copied pageable memory by the time the call returns, so `packed` need not outlive it.
    moved = torch.from_numpy(packed).to(device, non_blocking=True)
    return [
        moved[place].view(getattr(torch, array.dtype.name)).view(array.shape)
        for place, array in zip(places, arrays, strict=True)
    ]
