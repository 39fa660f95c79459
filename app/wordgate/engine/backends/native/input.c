/* A product's input rows: activate, normalize, balance, rotate and round. */
#include "linear.h"

#define INPUT_GROUP_NORM 156.0f /* times quantize.py's WEIGHT_GROUP_NORM, stays under 2^15 */
#define ACTIVATIONS (SILU | GELU | GELU_TANH | RELU_INPUT)
#define FEW_VALUES 4096         /* are quantized sooner than another thread could be told */

void normalize(const float *x, int count, const Norm *norm, float *to) {
    float mean = 0;
    if (norm->bias) {
        floats sums[2] = {{0}};
        int i = 0;
        for (; i + 2 * LANES <= count; i += 2 * LANES)
            sums[0] += *(const floats *)(x + i), sums[1] += *(const floats *)(x + i + LANES);
        for (; i < count; i += LANES) sums[0] += load_floats(x + i, count - i);
        mean = sum_lanes(sums[0] + sums[1]) / count;
        for (i = 0; i < count; i++) to[i] = x[i] - mean;
        x = to;
    }
    const float scale = inverse_rms(x, count, norm->epsilon), *weight = norm->weight, *bias = norm->bias;
    if (bias)
        for (int i = 0; i < count; i++) to[i] = x[i] * scale * weight[i] + bias[i];
    else
        for (int i = 0; i < count; i++) to[i] = x[i] * scale * weight[i];
}

/* Abramowitz and Stegun's 7.1.26, which is within 1.5e-7. */
INLINE floats normal_cdf(floats x) {
    const floats t = 1 / (1 + 0.3275911f * 0.70710678f * absolute(x));
    const floats series =
        t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
    const floats tail = 0.5f * series * exp_lanes(-0.5f * x * x);
    return choose(x < 0, tail, 1 - tail);
}

/* `to` has room for whole vectors. */
static void activate(const float *x, int count, int options, float *to) {
    for (int i = 0; i < count; i += LANES) {
        floats v = load_floats(x + i, count - i);
        if (options & SILU) v *= sigmoid(v);
        else if (options & GELU) v *= normal_cdf(v);
        else if (options & GELU_TANH) v *= sigmoid(1.59576912f * v * (1 + 0.044715f * v * v));
        else v = larger(v, (floats){0});
        if (options & GATED) v *= load_floats(x + count + i, count - i);
        *(floats *)(to + i) = v;
    }
}

INLINE void butterfly(const float *restrict from, float *restrict to) {
#pragma omp simd
    for (int i = 0; i < ROTATION / 2; i++) {
        to[i] = from[2 * i] + from[2 * i + 1];
        to[i + ROTATION / 2] = from[2 * i] - from[2 * i + 1];
    }
}

/* `from` may be `to`. */
static void rotate(const float *from, int count, const float *signs, float *to) {
    for (int start = 0; start < count; start += ROTATION) {
        float block[ROTATION], other[ROTATION];
        for (int i = 0; i < ROTATION; i++) block[i] = from[start + i] * signs[i];
        UNROLL for (int twice = 0; twice < 3; twice++) {
            butterfly(block, other);
            butterfly(other, block);
        }
        memcpy(to + start, block, sizeof block);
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
        UNROLL for (int i = 0; i < BLOCK; i += LANES)
            sum += *(const floats *)(block + i) * *(const floats *)(block + i);
        const quad folded = fold_lanes(sum);
        squares = MAX(squares, MAX(folded[0] + folded[1], folded[2] + folded[3]));
    }
    return MAX(most / 127, sqrtf(squares) / (INPUT_GROUP_NORM - 2));
#else
    floats tops[4] = {{0}};
    for (const floats *vectors = (const floats *)x; vectors < (const floats *)(x + count); vectors += 4)
        UNROLL for (int v = 0; v < 4; v++) tops[v] = larger(tops[v], absolute(vectors[v]));
    return MAX(most, largest_lane(larger(larger(tops[0], tops[1]), larger(tops[2], tops[3])))) / 127;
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
    uint32_t total = 0; /* a row that is not finite may overflow it */
    for (int i = 0; i < count; i++) {
        const int32_t value = nearest(x[i] * inverse);
        values[i] = (int8_t)value, total += value;
    }
    for (int i = 0; i < count; i += BLOCK, tile += TILE_ROWS) place_block(values + i, tile, row);
#ifdef NARROW_SUMS
    total = 0;
#endif
    return (Row){scale, (int32_t)(-WEIGHT_OFFSET * total)};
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
    const float *from = x; /* until a step has written the row */
    if (options & ACTIVATIONS) activate(from, layer->inputs, options, row), from = row;
    if (rows->norm) {
        float *normalized = options & KEEP_NORMALIZED ? x : row;
        normalize(from, layer->inputs, rows->norm, normalized), from = normalized;
    }
    if (layer->input_scales) {
        for (int i = 0; i < layer->inputs; i++) row[i] = from[i] * layer->input_scales[i];
        from = row;
    }
    if (width > layer->inputs) {
        from = memmove(row, from, layer->inputs * sizeof(float));
        memset(row + layer->inputs, 0, (width - layer->inputs) * sizeof(float));
    }
    rotate(from, width, layer->signs, row);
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
