/* Quantized rows times a strip of weights, in each instruction set's own way. */
#include "linear.h"

#define VECTORS (STRIP / LANES)
#define PANELS (STRIP / PANEL)
#define LINE 64          /* bytes: four inputs' weights for a whole panel, in 8 bits */
#define FEW_ROWS 4       /* leave registers free to widen narrower weights as they are multiplied */
#define FETCH_AHEAD 4096 /* bytes, where a strip is read only once */

typedef struct {
    const uint8_t *weights, *levels;
    size_t panel_bytes;
    int bits;
} Strip;

/* What to fetch meanwhile: `step` bytes for every four inputs of a panel. Memory is faster when it is read in order than
   from two panels in turn. */
typedef struct {
    const uint8_t *from;
    int step;
} Ahead;

typedef ints Totals[TILE_ROWS][VECTORS];

/* A vector of weights for the inputs from `k` on. `bits` is a constant wherever this is inlined. */
INLINE ints weights_at(const int bits, Strip strip, int vector, int k) {
    const uint8_t *first = strip.weights + vector * LANES / PANEL * strip.panel_bytes + vector * LANES % PANEL * 4;
    if (bits == 8) return *(const ints *)(first + k / 4 * LINE);
    first += k / 32 * bits * LINE, k %= 32;
    const ints levels =
        look_up(*(const ints *)strip.levels, *(const ints *)(first + k / 8 * LINE) >> (k & 4) & 0x0f0f0f0f);
    if (bits == 4) return levels;
    typedef uint8_t bytes __attribute__((vector_size(sizeof(ints))));
    return levels ^ (ints)(((bytes)*(const ints *)(first + 4 * LINE) & (uint8_t)(1 << k / 4)) != 0);
}

INLINE void fetch(Ahead *ahead, int steps) {
    __builtin_prefetch(ahead->from);
    ahead->from += steps * ahead->step;
}

#define EACH_SUM UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < VECTORS; v++)

#ifdef ISA_NEON_I8MM
/* Each instruction multiplies two outputs by two rows. An odd row's partner is whatever the block holds. */
INLINE void multiply_tile(int rows, const int bits, const Block *block, int blocks, Strip strip, Ahead ahead,
                          Totals totals) {
    int32x4_t sums[TILE_ROWS][VECTORS];
    rows += rows % 2;
    EACH_SUM sums[r][v] = vdupq_n_s32(0);
    for (; blocks; blocks--, block += TILE_ROWS, strip.weights += BLOCK * bits / 32 * LINE)
        UNROLL for (int k = 0; k < BLOCK; k += 8) {
            UNROLL for (int i = 0; i < 2; i++) fetch(&ahead, 1);
            UNROLL for (int v = 0; v < VECTORS; v++) {
                const int32x4_t first = (int32x4_t)weights_at(bits, strip, v, k);
                const int32x4_t second = (int32x4_t)weights_at(bits, strip, v, k + 4);
                const uint8x16_t low = (uint8x16_t)vzip1q_s32(first, second);
                const uint8x16_t high = (uint8x16_t)vzip2q_s32(first, second);
                UNROLL for (int r = 0; r < rows; r += 2) {
                    const int8x16_t inputs = vld1q_s8((const int8_t *)(block + r) + 2 * k);
                    sums[r][v] = vusmmlaq_s32(sums[r][v], low, inputs);
                    sums[r + 1][v] = vusmmlaq_s32(sums[r + 1][v], high, inputs);
                }
            }
        }
    EACH_SUM
        totals[r][v] = (ints)(r % 2 ? vuzp2q_s32(sums[r - 1][v], sums[r][v]) : vuzp1q_s32(sums[r][v], sums[r + 1][v]));
}
#else
/* `rows` and `panels` are constants wherever this is inlined, which keeps the sums in registers. */
INLINE void multiply_panels(const int rows, const int bits, const int panels, const Block *block, int blocks,
                            Strip strip, Ahead *ahead, Totals totals, int first_vector) {
    const int vectors = panels * PANEL / LANES;
#ifdef NARROW_SUMS
    const int turns = 1;
#else
    const int turns = PANELS / panels; /* of sums, so that a product does not wait for the one before */
#endif
#define EACH_TOTAL UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < vectors; v++)
    ints sums[TILE_ROWS][VECTORS];
    EACH_SUM sums[r][v] = (ints){0};
#ifdef NARROW_SUMS
    EACH_TOTAL totals[r][first_vector + v] = (ints){0};
#endif
    for (; blocks; blocks--, block += TILE_ROWS, strip.weights += BLOCK * bits / 32 * LINE) {
#ifdef NARROW_SUMS
        EACH_TOTAL sums[r][v] = repeat_word(block[r].unoffset);
#endif
        UNROLL for (int k = 0; k < BLOCK; k += 4) {
            if (bits > 4 || k % 8 == 0) {
                UNROLL for (int panel = 0; panel < panels; panel++) fetch(ahead, bits > 4 ? 1 : 2);
            }
            ints weights[VECTORS];
            UNROLL for (int v = 0; v < vectors; v++)
                weights[v] = weights_at(bits, strip, v, k) ^ (WEIGHT_OFFSET ? 0 : (int32_t)0x80808080);
            const int turn = k / 4 % turns;
            EACH_TOTAL
                sums[r][v + turn] = add_products(sums[r][v + turn], weights[v], repeat_word(block[r].values + k));
        }
#ifdef NARROW_SUMS
        EACH_TOTAL totals[r][first_vector + v] += widen_sums(sums[r][v]);
        __asm__("" : : "r"(totals) : "memory"); /* the totals must not compete for registers */
#endif
    }
#ifndef NARROW_SUMS
    UNROLL for (int turn = 1; turn < turns; turn++) EACH_TOTAL sums[r][v] += sums[r][v + turn];
    EACH_TOTAL totals[r][first_vector + v] = sums[r][v];
#endif
}

