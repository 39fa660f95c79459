/* Several steps of every sentence's search in one call, so that no core waits for the GIL between them.
   beam_search.py and runner.py have the same rules, and are what this is tested against. */
#include "seq2seq.h"

#include <stdatomic.h>

#define TURN_NS 20000000 /* after this, no further step begins: other models and new sentences are waiting */

enum { STOP_BY_ESTIMATE, STOP_WHEN_FULL, STOP_WHEN_SURE }; /* `early_stopping`: false, true and "never" */

typedef struct {
    const int32_t *banned;
    double length_penalty;
    int banned_count, end_token, is_renormalized, stopping;
} Rules;

/* A stack, whose top has those that were freed last. */
typedef struct {
    int32_t *slots;
    atomic_int count;
} FreeSlots;

typedef struct {
    double score, surest, ranking; /* only a finished one has a ranking, and only a running one its slots */
    int length, ended;             /* its tokens, with the start and without an end */
} Beam;

/* `beams`, `tokens` and `slots` have three parts of `width` each: two that take turns to run, then the finished.
   A beam has room for `limit` + 1 tokens and slots. `taken` has all the sentence's slots, the source's first. */
typedef struct {
    Beam *beams;
    int32_t *tokens, *slots, *taken;
    const int32_t *source;
    const Subset *subset;
    int width, limit, min_new_tokens, ngram_size, source_length, taken_count;
    int running, turn, finished, decoded; /* it is over when none is running */
} Sentence;

INLINE int32_t *row_in(int32_t *table, const Sentence *s, int beam) {
    return table + (size_t)beam * (s->limit + 1);
}

INLINE int first_running(const Sentence *s) {
    return s->turn * s->width;
}

static int contains(const int32_t *tokens, int count, int token) {
    for (int i = 0; i < count; i++)
        if (tokens[i] == token) return 1;
    return 0;
}

/* `banned` has room for the rules' and `limit` + 2 more. Returns their number. */
static int find_banned(const Rules *rules, const Sentence *s, int beam, int32_t *banned) {
    const int32_t *tokens = row_in(s->tokens, s, beam);
    const int length = s->beams[beam].length, context = s->ngram_size - 1;
    int count = 0;
    for (; count < rules->banned_count; count++) banned[count] = rules->banned[count];
    if (length <= s->min_new_tokens && !contains(banned, count, rules->end_token)) banned[count++] = rules->end_token;
    for (int i = 0; s->ngram_size && i + context < length; i++)
        if (!memcmp(tokens + i, tokens + length - context, context * sizeof *tokens) &&
            !contains(banned, count, tokens[i + context]))
            banned[count++] = tokens[i + context];
    return count;
}

static int candidates_needed(const Rules *rules, const Sentence *s) {
    int32_t banned[rules->banned_count + s->limit + 2];
    int most = 0;
    for (int beam = first_running(s); beam < first_running(s) + s->running; beam++) {
        const int count = find_banned(rules, s, beam, banned);
        most = MAX(most, count);
    }
    return (s->width == 1 ? 1 : 2 * s->width) + most;
}

/* What the bans leave. Where a banned token had nearly everything, the difference would be only rounding. */
static double allowed_logprob(const float *scores, const int32_t *tokens, int count, const int32_t *banned, int bans) {
    double sums[2] = {0, 0};
    for (int i = 0; i < count; i++) sums[contains(banned, bans, tokens[i])] += exp(scores[i]);
    const double left = 1 - sums[1] < 1e-4 ? sums[0] : 1 - sums[1];
    return left > 0 ? log(left) : 0;
}

typedef struct {
    double score;
    int token, parent;
} Candidate;

/* The best 2 × width, best first, and the earlier of two equals first. Returns their number. */
static int rank_candidates(const Rules *rules, const Sentence *s, const float *scores, const int32_t *tokens, int count,
                           Candidate *best) {
    int32_t banned[rules->banned_count + s->limit + 2];
    int found = 0;
    for (int beam = first_running(s); beam < first_running(s) + s->running; beam++, scores += count, tokens += count) {
        const int bans = find_banned(rules, s, beam, banned);
        double base = s->beams[beam].score;
        if (rules->is_renormalized && s->width > 1 && (s->ngram_size || s->beams[beam].length <= s->min_new_tokens))
            base -= allowed_logprob(scores, tokens, MIN(count, 2 * s->width + bans), banned, bans);
        for (int i = 0; i < count; i++) {
            if (contains(banned, bans, tokens[i])) continue;
            int place = found;
            for (; place && best[place - 1].score < base + scores[i]; place--) best[place] = best[place - 1];
            best[place] = (Candidate){base + scores[i], tokens[i], beam};
            found = MIN(found + 1, 2 * s->width);
        }
    }
    return found;
}

static void copy_beam(Sentence *s, int from, int to) {
    s->beams[to] = s->beams[from];
    memcpy(row_in(s->tokens, s, to), row_in(s->tokens, s, from), s->beams[from].length * sizeof(int32_t));
    memcpy(row_in(s->slots, s, to), row_in(s->slots, s, from), s->decoded * sizeof(int32_t));
}

