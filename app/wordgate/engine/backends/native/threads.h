/* What other kernels use of threads.c. */
#pragma once
#include <stdint.h>

int64_t now_ns(void);

/* `thread` is under the call's `threads`, and no two items that run at once have the same. */
typedef void Task(const void *context, int item, int thread);

/* Run `task` for every item, and return once all are done. Tasks do not call this for more than one thread. */
void parallel(int threads, int items, Task *task, const void *context);
/* Run `lane` once for each of `threads`. A lane's calls of `parallel`, which name as many threads, stay on its own
   thread until it is the last lane. Then the others help. */
void in_lanes(int threads, Task *lane, const void *context);
