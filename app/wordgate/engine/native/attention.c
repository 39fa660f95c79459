/* Attention that reads half-precision keys and values where they lie, with no padding or copy. */
#include "simd.h"

#define HEADS_TOGETHER 8 /* long runs of memory for each slot, yet work for several threads */

/* The arrays of kernels.AttentionPlan. */
typedef struct {
    const int32_t *slots, *key_counts, *row_groups, *row_positions;
    int rows, max_keys;
} Plan;

INLINE void attend_heads(const float *query, const uint16_t *memory, const int32_t *slots, int keys,
                         int heads, const int head_size, int width, const float *bias,
                         int bias_stride, float *out) {
    float scores[HEADS_TOGETHER][keys];
    for (int key = 0; key < keys; key++) {
        const uint16_t *stored = memory + (size_t)slots[key] * 2 * width;
        const uint16_t *next = memory + (size_t)slots[MIN(key + 2, keys - 1)] * 2 * width;
        for (int head = 0; head < heads; head++) {
            floats sum = {0};
            for (int i = head * head_size; i < (head + 1) * head_size; i += LANES) {
                if (i % 32 == 0) __builtin_prefetch(next + i), __builtin_prefetch(stored + width + i, 0, 2);
                sum += *(const floats *)(query + i) * load_halves(stored + i);
            }
            scores[head][key] = sum_lanes(sum) + (bias ? bias[head * bias_stride + key] : 0);
        }
    }
    for (int head = 0; head < heads; head++) {
        float *weights = scores[head], most = largest(weights, keys), total = 0;
#pragma omp simd reduction(+ : total)
        for (int key = 0; key < keys; key++) total += weights[key] = exp_negative(weights[key] - most);
        floats sums[head_size / LANES];
        UNROLL for (int i = 0; i < head_size / LANES; i++) sums[i] = (floats){0};
        for (int key = 0; key < keys; key++) {
            const uint16_t *stored = memory + ((size_t)slots[key] * 2 + 1) * width + head * head_size;
            UNROLL for (int i = 0; i < head_size / LANES; i++)
                sums[i] += weights[key] * load_halves(stored + i * LANES);
        }
        UNROLL for (int i = 0; i < head_size / LANES; i++)
            ((floats *)(out + head * head_size))[i] = sums[i] * (1 / total);
    }
}

/* `memory` is [slot][keys, values]. `bias` is [head][distance], with distance 0 in the middle. */
void attend(const float *queries, int query_stride, const uint16_t *memory, const Plan *plan,
            int heads, int head_size, const float *bias, int bias_stride, float *out, int threads) {
    const int width = heads * head_size;
#pragma omp parallel for collapse(2) schedule(guided) num_threads(threads)
    for (int head = 0; head < heads; head += HEADS_TOGETHER)
        for (int row = 0; row < plan->rows; row++) {
            const int group = plan->row_groups[row], column = head * head_size;
            const float *row_bias =
                bias ? bias + head * bias_stride + bias_stride / 2 - plan->row_positions[row] : NULL;
#define ATTEND(size) \
    attend_heads(queries + (size_t)row * query_stride + column, memory + column, \
                 plan->slots + (size_t)group * plan->max_keys, plan->key_counts[group], \
                 MIN(HEADS_TOGETHER, heads - head), size, width, row_bias, bias_stride, \
                 out + (size_t)row * width + column)
            if (head_size == 64) ATTEND(64); /* the usual size, unrolled */
            else ATTEND(head_size);
        }
}
