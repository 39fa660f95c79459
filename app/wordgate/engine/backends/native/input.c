/* A product's input rows: activate, normalize, balance, rotate and round. */
#include "linear.h"

#define INPUT_GROUP_NORM 156.0f /* times quantize.py's WEIGHT_GROUP_NORM, stays under 2^15 */
#define FEW_VALUES 4096         /* are quantized sooner than another thread could be told */

void normalize(float *x, int count, const Norm *norm) {
    float mean = 0, squares = 0;
    if (norm->bias) {
#pragma omp simd reduction(+ : mean)
        for (int i = 0; i < count; i++) mean += x[i];
        mean /= count;
    }
#pragma omp simd reduction(+ : squares)
    for (int i = 0; i < count; i++) squares += (x[i] - mean) * (x[i] - mean);
    float scale = 1 / sqrtf(squares / count + norm->epsilon);
    for (int i = 0; i < count; i++) x[i] = (x[i] - mean) * scale * norm->weight[i];
    if (norm->bias)
        for (int i = 0; i < count; i++) x[i] += norm->bias[i];
}

/* Abramowitz and Stegun's 7.1.26, which is within 1.5e-7. */
INLINE float normal_cdf(float x) {
    float t = 1 / (1 + 0.3275911f * 0.70710678f * fabsf(x));
    float series = t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
    float tail = 0.5f * series * exp_negative(-0.5f * x * x);
    return x < 0 ? tail : 1 - tail;
}

static void activate(const float *restrict x, int count, int options, float *restrict to) {
    if (options & SILU)
        for (int i = 0; i < count; i++) to[i] = x[i] * sigmoid(x[i]);
    else if (options & GELU)
        for (int i = 0; i < count; i++) to[i] = x[i] * normal_cdf(x[i]);
    else if (options & GELU_TANH)
        for (int i = 0; i < count; i++) to[i] = x[i] * sigmoid(1.59576912f * x[i] * (1 + 0.044715f * x[i] * x[i]));
    else if (options & RELU_INPUT)
        for (int i = 0; i < count; i++) to[i] = MAX(x[i], 0);
    else memcpy(to, x, count * sizeof(float));
    if (options & GATED)
        for (int i = 0; i < count; i++) to[i] *= x[count + i];
}

INLINE void butterfly(const float *restrict from, float *restrict to) {
#pragma omp simd
    for (int i = 0; i < ROTATION / 2; i++) {
        to[i] = from[2 * i] + from[2 * i + 1];
        to[i + ROTATION / 2] = from[2 * i] - from[2 * i + 1];
    }
}

static void rotate(float *x, int count, const float *signs) {
    float other[ROTATION];
    for (float *block = x; block < x + count; block += ROTATION) {
        for (int i = 0; i < ROTATION; i++) block[i] *= signs[i];
        for (int twice = 0; twice < 3; twice++) {
            butterfly(block, other);
            butterfly(other, block);
        }
    }
}

INLINE void sum_and_difference(float *restrict left, float *restrict right, int count) {
    for (int i = 0; i < count; i++) {
        const float a = left[i] * 0.70710678f, b = right[i] * 0.70710678f;
        left[i] = a + b, right[i] = a - b;
    }
}

/* As in quantize.py: halve the row until its parts are no longer than a block, or number ROTATION. */
static void mix_blocks(float *x, int count) {
    for (int part = count; part > ROTATION && part * ROTATION > count; part /= 2)
        for (float *left = x; left < x + count; left += part) sum_and_difference(left, left + part / 2, part / 2);
}

/* The smallest step between integers at which no sum can overflow. */
static float choose_scale(const float *x, int count) {
    float most = 1e-20f;
#ifdef NARROW_SUMS
    /* A pair's products saturate unless |a| + |b| <= 128. A 16-bit sum covers every other pair of
       a block, and by Cauchy-Schwarz it fits if the two norms do. Rounding adds at most 2 to one. */
    float squares = 0;
#pragma omp simd reduction(max : most)
    for (int i = 0; i < count / 2; i++) most = MAX(most, fabsf(x[2 * i]) + fabsf(x[2 * i + 1]));
    for (const float *block = x; block < x + count; block += BLOCK) {
        floats sum = {0};
        UNROLL for (int i = 0; i < BLOCK; i += LANES) sum += *(const floats *)(block + i) * *(const floats *)(block + i);
        const quad folded = fold_lanes(sum);
        squares = MAX(squares, MAX(folded[0] + folded[1], folded[2] + folded[3]));
    }
    return MAX(most / 127, sqrtf(squares) / (INPUT_GROUP_NORM - 2));
#else
#pragma omp simd reduction(max : most)
    for (int i = 0; i < count; i++) most = MAX(most, fabsf(x[i]));
    return most / 127;
#endif
}

