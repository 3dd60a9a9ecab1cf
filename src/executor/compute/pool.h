/*
 * The compute pool: workers that start on first use, take computations in order, and steal each
 * other's forks. They park as the scheduler's workers do, but the polling worker waits on an event
 * count.
 */
#ifndef WEFT_EXECUTOR_COMPUTE_POOL_H
#define WEFT_EXECUTOR_COMPUTE_POOL_H

#include "executor/compute/computation.h"
#include "executor/scheduler/scheduler.h"

#include <pthread.h>

constexpr weft_duration COMPUTE_SPIN_TIME = WEFT_MICROSECONDS(100);
constexpr weft_duration COMPUTE_SEARCH_INTERVAL = 300;

struct compute_pool {
    struct scheduler *scheduler;
    /* Fixed once the workers have started. */
    struct compute_worker *workers;
    unsigned worker_count;
    bool lacks_membarrier; /* so every fork must be shared at once */

    struct parking parking;
    OWN_CACHE_LINE SHARED(unsigned) sleeping_joiner_count;

    /* Each seq_cst access pairs with the parking word, as the injector's do: see parking.h. */
    OWN_CACHE_LINE SHARED(size_t) queued_count;
    pthread_mutex_t lock;            /* guards the rest */
    TAILQ_HEAD(, computation) queue; /* ck has no queue with removal from the middle */
    size_t unfinished_count;
};

void weft__compute_pool_init(struct compute_pool *pool, struct scheduler *scheduler);

/* For a closed pool with no work: joins its threads, and frees them. One thread at a time. */
void weft__compute_pool_stop(struct compute_pool *pool);

/* ---- Any thread ---- */

/* Queues a computation, or returns an error. */
[[nodiscard]] int weft__compute_pool_submit(struct compute_pool *pool,
                                            struct computation *computation);

/* Returns false if a worker has taken it. */
bool weft__compute_pool_revoke(struct compute_pool *pool, struct computation *computation);

bool weft__compute_pool_has_work(struct compute_pool *pool);

/* ---- Its workers ---- */

/* Returns the oldest queued computation, or null. */
struct computation *weft__compute_pool_take(struct compute_pool *pool);
void weft__compute_pool_count_finished(struct compute_pool *pool);

/* Whether each worker that is awake can have a CPU. */
bool weft__compute_pool_may_spin(struct compute_pool *pool);

static inline void compute_pool_wake_joiners(struct compute_pool *pool)
{
    /* A joiner counts itself and then reads is_done; a thief sets that and then reads this. All
     * four are seq_cst. */
    if (shared_load(&pool->sleeping_joiner_count, seq_cst))
        notify_event_count(&pool->sleeping_joiner_count);
}

#endif
