/* What other kernels use of paged_attention.c. */
#pragma once
#include "simd.h"

/* For each block and key head, `kv_cache` holds keys as [dimension][token] and values as [token][dimension].
   Both products are then a number times a run of 16 halves, with no sum across lanes. */
typedef struct {
    uint16_t *kv_cache;
    const float *query_norm, *key_norm; /* the weights of each head's RMS norms, or null */
    int heads, kv_heads, head_size, norm_after_rope;
    float norm_epsilon, scale;
} Cache;

/* A sequence's rows are together, and in order. */
typedef struct {
    const int32_t *blocks, *row_sequences, *row_positions;
    const float *cos, *sin;
    int rows, max_blocks;
    int window; /* how many keys a query sees, its own among them; 0 is all */
} Step;

/* `projected` is [row][queries, keys, values]. */
EXPORT int paged_attention(const Cache *cache, const Step *step, const float *projected, float *out, int threads);
