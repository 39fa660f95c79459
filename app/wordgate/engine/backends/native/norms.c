/* A branch's output norm and the residual sum in one call. */
#include "linear.h"

/* x += norm(branch), for an RMS norm. There is too little work to share between threads. */
void add_normalized(const Norm *norm, const float *restrict branch, int rows, int width, float *restrict x) {
    for (int r = 0; r < rows; r++, branch += width, x += width) {
        const float inverse = inverse_rms(branch, width, norm->epsilon);
#pragma omp simd
        for (int i = 0; i < width; i++) x[i] += branch[i] * inverse * norm->weight[i];
    }
}
