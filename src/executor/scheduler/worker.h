/* A worker: its run queues, and the state behind its choice of the next task. */
#ifndef WEFT_EXECUTOR_SCHEDULER_WORKER_H
#define WEFT_EXECUTOR_SCHEDULER_WORKER_H

#include "executor/scheduler/context.h"
#include "executor/scheduler/deque.h"
#include "executor/scheduler/steal.h"
#include "reactor/driver.h"

enum run_queue : unsigned {
    QUEUE_LIFO, /* spawns and join wakes: recursion stays fast and small */
    QUEUE_FIFO, /* other wakes and yields: services stay fair */
    QUEUE_COUNT,
};

/* What adapts a worker's spinning and parking to the load. */
struct idle_state {
    bool expects_wake; /* it has started a blocking job since it last spun */
    unsigned failed_spin_count;
    weft_duration throttle_timeout;
    int64_t throttle_deadline;
    unsigned last_vacancy_count;
};

struct worker {
    /* Shared with other threads. */
    struct deque queues[QUEUE_COUNT];
    struct owned_tasks owned_tasks;
    reclaimer reclaimer;

    /* Written by the worker's thread alone. A shutdown reads the first two counts, and the rest are
     * metrics. */
    OWN_CACHE_LINE SHARED(uint64_t) spawned_count;
    SHARED(uint64_t) completed_count;
    SHARED(uint64_t) poll_count, steal_count, stolen_task_count, park_count, injected_task_count;
    struct scheduler_context context;
    struct reactor_driver driver;
    const struct task *awaited_task; /* by the weft_block_on that has borrowed this worker */

    int remaining_polls[QUEUE_COUNT]; /* in the current round */
    int polls_per_tick;
    uint64_t next_tick_poll_count;
    int64_t last_tick_time;
    int64_t next_aging_time;
    int64_t top_at_last_aging; /* of the LIFO queue, or -1 if that was empty */

    struct idle_state idle;
    struct steal_state steal;
    pthread_t thread;
};

void weft__worker_init(struct worker *worker, struct scheduler *scheduler, struct reactor *reactor);

static inline unsigned worker_get_index(const struct worker *worker)
{
    return worker->owned_tasks.id - FIRST_WORKER_OWNER_ID;
}

/* From another thread, this is a hint. */
static inline int64_t worker_count_queued(struct worker *worker)
{
    return deque_get_size(&worker->queues[QUEUE_LIFO]) +
           deque_get_size(&worker->queues[QUEUE_FIFO]);
}

/* ---- For the thread that has entered the worker's context ---- */

/* Polls a bounded number of tasks. Returns false if it ran out of them. */
bool weft__worker_run(struct worker *worker);

/* For a caller that chooses the task itself, and owns its scheduled bit. */
void weft__worker_poll(struct worker *worker, struct task *task);

/*
 * For a worker whose queues are empty: searches and parks until it has tasks again. Returns false
 * once the scheduler has stopped.
 *
 * The worker of a single-threaded runtime parks at most once, and not past `deadline`, since its
 * caller has other conditions to check.
 */
bool weft__worker_find_work(struct worker *worker, weft_instant deadline);

/* Moves the injector's tasks to the FIFO queue. Returns whether there were any. */
bool weft__worker_take_injected(struct worker *worker);

/* Frees the memory that a burst of work left in the worker's deques. */
void weft__worker_shrink(struct worker *worker);

static inline void worker_schedule_tick(struct worker *worker)
{
    worker->next_tick_poll_count =
        shared_load(&worker->poll_count, relaxed) + (uint64_t)worker->polls_per_tick;
}

static inline void increment_counter(SHARED(uint64_t) *counter, uint64_t amount)
{
    /* Release pairs with the loads in weft__scheduler_has_tasks. */
    shared_store(counter, shared_load(counter, relaxed) + amount, release);
}

/* The caller owns the task's scheduled bit. */
static inline void worker_push_without_unpark(struct worker *worker, struct task *task,
                                              enum run_queue queue)
{
    DEBUG_ASSERT(get_current_context() == &worker->context);
    if (unlikely(!deque_push(&worker->queues[queue], task)))
        scheduler_reinject(worker->context.scheduler, task);
}

/* The worker runs a single queued task next, so a hand-off between two tasks wakes no thread. */
static inline void worker_unpark_for_backlog(struct worker *worker)
{
    struct parking *parking = &worker->context.scheduler->parking;
    if (unlikely(parking_should_unpark(parking)) && worker_count_queued(worker) > 1)
        weft__parking_unpark_one(parking);
}

static ALWAYS_INLINE void worker_push(struct worker *worker, struct task *task,
                                      enum run_queue queue)
{
    worker_push_without_unpark(worker, task, queue);
    worker_unpark_for_backlog(worker);
}

#endif
