/* A runtime: the subsystems below, composed in one block of memory. */
#ifndef WEFT_EXECUTOR_RUNTIME_RUNTIME_H
#define WEFT_EXECUTOR_RUNTIME_RUNTIME_H

#include "executor/blocking/pool.h"
#include "executor/compute/pool.h"
#include "executor/instrument/safepoint.h"
#include "executor/instrument/tracer.h"
#include "executor/instrument/watchdog.h"
#include "executor/runtime/close_tracker.h"
#include "executor/scheduler/thread.h"
#include "reactor/reactor.h"

#include <unistd.h>

struct runtime {
    /* Fixed once it is created. */
    weft_runtime handle; /* first, since tools/weft_gdb.py casts one to the other */
    char thread_name[MAX_THREAD_NAME_PREFIX + 1];
    struct runtime *parent; /* whose pinned tasks it runs, or null */
    pid_t process;
    int host_fd; /* if it is embedded */

    struct reactor reactor;
    struct scheduler scheduler;
    struct blocking_pool blocking_pools[POOL_KIND_COUNT];
    struct compute_pool compute_pool;
    struct safepoint safepoint;
    struct tracer tracer;
    struct watchdog watchdog;
    struct virtual_clock virtual_clock;

    pthread_mutex_t pinned_lock;
    struct runtime *pinned; /* under `pinned_lock` */
    size_t trace_capacity;  /* likewise, since `pinned` joins a trace; 0 unless there is one */

    struct close_tracker closes; /* only a root runtime's is used */

    pthread_mutex_t stop_lock; /* held while its threads are joined */
};

/* What tests can change about a runtime. Zero gives the production behaviour. */
struct runtime_overrides {
    /* With FOREVER, a test can show that no wake-up depends on a timeout. */
    weft_duration park_timeout;
    /* Gives a single-threaded runtime a virtual clock that starts here. Its jobs then run as tasks,
     * since a pool thread would run in real time. */
    int64_t virtual_start_time;
};

[[nodiscard]] int weft__runtime_create(weft_runtime **handle, const weft_config *config,
                                       struct runtime_overrides overrides);
[[nodiscard]] int weft__runtime_create_pinned(weft_runtime **handle, struct runtime *parent);

/* For a runtime with no work left: stops the reactor, and joins its threads. If `skips_lookups`,
 * look-ups may remain, and their threads are not joined. */
void weft__runtime_stop(struct runtime *runtime, bool skips_lookups);
void weft__runtime_free(struct runtime *runtime);

static inline struct runtime *get_runtime(weft_runtime *handle)
{
    return CONTAINER_OF(handle, struct runtime, handle);
}

/* The runtime that the user created, which a pinned task's own runtime is part of. */
static inline struct runtime *get_root_runtime(weft_runtime *handle)
{
    struct runtime *runtime = get_runtime(handle);
    return runtime->parent ? runtime->parent : runtime;
}

/* A forked child has none of the threads, and shares the epoll sets with its parent. */
static inline bool is_inherited_by_fork(const struct runtime *runtime)
{
    return runtime->process != getpid();
}

#endif
