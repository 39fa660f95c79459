/* Embeddings are read from their file a row at a time; table_file.py says why. */
#pragma once
#include <unistd.h>

#include "simd.h"

typedef struct {
    int64_t start;
    int descriptor, rows, width; /* of halves */
} Table;

INLINE int read_row(const Table *table, int token, float *to) {
    uint16_t halves[table->width];
    if (token < 0 || token >= table->rows) return NO_SUCH_TOKEN;
    const int64_t size = sizeof halves;
    if (pread(table->descriptor, halves, size, table->start + token * size) != size) return NO_SUCH_TOKEN;
    widen_halves(halves, table->width, to);
    return 0;
}
