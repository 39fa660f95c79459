/* What other kernels use of threads.c. */
#pragma once
#include <stdint.h>

int64_t now_ns(void);

/* `thread` is under the call's `threads`, and no two items that run at once have the same. */
typedef void Task(const void *context, int item, int thread);

/* Run `task` for every item, and return once all are done. Tasks do not call this. */
void parallel(int threads, int items, Task *task, const void *context);
