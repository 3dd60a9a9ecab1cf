/*
 * A single-threaded runtime's one worker is run by whichever caller has borrowed it.
 *
 * If the runtime is embedded, its worker is parked as the polling worker between callers. The
 * host's loop does the blocking, on an epoll set of all that the polling worker would wait for.
 */
#ifndef WEFT_EXECUTOR_RUNTIME_CALLER_H
#define WEFT_EXECUTOR_RUNTIME_CALLER_H

#include "executor/runtime/runtime.h"
#include "executor/scheduler/worker.h"

/* Enters the worker's context. Returns null if another thread has borrowed it. */
struct worker *weft__borrow_worker(struct runtime *runtime);

/* A shutdown may free the runtime as soon as the worker is returned. */
void weft__return_worker(struct runtime *runtime);

/* Parks the worker of an embedded runtime, so that any work makes `host_fd` readable. */
void weft__park_in_host(struct runtime *runtime);

/* Whether a task is queued on a single-threaded scheduler. */
static inline bool has_queued_tasks(struct scheduler *scheduler)
{
    return worker_count_queued(scheduler->workers) || !injector_is_empty(&scheduler->injector);
}

#endif
