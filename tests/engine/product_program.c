/* One product on the kernels, as a program that an emulator can run. It reads what test_arm_kernels.py writes. */
#include <stdio.h>

#include "linear.h"

static void *read_array(void) {
    int32_t size;
    if (fread(&size, sizeof size, 1, stdin) != 1) exit(1);
    void *array = size ? malloc(size) : NULL;
    if (size && fread(array, size, 1, stdin) != 1) exit(1);
    return array;
}

int main(void) {
    const int32_t *sizes = read_array(), rows = sizes[0];
    Layer layer = {.inputs = sizes[1], .outputs = sizes[2], .bits = sizes[3]};
    layer.weights = read_array(), layer.scales = read_array(), layer.bias = read_array();
    layer.signs = read_array(), layer.levels = read_array();
    float *x = read_array(), *out = malloc(rows * layer.outputs * sizeof(float));
    if (linear(&layer, NULL, x, rows, PRECISE, out, 2)) return 1;
    return fwrite(out, sizeof(float) * layer.outputs, rows, stdout) != (size_t)rows;
}