/* Few rows wait for memory, so they take the weights in the order in which those are stored. */
INLINE void multiply_tile(const int rows, const int bits, const Block *block, int blocks, Strip strip, Ahead ahead,
                          Totals totals) {
    const int panels = rows <= FEW_ROWS ? 1 : PANELS;
    for (int panel = 0; panel < PANELS; panel += panels, strip.weights += strip.panel_bytes)
        multiply_panels(rows, bits, panels, block, blocks, strip, &ahead, totals, panel * PANEL / LANES);
}
#endif

#ifdef ISA_AMX
#define MOST_VECTOR_ROWS FEW_ROWS

/* All eight tile registers have 16 rows of 64 bytes. Four hold sums, two inputs and two weights. */
static const struct {
    uint8_t palette, reserved[15];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} TILE_SHAPES __attribute__((aligned(64))) =
    {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};

/* Rows past the last hold whatever the blocks do, and their sums are never read. */
static void multiply_matrices(int rows, const Block *block, int blocks, Strip strip, Ahead ahead, Totals totals) {
    __asm__ volatile("" : : "r"(block), "r"(strip.weights) : "memory"); /* GCC does not see that tiles read memory */
    _tile_zero(0); _tile_zero(1); _tile_zero(2); _tile_zero(3);
    for (; blocks; blocks--, block += TILE_ROWS, strip.weights += BLOCK / 4 * LINE) {
        for (int done = 0; done < PANELS * BLOCK / 4 * ahead.step; done += LINE, ahead.from += LINE)
            __builtin_prefetch(ahead.from);
        _tile_loadd(4, block, sizeof(Block));
        _tile_loadd(6, strip.weights, LINE);
        _tile_dpbsud(0, 4, 6);
        _tile_loadd(7, strip.weights + strip.panel_bytes, LINE);
        _tile_dpbsud(1, 4, 7);
        if (rows <= 16) continue;
        _tile_loadd(5, block + 16, sizeof(Block));
        _tile_dpbsud(2, 5, 6);
        _tile_dpbsud(3, 5, 7);
    }
    _tile_stored(0, &totals[0][0], sizeof totals[0]); _tile_stored(1, &totals[0][1], sizeof totals[0]);
    _tile_stored(2, &totals[16][0], sizeof totals[0]); _tile_stored(3, &totals[16][1], sizeof totals[0]);
}
#else
#define MOST_VECTOR_ROWS TILE_ROWS
#endif

static __attribute__((noinline)) void multiply(int rows, const Block *block, int blocks, const Strip *strip,
                                               const Ahead *ahead, Totals totals) {
#define CASE(n, width) \
    if (n <= MOST_VECTOR_ROWS && rows == n && strip->bits == width) \
        multiply_tile(MIN(n, MOST_VECTOR_ROWS), width, block, blocks, *strip, *ahead, totals);
    CASE(1, 4) CASE(2, 4) CASE(3, 4) CASE(4, 4) CASE(1, 5) CASE(2, 5) CASE(3, 5) CASE(4, 5)
    CASE(1, 8) CASE(2, 8) CASE(3, 8) CASE(4, 8) CASE(5, 8) CASE(6, 8)
    CASE(7, 8) CASE(8, 8) CASE(9, 8) CASE(10, 8) CASE(11, 8) CASE(12, 8)
#ifdef ISA_AMX
    if (rows > MOST_VECTOR_ROWS) multiply_matrices(rows, block, blocks, *strip, *ahead, totals);
#endif
}

