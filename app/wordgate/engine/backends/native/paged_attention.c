/* A decoder's self-attention in one call: apply RoPE and any norms, store keys and values, attend. */
#include "simd.h"

#define BLOCK 16 /* tokens; paging.py has the same number */
#define VECTORS (BLOCK / LANES)
#define TILE 6 /* queries that read a key or value together */

const int query_tile = TILE;

/* For each block and key head, `kv_cache` holds keys as [dimension][token] and values as [token][dimension].
   Both products are then a number times a run of 16 halves, with no sum across lanes. */
typedef struct {
    uint16_t *kv_cache;
    const float *query_norm, *key_norm; /* the weights of each head's RMS norms, or null */
    int heads, kv_heads, head_size, norm_after_rope;
    float norm_epsilon, scale;
} Cache;

/* A key head's queries are numbered row by row. A tile is its first query and a count, within one sequence. */
typedef struct {
    const int32_t *blocks, *row_sequences, *row_positions, *tiles;
    const float *cos, *sin;
    int rows, max_blocks, tile_count;
    int window; /* how many keys a query sees, its own among them; 0 is all */
} Step;

INLINE void apply_rope(const float *restrict from, const Step *step, int row, int size, float *restrict to) {
    const int half = size / 2;
    const float *cos = step->cos + row * half, *sin = step->sin + row * half;
    for (int i = 0; i < half; i++) {
        to[i] = from[i] * cos[i] - from[i + half] * sin[i];
        to[i + half] = from[i + half] * cos[i] + from[i] * sin[i];
    }
}

INLINE void normalize_head(const Cache *cache, const float *weight, const float *from, float *to) {
    const float inverse = inverse_rms(from, cache->head_size, cache->norm_epsilon);
#pragma omp simd
    for (int i = 0; i < cache->head_size; i++) to[i] = from[i] * inverse * weight[i];
}

/* A query or a key as attention takes it. */
static void prepare_head(const Cache *cache, const Step *step, int row, const float *norm, const float *from,
                         float *to) {
    float normalized[cache->head_size];
    if (norm && !cache->norm_after_rope) {
        normalize_head(cache, norm, from, normalized);
        from = normalized;
    }
    apply_rope(from, step, row, cache->head_size, to);
    if (norm && cache->norm_after_rope) normalize_head(cache, norm, to, to);
}

INLINE int first_visible(const Step *step, int row) {
    return step->window ? MAX(0, step->row_positions[row] + 1 - step->window) : 0;
}

INLINE const int32_t *blocks_of(const Step *step, int row) {
    return step->blocks + (size_t)step->row_sequences[row] * step->max_blocks;
}

INLINE uint16_t *keys_of(const Cache *cache, int block, int kv_head) {
    return cache->kv_cache + ((size_t)block * cache->kv_heads + kv_head) * 2 * BLOCK * cache->head_size;
}

static void store(const Cache *cache, const Step *step, int row, const float *projected) {
    const int size = cache->head_size, position = step->row_positions[row], token = position % BLOCK;
    for (int head = 0; head < cache->kv_heads; head++) {
        const float *key = projected + (cache->heads + head) * size, *value = key + cache->kv_heads * size;
        uint16_t *stored = keys_of(cache, blocks_of(step, row)[position / BLOCK], head), halves[size];
        float rotated[size];
        prepare_head(cache, step, row, cache->key_norm, key, rotated);
        for (int i = 0; i < size; i++) halves[i] = to_half(rotated[i]);
        for (int i = 0; i < size; i++) stored[i * BLOCK + token] = halves[i];
        for (int i = 0; i < size; i++) stored[(BLOCK + token) * size + i] = to_half(value[i]);
    }
}

INLINE void accumulate(const int count, const float *numbers, int number_stride, const uint16_t *runs,
                       int run_stride, int length, const uint16_t *ahead, floats sums[][VECTORS]) {
    for (int i = 0; i < length; i++) {
        __builtin_prefetch(ahead + i * run_stride, 0, 2);
        UNROLL for (int v = 0; v < VECTORS; v++) {
            floats run = load_halves(runs + i * run_stride + v * LANES);
            UNROLL for (int q = 0; q < count; q++) sums[q][v] += numbers[q * number_stride + i] * run;
        }
    }
}

#define EACH_SUM UNROLL for (int q = 0; q < count; q++) UNROLL for (int v = 0; v < VECTORS; v++)