static void extend(Sentence *s, Candidate candidate, int ended, double ranking, int to) {
    copy_beam(s, candidate.parent, to);
    Beam *beam = s->beams + to;
    beam->surest = MAX(beam->surest, candidate.score - beam->score);
    beam->score = candidate.score, beam->ranking = ranking, beam->ended = ended;
    if (!ended) row_in(s->tokens, s, to)[beam->length++] = candidate.token;
}

static void finish(Sentence *s, Candidate candidate, int ended, double ranking) {
    const int first = 2 * s->width;
    int place = s->finished;
    for (; place && s->beams[first + place - 1].ranking < ranking; place--)
        if (place < s->width) copy_beam(s, first + place - 1, first + place);
    if (place < s->width) extend(s, candidate, ended, ranking, first + place);
    s->finished = MIN(s->finished + 1, s->width);
}

static int can_improve(const Rules *rules, const Sentence *s, int length) {
    if (s->finished < s->width) return 1;
    if (rules->stopping == STOP_WHEN_FULL || s->width == 1) return 0;
    if (rules->stopping == STOP_WHEN_SURE && rules->length_penalty > 0) length = s->limit;
    return s->beams[first_running(s)].score / pow(length, rules->length_penalty) > s->beams[3 * s->width - 1].ranking;
}

static void advance(const Rules *rules, Sentence *s, const float *scores, const int32_t *tokens, int count) {
    Candidate best[2 * s->width + 1];
    const int length = s->decoded, found = rank_candidates(rules, s, scores, tokens, count, best);
    s->turn ^= 1, s->running = 0;
    for (int rank = 0; rank < found; rank++) {
        const int ended = best[rank].token == rules->end_token;
        if (ended || length >= s->limit) {
            if (rank < s->width) finish(s, best[rank], ended, best[rank].score / pow(length, rules->length_penalty));
        } else if (s->running < s->width) extend(s, best[rank], 0, 0, first_running(s) + s->running++);
    }
    if (s->running && !can_improve(rules, s, length)) s->running = 0;
}

/* A step's arrays, filled a sentence at a time. */
typedef struct {
    int32_t *tokens, *targets, *positions, *predicting, *own_groups, *cross_groups, *own_starts, *cross_starts;
    int32_t *own_slots, *cross_slots;
    const Subset **subsets;
    int rows, predicting_rows, groups, listed;
} Plan;

/* One row for each beam, except at the start, when the forced tokens go through in the same step. */
static void add_rows(Plan *plan, Sentence *s, FreeSlots *free_slots, int is_recurrent) {
    const int length = s->beams[first_running(s)].length, group = plan->groups++;
    memcpy(plan->cross_slots + plan->cross_starts[group], s->taken, s->source_length * sizeof(int32_t));
    plan->cross_starts[group + 1] = plan->cross_starts[group] + s->source_length;
    for (int beam = 0; beam < s->running; beam++) {
        int32_t *slots = row_in(s->slots, s, first_running(s) + beam);
        for (int position = s->decoded; position < length; position++) {
            /* A recurrent beam needs only its last cell, so two sets of slots take turns. */
            const int own = is_recurrent ? s->source_length + position % 2 * s->width + beam : s->taken_count;
            while (s->taken_count <= own) s->taken[s->taken_count++] = free_slots->slots[--free_slots->count];
            const int row = plan->rows++, keys = is_recurrent ? 1 : position + 1;
            plan->targets[row] = slots[position] = s->taken[own];
            plan->tokens[row] = row_in(s->tokens, s, first_running(s) + beam)[position];
            plan->positions[row] = position, plan->own_groups[row] = row, plan->cross_groups[row] = group;
            const int32_t *read = is_recurrent ? slots + MAX(position - 1, 0) : slots;
            memcpy(plan->own_slots + plan->own_starts[row], read, keys * sizeof(int32_t));
            plan->own_starts[row + 1] = plan->own_starts[row] + keys;
        }
        plan->predicting[plan->predicting_rows++] = plan->rows - 1;
        if (s->subset) plan->subsets[plan->listed++] = s->subset;
    }
    s->decoded = length;
}

