/* A linear layer in one call: normalize, rotate, quantize, multiply, scale, activate, add. */
#include "linear.h"

#if defined(ISA_AMX) && !defined(EMULATED)
#include <sys/syscall.h>
#include <unistd.h>
#endif

#define CACHED_INPUT_BYTES 200000 /* of quantized rows, to stay in L2 while the weights stream by */

static _Thread_local double operations, weight_bytes;

/* To be called first. Not 0 if the system does not allow these instructions. */
EXPORT int start_kernels(void) {
#if defined(ISA_AMX) && !defined(EMULATED)
    enum { ARCH_REQ_XCOMP_PERM = 0x1023, XFEATURE_XTILEDATA = 18 };
    return syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) != 0;
#else
    return 0;
#endif
}

void count_work(const Layer *layer, int rows) {
    const double weights = (double)layer->inputs * layer->outputs;
    operations += 2 * weights * rows, weight_bytes += weights * layer->bits / 8;
}

void add_work(const double work[2]) {
    operations += work[0], weight_bytes += work[1];
}

void take_work(double work[2]) {
    work[0] = operations, work[1] = weight_bytes;
    operations = weight_bytes = 0;
}

typedef struct {
    const Input *input;
    const Layer *layer;
    int strips, passes, options;
    float *out;
} Product;

static void multiply_item(const void *context, int item, int thread) {
    (void)thread;
    const Product *product = context;
    const int strip = item % product->strips, pass = item / product->strips, tiles = product->input->tiles;
    const int first = tiles * pass / product->passes, end = tiles * (pass + 1) / product->passes;
    multiply_strip(product->input, product->layer, strip, first, end - first, product->options,
                   product->out + strip * STRIP, product->layer->outputs);
}

void multiply_input(const Input *input, const Layer *layer, int options, float *out, int threads) {
    const int strips = (layer->outputs + STRIP - 1) / STRIP;
    const int passes = MIN(input->tiles, 1 + (int)((size_t)input->rows * input->width / CACHED_INPUT_BYTES));
    parallel(threads, passes * strips, multiply_item, &(Product){input, layer, strips, passes, options, out});
    count_work(layer, input->rows);
}

int linear(const Layer *layer, const Norm *norm, float *x, int rows, int options, float *out, int threads) {
    Input input;
    if (!rows) return 0;
    if (quantize_input(&input, layer, norm, x, rows, options, threads)) return NO_MEMORY;
    multiply_input(&input, layer, options, out, threads);
    free(input.memory);
    return options & PRECISE ? linear(layer, norm, x, rows, (options ^ PRECISE) | REMAINDER | ADD, out, threads) : 0;
}

typedef struct {
    const Layer *layer, *subset;
    const int32_t *outputs;
} Selection;

static void select_panel(const void *context, int panel, int thread) {
    (void)thread;
    const Selection *selection = context;
    const Layer *layer = selection->layer, *subset = selection->subset;
    const size_t words = padded_inputs(layer) / 4, first = (size_t)panel * PANEL;
    const int32_t *from[PANEL];
    int32_t *to = (int32_t *)subset->weights + first * words;
    for (int i = 0; i < PANEL; i++) {
        const int output = selection->outputs[MIN((int)first + i, subset->outputs - 1)];
        from[i] = (const int32_t *)layer->weights + output / PANEL * PANEL * words + output % PANEL;
        ((float *)subset->scales)[first + i] = layer->scales[output];
        ((float *)subset->bias)[first + i] = layer->bias[output];
    }
    for (size_t word = 0; word < words; word++)
        for (int i = 0; i < PANEL; i++) to[word * PANEL + i] = from[i][word * PANEL];
}

/* Copy some outputs of an 8-bit layer to `subset`, which has room for whole strips. The last fills the spare places. */
EXPORT void select_outputs(const Layer *layer, const int32_t *outputs, const Layer *subset, int threads) {
    const int panels = (subset->outputs + STRIP - 1) / STRIP * (STRIP / PANEL);
    parallel(threads, panels, select_panel, &(Selection){layer, subset, outputs});
}