/* `count` is a constant wherever this is inlined, which keeps the sums in registers. */
INLINE void attend_tile(const int count, const Cache *cache, const Step *step, int kv_head, int first,
                        const float *projected, float *scores, float *out) {
    const int size = cache->head_size, group_size = cache->heads / cache->kv_heads;
    const int width = (cache->heads + 2 * cache->kv_heads) * size, last_row = (first + count - 1) / group_size;
    /* Blocks before the first row's window are never read, so keys are numbered from `skipped`. */
    const int skipped = first_visible(step, first / group_size) / BLOCK * BLOCK;
    const int keys = step->row_positions[last_row] + 1 - skipped;
    const int used = (keys + BLOCK - 1) / BLOCK, stride = used * BLOCK;
    const int32_t *blocks = blocks_of(step, last_row) + skipped / BLOCK;
    float queries[TILE * size], *targets[TILE], normalizers[TILE];
    floats sums[TILE][VECTORS];

    for (int q = 0; q < count; q++) {
        const int row = (first + q) / group_size, column = (kv_head * group_size + (first + q) % group_size) * size;
        prepare_head(cache, step, row, cache->query_norm, projected + (size_t)row * width + column, queries + q * size);
        for (int i = 0; i < size; i++) queries[q * size + i] *= cache->scale;
        targets[q] = out + (size_t)row * cache->heads * size + column;
    }
    for (int b = 0; b < used; b++) {
        EACH_SUM sums[q][v] = (floats){0};
        accumulate(count, queries, size, keys_of(cache, blocks[b], kv_head), BLOCK, size,
                   keys_of(cache, blocks[MIN(b + 1, used - 1)], kv_head), sums);
        EACH_SUM ((floats *)(scores + q * stride + b * BLOCK))[v] = sums[q][v];
    }
    for (int q = 0; q < count; q++) {
        const int row = (first + q) / group_size;
        const int start = first_visible(step, row) - skipped, end = step->row_positions[row] + 1 - skipped;
        float *weights = scores + q * stride, most = largest(weights + start, end - start), total = 0;
#pragma omp simd reduction(+ : total)
        for (int key = start; key < end; key++) total += weights[key] = exp_negative(weights[key] - most);
        for (int key = 0; key < start; key++) weights[key] = 0;
        for (int key = end; key < keys; key++) weights[key] = 0;
        normalizers[q] = 1 / total;
        memset(targets[q], 0, size * sizeof(float));
    }
    for (int b = 0; b < used; b++) {
        const uint16_t *values = keys_of(cache, blocks[b], kv_head) + BLOCK * size;
        const uint16_t *ahead = keys_of(cache, blocks[MIN(b + 1, used - 1)], kv_head) + BLOCK * size;
        for (int i = 0; i < size; i += BLOCK) {
            EACH_SUM sums[q][v] = ((floats *)(targets[q] + i))[v];
            accumulate(count, scores + b * BLOCK, stride, values + i, size, MIN(BLOCK, keys - b * BLOCK),
                       ahead + i, sums);
            EACH_SUM ((floats *)(targets[q] + i))[v] = sums[q][v];
        }
    }
    for (int q = 0; q < count; q++)
        for (int i = 0; i < size; i++) targets[q][i] *= normalizers[q];
}

/* `projected` is [row][queries, keys, values]. Returns 0, or 1 when out of memory. */
int paged_attention(const Cache *cache, const Step *step, const float *projected, float *out, int threads) {
    const size_t width = (cache->heads + 2 * cache->kv_heads) * cache->head_size;
    const size_t room = (size_t)TILE * step->max_blocks * BLOCK;
    float *all_scores = malloc(threads * room * sizeof(float));
    if (!all_scores) return 1;
    int started = 0;
#pragma omp parallel num_threads(threads)
    {
        float *scores = all_scores + __atomic_fetch_add(&started, 1, __ATOMIC_RELAXED) * room;
#pragma omp for schedule(static)
        for (int row = 0; row < step->rows; row++) store(cache, step, row, projected + row * width);
#pragma omp for collapse(2) schedule(dynamic) nowait
        for (int head = 0; head < cache->kv_heads; head++)
            for (int tile = 0; tile < step->tile_count; tile++) {
#define CASE(n) \
    if (step->tiles[2 * tile + 1] == n) \
        attend_tile(n, cache, step, head, step->tiles[2 * tile], projected, scores, out);
                CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6)
            }
    }
    free(all_scores);
    return 0;
}
