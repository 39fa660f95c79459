/* Attention that reads half-precision keys and values where they lie, with no padding or copy. */
#include "attention.h"

#define HEADS_TOGETHER 8 /* long runs of memory for each slot, yet work for several threads */
#define LONG_RUN 64      /* values whose sums stay in registers */
#define PAIRED_RUN(size) (LANES == 16 ? size : size == 48 ? 16 : 32) /* for two rows */
#define LINE 32          /* halves in a cache line */
#define DENSE_ROWS 12    /* from so many on, a group repays the transposing of its keys */
#define DENSE_KEYS 128   /* bounds the stack that this takes */
#define DENSE_TILE 4     /* rows together */
#define FEW_ROWS 4       /* are stored sooner than another thread could be told */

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

/* Four keys' scores for each head. `rows` is a constant wherever these two are inlined, as are the sizes. */
INLINE void score_keys(const int rows, const float *query, int query_stride, Slots slots, int key, int heads,
                       const int head_size, float *scores, int padded) {
    const uint16_t *stored[4];
    UNROLL for (int k = 0; k < 4; k++) stored[k] = slot_at(slots, key + k);
    for (int head = 0; head < heads; head++) {
        floats sums[2][4] = {{{0}}};
        UNROLL for (int j = 0; j < head_size; j += LANES) UNROLL for (int k = 0; k < 4; k++) {
            const int i = head * head_size + j;
            if (j % LINE == 0) __builtin_prefetch(stored[k] + slots.width + i);
            const floats part = load_halves(stored[k] + i);
            UNROLL for (int r = 0; r < rows; r++) sums[r][k] += *(const floats *)(query + r * query_stride + i) * part;
        }
        UNROLL for (int r = 0; r < rows; r++)
            *(quad *)(scores + (r * HEADS_TOGETHER + head) * padded + key) = sum_four(sums[r]);
    }
}

INLINE void add_values(const int rows, const float *weights, int padded, Slots slots, Slots later, int first, int end,
                       int start, const int run, floats sums[][LONG_RUN / LANES]) {
    for (int key = first; key < end; key++) {
        const uint16_t *stored = slot_at(slots, key) + slots.width + start, *ahead = slot_at(later, key) + start;
        UNROLL for (int i = 0; i < run / LANES; i++) {
            if (i * LANES % LINE == 0) __builtin_prefetch(ahead + i * LANES);
            const floats part = load_halves(stored + i * LANES);
            UNROLL for (int r = 0; r < rows; r++) sums[r][i] += weights[r * HEADS_TOGETHER * padded + key] * part;
        }
    }
}

/* One row, or two beams of a sentence, whose first `shared` slots are the same and are read once. Values are fetched
   while the keys are scored, and the keys of `later` while the values are added. */
