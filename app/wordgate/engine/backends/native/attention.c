/* Attention that reads half-precision keys and values where they lie, with no padding or copy. */
#include "attention.h"

#define HEADS_TOGETHER 8 /* long runs of memory for each slot, yet work for several threads */
#define LONG_RUN 64      /* values whose sums stay in registers */
#define LINE 32          /* halves in a cache line */
#define DENSE_ROWS 12    /* from so many on, a group repays the transposing of its keys */
#define DENSE_KEYS 128   /* bounds the stack that this takes */
#define DENSE_TILE 4     /* rows together */
#define FEW_ROWS 4       /* are stored sooner than another thread could be told */
#define NO_SCORE -1e30f

/* One row's slots, from the first of some heads' keys on. */
typedef struct {
    const uint16_t *kv_cache;
    const int32_t *slots;
    int keys, width;
} Slots;

INLINE const uint16_t *slot_at(Slots row, int key) {
    return row.kv_cache + (size_t)row.slots[MIN(key, row.keys - 1)] * 2 * row.width;
}

INLINE int whole_vectors(int count) {
    return (count + LANES - 1) / LANES * LANES;
}

/* A softmax but for its normalizer, which is returned. `scores` is padded to whole vectors, so that no scalar
   tail runs, with values that are not above the best. */
INLINE float exponentiate(float *scores, int keys) {
    const int padded = whole_vectors(keys);
    float most = NO_SCORE, total = 0;
#pragma omp simd reduction(max : most)
    for (int key = 0; key < padded; key++) most = MAX(most, scores[key]);
#pragma omp simd reduction(+ : total)
    for (int key = 0; key < padded; key++) {
        const float weight = exp_negative(scores[key] - most);
        total += scores[key] = key < keys ? weight : 0;
    }
    return 1 / total;
}

/* Lines of `later` are fetched at an even pace, half with the scores and half with the values. */
INLINE void attend_heads(const float *query, Slots row, Slots later, int heads, const int head_size, const int run,
                         const float *bias, int bias_stride, float *out) {
    const int padded = whole_vectors(row.keys);
    float scores[HEADS_TOGETHER][padded];
    for (int head = 0; head < heads; head++) *(floats *)(scores[head] + padded - LANES) = (floats){0} + NO_SCORE;
    for (int key = 0; key < row.keys; key++) {
        const uint16_t *stored = slot_at(row, key), *next = slot_at(row, key + 2), *ahead = slot_at(later, key);
        for (int head = 0; head < heads; head++) {
            floats sum = {0};
            UNROLL for (int j = 0; j < head_size; j += LANES) {
                const int i = head * head_size + j;
                if (j % LINE == 0) __builtin_prefetch(next + i), __builtin_prefetch(stored + row.width + i, 0, 2);
                if (j % (2 * LINE) == 0) __builtin_prefetch(ahead + (i >> 1), 0, 2);
                sum += *(const floats *)(query + i) * load_halves(stored + i);
            }
            scores[head][key] = sum_lanes(sum) + (bias ? bias[head * bias_stride + key] : 0);
        }
    }
    float normalizers[HEADS_TOGETHER];
    for (int head = 0; head < heads; head++) normalizers[head] = exponentiate(scores[head], row.keys);
    for (int start = 0; start < heads * head_size; start += run) {
        const float *weights = scores[start / head_size];
        floats sums[LONG_RUN / LANES] = {{0}};
        for (int key = 0; key < row.keys; key++) {
            const uint16_t *stored = slot_at(row, key) + row.width + start;
            __builtin_prefetch(slot_at(later, key) + (heads * head_size + start) / 2, 0, 2);
            UNROLL for (int i = 0; i < run / LANES; i++) sums[i] += weights[key] * load_halves(stored + i * LANES);
        }
        const float normalizer = normalizers[start / head_size];
        UNROLL for (int i = 0; i < run / LANES; i++) ((floats *)(out + start))[i] = sums[i] * normalizer;
    }
}

INLINE Slots slots_of(const Metadata *metadata, int row, const uint16_t *kv_cache, int width) {
    const int group = metadata->row_groups[MIN(row, metadata->rows - 1)];
    const int start = metadata->key_starts[group];
    return (Slots){kv_cache, metadata->slots + start, metadata->key_starts[group + 1] - start, width};
}

