/* A linear layer: input.c rounds its input, product.c multiplies, and linear.c shares that among the threads. */
#pragma once
#include "simd.h"

#define ROTATION 64                    /* packing.py has these two */
#define PANEL 16                       /* outputs whose weights are stored together */
#define STRIP MAX(PANEL, 2 * LANES)    /* outputs computed together */
#ifdef ISA_AMX
#define BLOCK 64 /* inputs in a row of a tile register */
#else
#define BLOCK 32 /* inputs between two widenings of narrow sums */
#endif

/* REMAINDER multiplies only what rounding took from the input, with no bias. PRECISE adds that to the product.
   RELU applies to the output, and the other activations to the input.
   GATED takes rows of gates then values, and multiplies activation(gate) * value.
   KEEP_NORMALIZED writes the normalized rows over the input. */
enum {
    RELU = 1, ADD = 2, REMAINDER = 4, GATED = 8, SILU = 16, GELU = 32, GELU_TANH = 64, KEEP_NORMALIZED = 128,
    RELU_INPUT = 256, PRECISE = 512
};

typedef struct {
    const uint8_t *weights; /* as packing.py has them */
    const float *scales, *bias, *signs;
    const float *input_scales; /* only if the layer is balanced; see quantize.py */
    const uint8_t *levels;     /* only with fewer than 8 bits: what each number stands for, four times over */
    int inputs, outputs, bits;
} Layer;

typedef struct {
    const float *weight, *bias; /* no bias means RMS normalization */
    float epsilon;
} Norm;

typedef struct {
    int8_t values[BLOCK];
#ifdef NARROW_SUMS
    int16_t unoffset[2]; /* cancels WEIGHT_OFFSET in each 16-bit sum */
#endif
} Block;

typedef struct {
    float scale;
    int32_t unoffset; /* cancels it in a 32-bit sum */
} Row;

/* A layer's input rows, quantized. The caller frees `memory`. */
typedef struct {
    void *memory;
    Block *blocks;
    Row *scales;
    int rows, width, tiles;
} Input;

INLINE int padded_inputs(const Layer *layer) {
    return (layer->inputs + ROTATION - 1) / ROTATION * ROTATION;
}

/* `to` may be `x`. */
void normalize(const float *x, int count, const Norm *norm, float *to);
int quantize_input(Input *input, const Layer *layer, const Norm *norm, float *x, int rows, int options, int threads);
/* For `count` tiles of rows. `out` is where the strip's first output goes, for the input's first row. */
void multiply_strip(const Input *input, const Layer *layer, int strip, int first, int count, int options,
                    float *out, int stride);
void multiply_input(const Input *input, const Layer *layer, int options, float *out, int threads);
/* The operations and the bytes of weights in this thread's products since it last asked. */
EXPORT void take_work(double work[2]);
/* Add to that a product, or what another thread took. */
void count_work(const Layer *layer, int rows);
void add_work(const double work[2]);
EXPORT int linear(const Layer *layer, const Norm *norm, float *x, int rows, int options, float *out, int threads);
