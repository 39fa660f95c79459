/* A linear layer in one call: normalize, rotate, quantize, multiply, scale, activate, add. */
#include "linear.h"

#define ROTATION 64               /* quantize.py rotates the weights in the same blocks */
#define BLOCK 32                  /* inputs between two widenings of AVX2's 16-bit sums */
#define INPUT_GROUP_NORM 156.0f   /* times quantize.py's WEIGHT_GROUP_NORM, stays under 2^15 */
#define CACHED_INPUT_BYTES 200000 /* of quantized rows, to stay in L2 while the weights stream by */

const int panel_width = PANEL, weight_offset = WEIGHT_OFFSET;

typedef struct Block {
    int8_t values[BLOCK];
    int16_t unoffset[2]; /* AVX2: cancels WEIGHT_OFFSET in each 16-bit sum */
} Block;

typedef struct Row {
    float scale;
    int32_t unoffset; /* elsewhere: cancels it in the 32-bit sum */
} Row;

static void normalize(float *x, int count, const Norm *norm) {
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
#ifdef ISA_AVX2
    /* A pair's products saturate unless |a| + |b| <= 128. A 16-bit sum covers every other pair of
       a block, and by Cauchy-Schwarz it fits if the two norms do. Rounding adds at most 2 to one. */
    float squares = 0;
#pragma omp simd reduction(max : most)
    for (int i = 0; i < count / 2; i++) most = MAX(most, fabsf(x[2 * i]) + fabsf(x[2 * i + 1]));
    for (const float *block = x; block < x + count; block += BLOCK) {
        floats sum = {0};
        for (const floats *v = (const floats *)block; v < (const floats *)(block + BLOCK); v++)
            sum += *v * *v;
        squares = MAX(squares, sum[0] + sum[1] + sum[4] + sum[5]);
        squares = MAX(squares, sum[2] + sum[3] + sum[6] + sum[7]);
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

/* A tile's rows are interleaved block by block, so the product reads them front to back. */
static Row quantize(const float *x, int count, Block *block) {
    float scale = choose_scale(x, count), inverse = 1 / scale;
    int8_t values[count];
    int32_t total = 0;
    for (int i = 0; i < count; i++) total += values[i] = (int8_t)nearest(x[i] * inverse);
    for (const int8_t *from = values; from < values + count; from += BLOCK, block += TILE_ROWS) {
        memcpy(block->values, from, BLOCK);
#ifdef ISA_AVX2
        ints sums = add_products((ints){0}, repeat_word("\x01\x01\x01\x01"), *(const ints *)from);
        __m128i sum = _mm_add_epi16(_mm256_castsi256_si128((__m256i)sums),
                                    _mm256_extracti128_si256((__m256i)sums, 1));
        sum = _mm_add_epi16(sum, _mm_srli_si128(sum, 8));
        sum = _mm_add_epi16(sum, _mm_srli_si128(sum, 4));
        sum = _mm_mullo_epi16(sum, _mm_set1_epi16(-WEIGHT_OFFSET));
        memcpy(block->unoffset, &sum, sizeof block->unoffset);
        total = 0;
#endif
    }
    return (Row){scale, -WEIGHT_OFFSET * total};
}

/* `rows` is a constant wherever this is inlined, which keeps the sums in registers. */
INLINE void multiply_tile(const int rows, const Block *block, int blocks, const ints *weights,
                          const uint8_t *ahead, int ahead_step, ints totals[][2]) {
    ints sums[TILE_ROWS][2];
    UNROLL for (int r = 0; r < rows; r++)
        sums[r][0] = sums[r][1] = totals[r][0] = totals[r][1] = (ints){0};
    for (; blocks; blocks--, block += TILE_ROWS) {
#ifdef ISA_AVX2
        UNROLL for (int r = 0; r < rows; r++) sums[r][0] = sums[r][1] = repeat_word(block[r].unoffset);
#endif
        UNROLL for (int k = 0; k < BLOCK; k += 4, weights += 2, ahead += ahead_step) {
            __builtin_prefetch(ahead, 0, 2);
            if (sizeof(ints) == 64) __builtin_prefetch(ahead + 64, 0, 2);
            ints left = weights[0], right = weights[1];
            UNROLL for (int r = 0; r < rows; r++) {
                ints inputs = repeat_word(block[r].values + k);
                sums[r][0] = add_products(sums[r][0], left, inputs);
                sums[r][1] = add_products(sums[r][1], right, inputs);
            }
        }
#ifdef ISA_AVX2
        UNROLL for (int r = 0; r < rows; r++) UNROLL for (int half = 0; half < 2; half++)
            totals[r][half] += (ints)_mm256_madd_epi16((__m256i)sums[r][half], _mm256_set1_epi16(1));
        __asm__("" : : "r"(totals) : "memory"); /* the totals must not compete for registers */
#endif
    }
#ifndef ISA_AVX2
    UNROLL for (int r = 0; r < rows; r++) totals[r][0] = sums[r][0], totals[r][1] = sums[r][1];
#endif
}

static __attribute__((noinline)) void multiply(int rows, const Block *block, int blocks,
                                               const uint8_t *weights, const uint8_t *ahead,
                                               int ahead_step, ints totals[][2]) {
#define CASE(n) \
    if (n <= TILE_ROWS && rows == n) \
        multiply_tile(MIN(n, TILE_ROWS), block, blocks, (const ints *)weights, ahead, ahead_step, totals);
    CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12)
}

/* The options are constants wherever this is inlined. `width` is less than a panel only at a layer's end. */
INLINE void write_rows(int rows, const Row *row, const ints totals[][2], const floats scales[2], const floats bias[2],
                       const int options, const int width, float *out, int stride) {
    for (int r = 0; r < rows; r++, out += stride) {
        floats y[2];
        UNROLL for (int half = 0; half < 2; half++) {
            y[half] = __builtin_convertvector(totals[r][half] + row[r].unoffset, floats) * row[r].scale;
            y[half] = y[half] * scales[half] + bias[half];
            if (options & RELU) y[half] = (floats)((ints)y[half] & (y[half] > 0));
            if (width == PANEL && options & ADD) y[half] += ((floats *)out)[half];
            if (width == PANEL) ((floats *)out)[half] = y[half];
        }
        for (int i = 0; width < PANEL && i < width; i++)
            out[i] = y[i / LANES][i % LANES] + (options & ADD ? out[i] : 0);
    }
}

int reserve_input(Input *input, const Layer *layer, int rows) {
    const int width = (layer->inputs + ROTATION - 1) / ROTATION * ROTATION, tiles = (rows + TILE_ROWS - 1) / TILE_ROWS;
    const size_t blocks = (size_t)tiles * TILE_ROWS * width / BLOCK;
    Block *memory = malloc(blocks * sizeof(Block) + rows * sizeof(Row));
    *input = (Input){memory, memory ? (Row *)(memory + blocks) : NULL, rows, width, tiles};
    return !memory;
}

void quantize_row(const Input *input, int r, const Layer *layer, const Norm *norm, float *x, int options) {
    const int width = input->width;
    float row[width];
    activate(x, layer->inputs, options, row);
    memset(row + layer->inputs, 0, (width - layer->inputs) * sizeof(float));
    if (norm) normalize(row, layer->inputs, norm);
    if (options & KEEP_NORMALIZED) memcpy(x, row, layer->inputs * sizeof(float));
    if (layer->input_scales)
        for (int i = 0; i < layer->inputs; i++) row[i] *= layer->input_scales[i];
    rotate(row, width, layer->signs);
    if (layer->input_scales) mix_blocks(row, width);
    if (options & REMAINDER) keep_remainder(row, width);
    Block *tile = input->blocks + (size_t)(r / TILE_ROWS) * TILE_ROWS * width / BLOCK;
    input->scales[r] = quantize(row, width, tile + r % TILE_ROWS);
}

void quantize_input(const Input *input, const Layer *layer, const Norm *norm, float *x, int options) {
    const size_t stride = options & GATED ? 2 * layer->inputs : layer->inputs;
#pragma omp for schedule(static)
    for (int r = 0; r < input->rows; r++) quantize_row(input, r, layer, norm, x + r * stride, options);
}

void multiply_panel(const Input *input, const Layer *layer, int panel, int first, int count, int options,
                    float *out, int stride) {
    const size_t panel_bytes = (size_t)input->width * PANEL, blocks = input->width / BLOCK;
    const uint8_t *weights = layer->weights + panel * panel_bytes;
    const int column = panel * PANEL, width = MIN(PANEL, layer->outputs - column);
    floats scales[2], bias[2];
    UNROLL for (int half = 0; half < 2; half++) {
        __builtin_prefetch(layer->scales + column + PANEL + half * LANES);
        __builtin_prefetch(layer->bias + column + PANEL + half * LANES);
        scales[half] = ((const floats *)(layer->scales + column))[half];
        bias[half] = options & REMAINDER ? (floats){0} : ((const floats *)(layer->bias + column))[half];
    }
    for (int tile = first; tile < first + count; tile++) {
        /* Each tile fetches its share of the next panel, so memory and arithmetic overlap. */
        const uint8_t *ahead =
            count == 1 ? weights + 2048 : weights + panel_bytes + panel_bytes * (tile - first) / count;
        const int top = tile * TILE_ROWS, height = MIN(TILE_ROWS, input->rows - top);
        ints totals[TILE_ROWS][2] __attribute__((aligned(64)));
        float *to = out + (size_t)top * stride;
        for (int r = 0; r < height; r++)
            UNROLL for (int i = 0; i < PANEL; i += 16) __builtin_prefetch(to + (size_t)r * stride + i, 1, 2);
        multiply(height, input->blocks + top * blocks, blocks, weights, ahead, (4 * PANEL + count - 1) / count, totals);
#define WRITE(options, width) write_rows(height, input->scales + top, totals, scales, bias, options, width, to, stride)
        if (width < PANEL || (options & RELU && options & ADD)) WRITE(options, width);
        else if (options & ADD) WRITE(ADD, PANEL);
        else if (options & RELU) WRITE(RELU, PANEL);
        else WRITE(0, PANEL);
    }
}

int linear(const Layer *layer, const Norm *norm, float *x, int rows, int options, float *out, int threads) {
    Input input;
    if (reserve_input(&input, layer, rows)) return 1;
    const int panels = (layer->outputs + PANEL - 1) / PANEL;
    const int passes = 1 + (int)((size_t)rows * input.width / CACHED_INPUT_BYTES);
    const int pass_tiles = (input.tiles + passes - 1) / passes;
#pragma omp parallel num_threads(threads)
    {
        quantize_input(&input, layer, norm, x, options);
        for (int first = 0; first < input.tiles; first += pass_tiles) {
#pragma omp for schedule(guided) nowait
            for (int panel = 0; panel < panels; panel++)
                multiply_panel(&input, layer, panel, first, MIN(pass_tiles, input.tiles - first), options,
                               out + panel * PANEL, layer->outputs);
        }
    }
    free(input.blocks);
    return 0;
}

/* Copy some outputs to `subset`, which has room for them in whole panels. The last also fills the spare places. */
void select_outputs(const Layer *layer, const int32_t *outputs, const Layer *subset, int threads) {
    const size_t words = (layer->inputs + ROTATION - 1) / ROTATION * ROTATION / 4;
#pragma omp parallel for schedule(guided) num_threads(threads)
    for (int first = 0; first < subset->outputs; first += PANEL) {
        const int32_t *from[PANEL];
        int32_t *to = (int32_t *)subset->weights + first * words;
        for (int i = 0; i < PANEL; i++) {
            const int output = outputs[MIN(first + i, subset->outputs - 1)];
            from[i] = (const int32_t *)layer->weights + output / PANEL * PANEL * words + output % PANEL;
            ((float *)subset->scales)[first + i] = layer->scales[output];
            ((float *)subset->bias)[first + i] = layer->bias[output];
        }
        for (size_t word = 0; word < words; word++)
            for (int i = 0; i < PANEL; i++) to[word * PANEL + i] = from[i][word * PANEL];
    }
}
