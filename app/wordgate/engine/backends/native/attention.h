/* What other kernels use of attention.c. */
#pragma once
#include "simd.h"

/* As torch_ops.AttentionMetadata. A group's slots run from its entry in `key_starts` to the next. */
typedef struct {
    const int32_t *slots, *key_starts, *row_groups, *row_positions;
    int rows;
} Metadata;

/* `kv_cache` is [slot][keys, values]. `bias` is [head][distance], with distance 0 in the middle. */
EXPORT void attend(const float *queries, int query_stride, const uint16_t *kv_cache, const Metadata *metadata,
                   int heads, int head_size, const float *bias, int bias_stride, float *out, int threads);
/* Write each row to its slot, in half precision. */
EXPORT void store_rows(const float *from, int stride, int rows, int width, uint16_t *kv_cache, int kv_cache_stride,
                       const int32_t *slots, int threads);
