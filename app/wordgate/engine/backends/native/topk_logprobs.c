/* The output layer and each row's likeliest tokens in one pass, so that the logits never leave the cache. */
#include "topk_logprobs.h"

#include <float.h>
#include <stdatomic.h>

#define CHUNK 256   /* logits at a time */
#define SEGMENTS 32 /* fixed, so that the sums do not depend on the threads */
#define LEAST_CONTENDERS 16 /* that a screen finds; so in a batch of beams up to 5, no row depends on another */
#define SPARE_CONTENDERS 4
#define STRIDE (CHUNK + 16) /* between rows of logits, so that they fall in different sets of the cache */

/* A row's likeliest tokens so far, best first. */
typedef struct {
    float *scores;
    int32_t *tokens;
    int count;
} Best;

/* For each lane, its largest logit and the sum of e^(logit - that). */
typedef struct {
    floats most, total;
} Sums;

INLINE void clear_best(Best best) {
    for (int i = 0; i < best.count; i++) best.scores[i] = -FLT_MAX, best.tokens[i] = 0;
}

INLINE void clear_sums(Sums *sums) {
    *sums = (Sums){(floats){0} + NO_SCORE, {0}};
}

/* Ties go to the lower token, so the order of the offers does not matter. */
INLINE int beats(Best best, int place, float score, int32_t token) {
    return score > best.scores[place] || (score == best.scores[place] && token < best.tokens[place]);
}

INLINE void offer(Best best, float score, int32_t token) {
    int place = best.count - 1;
    if (!beats(best, place, score, token)) return;
    for (; place && beats(best, place - 1, score, token); place--)
        best.scores[place] = best.scores[place - 1], best.tokens[place] = best.tokens[place - 1];
    best.scores[place] = score, best.tokens[place] = token;
}

/* `logits` has room for a whole chunk. Most chunks hold no candidate, which their lanes' maxima show. */
INLINE void take_chunk(Best best, Sums *restrict sums, float *restrict logits, int size, int first_token) {
    for (int i = size; i < CHUNK; i++) logits[i] = NO_SCORE;
    const floats *vectors = (const floats *)logits;
    floats tops[2] = {vectors[0], vectors[1]}, totals[2] = {{0}};
    UNROLL for (int v = 2; v < CHUNK / LANES; v++) tops[v % 2] = larger(tops[v % 2], vectors[v]);
    const floats top = larger(tops[0], tops[1]), most = larger(top, sums->most);
    UNROLL for (int v = 0; v < CHUNK / LANES; v++) totals[v % 2] += exp_lanes(vectors[v] - most);
    *sums = (Sums){most, sums->total * exp_lanes(sums->most - most) + (totals[0] + totals[1])};
    if (largest_lane(top) < best.scores[best.count - 1]) return;
    for (int lane = 0; lane < LANES; lane++)
        if (top[lane] >= best.scores[best.count - 1])
            for (int i = lane; i < size; i += LANES) offer(best, logits[i], first_token + i);
}

/* Turn the best logits into log-probabilities, from the sums of all of the row's segments. Returns the change. */
static float normalize_best(Best best, const Sums *sums, int segments, int stride) {
    const float most = best.scores[0];
    floats total = {0};
    for (int segment = 0; segment < segments; segment++, sums += stride)
        total += sums->total * exp_lanes(sums->most - most);
    const float normalizer = most + logf(sum_lanes(total));
    for (int i = 0; i < best.count; i++) best.scores[i] -= normalizer;
    return normalizer;
}

INLINE Best row_of(Best all, size_t row) {
    return (Best){all.scores + row * all.count, all.tokens + row * all.count, all.count};
}

INLINE Best best_at(float *memory, size_t index, int count) {
    float *scores = memory + index * 2 * count;
    return (Best){scores, (int32_t *)(scores + count), count};
}

/* Each thread has its logits, and then its own candidates, whose bar rises from segment to segment. */
typedef struct {
    Input input;
    const Layer *layer;
    Sums *sums;
    float *memory;
    size_t logit_room, room;
    int count;
} Search;

static void search_segment(const void *context, int segment, int thread) {
    const Search *search = context;
    const int rows = search->input.rows, outputs = search->layer->outputs, chunks = (outputs + CHUNK - 1) / CHUNK;
    float *logits = search->memory + thread * search->room, *found = logits + search->logit_room;
    Sums *sums = search->sums + (size_t)segment * rows;
    for (int r = 0; r < rows; r++) clear_sums(sums + r);
    for (int chunk = chunks * segment / SEGMENTS; chunk < chunks * (segment + 1) / SEGMENTS; chunk++) {
        const int start = chunk * CHUNK, size = MIN(CHUNK, outputs - start);
        for (int i = 0; i < size; i += STRIP)
            multiply_strip(&search->input, search->layer, (start + i) / STRIP, 0, search->input.tiles, 0,
                           logits + i, STRIDE);
        for (int r = 0; r < rows; r++)
            take_chunk(best_at(found, r, search->count), sums + r, logits + r * STRIDE, size, start);
    }
}

