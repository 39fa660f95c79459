/* Lets any processor run the kernels of an instruction set that it lacks: through SIMDe, and where that lacks an
   instruction, as its maker's manual describes it. */
#define EMULATED
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(ISA_NEON_DOT) || defined(ISA_NEON_I8MM)
#include <simde/arm/neon.h>
#undef vdotq_s32
#define vdotq_s32 simde_vdotq_s32

#undef vusmmlaq_s32
static inline simde_int32x4_t vusmmlaq_s32(simde_int32x4_t sums, simde_uint8x16_t left, simde_int8x16_t right) {
    int32_t to[4];
    uint8_t a[2][8];
    int8_t b[2][8];
    memcpy(to, &sums, 16), memcpy(a, &left, 16), memcpy(b, &right, 16);
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 8; k++) to[i] += a[i / 2][k] * b[i % 2][k];
    return simde_vld1q_s32(to);
}
#else
#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/shuffle.h>
#include <simde/x86/f16c.h>
#include <simde/x86/avx2.h>

#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#undef _mm512_cvtph_ps
static inline simde__m512 _mm512_cvtph_ps(simde__m256i halves) {
    union { simde__m256i whole; simde__m128i parts[2]; } from = {halves};
    union { simde__m256 parts[2]; simde__m512 whole; } to = {
        {simde_mm256_cvtph_ps(from.parts[0]), simde_mm256_cvtph_ps(from.parts[1])}};
    return to.whole;
}
#endif

#ifdef ISA_AMX
/* A tile that has not been given its shape faults, as on the processor. */
static _Thread_local struct {
    struct { uint8_t palette, start_row, reserved[14]; uint16_t row_bytes[16]; uint8_t rows[16]; } shapes;
    union { int8_t s[16][64]; uint8_t u[16][64]; int32_t sums[16][16]; } tiles[8];
} amx;

static inline int rows_of(int tile) {
    if (amx.shapes.palette != 1 || !amx.shapes.rows[tile]) abort();
    return amx.shapes.rows[tile];
}

static inline void _tile_loadconfig(const void *shapes) {
    memset(&amx, 0, sizeof amx), memcpy(&amx.shapes, shapes, 64);
}

static inline void _tile_release(void) {
    memset(&amx, 0, sizeof amx);
}

static inline void _tile_zero(int tile) {
    memset(&amx.tiles[tile], 0, rows_of(tile) * 64);
}

static inline void _tile_loadd(int tile, const void *from, size_t stride) {
    for (int r = 0; r < rows_of(tile); r++)
        memcpy(amx.tiles[tile].s[r], (const char *)from + r * stride, amx.shapes.row_bytes[tile]);
}

static inline void _tile_stored(int tile, void *to, size_t stride) {
    for (int r = 0; r < rows_of(tile); r++)
        memcpy((char *)to + r * stride, amx.tiles[tile].s[r], amx.shapes.row_bytes[tile]);
}

static inline void _tile_dpbsud(int to, int left, int right) {
    for (int m = 0; m < rows_of(to); m++)
        for (int k = 0; k < amx.shapes.row_bytes[left]; k++)
            for (int n = 0; n < amx.shapes.row_bytes[to] / 4; n++)
                amx.tiles[to].sums[m][n] += amx.tiles[left].s[m][k] * amx.tiles[right].u[k / 4][4 * n + k % 4];
}
#endif
