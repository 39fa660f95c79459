/* An encoder-decoder's step in one call, from tokens to candidates, so that no core waits for Python within it. */
#include "seq2seq.h"

#include <stdatomic.h>

typedef struct {
    const Embedding *embedding;
    const int32_t *tokens, *positions;
    float *x;
    atomic_int *failures;
} Embedded;

static void embed_row(const void *context, int r, int thread) {
    (void)thread;
    const Embedded *rows = context;
    const Embedding *embedding = rows->embedding;
    const int width = embedding->table.width, position = rows->positions[r];
    float *x = rows->x + (size_t)r * width;
    if (position >= embedding->max_positions || read_row(&embedding->table, rows->tokens[r], x)) {
        *rows->failures |= NO_SUCH_TOKEN;
        return;
    }
    const float scale = embedding->is_start_zero && !position ? 0 : embedding->scale;
    for (int i = 0; i < width; i++) x[i] *= scale;
    if (embedding->positions && rows->tokens[r] != embedding->unplaced_token)
        for (int i = 0; i < width; i++) x[i] += embedding->positions[(size_t)position * width + i];
}

static int project(const Stack *stack, const Branch *branch, float *x, int rows, int options, float *out, int threads) {
    return linear(branch->into, branch->norm, x, rows, stack->norm_options | options, out, threads);
}

static int attend_and_add(const Stack *stack, const Branch *branch, const float *queries, const uint16_t *kv_cache,
                          const Metadata *metadata, const float *bias, float *attended, float *x, int threads) {
    attend(queries, branch->into->outputs, kv_cache, metadata, stack->heads, branch->out->inputs / stack->heads, bias,
           stack->bias_stride, attended, threads);
    return linear(branch->out, NULL, attended, metadata->rows, ADD, x, threads);
}

/* An SSRU. Rows go in order, since one may follow another of the same step. */
static void recur_and_add(const float *projected, float *cells, int width, const Metadata *own,
                          const int32_t *targets, float *x) {
    for (int r = 0; r < own->rows; r++, projected += 2 * width, x += width) {
        float *cell = cells + (size_t)targets[r] * width;
        if (own->row_positions[r]) memmove(cell, cells + (size_t)own->slots[r] * width, width * sizeof(float));
        else memset(cell, 0, width * sizeof(float));
        for (int i = 0; i < width; i += LANES) {
            const floats fresh = load_floats(projected + i, width - i);
            const floats keep = sigmoid(load_floats(projected + width + i, width - i));
            const floats next = fresh + keep * (load_floats(cell + i, width - i) - fresh);
            store_floats(cell + i, width - i, next);
            store_floats(x + i, width - i, load_floats(x + i, width - i) + larger(next, (floats){0}));
        }
    }
}

static int run_stack(const Stack *stack, const int32_t *tokens, const Metadata *own, const Metadata *cross,
                     const int32_t *targets, float *x, int threads) {
    const StackLayer *first = stack->layers;
    const int rows = own->rows, width = (cross ? first->cross_attn : first->self_attn).out->inputs;
    const size_t room = (size_t)rows * width, widest = MAX(first->self_attn.into->outputs, first->mlp.into->outputs);
    float *attended = aligned_alloc(64, ((2 * room + rows * widest) * sizeof(float) + 63) / 64 * 64);
    if (!attended) return NO_MEMORY;
    float *projected = attended + 2 * room;
    atomic_int unread = 0;
    parallel(threads, rows, embed_row, &(Embedded){&stack->embedding, tokens, own->row_positions, x, &unread});
    int failed = unread;
    for (const StackLayer *layer = first; layer < first + stack->count && !failed; layer++) {
        uint16_t *kv_cache = layer->kv_cache ? layer->kv_cache : (uint16_t *)(attended + room);
        const Branch *self = &layer->self_attn;
        failed |= project(stack, self, x, rows, 0, projected, threads);
        if (self->out) {
            store_rows(projected + width, 3 * width, rows, 2 * width, kv_cache, 2 * width, targets, threads);
            failed |= attend_and_add(stack, self, projected, kv_cache, own, stack->bias, attended, x, threads);
        } else recur_and_add(projected, (float *)kv_cache, width, own, targets, x);
        if (cross) {
            failed |= project(stack, &layer->cross_attn, x, rows, 0, projected, threads);
            failed |= attend_and_add(stack, &layer->cross_attn, projected, kv_cache, cross, NULL, attended, x, threads);
        }
        failed |= project(stack, &layer->mlp, x, rows, stack->up_options, projected, threads);
        failed |= linear(layer->mlp.out, NULL, projected, rows, stack->down_options | ADD, x, threads);
    }
    free(attended);
    return failed;
}