/* To 8 bits, once for all the rows. */
INLINE Strip widen_strip(const int bits, Strip strip, ints *to) {
    const Strip widened = {(const uint8_t *)to, NULL, strip.panel_bytes / bits * 8, 8};
    for (const uint8_t *end = strip.weights + PANELS * strip.panel_bytes; strip.weights < end;
         strip.weights += bits * LINE)
        UNROLL for (int k = 0; k < 32; k += 4)
            UNROLL for (int v = 0; v < PANEL / LANES; v++) *to++ = weights_at(bits, strip, v, k);
    return widened;
}

/* The options are constants wherever this is inlined. `width` is less than a strip only at a layer's end. */
INLINE void write_rows(int rows, const Row *row, Totals totals, const floats *scales, const floats *bias,
                       const int options, const int width, float *out, int stride) {
    for (int r = 0; r < rows; r++, out += stride) {
        floats y[VECTORS];
        UNROLL for (int v = 0; v < VECTORS; v++) {
            y[v] = __builtin_convertvector(totals[r][v] + row[r].unoffset, floats) * row[r].scale;
            y[v] = y[v] * scales[v] + bias[v];
            if (options & RELU) y[v] = (floats)((ints)y[v] & (y[v] > 0));
            if (width == STRIP && options & ADD) y[v] += ((floats *)out)[v];
            if (width == STRIP) ((floats *)out)[v] = y[v];
        }
        for (int i = 0; width < STRIP && i < width; i++)
            out[i] = y[i / LANES][i % LANES] + (options & ADD ? out[i] : 0);
    }
}

INLINE int bytes_per_step(Strip stored) {
    return LINE * stored.bits / 8;
}

/* Each of several tiles fetches its share of the next strip, so memory and arithmetic overlap. */
INLINE Ahead next_strip(Strip stored, int tile, int tiles) {
    const size_t strip_bytes = PANELS * stored.panel_bytes;
    const int step = (bytes_per_step(stored) + tiles - 1) / tiles;
    return (Ahead){stored.weights + strip_bytes + strip_bytes * tile / tiles, step};
}

/* A lone tile fetches just ahead of its last panel. */
INLINE Ahead close_ahead(Strip stored, int rows) {
    const size_t last_panel = rows <= FEW_ROWS ? 0 : (PANELS - 1) * stored.panel_bytes;
    return (Ahead){stored.weights + last_panel + FETCH_AHEAD, bytes_per_step(stored)};
}

void multiply_strip(const Input *input, const Layer *layer, int index, int first, int count, int options,
                    float *out, int stride) {
    const size_t panel_bytes = (size_t)input->width * PANEL * layer->bits / 8, blocks = input->width / BLOCK;
    const int column = index * STRIP, width = MIN(STRIP, layer->outputs - column);
    const int is_widened = layer->bits < 8 && input->rows > FEW_ROWS;
    const Strip stored = {layer->weights + column / PANEL * panel_bytes, layer->levels, panel_bytes, layer->bits};
    ints widened[is_widened ? input->width * STRIP / sizeof(ints) : 1] __attribute__((aligned(64)));
    Strip strip = stored;
    if (is_widened) strip = layer->bits == 4 ? widen_strip(4, stored, widened) : widen_strip(5, stored, widened);
    floats scales[VECTORS], bias[VECTORS];
    UNROLL for (int v = 0; v < VECTORS; v++) {
        __builtin_prefetch(layer->scales + column + STRIP + v * LANES);
        __builtin_prefetch(layer->bias + column + STRIP + v * LANES);
        scales[v] = ((const floats *)(layer->scales + column))[v];
        bias[v] = options & REMAINDER ? (floats){0} : ((const floats *)(layer->bias + column))[v];
    }
#ifdef ISA_AMX
    if (input->rows > FEW_ROWS) _tile_loadconfig(&TILE_SHAPES);
#endif
    for (int tile = first; tile < first + count; tile++) {
        const int top = tile * TILE_ROWS, height = MIN(TILE_ROWS, input->rows - top);
        const Ahead ahead =
            count == 1 && !is_widened ? close_ahead(stored, height) : next_strip(stored, tile - first, count);
        Totals totals __attribute__((aligned(64)));
        float *to = out + (size_t)top * stride;
        for (int r = 0; r < height; r++)
            UNROLL for (int i = 0; i < STRIP; i += 16) __builtin_prefetch(to + (size_t)r * stride + i, 1, 2);
        multiply(height, input->blocks + top * blocks, blocks, &strip, &ahead, totals);
#define WRITE(options, width) write_rows(height, input->scales + top, totals, scales, bias, options, width, to, stride)
        if (width < STRIP || (options & RELU && options & ADD)) WRITE(options, width);
        else if (options & ADD) WRITE(ADD, STRIP);
        else if (options & RELU) WRITE(RELU, STRIP);
        else WRITE(0, STRIP);
    }
#ifdef ISA_AMX
    if (input->rows > FEW_ROWS) _tile_release(); /* or every switch of threads would save 8 kB */
#endif
}
