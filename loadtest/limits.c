/* What the processor can do at best: int8 products from registers, and reads from memory. */
#include "simd.h"

#define SUMS 12

/* Returns the number of operations, a multiplication and an addition being two. */
double multiply(long turns, int threads) {
#pragma omp parallel num_threads(threads)
    {
        ints sums[SUMS] = {{0}}, inputs = (ints){0} + 1;
        for (long turn = 0; turn < turns; turn++)
            UNROLL for (int i = 0; i < SUMS; i++) {
                __asm__ volatile("" : "+x"(inputs)); /* or the products would be worked out once */
                sums[i] = add_products(sums[i], inputs, inputs);
            }
        UNROLL for (int i = 0; i < SUMS; i++) __asm__ volatile("" : : "x"(sums[i]));
    }
    return 8.0 * LANES * SUMS * turns * threads;
}

double read_memory(const ints *memory, long bytes, int threads) {
    const long quarter = bytes / sizeof(ints) / 4;
#pragma omp parallel num_threads(threads)
    {
        ints sum = {0};
#pragma omp for
        for (long i = 0; i < quarter; i++)
            UNROLL for (int stream = 0; stream < 4; stream++) sum += memory[stream * quarter + i];
        __asm__ volatile("" : : "x"(sum));
    }
    return bytes;
}
