/* The few operations that differ between instruction sets. build.py defines one ISA_ name. */
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* WEIGHT_OFFSET is added to packed weights, because x86 multiplies unsigned by signed bytes.
   TILE_ROWS is how many rows of sums fit in registers beside two vectors of weights. */
#if defined(ISA_AVX512_VNNI)
#define LANES 16
#define TILE_ROWS 12
#define WEIGHT_OFFSET 128
#elif defined(ISA_AVX_VNNI) || defined(ISA_AVX2)
#define LANES 8
#define TILE_ROWS 6
#define WEIGHT_OFFSET 128
#elif defined(ISA_NEON_DOT)
#define LANES 4
#define TILE_ROWS 12
#define WEIGHT_OFFSET 0
#endif

#if defined(EMULATED) /* the tests supply the intrinsics */
#elif defined(ISA_NEON_DOT)
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif

typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

INLINE ints repeat_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return (ints){0} + word;
}

/* Add four byte products to each 32-bit lane; AVX2 keeps two 16-bit sums there instead. */
INLINE ints add_products(ints sums, ints weights, ints inputs) {
#if defined(ISA_AVX512_VNNI)
    return (ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)weights, (__m512i)inputs);
#elif defined(ISA_AVX_VNNI)
    return (ints)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)weights, (__m256i)inputs);
#elif defined(ISA_AVX2)
    __m256i pairs = _mm256_maddubs_epi16((__m256i)weights, (__m256i)inputs);
    sums = (ints)_mm256_add_epi16((__m256i)sums, pairs);
    __asm__("" : "+x"(sums)); /* or the compiler reorders the additions and spills */
    return sums;
#else
    return (ints)vdotq_s32((int32x4_t)sums, (int8x16_t)weights, (int8x16_t)inputs);
#endif
}

INLINE floats load_halves(const uint16_t *from) {
#if defined(ISA_AVX512_VNNI)
    return (floats)_mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
#elif defined(ISA_NEON_DOT)
    return (floats)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
#else
    return (floats)_mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
#endif
}

INLINE float sum_lanes(floats vector) {
    typedef float quad __attribute__((vector_size(16)));
    union { floats whole; quad parts[LANES / 4]; } split = {vector};
    quad sum = split.parts[0];
    UNROLL for (int part = 1; part < LANES / 4; part++) sum += split.parts[part];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* Adding this leaves a small float's nearest integer in the low bits of the sum. */
#define ROUNDER 12582912.0f

INLINE int32_t nearest(float value) {
    union { float real; int32_t bits; } sum = {value + ROUNDER};
    return sum.bits - 0x4b400000;
}

INLINE uint16_t to_half(float value) {
    union { float real; uint32_t bits; } size = {MIN(fabsf(value), 65504.0f)};
    uint32_t normal = ((size.bits + 0xfff + (size.bits >> 13 & 1)) >> 13) - (112 << 10);
    uint32_t tiny = nearest(size.real * 0x1p24f);
    return (size.real < 0x1p-14f ? tiny : normal) | (value < 0 ? 0x8000 : 0);
}

/* e^x for x <= 0 to six digits, in a form that compilers vectorize. */
INLINE float exp_negative(float x) {
    x = MAX(x, -60.0f);
    int32_t power = nearest(x * 1.44269504f);
    float r = x - power * 0.693147181f;
    union { int32_t bits; float real; } scale = {(power + 127) << 23};
    float tail = 1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f)));
    return scale.real * (1 + r * (1 + r * (0.5f + r * tail)));
}

INLINE float sigmoid(float x) {
    float small = exp_negative(-fabsf(x));
    return (x < 0 ? small : 1) / (1 + small);
}

/* What RMS normalization multiplies by, besides its weights. */
INLINE float inverse_rms(const float *x, int count, float epsilon) {
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int i = 0; i < count; i++) squares += x[i] * x[i];
    return 1 / sqrtf(squares / count + epsilon);
}

INLINE float largest(const float *values, int count) {
    float most = values[0];
#pragma omp simd reduction(max : most)
    for (int i = 0; i < count; i++) most = MAX(most, values[i]);
    return most;
}