/* One head of a group with many rows, such as a sentence in the encoder. Its keys are widened and transposed once,
   so that a vector holds the scores of several keys and no lanes have to be summed. */
INLINE void attend_dense(const float *queries, int query_stride, int rows, Slots group, const int head_size,
                         const float *bias, const int32_t *positions, float *out) {
    const int padded = whole_vectors(group.keys), vectors = head_size / LANES;
    float keys[padded / LANES][head_size][LANES], scores[DENSE_TILE][padded];
    floats values[padded][vectors];
    for (int key = 0; key < padded; key++)
        UNROLL for (int i = 0; i < vectors; i++) {
            const floats part = load_halves(slot_at(group, key) + i * LANES);
            UNROLL for (int lane = 0; lane < LANES; lane++) keys[key / LANES][i * LANES + lane][key % LANES] = part[lane];
            values[key][i] = load_halves(slot_at(group, key) + group.width + i * LANES);
        }
    for (int top = 0; top < rows; top += DENSE_TILE) {
        const int first = MIN(top, rows - DENSE_TILE); /* the last tile overlaps the one before */
        for (int key = 0; key < padded; key += LANES) {
            floats sums[2][DENSE_TILE] = {{{0}}};
            for (int i = 0; i < head_size; i += 2)
                UNROLL for (int j = 0; j < 2; j++) UNROLL for (int r = 0; r < DENSE_TILE; r++)
                    sums[j][r] += queries[(size_t)(first + r) * query_stride + i + j] * *(floats *)keys[key / LANES][i + j];
            UNROLL for (int r = 0; r < DENSE_TILE; r++) *(floats *)(scores[r] + key) = sums[0][r] + sums[1][r];
        }
        float normalizers[DENSE_TILE];
        for (int r = 0; r < DENSE_TILE; r++) {
            /* The padding repeats the last key. */
            for (int key = 0; bias && key < padded; key++)
                scores[r][key] += bias[MIN(key, group.keys - 1) - positions[first + r]];
            normalizers[r] = exponentiate(scores[r], group.keys);
        }
        floats sums[DENSE_TILE][LONG_RUN / LANES] = {{{0}}};
        for (int key = 0; key < group.keys; key++)
            UNROLL for (int r = 0; r < DENSE_TILE; r++)
                UNROLL for (int i = 0; i < vectors; i++) sums[r][i] += scores[r][key] * values[key][i];
        UNROLL for (int r = 0; r < DENSE_TILE; r++) UNROLL for (int i = 0; i < vectors; i++)
            ((floats *)(out + (size_t)(first + r) * group.width))[i] = sums[r][i] * normalizers[r];
    }
}

/* For heads whose size is not whole vectors. */
static void attend_plainly(const float *query, Slots row, int head_size, const float *bias, float *out) {
    float scores[whole_vectors(row.keys)], widened[head_size];
    for (int key = 0; key < whole_vectors(row.keys); key++) {
        widen_halves(slot_at(row, key), head_size, widened);
        scores[key] = key < row.keys ? dot(query, widened, head_size) + (bias ? bias[key] : 0) : NO_SCORE;
    }
    const float normalizer = exponentiate(scores, row.keys);
    memset(out, 0, head_size * sizeof(float));
    for (int key = 0; key < row.keys; key++) {
        widen_halves(slot_at(row, key) + row.width, head_size, widened);
        for (int i = 0; i < head_size; i++) out[i] += scores[key] * normalizer * widened[i];
    }
}

typedef struct {
    const float *queries, *bias;
    const uint16_t *kv_cache;
    const Metadata *metadata;
    const int *dense_rows, *first_rows; /* no dense rows in a group that goes row by row */
    float *out;
    int query_stride, heads, head_size, bias_stride, heads_together;
} Attention;

/* At distance 0. */
INLINE const float *bias_of(const Attention *a, int head) {
    return a->bias ? a->bias + head * a->bias_stride + a->bias_stride / 2 : NULL;
}

