/* A thread of the compute pool. */
#ifndef WEFT_EXECUTOR_COMPUTE_WORKER_H
#define WEFT_EXECUTOR_COMPUTE_WORKER_H

#include "executor/compute/fork_stack.h"
#include "executor/compute/pool.h"
#include "executor/scheduler/context.h"

/* Other threads access only `stack`. */
struct compute_worker {
    struct compute_pool *pool;
    struct computation *computation; /* that it is running a call of, or null */
    uint32_t index;
    unsigned next_victim;
    unsigned nested_steal_count; /* calls that it has stolen during joins, and is still running */
    pthread_t thread;
    struct scheduler_context context;

    struct fork_stack stack;
};

void weft__compute_worker_init(struct compute_worker *worker, struct compute_pool *pool,
                               uint32_t index);

/* Under the pool's lock, which the new thread waits for. Returns 0 or a negative errno. */
[[nodiscard]] int weft__compute_worker_start(struct compute_worker *worker);

/* The calling thread's worker, or null. */
static inline struct compute_worker *get_current_compute_worker(void)
{
    weft_fork_stack_ *forks = get_thread_context()->forks;
    return forks->end ? CONTAINER_OF((struct forks *)forks, struct compute_worker, stack.forks)
                      : nullptr;
}

/* Runs a call that the worker has taken from a fork stack, and leaves the result for its join. */
void weft__compute_worker_run_fork(struct compute_worker *worker, struct call *call);

#endif