static int take_step(const Model *model, const Rules *rules, Sentence **sentences, int count, FreeSlots *free_slots,
                     int threads) {
    size_t rows = 0, own_keys = 0, cross_keys = 0;
    int wanted = 0;
    for (Sentence **s = sentences; s < sentences + count; s++) {
        const int length = (*s)->beams[first_running(*s)].length, needed = candidates_needed(rules, *s);
        const size_t own_rows = (size_t)(*s)->running * (length - (*s)->decoded);
        rows += own_rows, own_keys += own_rows * length, cross_keys += (*s)->source_length;
        wanted = MIN(MAX(wanted, needed), model->output->outputs);
    }
    const size_t room = rows + 1;
    const Subset **subsets = calloc(1, rows * sizeof *subsets + ((8 + 2 * wanted) * room + own_keys + cross_keys) * 4);
    if (!subsets) return NO_MEMORY;
    int32_t *n = (int32_t *)(subsets + rows), *tokens = n + 8 * room + own_keys + cross_keys;
    float *scores = (float *)(tokens + wanted * room);
    Plan plan = {n, n + room, n + 2 * room, n + 3 * room, n + 4 * room, n + 5 * room, n + 6 * room, n + 7 * room,
                 n + 8 * room, n + 8 * room + own_keys, subsets, 0, 0, 0, 0};
    for (int i = 0; i < count; i++) add_rows(&plan, sentences[i], free_slots, !model->decoder.layers->self_attn.out);
    const Metadata own = {plan.own_slots, plan.own_starts, plan.own_groups, plan.positions, plan.rows};
    const Metadata cross = {plan.cross_slots, plan.cross_starts, plan.cross_groups, plan.positions, plan.rows};
    const Rows step = {&own, &cross, plan.tokens, plan.targets, plan.predicting, plan.predicting_rows};
    const int failed = decode_best(model, &step, subsets, plan.listed, wanted, scores, tokens, threads);
    for (int i = 0; i < count && !failed; i++) {
        const int candidates = sentences[i]->running * wanted;
        advance(rules, sentences[i], scores, tokens, wanted);
        scores += candidates, tokens += candidates;
    }
    free(subsets);
    return failed;
}

static int encode_new(const Model *model, Sentence **sentences, int count, int threads) {
    size_t rows = 0;
    for (int i = 0; i < count; i++) rows += sentences[i]->decoded ? 0 : sentences[i]->source_length;
    if (!rows) return 0;
    int32_t *tokens = malloc((5 * rows + count + 1) * sizeof(int32_t));
    if (!tokens) return NO_MEMORY;
    int32_t *slots = tokens + rows, *keys = slots + rows, *groups = keys + rows, *positions = groups + rows;
    int32_t *starts = positions + rows, row = 0, group = 0;
    for (Sentence **s = sentences; s < sentences + count; s++) {
        if ((*s)->decoded) continue;
        for (int position = 0; position < (*s)->source_length; position++, row++) {
            tokens[row] = (*s)->source[position], slots[row] = (*s)->taken[position];
            keys[row] = row, groups[row] = group, positions[row] = position;
        }
        starts[++group] = row;
    }
    starts[0] = 0;
    const int failed = encode(model, tokens, &(Metadata){keys, starts, groups, positions, row}, slots, threads);
    free(tokens);
    return failed;
}

/* Sentences that take their steps together. */
typedef struct {
    Sentence **sentences;
    int count, failed;
    double work[2];
} Lane;

/* Every lane takes a step, and they share the spare ones: one that encodes, or loses its core, takes fewer. */
typedef struct {
    const Model *model;
    const Rules *rules;
    FreeSlots *free_slots;
    Lane *lanes;
    atomic_int *spare_steps;
    int64_t end_ns;
    int threads;
} Turn;

static void run_lane(const void *context, int index, int thread) {
    (void)thread;
    const Turn *turn = context;
    Lane *lane = turn->lanes + index;
    lane->failed = encode_new(turn->model, lane->sentences, lane->count, turn->threads);
    while (lane->count && !lane->failed) {
        lane->failed =
            take_step(turn->model, turn->rules, lane->sentences, lane->count, turn->free_slots, turn->threads);
        int kept = 0;
        for (int i = 0; i < lane->count; i++)
            if (lane->sentences[i]->running) lane->sentences[kept++] = lane->sentences[i];
        lane->count = kept;
        if (!kept || now_ns() >= turn->end_ns || --*turn->spare_steps < 0) break;
    }
    take_work(lane->work);
}

/* Encodes those that are new. Those with a subset come last in `sentences`, which is overwritten. `steps` goes from
   the most to those taken, which is the lanes' mean. With a `least_lane_rows` of 0 there is one lane. */
EXPORT int search(const Model *model, const Rules *rules, Sentence **sentences, int count, FreeSlots *free_slots,
                  int *steps, int least_lane_rows, int threads) {
    int rows = 0, failed = 0;
    for (int i = 0; i < count; i++) rows += sentences[i]->width;
    const int lane_count = least_lane_rows && rows >= least_lane_rows ? threads : 1;
    Lane lanes[lane_count];
    for (int index = 0, next = 0, placed = 0; index < lane_count; index++) {
        lanes[index] = (Lane){.sentences = sentences + next};
        for (; placed < rows * (index + 1) / lane_count; lanes[index].count++) placed += sentences[next++]->width;
    }
    atomic_int spare_steps = (*steps - 1) * lane_count;
    in_lanes(lane_count, run_lane, &(Turn){model, rules, free_slots, lanes, &spare_steps, now_ns() + TURN_NS, threads});
    *steps -= MAX(spare_steps, 0) / lane_count;
    for (Lane *lane = lanes; lane < lanes + lane_count; lane++) failed |= lane->failed, add_work(lane->work);
    return failed;
}
