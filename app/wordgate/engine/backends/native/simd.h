/* The few operations that differ between instruction sets. build.py defines one ISA_ name. */
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "threads.h"

#define INLINE static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__
#define UNROLL /* with a check on every access, unrolled loops take minutes to compile */
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define NO_SCORE -1e30f
#define EXPORT __attribute__((visibility("default")))

/* TILE_ROWS is how many rows of sums fit in registers beside a strip's weights. */
#if defined(ISA_AMX)
#define LANES 16
#define TILE_ROWS 32
#elif defined(ISA_AVX512_VNNI) || defined(ISA_AVX512BW)
#define LANES 16
#define TILE_ROWS 12
#elif defined(ISA_AVX_VNNI) || defined(ISA_AVX2)
#define LANES 8
#define TILE_ROWS 6
#elif defined(ISA_NEON_I8MM) || defined(ISA_NEON_DOT)
#define LANES 4
#define TILE_ROWS 6
#endif

/* These have no instruction that adds byte products in 32 bits. */
#if defined(ISA_AVX512BW) || defined(ISA_AVX2)
#define NARROW_SUMS
#endif

/* Weights are stored with 128 added, because x86 multiplies unsigned by signed bytes. Only Arm's dot product cannot. */
#ifdef ISA_NEON_DOT
#define WEIGHT_OFFSET 0
#else
#define WEIGHT_OFFSET 128
#endif

#if defined(EMULATED) /* the tests supply the intrinsics */
#elif LANES == 4
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif

typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* A kernel that returns an int gives 0, or these together. */
enum { NO_MEMORY = 1, NO_SUCH_TOKEN = 2 };

INLINE ints repeat_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return (ints){0} + word;
}

/* Add four byte products to each 32-bit lane; narrow sums are two of 16 bits there instead. */
INLINE ints add_products(ints sums, ints weights, ints inputs) {
#if defined(ISA_AVX512BW)
    sums = (ints)_mm512_add_epi16((__m512i)sums, _mm512_maddubs_epi16((__m512i)weights, (__m512i)inputs));
#elif LANES == 16
    sums = (ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)weights, (__m512i)inputs);
#elif defined(ISA_AVX_VNNI)
    sums = (ints)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)weights, (__m256i)inputs);
#elif defined(ISA_AVX2)
    sums = (ints)_mm256_add_epi16((__m256i)sums, _mm256_maddubs_epi16((__m256i)weights, (__m256i)inputs));
#else
    sums = (ints)vdotq_s32((int32x4_t)sums, (int8x16_t)weights, (int8x16_t)inputs);
#endif
#if defined(NARROW_SUMS) && !defined(EMULATED)
    __asm__("" : "+v"(sums)); /* or the compiler reorders the additions and spills */
#endif
    return sums;
}

#ifdef NARROW_SUMS
INLINE ints widen_sums(ints sums) {
#if LANES == 16
    return (ints)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1));
#else
    return (ints)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1));
#endif
}
#endif

/* Replace each byte, which is under 16, by its entry in a table that every 16 bytes repeat. */
INLINE ints look_up(ints table, ints indices) {
#if LANES == 16
    return (ints)_mm512_shuffle_epi8((__m512i)table, (__m512i)indices);
#elif LANES == 8
    return (ints)_mm256_shuffle_epi8((__m256i)table, (__m256i)indices);
#else
    return (ints)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)indices);
#endif
}

INLINE floats load_halves(const uint16_t *from) {
#if LANES == 16
    return (floats)_mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
#elif LANES == 8
    return (floats)_mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
#else
    return (floats)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
#endif
}

/* For any count. */
INLINE void widen_halves(const uint16_t *from, int count, float *to) {
    int i = 0;
    for (; i + LANES <= count; i += LANES) *(floats *)(to + i) = load_halves(from + i);
    if (i == count) return;
    uint16_t tail[LANES] = {0};
    memcpy(tail, from + i, (count - i) * sizeof *from);
    const floats widened = load_halves(tail);
    memcpy(to + i, &widened, (count - i) * sizeof *to);
}

/* Add up every fourth lane. */
INLINE quad fold_lanes(floats vector) {
    union { floats whole; quad parts[LANES / 4]; } split = {vector};
#if LANES == 16
    return (split.parts[0] + split.parts[2]) + (split.parts[1] + split.parts[3]);
#elif LANES == 8
    return split.parts[0] + split.parts[1];
#else
    return split.parts[0];
#endif
}

INLINE float sum_lanes(floats vector) {
    const quad sum = fold_lanes(vector);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

INLINE ints lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return *(const ints *)numbers;
}

INLINE floats choose(ints mask, floats if_set, floats if_clear) {
    return (floats)((mask & (ints)if_set) | (~mask & (ints)if_clear));
}

INLINE floats larger(floats left, floats right) {
#if defined(EMULATED)
    return choose(left > right, left, right);
#elif LANES == 16
    return _mm512_max_ps(left, right);
#elif LANES == 8
    return _mm256_max_ps(left, right);
#else
    return (floats)vmaxq_f32((float32x4_t)left, (float32x4_t)right);
#endif
}

