/* A generator's step in one call, from tokens to logits. causal/model.py is the same in torch. */
#include "linear.h"
#include "paged_attention.h"
#include "table.h"

typedef struct {
    const Norm *norm, *output_norm; /* only some families have the second */
    const Layer *into, *out;
} Branch;

typedef struct {
    Branch attention, mlp;
    Cache cache;
    int kind; /* which of the steps has its RoPE and window */
} DecoderLayer;

typedef struct {
    Table embeddings;
    const DecoderLayer *layers;
    const Norm *output_norm;
    const Layer *output;
    float embedding_scale;
    int count, down_options;
} Model;

/* x += the branch's output for `from`. */
static int add_branch(const Branch *branch, float *from, int rows, int options, float *scratch, float *x, int threads) {
    if (!branch->output_norm) return linear(branch->out, NULL, from, rows, options | ADD, x, threads);
    const size_t width = branch->out->outputs;
    const int failed = linear(branch->out, NULL, from, rows, options, scratch, threads);
    for (int r = 0; r < rows; r++) normalize(scratch + r * width, width, branch->output_norm, scratch + r * width);
    for (size_t i = 0; i < rows * width; i++) x[i] += scratch[i];
    return failed;
}

static void keep_rows(float *x, size_t width, const int32_t *kept, int count) {
    for (int r = 0; r < count; r++) memmove(x + r * width, x + kept[r] * width, width * sizeof(float));
}

/* Store every row's keys and values. The `predicting` rows get logits, and `hidden`, the output layer's input. */
EXPORT int run_decoder(const Model *model, const Step *steps, const int32_t *tokens, const int32_t *predicting,
                       int predicting_rows, int is_precise, float *hidden, float *logits, int threads) {
    const DecoderLayer *first = model->layers, *last = first + model->count - 1;
    const size_t width = model->embeddings.width, attended_width = first->attention.out->inputs;
    const size_t widest = MAX(first->attention.into->outputs, first->mlp.into->outputs);
    const int precise = is_precise ? PRECISE : 0;
    int rows = steps->rows, failed = 0;
    float *x = aligned_alloc(64, (rows * (2 * width + attended_width + widest) * sizeof(float) + 63) / 64 * 64);
    if (!x) return NO_MEMORY;
    float *scratch = x + rows * width, *attended = scratch + rows * width;
    float *projected = attended + rows * attended_width;
    for (int r = 0; r < rows; r++) failed |= read_row(&model->embeddings, tokens[r], x + r * width);
    for (size_t i = 0; i < rows * width; i++) x[i] *= model->embedding_scale;
    for (const DecoderLayer *layer = first; layer <= last && !failed; layer++) {
        failed |= linear(layer->attention.into, layer->attention.norm, x, rows, precise, projected, threads);
        failed |= paged_attention(&layer->cache, steps + layer->kind, projected, attended, threads);
        if (layer == last) {
            rows = predicting_rows;
            keep_rows(x, width, predicting, rows), keep_rows(attended, attended_width, predicting, rows);
        }
        failed |= add_branch(&layer->attention, attended, rows, precise, scratch, x, threads);
        failed |= linear(layer->mlp.into, layer->mlp.norm, x, rows, precise, projected, threads);
        failed |= add_branch(&layer->mlp, projected, rows, model->down_options | precise, scratch, x, threads);
    }
    for (int r = 0; r < rows && !failed; r++) normalize(x + r * width, width, model->output_norm, hidden + r * width);
    if (!failed) failed = linear(model->output, NULL, hidden, rows, precise, logits, threads);
    free(x);
    return failed;
}
