/* What the processor can do at best: int8 products from registers, and reads from memory. */
#include "simd.h"

#define SUMS 12
#define STREAMS 4
#ifdef __x86_64__
#define VECTOR "v"
#else
#define VECTOR "w"
#endif

static void multiply_registers(const void *turns, int item, int thread) {
    ints sums[SUMS] = {{0}}, inputs = (ints){0} + 1;
    for (long left = *(const long *)turns; left; left--)
        UNROLL for (int i = 0; i < SUMS; i++) {
            __asm__ volatile("" : "+" VECTOR(inputs)); /* or the products would be worked out once */
            sums[i] = add_products(sums[i], inputs, inputs);
        }
    UNROLL for (int i = 0; i < SUMS; i++) __asm__ volatile("" : : VECTOR(sums[i]));
}

/* Returns the number of operations, a multiplication and an addition being two. */
EXPORT double multiply(long turns, int threads) {
    parallel(threads, threads, multiply_registers, &turns);
    return 8.0 * LANES * SUMS * turns * threads;
}

typedef struct {
    const ints *memory;
    long length; /* of a stream */
} Reading;

static void read_streams(const void *context, int item, int thread) {
    const long length = ((const Reading *)context)->length;
    const ints *memory = ((const Reading *)context)->memory + item * STREAMS * length;
    ints sum = {0};
    for (long i = 0; i < length; i++)
        UNROLL for (int stream = 0; stream < STREAMS; stream++) sum += memory[stream * length + i];
    __asm__ volatile("" : : VECTOR(sum));
}

EXPORT double read_memory(const ints *memory, long bytes, int threads) {
    parallel(threads, threads, read_streams, &(Reading){memory, bytes / sizeof(ints) / STREAMS / threads});
    return bytes;
}