INLINE float largest_lane(floats vector) {
    float most = vector[0];
    for (int lane = 0; lane < LANES; lane++) most = MAX(most, vector[lane]);
    return most;
}

/* Each vector's sum, for less than half the work of four sum_lanes. */
INLINE quad sum_four(const floats v[4]) {
#if LANES == 4 || defined(EMULATED)
    return (quad){sum_lanes(v[0]), sum_lanes(v[1]), sum_lanes(v[2]), sum_lanes(v[3])};
#else
#if LANES == 16
#define WIDE(name) _mm512_##name##_ps
#else
#define WIDE(name) _mm256_##name##_ps
#endif
    const floats first = WIDE(unpacklo)(v[0], v[1]) + WIDE(unpackhi)(v[0], v[1]);
    const floats last = WIDE(unpacklo)(v[2], v[3]) + WIDE(unpackhi)(v[2], v[3]);
    return fold_lanes(WIDE(shuffle)(first, last, 0x44) + WIDE(shuffle)(first, last, 0xee));
#endif
}

/* Adding this leaves a small float's nearest integer in the low bits of the sum. */
#define ROUNDER 12582912.0f

INLINE int32_t nearest(float value) {
    union { float real; uint32_t bits; } sum = {value + ROUNDER};
    return (int32_t)(sum.bits - 0x4b400000);
}

INLINE uint16_t to_half(float value) {
    union { float real; uint32_t bits; } size = {MIN(fabsf(value), 65504.0f)};
    uint32_t normal = ((size.bits + 0xfff + (size.bits >> 13 & 1)) >> 13) - (112 << 10);
    uint32_t tiny = nearest(size.real * 0x1p24f);
    return (size.real < 0x1p-14f ? tiny : normal) | (value < 0 ? 0x8000 : 0);
}

/* For any count. What is too large for a half becomes the largest. */
INLINE void narrow_floats(const float *restrict from, int count, uint16_t *restrict to) {
    int i = 0;
#if LANES > 4 && !defined(EMULATED)
    for (const __m256 most = _mm256_set1_ps(65504.0f); i + 8 <= count; i += 8) {
        const __m256 bounded = _mm256_max_ps(_mm256_min_ps(_mm256_loadu_ps(from + i), most), -most);
        _mm_storeu_si128((__m128i *)(to + i), _mm256_cvtps_ph(bounded, _MM_FROUND_TO_NEAREST_INT));
    }
#endif
    for (; i < count; i++) to[i] = to_half(from[i]);
}

/* e^x for x <= 0, to six digits. */
INLINE floats exp_lanes(floats x) {
    x = larger(x, (floats){0} - 60.0f);
    const floats rounded = x * 1.44269504f + ROUNDER, r = x - (rounded - ROUNDER) * 0.693147181f;
    const floats tail = 1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f)));
    typedef uint32_t bits __attribute__((vector_size(sizeof(floats))));
    return (floats)((bits)(1 + r * (1 + r * (0.5f + r * tail))) + ((bits)rounded << 23));
}

INLINE floats absolute(floats x) {
    return (floats)((ints)x & 0x7fffffff);
}

INLINE floats sigmoid(floats x) {
    const floats small = exp_lanes(-absolute(x));
    return choose(x < 0, small, (floats){0} + 1) / (1 + small);
}

/* `count` may be less than a vector's, and then the other lanes are 0. */
INLINE floats load_floats(const float *from, int count) {
    floats vector = {0};
    if (count >= LANES) return *(const floats *)from;
    memcpy(&vector, from, count * sizeof(float));
    return vector;
}

INLINE void store_floats(float *to, int count, floats vector) {
    if (count >= LANES) *(floats *)to = vector;
    else memcpy(to, &vector, count * sizeof(float));
}

/* Four sums at a time, since each waits for its last addition. */
INLINE float dot(const float *left, const float *right, int count) {
    floats sums[4] = {{0}};
    int i = 0;
    for (; i + 4 * LANES <= count; i += 4 * LANES)
        UNROLL for (int v = 0; v < 4; v++)
            sums[v] += ((const floats *)(left + i))[v] * ((const floats *)(right + i))[v];
    for (; i < count; i += LANES) sums[0] += load_floats(left + i, count - i) * load_floats(right + i, count - i);
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

/* What RMS normalization multiplies by, besides its weights. */
INLINE float inverse_rms(const float *x, int count, float epsilon) {
    return 1 / sqrtf(dot(x, x, count) / count + epsilon);
}

/* A softmax of some scores but for its normalizer, which is returned. There is room for whole vectors of them. */
INLINE float exponentiate(float *scores, int count) {
    floats *vectors = (floats *)scores, *last = vectors + (count - 1) / LANES, total = {0};
    const ints is_score = lane_numbers() <= (count - 1) % LANES;
    floats most = *last = choose(is_score, *last, total + NO_SCORE);
    for (floats *each = vectors; each < last; each++) most = larger(most, *each);
    const float best = largest_lane(most);
    for (floats *each = vectors; each < last; each++) total += *each = exp_lanes(*each - best);
    *last = choose(is_score, exp_lanes(*last - best), (floats){0});
    return 1 / sum_lanes(total + *last);
}
