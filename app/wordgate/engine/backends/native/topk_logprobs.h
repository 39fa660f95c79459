/* What other kernels use of topk_logprobs.c. Scores are log-probabilities, best first. */
#pragma once
#include "linear.h"
#include "table.h"

/* An output layer in 4 bits, which only finds the contenders. It has `center` taken from each of `rows`. */
typedef struct {
    Layer layer;
    Table rows;
    const float *center;
} Screen;

/* Some outputs of a layer, from select_outputs, and their tokens. */
typedef struct {
    Layer layer;
    const int32_t *tokens;
} Subset;

EXPORT int topk_logprobs(const Layer *layer, const Norm *norm, float *x, int rows, int count, float *scores,
                         int32_t *tokens, int threads);
/* This one leaves `x` normalized. */
EXPORT int topk_screened(const Screen *screen, const Norm *norm, float *x, int rows, int count, float *scores,
                         int32_t *tokens, int threads);
/* Each row has a subset of its own. */
EXPORT int topk_among(const Subset *const *subsets, const Norm *norm, float *x, int rows, int count, float *scores,
                      int32_t *tokens, int threads);
