/* The likeliest tokens of each row of logits, with their log-probabilities. */
#include <float.h>
#include <math.h>

#include "simd.h"

#define CHUNK 512 /* most chunks hold no candidate, which their maximum shows */

void top_tokens(const float *logits, int rows, int vocabulary, int count, float *scores,
                int32_t *tokens, int threads) {
#pragma omp parallel for schedule(guided) num_threads(threads)
    for (int row = 0; row < rows; row++) {
        float *best = scores + row * count, total = 0;
        int32_t *best_tokens = tokens + row * count;
        for (int i = 0; i < count; i++) best[i] = -FLT_MAX, best_tokens[i] = 0;
        for (int start = 0; start < vocabulary; start += CHUNK) {
            const float *chunk = logits + (size_t)row * vocabulary + start, before = best[0];
            const int size = MIN(CHUNK, vocabulary - start);
            if (largest(chunk, size) > best[count - 1])
                for (int i = 0; i < size; i++) {
                    if (chunk[i] <= best[count - 1]) continue;
                    int place = count - 1;
                    for (; place && best[place - 1] < chunk[i]; place--)
                        best[place] = best[place - 1], best_tokens[place] = best_tokens[place - 1];
                    best[place] = chunk[i], best_tokens[place] = start + i;
                }
            float most = best[0], sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int i = 0; i < size; i++) sum += exp_negative(chunk[i] - most);
            total = total * exp_negative(before - most) + sum;
        }
        const float normalizer = best[0] + logf(total);
        for (int i = 0; i < count; i++) best[i] -= normalizer;
    }
}
