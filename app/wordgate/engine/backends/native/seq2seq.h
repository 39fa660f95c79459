/* What search.c uses of seq2seq.c. */
#pragma once
#include "attention.h"
#include "topk_logprobs.h"

typedef struct {
    const Norm *norm;
    const Layer *into, *out;
} Branch;

typedef struct {
    Branch self_attn, cross_attn, mlp; /* an encoder's `cross_attn` is all null, and an SSRU has no `out` */
    uint16_t *kv_cache;                /* these three are null in an encoder, which keeps nothing */
    const Layer *source_keys, *source_values;
} StackLayer;

typedef struct {
    Table table;
    const float *positions; /* null if they are relative */
    float scale;
    int unplaced_token; /* gets no position; -1 if all do */
    int is_start_zero, max_positions;
} Embedding;

/* The options are linear.h's: for every `into`, and for the MLP's two products. */
typedef struct {
    Embedding embedding;
    const StackLayer *layers;
    const Norm *output_norm;
    const float *bias;
    int count, heads, bias_stride, norm_options, up_options, down_options;
} Stack;

typedef struct {
    Stack encoder, decoder;
    const Layer *output;
    const Screen *screen; /* may be null */
} Model;

/* `targets` are the slots for the rows' own keys and values, or their cells. */
typedef struct {
    const Metadata *own, *cross;
    const int32_t *tokens, *targets, *predicting;
    int predicting_rows;
} Rows;

/* Store what the decoder needs of each token in its slot. `own` numbers the rows' keys from 0, as they come. */
EXPORT int encode(const Model *model, const int32_t *tokens, const Metadata *own, const int32_t *slots, int threads);
/* Each predicting row's likeliest tokens. The last `listed` of them have subsets. */
EXPORT int decode_best(const Model *model, const Rows *rows, const Subset *const *subsets, int listed, int count,
                       float *scores, int32_t *tokens, int threads);
