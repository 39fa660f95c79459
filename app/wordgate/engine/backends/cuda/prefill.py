"""Attention for a piece of one prompt, through fused SDPA."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend

# Not cuDNN, which builds a plan for each new length. The last is for head sizes that the others refuse.
BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
MASK_ALIGNMENT = 16  # SDPA copies a mask whose rows are not aligned


class Prefill:
    def __init__(self, rows: slice, slots: Tensor, window: int | None, dtype: torch.dtype) -> None:
        """`slots` hold every key that the rows see, and end with the rows' own."""
        self.rows, count, keys = rows, rows.stop - rows.start, len(slots)
        self._slots = slots if keys > count else None
        self._mask = None
        if keys > count or keys > (window or keys):
            hidden = torch.full((count, keys + -keys % MASK_ALIGNMENT), -torch.inf, dtype=dtype, device=slots.device)
            mask = hidden.triu(keys - count + 1)
            if window:
                mask += hidden.tril(keys - count - window)
            self._mask = mask[:, :keys]

    def __call__(self, queries: Tensor, new: Tensor, kv_cache: Tensor, scale: float | None) -> Tensor:
        """`queries` and `new`, the keys then values, are all of the step's. The result has only these rows."""
        stored = new[self.rows] if self._slots is None else kv_cache.index_select(0, self._slots)
        # Key heads stand for the batch, and are broadcast to their queries. With `enable_gqa`, a mask or a
        # Turing card can leave only the kernel that holds every score in memory.
        kv_heads = stored.shape[1] // 2
        grouped = queries[self.rows].transpose(0, 1).unflatten(0, (kv_heads, -1))
        keys, values = stored.transpose(0, 1)[:, None].expand(-1, grouped.shape[1], -1, -1).chunk(2)
        attended = F.scaled_dot_product_attention(
            grouped, keys, values, self._mask, is_causal=self._mask is None, scale=scale
        )
        return attended.permute(2, 0, 1, 3).flatten(1, 2)