static void keep_remainder(float *x, int count) {
    float scale = choose_scale(x, count), inverse = 1 / scale;
    for (int i = 0; i < count; i++) x[i] -= scale * nearest(x[i] * inverse);
}

INLINE void place_block(const int8_t *values, Block *tile, int row) {
#ifdef ISA_NEON_I8MM
    /* Its instruction takes eight values from each of two rows. */
    for (int i = 0; i < BLOCK; i += 8) memcpy((int8_t *)(tile + row / 2 * 2) + 2 * i + row % 2 * 8, values + i, 8);
#else
    memcpy(tile[row].values, values, BLOCK);
#endif
#ifdef NARROW_SUMS
    __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), _mm256_loadu_si256((const __m256i *)values));
    __m128i sum = _mm_add_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    sum = _mm_add_epi16(sum, _mm_srli_si128(sum, 8));
    sum = _mm_add_epi16(sum, _mm_srli_si128(sum, 4));
    sum = _mm_mullo_epi16(sum, _mm_set1_epi16(-WEIGHT_OFFSET));
    memcpy(tile[row].unoffset, &sum, sizeof tile[row].unoffset);
#endif
}

/* A tile's rows are interleaved block by block, so the product reads them front to back. */
static Row quantize(const float *x, int count, Block *tile, int row) {
    float scale = choose_scale(x, count), inverse = 1 / scale;
    int8_t values[count];
    int32_t total = 0;
    for (int i = 0; i < count; i++) {
        const int32_t value = nearest(x[i] * inverse);
        values[i] = (int8_t)value, total += value;
    }
    for (int i = 0; i < count; i += BLOCK, tile += TILE_ROWS) place_block(values + i, tile, row);
#ifdef NARROW_SUMS
    total = 0;
#endif
    return (Row){scale, -WEIGHT_OFFSET * total};
}

typedef struct {
    const Input *input;
    const Layer *layer;
    const Norm *norm;
    float *x;
    int options;
} Rows;

static void quantize_row(const void *context, int r, int thread) {
    (void)thread;
    const Rows *rows = context;
    const Layer *layer = rows->layer;
    const int width = rows->input->width, options = rows->options;
    float *x = rows->x + (size_t)r * layer->inputs * (options & GATED ? 2 : 1), row[width] __attribute__((aligned(64)));
    activate(x, layer->inputs, options, row);
    memset(row + layer->inputs, 0, (width - layer->inputs) * sizeof(float));
    if (rows->norm) normalize(row, layer->inputs, rows->norm);
    if (options & KEEP_NORMALIZED) memcpy(x, row, layer->inputs * sizeof(float));
    if (layer->input_scales)
        for (int i = 0; i < layer->inputs; i++) row[i] *= layer->input_scales[i];
    rotate(row, width, layer->signs);
    if (layer->input_scales) mix_blocks(row, width);
    if (options & REMAINDER) keep_remainder(row, width);
    Block *tile = rows->input->blocks + (size_t)(r / TILE_ROWS) * TILE_ROWS * width / BLOCK;
    rows->input->scales[r] = quantize(row, width, tile, r % TILE_ROWS);
}

int quantize_input(Input *input, const Layer *layer, const Norm *norm, float *x, int rows, int options, int threads) {
    const int width = padded_inputs(layer), tiles = (rows + TILE_ROWS - 1) / TILE_ROWS;
    const size_t blocks = (size_t)tiles * TILE_ROWS * width / BLOCK;
    char *memory = malloc(blocks * sizeof(Block) + rows * sizeof(Row) + 63); /* aligned_alloc is much slower */
    if (!memory) return NO_MEMORY;
    Block *aligned = (Block *)(memory + -(uintptr_t)memory % 64);
    *input = (Input){memory, aligned, (Row *)(aligned + blocks), rows, width, tiles};
    parallel(rows * width > FEW_VALUES ? threads : 1, rows, quantize_row, &(Rows){input, layer, norm, x, options});
    return 0;
}
