/* A pool for each calling thread. Unlike OpenMP's, it never waits for a worker that has taken no item. So when the
   event loop takes one of the cores, the others go on with all the work. */
#include "threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* How long each spins before it sleeps. The caller's sleep frees its core for a worker that lost its own while it held
   an item. A worker outlasts the gap between two steps, since waking is slow, and yields its core on demand. */
#define CALLER_SPIN_NS 60000
#define WORKER_SPIN_NS 1500000
#define STACK_BYTES (8 << 20)
#define APART _Alignas(128) /* so that no two share a cache line */

typedef struct Pool Pool;

/* Each thread starts on a run of items of its own, which keeps its reads in order, and then helps with the others'. */
typedef struct {
    APART _Atomic uint64_t items; /* the next in the low half, and the end in the high */
    Pool *pool;
    pthread_t thread;
} Member;

/* A number that threads can wait on. */
typedef struct {
    APART atomic_uint value;
    atomic_int has_sleeper;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} Signal;

struct Pool {
    Signal round, unfinished;
    APART Task *task; /* to be read only by a thread that holds an item */
    const void *context;
    APART atomic_int unclaimed_lanes, open_lanes;
    Task *lane; /* to be read only by a thread that holds a lane */
    const void *lane_context;
    APART int threads, started;
    atomic_int is_stopping;
    Member members[];
};

static pthread_key_t own_pool;
static pthread_once_t own_pool_once = PTHREAD_ONCE_INIT;
static _Thread_local Member *lane_holder; /* this thread, while it runs a lane */

int64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

/* Returns its new value. */
static unsigned await_change(Signal *signal, unsigned old, int is_worker) {
    unsigned value;
    int64_t end_ns = 0;
    do {
        for (int spin = 0; spin < 64; spin++, relax())
            if ((value = signal->value) != old) return value;
        if (!end_ns) end_ns = now_ns() + (is_worker ? WORKER_SPIN_NS : CALLER_SPIN_NS);
        else if (is_worker) sched_yield();
    } while (now_ns() < end_ns);
    pthread_mutex_lock(&signal->lock);
    for (;; pthread_cond_wait(&signal->changed, &signal->lock)) {
        signal->has_sleeper = 1;
        if ((value = signal->value) != old) break;
    }
    pthread_mutex_unlock(&signal->lock);
    return value;
}

static void add(Signal *signal, int amount) {
    signal->value += amount;
    if (signal->has_sleeper && atomic_exchange(&signal->has_sleeper, 0)) {
        /* Once the lock has been free, whoever was about to sleep is asleep. */
        pthread_mutex_lock(&signal->lock);
        pthread_mutex_unlock(&signal->lock);
        pthread_cond_broadcast(&signal->changed);
    }
}

static void take_items(Pool *pool, int thread) {
    int done = 0;
    for (int turn = 0; turn < pool->threads; turn++) {
        Member *owner = pool->members + (thread + turn) % pool->threads;
        for (uint64_t items = owner->items; (uint32_t)items < items >> 32;)
            if (atomic_compare_exchange_weak(&owner->items, &items, items + 1)) {
                pool->task(pool->context, (uint32_t)items, thread);
                done++, items++;
            }
    }
    if (done) add(&pool->unfinished, -done);
}

static void take_lanes(Pool *pool, int thread) {
    for (int left = pool->unclaimed_lanes; left;)
        if (atomic_compare_exchange_weak(&pool->unclaimed_lanes, &left, left - 1)) {
            lane_holder = pool->members + thread;
            pool->lane(pool->lane_context, pool->threads - left--, thread);
            lane_holder = NULL;
            if (!--pool->open_lanes) add(&pool->round, 1);
        }
}

static void *work(void *argument) {
    Member *member = argument;
    Pool *pool = member->pool;
    for (unsigned round = 0; round = await_change(&pool->round, round, 1), !pool->is_stopping;) {
        take_lanes(pool, member - pool->members);
        take_items(pool, member - pool->members);
    }
    return NULL;
}

static void stop_pool(void *argument) {
    Pool *pool = argument;
    pool->is_stopping = 1;
    add(&pool->round, 1);
    for (int thread = 1; thread < pool->started; thread++) pthread_join(pool->members[thread].thread, NULL);
    free(pool);
}

/* Where the system refuses a worker, the rest take its items. */
static Pool *start_pool(int threads) {
    Pool *pool = aligned_alloc(_Alignof(Pool), sizeof(Pool) + threads * sizeof(Member));
    if (!pool) return NULL;
    *pool = (Pool){.round = {0, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                   .unfinished = {0, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                   .threads = threads};
    for (int thread = 0; thread < threads; thread++) pool->members[thread] = (Member){.pool = pool};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before; /* signals are for Python's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (pool->started = 1; pool->started < threads; pool->started++) {
        Member *member = pool->members + pool->started;
        if (pthread_create(&member->thread, &attributes, work, member)) break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return pool;
}

/* A forked child has none of the workers. */
static void forget_pool(void) {
    pthread_setspecific(own_pool, NULL);
}

static void create_key(void) {
    pthread_key_create(&own_pool, stop_pool);
    pthread_atfork(NULL, NULL, forget_pool);
}

static Pool *pool_of(int threads) {
    pthread_once(&own_pool_once, create_key);
    Pool *pool = pthread_getspecific(own_pool);
    if (pool && pool->threads == threads) return pool;
    if (pool) stop_pool(pool);
    pthread_setspecific(own_pool, pool = start_pool(threads));
    return pool;
}

static void share_items(Pool *pool, int own_thread, int first, int end, Task *task, const void *context) {
    const uint64_t items = end - first;
    pool->task = task, pool->context = context;
    atomic_store_explicit(&pool->unfinished.value, items, memory_order_relaxed);
    for (int thread = 0; thread < pool->threads; thread++) {
        const uint64_t from = first + items * thread / pool->threads, to = first + items * (thread + 1) / pool->threads;
        atomic_store_explicit(&pool->members[thread].items, to << 32 | from, memory_order_release);
    }
    add(&pool->round, 1);
    take_items(pool, own_thread);
    for (unsigned unfinished = pool->unfinished.value; unfinished;)
        unfinished = await_change(&pool->unfinished, unfinished, 0);
}

void parallel(int threads, int items, Task *task, const void *context) {
    Pool *pool = threads < 2 || items < 2 ? NULL : lane_holder ? lane_holder->pool : pool_of(threads);
    const int thread = pool && lane_holder ? lane_holder - pool->members : 0;
    int item = 0;
    for (; item < items && (!pool || pool->open_lanes > 1); item++) task(context, item, thread);
    if (item < items) share_items(pool, thread, item, items, task, context);
}

void in_lanes(int threads, Task *lane, const void *context) {
    Pool *pool = threads > 1 ? pool_of(threads) : NULL;
    if (!pool) {
        for (int index = 0; index < threads; index++) lane(context, index, 0);
        return;
    }
    pool->lane = lane, pool->lane_context = context;
    pool->open_lanes = threads;
    pool->unclaimed_lanes = threads;
    add(&pool->round, 1);
    take_lanes(pool, 0);
    for (unsigned round = pool->round.value; pool->open_lanes; round = await_change(&pool->round, round, 0))
        take_items(pool, 0);
}