static float *reserve_rows(size_t rows, size_t width) {
    return aligned_alloc(64, (rows * width * sizeof(float) + 63) / 64 * 64);
}

int encode(const Model *model, const int32_t *tokens, const Metadata *own, const int32_t *slots, int threads) {
    const Stack *decoder = &model->decoder;
    const int rows = own->rows, width = decoder->layers->source_keys->outputs;
    float *x = reserve_rows(rows, model->encoder.embedding.table.width), *projected = reserve_rows(rows, width);
    int failed = x && projected ? run_stack(&model->encoder, tokens, own, NULL, own->slots, x, threads) : NO_MEMORY;
    /* Every layer's keys and values are products of the same rows, so those are rounded once. Rounding noise in the
       keys can move attention to a neighbouring word, which drops or doubles one, so they get the remainder too. */
    Input rounded = {0}, remainder = {0};
    const Layer *first = decoder->layers->source_keys;
    if (!failed) failed = quantize_input(&rounded, first, model->encoder.output_norm, x, rows, 0, threads);
    if (!failed) failed = quantize_input(&remainder, first, model->encoder.output_norm, x, rows, REMAINDER, threads);
    for (const StackLayer *layer = decoder->layers; layer < decoder->layers + decoder->count && !failed; layer++) {
        multiply_input(&rounded, layer->source_keys, 0, projected, threads);
        multiply_input(&remainder, layer->source_keys, REMAINDER | ADD, projected, threads);
        store_rows(projected, width, rows, width, layer->kv_cache, 2 * width, slots, threads);
        multiply_input(&rounded, layer->source_values, 0, projected, threads);
        store_rows(projected, width, rows, width, layer->kv_cache + width, 2 * width, slots, threads);
    }
    free(x), free(projected), free(rounded.memory), free(remainder.memory);
    return failed;
}

/* The last layer's predicting rows come first in `*x`, which the caller frees. */
static int decode(const Model *model, const Rows *rows, float **x, int threads) {
    const size_t width = model->decoder.embedding.table.width;
    if (!(*x = reserve_rows(rows->own->rows, width))) return NO_MEMORY;
    const int failed = run_stack(&model->decoder, rows->tokens, rows->own, rows->cross, rows->targets, *x, threads);
    for (int r = 0; r < rows->predicting_rows; r++)
        if (rows->predicting[r] != r) memcpy(*x + r * width, *x + rows->predicting[r] * width, width * sizeof(float));
    return failed;
}

EXPORT int decode_logits(const Model *model, const Rows *rows, float *logits, int threads) {
    float *x;
    int failed = decode(model, rows, &x, threads);
    if (!failed)
        failed = linear(model->output, model->decoder.output_norm, x, rows->predicting_rows, 0, logits, threads);
    free(x);
    return failed;
}

int decode_best(const Model *model, const Rows *rows, const Subset *const *subsets, int listed, int count,
                float *scores, int32_t *tokens, int threads) {
    const Norm *norm = model->decoder.output_norm;
    const size_t whole = rows->predicting_rows - listed;
    float *x;
    int failed = decode(model, rows, &x, threads);
    if (whole && !failed)
        failed = model->screen ? topk_screened(model->screen, norm, x, whole, count, scores, tokens, threads)
                               : topk_logprobs(model->output, norm, x, whole, count, scores, tokens, threads);
    if (listed && !failed)
        failed = topk_among(subsets, norm, x + whole * model->output->inputs, listed, count, scores + whole * count,
                            tokens + whole * count, threads);
    free(x);
    return failed;
}
