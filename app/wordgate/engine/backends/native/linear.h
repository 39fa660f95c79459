/* What other kernels use of linear.c. A function that returns an int gives 0, or 1 when out of memory. */
#include "simd.h"

#define PANEL (2 * LANES) /* outputs computed together */

/* REMAINDER multiplies only what rounding took from the input, with no bias.
   RELU applies to the output, and the other activations to the input.
   GATED takes rows of gates then values, and multiplies activation(gate) * value.
   KEEP_NORMALIZED writes the normalized rows over the input. */
enum { RELU = 1, ADD = 2, REMAINDER = 4, GATED = 8, SILU = 16, GELU = 32, GELU_TANH = 64, KEEP_NORMALIZED = 128 };

typedef struct {
    const uint8_t *weights; /* [panel][padded inputs / 4][PANEL][4] */
    const float *scales, *bias, *signs;
    const float *input_scales; /* only if the layer is balanced; see quantize.py */
    int inputs, outputs;
} Layer;

typedef struct {
    const float *weight, *bias; /* no bias means RMS normalization */
    float epsilon;
} Norm;

/* A layer's input rows, quantized. The caller frees `blocks`. */
typedef struct {
    struct Block *blocks;
    struct Row *scales;
    int rows, width, tiles;
} Input;

int reserve_input(Input *input, const Layer *layer, int rows);
void quantize_row(const Input *input, int r, const Layer *layer, const Norm *norm, float *x, int options);
/* Every thread of a parallel region calls this. */
void quantize_input(const Input *input, const Layer *layer, const Norm *norm, float *x, int options);
/* For `count` tiles of rows. `out` is where the panel's first output goes, for the input's first row. */
void multiply_panel(const Input *input, const Layer *layer, int panel, int first, int count, int options,
                    float *out, int stride);
int linear(const Layer *layer, const Norm *norm, float *x, int rows, int options, float *out, int threads);