static void attend_group(const void *context, int item, int thread) {
    (void)thread;
    const Attention *a = context;
    const int group = item / a->heads, head = item % a->heads, width = a->heads * a->head_size;
    if (!a->dense_rows[group]) return;
    const size_t row = a->first_rows[group], column = head * a->head_size;
#define ATTEND_DENSE(size) \
    attend_dense(a->queries + row * a->query_stride + column, a->query_stride, a->dense_rows[group], \
                 slots_of(a->metadata, row, a->kv_cache + column, width), size, bias_of(a, head), \
                 a->metadata->row_positions + row, a->out + row * width + column)
    if (a->head_size == 64) ATTEND_DENSE(64);
    else if (a->head_size == 48) ATTEND_DENSE(48);
    else ATTEND_DENSE(32);
}

static void attend_row(const void *context, int item, int thread) {
    (void)thread;
    const Attention *a = context;
    const Metadata *metadata = a->metadata;
    const int row = item % metadata->rows, head = item / metadata->rows * a->heads_together, head_size = a->head_size;
    if (a->dense_rows[metadata->row_groups[row]]) return;
    const int column = head * head_size, width = a->heads * head_size;
    const float *query = a->queries + (size_t)row * a->query_stride + column;
    const float *bias = a->bias ? bias_of(a, head) - metadata->row_positions[row] : NULL;
    const Slots own = slots_of(metadata, row, a->kv_cache + column, width);
    /* A sentence's two beams share most slots. One fetches the next sentence's keys, the other its values. */
    const Slots later = slots_of(metadata, row + 2, a->kv_cache + column + row % 2 * width, width);
    float *out = a->out + (size_t)row * width + column;
#define ATTEND(size, run) \
    attend_heads(query, own, later, MIN(HEADS_TOGETHER, a->heads - head), size, run, bias, a->bias_stride, out)
    if (head_size % LANES) attend_plainly(query, own, head_size, bias, out);
    else if (head_size == 64) ATTEND(64, LONG_RUN); /* the usual sizes, unrolled */
    else if (head_size == 48) ATTEND(48, 48);
    else if (head_size == 32) ATTEND(32, 32);
    else if (head_size % LONG_RUN == 0) ATTEND(head_size, LONG_RUN);
    else ATTEND(head_size, LANES);
}

void attend(const float *queries, int query_stride, const uint16_t *kv_cache, const Metadata *metadata, int heads,
            int head_size, const float *bias, int bias_stride, float *out, int threads) {
    if (!metadata->rows) return;
    const int groups = metadata->row_groups[metadata->rows - 1] + 1, together = head_size % LANES ? 1 : HEADS_TOGETHER;
    int dense_rows[groups], first_rows[groups], dense_groups = 0, has_other_groups = 0;
    memset(dense_rows, 0, sizeof dense_rows);
    for (int row = metadata->rows - 1; row >= 0; row--)
        dense_rows[metadata->row_groups[row]]++, first_rows[metadata->row_groups[row]] = row;
    for (int group = 0; group < groups; group++) {
        const int keys = metadata->key_starts[group + 1] - metadata->key_starts[group];
        const int is_usual_size = head_size == 64 || head_size == 48 || head_size == 32;
        if (is_usual_size && dense_rows[group] >= DENSE_ROWS && keys <= DENSE_KEYS) dense_groups = group + 1;
        else dense_rows[group] = 0, has_other_groups = 1;
    }
    const Attention attention = {queries, bias, kv_cache, metadata, dense_rows, first_rows, out,
                                 query_stride, heads, head_size, bias_stride, together};
    parallel(threads, dense_groups * heads, attend_group, &attention);
    if (has_other_groups) parallel(threads, (heads + together - 1) / together * metadata->rows, attend_row, &attention);
}

typedef struct {
    const float *from;
    const int32_t *slots;
    uint16_t *kv_cache;
    int stride, width, kv_cache_stride;
} Stored;

static void store_row(const void *context, int row, int thread) {
    (void)thread;
    const Stored *stored = context;
    uint16_t *to = stored->kv_cache + (size_t)stored->slots[row] * stored->kv_cache_stride;
    narrow_floats(stored->from + (size_t)row * stored->stride, stored->width, to);
}

void store_rows(const float *from, int stride, int rows, int width, uint16_t *kv_cache, int kv_cache_stride,
                const int32_t *slots, int threads) {
    const Stored stored = {from, slots, kv_cache, stride, width, kv_cache_stride};
    parallel(rows > FEW_ROWS ? threads : 1, rows, store_row, &stored);
}
