/* A decoder's self-attention in one call: apply RoPE and any norms, store keys and values, attend. */
#include "paged_attention.h"

#define PAGE 16 /* tokens in a block; paging.py has the same number */
#define VECTORS (PAGE / LANES)
#define TILE 6 /* queries that read a key or value together */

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
    return cache->kv_cache + ((size_t)block * cache->kv_heads + kv_head) * 2 * PAGE * cache->head_size;
}

static void store(const Cache *cache, const Step *step, int row, const float *projected) {
    const int size = cache->head_size, position = step->row_positions[row], token = position % PAGE;
    for (int head = 0; head < cache->kv_heads; head++) {
        const float *key = projected + (cache->heads + head) * size, *value = key + cache->kv_heads * size;
        uint16_t *stored = keys_of(cache, blocks_of(step, row)[position / PAGE], head), halves[size];
        float rotated[size];
        prepare_head(cache, step, row, cache->key_norm, key, rotated);
        narrow_floats(rotated, size, halves);
        for (int i = 0; i < size; i++) stored[i * PAGE + token] = halves[i];
        narrow_floats(value, size, stored + (PAGE + token) * size);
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

/* For heads whose size is not whole runs. */
static void add_values_plainly(int count, const float *weights, int stride, const uint16_t *values, int size, int keys,
                               float *const *targets) {
    float value[size];
    for (int key = 0; key < keys; key++) {
        widen_halves(values + key * size, size, value);
        for (int q = 0; q < count; q++)
            for (int i = 0; i < size; i++) targets[q][i] += weights[q * stride + key] * value[i];
    }
}

#define EACH_SUM UNROLL for (int q = 0; q < count; q++) UNROLL for (int v = 0; v < VECTORS; v++)

/* `count` is a constant wherever this is inlined, which keeps the sums in registers. */
INLINE void attend_tile(const int count, const Cache *cache, const Step *step, int kv_head, int first,
                        const float *projected, float *scores, float *out) {
    const int size = cache->head_size, group_size = cache->heads / cache->kv_heads;
    const int width = (cache->heads + 2 * cache->kv_heads) * size, last_row = (first + count - 1) / group_size;
    /* Blocks before the first row's window are never read, so keys are numbered from `skipped`. */
    const int skipped = first_visible(step, first / group_size) / PAGE * PAGE;
    const int keys = step->row_positions[last_row] + 1 - skipped;
    const int used = (keys + PAGE - 1) / PAGE, stride = used * PAGE;
    const int32_t *blocks = blocks_of(step, last_row) + skipped / PAGE;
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
        accumulate(count, queries, size, keys_of(cache, blocks[b], kv_head), PAGE, size,
                   keys_of(cache, blocks[MIN(b + 1, used - 1)], kv_head), sums);
        EACH_SUM ((floats *)(scores + q * stride + b * PAGE))[v] = sums[q][v];
    }
    for (int q = 0; q < count; q++) {
        const int row = (first + q) / group_size;
        const int start = first_visible(step, row) - skipped, end = step->row_positions[row] + 1 - skipped;
        float *weights = scores + q * stride;
        for (int key = 0; key < start; key++) weights[key] = NO_SCORE;
        normalizers[q] = exponentiate(weights, end);
        for (int key = 0; key < start; key++) weights[key] = 0;
        for (int key = end; key < keys; key++) weights[key] = 0;
        memset(targets[q], 0, size * sizeof(float));
    }
    for (int b = 0; b < used; b++) {
        const uint16_t *values = keys_of(cache, blocks[b], kv_head) + PAGE * size;
        const uint16_t *ahead = keys_of(cache, blocks[MIN(b + 1, used - 1)], kv_head) + PAGE * size;
        if (size % PAGE)
            add_values_plainly(count, scores + b * PAGE, stride, values, size, MIN(PAGE, keys - b * PAGE), targets);
        else for (int i = 0; i < size; i += PAGE) {
            EACH_SUM sums[q][v] = ((floats *)(targets[q] + i))[v];
            accumulate(count, scores + b * PAGE, stride, values + i, size, MIN(PAGE, keys - b * PAGE),
                       ahead + i, sums);
            EACH_SUM ((floats *)(targets[q] + i))[v] = sums[q][v];
        }
    }
    for (int q = 0; q < count; q++)
        for (int i = 0; i < size; i++) targets[q][i] *= normalizers[q];
}

/* A key head's queries are numbered row by row. A tile has some that follow each other, within one sequence. */
typedef struct {
    int first, count;
} Tile;

typedef struct {
    const Cache *cache;
    const Step *step;
    const Tile *tiles;
    const float *projected;
    float *scores, *out;
    size_t room; /* for each thread's scores */
    int tile_count;
} Attention;

static void store_row(const void *context, int row, int thread) {
    (void)thread;
    const Attention *a = context;
    const size_t width = (a->cache->heads + 2 * a->cache->kv_heads) * a->cache->head_size;
    store(a->cache, a->step, row, a->projected + row * width);
}

static void attend_item(const void *context, int item, int thread) {
    const Attention *a = context;
    const Tile tile = a->tiles[item % a->tile_count];
#define CASE(n) \
    if (tile.count == n) \
        attend_tile(n, a->cache, a->step, item / a->tile_count, tile.first, a->projected, \
                    a->scores + thread * a->room, a->out);
    CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6)
}

int paged_attention(const Cache *cache, const Step *step, const float *projected, float *out, int threads) {
    const int group_size = cache->heads / cache->kv_heads, queries = step->rows * group_size;
    const size_t room = (size_t)TILE * step->max_blocks * PAGE;
    float *scores = malloc(threads * room * sizeof(float) + queries * sizeof(Tile));
    if (!scores) return NO_MEMORY;
    Tile *tiles = (Tile *)(scores + threads * room);
    int count = 0;
    for (int query = 0; query < queries; query++) {
        const int follows =
            query && step->row_sequences[query / group_size] == step->row_sequences[(query - 1) / group_size];
        if (follows && tiles[count - 1].count < TILE) tiles[count - 1].count++;
        else tiles[count++] = (Tile){query, 1};
    }
    const Attention attention = {cache, step, tiles, projected, scores, out, room, count};
    parallel(threads, step->rows, store_row, &attention);
    parallel(threads, cache->kv_heads * count, attend_item, &attention);
    free(scores);
    return 0;
}