/* `normalizers` may be null. It gets what was taken from each row's logits to make them log-probabilities. */
static int find_best(const Layer *layer, const Norm *norm, float *x, int rows, int options, Best all,
                     float *normalizers, int threads) {
    Search search = {.layer = layer, .logit_room = (size_t)rows * STRIDE, .count = all.count};
    search.room = (search.logit_room + (size_t)rows * 2 * all.count + 15) / 16 * 16;
    search.sums = aligned_alloc(64, (size_t)SEGMENTS * rows * sizeof(Sums) + threads * search.room * sizeof(float));
    if (!search.sums || quantize_input(&search.input, layer, norm, x, rows, options, threads))
        return free(search.sums), NO_MEMORY;
    search.memory = (float *)(search.sums + (size_t)SEGMENTS * rows);
    float *found = search.memory + search.logit_room;
    for (int thread = 0; thread < threads; thread++)
        for (int r = 0; r < rows; r++) clear_best(best_at(found + thread * search.room, r, all.count));
    parallel(threads, SEGMENTS, search_segment, &search);
    for (int r = 0; r < rows; r++) {
        const Best best = row_of(all, r);
        clear_best(best);
        for (int thread = 0; thread < threads; thread++) {
            const Best part = best_at(found + thread * search.room, r, all.count);
            for (int i = 0; i < all.count; i++) offer(best, part.scores[i], part.tokens[i]);
        }
        const float normalizer = normalize_best(best, search.sums + r, SEGMENTS, rows);
        if (normalizers) normalizers[r] = normalizer;
    }
    free(search.sums), free(search.input.memory);
    count_work(layer, rows);
    return 0;
}

int topk_logprobs(const Layer *layer, const Norm *norm, float *x, int rows, int count, float *scores,
                  int32_t *tokens, int threads) {
    return find_best(layer, norm, x, rows, 0, (Best){scores, tokens, count}, NULL, threads);
}

typedef struct {
    const Screen *screen;
    const float *x, *normalizers;
    Best contenders, best;
    atomic_int *failures;
} Rescoring;

/* The contenders' logits become exact. The other tokens keep the probability that the screen gave them. */
static void rescore_row(const void *context, int r, int thread) {
    (void)thread;
    const Rescoring *rescoring = context;
    const Screen *screen = rescoring->screen;
    const Best contenders = row_of(rescoring->contenders, r), best = row_of(rescoring->best, r);
    const int width = screen->rows.width;
    const float *x = rescoring->x + (size_t)r * width;
    const float shift = dot(screen->center, x, width) + rescoring->normalizers[r];
    float row[width];
    double others = 1, total = 0;
    clear_best(best);
    for (int i = 0; i < contenders.count; i++) {
        const int token = contenders.tokens[i];
        if (read_row(&screen->rows, token, row)) {
            *rescoring->failures |= NO_SUCH_TOKEN;
            return;
        }
        const float score = dot(row, x, width) + screen->layer.bias[token] - shift;
        others -= exp(contenders.scores[i]), total += exp(score);
        offer(best, score, token);
    }
    const float normalizer = log(total + MAX(others, 0));
    for (int i = 0; i < best.count; i++) best.scores[i] -= normalizer;
}

int topk_screened(const Screen *screen, const Norm *norm, float *x, int rows, int count, float *scores,
                  int32_t *tokens, int threads) {
    const int kept = MIN(MAX(count + SPARE_CONTENDERS, LEAST_CONTENDERS), screen->layer.outputs);
    float *normalizers = malloc((size_t)rows * (1 + 2 * kept) * sizeof(float));
    if (!normalizers) return NO_MEMORY;
    const Best contenders = {normalizers + rows, (int32_t *)(normalizers + rows) + (size_t)rows * kept, kept};
    atomic_int failures = find_best(&screen->layer, norm, x, rows, KEEP_NORMALIZED, contenders, normalizers, threads);
    const Rescoring rescoring = {screen, x, normalizers, contenders, {scores, tokens, count}, &failures};
    if (!failures) parallel(threads, rows, rescore_row, &rescoring);
    free(normalizers);
    return failures;
}

typedef struct {
    const Subset *const *subsets;
    const Norm *norm;
    float *x;
    Best best;
    atomic_int *failures;
} Among;

static void search_subset(const void *context, int r, int thread) {
    (void)thread;
    const Among *among = context;
    const Layer *layer = &among->subsets[r]->layer;
    const Best best = row_of(among->best, r);
    Input input;
    if (quantize_input(&input, layer, among->norm, among->x + (size_t)r * layer->inputs, 1, 0, 1)) {
        *among->failures |= NO_MEMORY;
        return;
    }
    Sums sums;
    clear_best(best), clear_sums(&sums);
    for (int start = 0; start < layer->outputs; start += CHUNK) {
        const int size = MIN(CHUNK, layer->outputs - start);
        float logits[CHUNK];
        for (int i = 0; i < size; i += STRIP)
            multiply_strip(&input, layer, (start + i) / STRIP, 0, 1, 0, logits + i, 0);
        take_chunk(best, &sums, logits, size, start);
    }
    normalize_best(best, &sums, 1, 0);
    for (int i = 0; i < best.count; i++) best.tokens[i] = among->subsets[r]->tokens[best.tokens[i]];
    free(input.memory);
}

int topk_among(const Subset *const *subsets, const Norm *norm, float *x, int rows, int count, float *scores,
               int32_t *tokens, int threads) {
    atomic_int failures = 0;
    parallel(threads, rows, search_subset, &(Among){subsets, norm, x, {scores, tokens, count}, &failures});
    for (int r = 0; r < rows; r++) count_work(&subsets[r]->layer, 1);
    return failures;
}