INLINE void attend_heads(const int rows, const float *query, int query_stride, const Slots *slots, int shared,
                         Slots later, int heads, const int head_size, const int run, const float *const *biases,
                         int bias_stride, float *out) {
    const int keys = slots->keys, padded = whole_vectors(keys), next_row = HEADS_TOGETHER * padded;
    float scores[rows * next_row], normalizers[2][HEADS_TOGETHER];
    for (int key = 0; key < keys; key += 4) {
        if (rows == 1 || MIN(key + 4, keys) <= shared)
            score_keys(rows, query, query_stride, *slots, key, heads, head_size, scores, padded);
        else for (int r = 0; r < rows; r++)
            score_keys(1, query + r * query_stride, 0, slots[r], key, heads, head_size, scores + r * next_row, padded);
    }
    for (int r = 0; r < rows; r++)
        for (int head = 0; head < heads; head++) {
            float *own = scores + r * next_row + head * padded;
            if (biases[r])
                for (int key = 0; key < keys; key++) own[key] += biases[r][head * bias_stride + key];
            normalizers[r][head] = exponentiate(own, keys);
        }
    for (int start = 0; start < heads * head_size; start += run) {
        const int head = start / head_size;
        floats sums[2][LONG_RUN / LANES] = {{{0}}};
        add_values(rows, scores + head * padded, padded, *slots, later, 0, shared, start, run, sums);
        UNROLL for (int r = 0; r < rows; r++) {
            add_values(1, scores + r * next_row + head * padded, padded, slots[r],
                       later, shared, keys, start, run, sums + r);
            UNROLL for (int i = 0; i < run / LANES; i++)
                ((floats *)(out + r * slots->width + start))[i] = sums[r][i] * normalizers[r][head];
        }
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
            UNROLL for (int lane = 0; lane < LANES; lane++)
                keys[key / LANES][i * LANES + lane][key % LANES] = part[lane];
            values[key][i] = load_halves(slot_at(group, key) + group.width + i * LANES);
        }
    for (int top = 0; top < rows; top += DENSE_TILE) {
        const int first = MIN(top, rows - DENSE_TILE); /* the last tile overlaps the one before */
        for (int key = 0; key < padded; key += LANES) {
            floats sums[2][DENSE_TILE] = {{{0}}};
            for (int i = 0; i < head_size; i += 2)
                UNROLL for (int j = 0; j < 2; j++) UNROLL for (int r = 0; r < DENSE_TILE; r++)
                    sums[j][r] +=
                        queries[(size_t)(first + r) * query_stride + i + j] * *(floats *)keys[key / LANES][i + j];
            UNROLL for (int r = 0; r < DENSE_TILE; r++) *(floats *)(scores[r] + key) = sums[0][r] + sums[1][r];
        }
        float normalizers[DENSE_TILE];
        for (int r = 0; r < DENSE_TILE; r++) {
            for (int key = 0; bias && key < group.keys; key++) scores[r][key] += bias[key - positions[first + r]];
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
    for (int key = 0; key < row.keys; key++) {
        widen_halves(slot_at(row, key), head_size, widened);
        scores[key] = dot(query, widened, head_size) + (bias ? bias[key] : 0);
    }
    const float normalizer = exponentiate(scores, row.keys);
    memset(out, 0, head_size * sizeof(float));
    for (int key = 0; key < row.keys; key++) {
        widen_halves(slot_at(row, key) + row.width, head_size, widened);
        for (int i = 0; i < head_size; i++) out[i] += scores[key] * normalizer * widened[i];
    }
}

/* Rows that attend together, and how many of their first slots they share. */
typedef struct {
    int row, rows, shared;
} Beams;

typedef struct {
    const float *queries, *bias;
    const uint16_t *kv_cache;
    const Metadata *metadata;
    const int *dense_rows, *first_rows; /* no dense rows in a group that goes row by row */
    const Beams *beams;
    float *out;
    int query_stride, heads, head_size, bias_stride, beam_count;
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

static void attend_beams(const void *context, int item, int thread) {
    (void)thread;
    const Attention *a = context;
    const Metadata *metadata = a->metadata;
    const Beams beams = a->beams[item % a->beam_count];
    const int head = item / a->beam_count * HEADS_TOGETHER, heads = MIN(HEADS_TOGETHER, a->heads - head);
    const int head_size = a->head_size, column = head * head_size, width = a->heads * head_size;
    const float *query = a->queries + (size_t)beams.row * a->query_stride + column, *biases[2];
    float *out = a->out + (size_t)beams.row * width + column;
    Slots slots[2];
    for (int r = 0; r < beams.rows; r++) {
        slots[r] = slots_of(metadata, beams.row + r, a->kv_cache + column, width);
        biases[r] = a->bias ? bias_of(a, head) - metadata->row_positions[beams.row + r] : NULL;
    }
    const Slots later = slots_of(metadata, beams.row + beams.rows, a->kv_cache + column, width);
#define ATTEND(rows, size, run) \
    attend_heads(rows, query, a->query_stride, slots, beams.shared, later, heads, size, run, biases, \
                 a->bias_stride, out)
#define UNROLLED(size) (beams.rows == 2 ? ATTEND(2, size, PAIRED_RUN(size)) : ATTEND(1, size, size))
    if (head_size == 64) UNROLLED(64);
    else if (head_size == 48) UNROLLED(48);
    else if (head_size == 32) UNROLLED(32);
    else if (head_size % LONG_RUN == 0) ATTEND(1, head_size, LONG_RUN);
    else if (head_size % LANES == 0) ATTEND(1, head_size, LANES);
    else for (int i = 0; i < heads; i++) {
        const float *bias = biases[0] ? biases[0] + i * a->bias_stride : NULL;
        attend_plainly(query + i * head_size, *slots, head_size, bias, out + i * head_size);
        slots->kv_cache += head_size;
    }
}

/* With the next row, if `may_pair` and that has as many slots and starts with the same. */
static Beams beams_at(const Metadata *metadata, int row, int may_pair) {
    const Slots own = slots_of(metadata, row, NULL, 0), next = slots_of(metadata, row + 1, NULL, 0);
    int shared = 0;
    if (may_pair && row + 1 < metadata->rows && own.keys == next.keys)
        while (shared < own.keys && own.slots[shared] == next.slots[shared]) shared++;
    return shared ? (Beams){row, 2, shared} : (Beams){row, 1, own.keys};
}

void attend(const float *queries, int query_stride, const uint16_t *kv_cache, const Metadata *metadata, int heads,
            int head_size, const float *bias, int bias_stride, float *out, int threads) {
    if (!metadata->rows) return;
    const int groups = metadata->row_groups[metadata->rows - 1] + 1;
    const int is_usual_size = head_size == 64 || head_size == 48 || head_size == 32;
    int dense_rows[groups], first_rows[groups], dense_groups = 0, beam_count = 0;
    memset(dense_rows, 0, sizeof dense_rows);
    for (int row = metadata->rows - 1; row >= 0; row--)
        dense_rows[metadata->row_groups[row]]++, first_rows[metadata->row_groups[row]] = row;
    for (int group = 0; group < groups; group++) {
        const int keys = metadata->key_starts[group + 1] - metadata->key_starts[group];
        if (is_usual_size && dense_rows[group] >= DENSE_ROWS && keys <= DENSE_KEYS) dense_groups = group + 1;
        else dense_rows[group] = 0;
    }
    Beams beams[metadata->rows];
    for (int row = 0; row < metadata->rows; row++) {
        if (dense_rows[metadata->row_groups[row]]) continue;
        const int is_next_dense = dense_rows[metadata->row_groups[MIN(row + 1, metadata->rows - 1)]];
        beams[beam_count] = beams_at(metadata, row, is_usual_size && !is_next_dense);
        row += beams[beam_count++].rows - 1;
    }
    const Attention attention = {queries, bias, kv_cache, metadata, dense_rows, first_rows, beams, out,
                                 query_stride, heads, head_size, bias_stride, beam_count};
    parallel(threads, dense_groups * heads, attend_group, &attention);
    parallel(threads, (heads + HEADS_TOGETHER - 1) / HEADS_TOGETHER * beam_count, attend_beams, &attention);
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
