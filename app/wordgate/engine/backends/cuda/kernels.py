"""A decoder's operations in few launches, none of which waits for the device or needs a compiler."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import sdpa_kernel

from wordgate.engine.backends.cuda.plan import CudaMetadata, plan_step
from wordgate.engine.backends.cuda.prefill import BACKENDS
from wordgate.engine.backends.paged_attention import Heads, PagedAttention, QkNorm
from wordgate.engine.backends.torch_ops import FloatKernels, FloatLinear, Linear, Norm, Step, Weights
from wordgate.engine.paging import Chunk
from wordgate.engine.spec import DecoderShape, LayerAttention


class CudaKernels(FloatKernels):
    name = "cuda"

    def __init__(self, dtype: torch.dtype, device: torch.device) -> None:
        # CUDA has no bf16 kernel for the scores, which 8 bits would spoil anyway. What overflows fp16 in Gemma is the
        # residual stream, and attention sees that only normalized.
        super().__init__(torch.float16 if dtype == torch.bfloat16 else dtype, device)

    def linear(self, weights: Weights) -> Linear:
        return _FusedLinear(weights)

    def paged_attention(self, heads: Heads, blocks: int) -> PagedAttention:
        return _InPlaceAttention(heads, blocks, self.kv_cache_dtype, self.device)

    def plan(
        self, chunks: Sequence[Chunk], shape: DecoderShape, kinds: Sequence[tuple[Tensor, LayerAttention]]
    ) -> Step:
        return plan_step(chunks, shape, kinds, self.kv_cache_dtype, self.device)


class _FusedLinear(FloatLinear):
    """The bias or the residual is added by the product's own kernel."""

    def __call__(
        self, x: Tensor, norm: Norm | None = None, *, relu: bool = False, add_to: Tensor | None = None
    ) -> Tensor:
        if relu or (add_to is not None and self.bias is not None):
            return super().__call__(x, norm, relu=relu, add_to=add_to)
        x = norm(x) if norm else x
        return F.linear(x, self._matrix, self.bias) if add_to is None else add_to.addmm_(x, self._matrix.T)


class _InPlaceAttention(PagedAttention):
    def __call__(self, projected: Tensor, metadata: CudaMetadata) -> Tensor:  # type: ignore[override]
        """Overwrites `projected`, which is [row, queries then keys then values]."""
        heads, kv_cache = self._heads, self._kv_cache
        packed = projected.view(len(projected), -1, heads.size)
        self._rotate(packed[:, : heads.queries + heads.keys], metadata)
        queries, new = packed.to(kv_cache.dtype).split([heads.queries, 2 * heads.keys], 1)
        kv_cache.index_copy_(0, metadata.row_slots, new)

        if len(metadata.decodes) == 1 and not metadata.prefills:
            return metadata.decodes[0](queries, kv_cache, heads.scale).flatten(1).to(projected.dtype)
        out = torch.empty_like(queries, memory_format=torch.contiguous_format)
        for decode in metadata.decodes:
            out.index_copy_(0, decode.rows, decode(queries, kv_cache, heads.scale))
        with sdpa_kernel(BACKENDS):
            for prefill in metadata.prefills:
                out[prefill.rows] = prefill(queries, new, kv_cache, heads.scale)
        return out.flatten(1).to(projected.dtype)

    def _rotate(self, both: Tensor, metadata: CudaMetadata) -> None:
        """Apply RoPE and any norm to the queries and keys, in place."""
        norm = self._heads.qk_norm
        x = self._normalize(both, norm) if norm and not norm.after_rope else both
        swapped = x.unflatten(2, (2, -1)).flip(2).flatten(2)
        torch.addcmul(x * metadata.cos, swapped, metadata.signed_sin, out=both)
        if norm and norm.after_rope:
            both.copy_(self._normalize(both, norm))

    def _normalize(self, both: Tensor, norm: QkNorm) -> Tensor:
        return torch.cat(norm(*both.split([self._heads.queries, self._heads.keys], 1)), 1)
