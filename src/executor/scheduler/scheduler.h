/* The state that a runtime's workers share. docs/architecture.md defines the terms. */
#ifndef WEFT_EXECUTOR_SCHEDULER_SCHEDULER_H
#define WEFT_EXECUTOR_SCHEDULER_SCHEDULER_H

#include "base/clock.h"
#include "base/event_count.h"
#include "executor/scheduler/injector.h"
#include "executor/scheduler/poll_hooks.h"
#include "executor/scheduler/reclaim.h"
#include "executor/task/owned_tasks.h"
#include "future/runtime_handle.h"

struct reactor;

/* The bound on how long a stalled worker's tasks wait while another worker is idle. */
constexpr weft_duration DEFAULT_PARK_TIMEOUT = WEFT_MILLISECONDS(1);

/* The ids of the owned-task lists. Each worker's is FIRST_WORKER_OWNER_ID plus its index. */
enum : unsigned { NON_WORKER_OWNER_ID = 1, FIRST_WORKER_OWNER_ID };

enum : uint64_t { ADMISSIONS_CLOSED = 1, ONE_ADMISSION = 2 };

struct scheduler {
    /* Fixed after weft__scheduler_init, except `shutdown_level` and the enabled hooks, which seldom
     * change. */
    weft_runtime *runtime;
    struct worker *workers;
    unsigned worker_count;
    unsigned cpu_count;
    weft_duration park_timeout;
    struct virtual_clock *virtual_clock; /* of its worker, or null */
    SHARED(enum cancellation) shutdown_level;
    struct poll_hooks hooks;
    struct block_cache allocator_cache; /* sends its threads' allocations to config.allocator */

    struct parking parking;
    struct injector injector;
    struct owned_tasks non_worker_tasks;
    OWN_CACHE_LINE reclaim_domain reclaim;

    /* Counts the spawns that were not made by a task on a worker. */
    OWN_CACHE_LINE SHARED(uint64_t) admissions;
    SHARED(uint64_t) reinjection_count; /* of other pushes to the injector; it orders nothing */

    OWN_CACHE_LINE SHARED(bool) is_worker_borrowed; /* by a caller, if it is single-threaded */
    unsigned thread_count;                          /* started, and not yet joined */
};

/* `scheduler` is zeroed, but for the fixed fields down to `virtual_clock`. */
void weft__scheduler_init(struct scheduler *scheduler, struct reactor *reactor);
void weft__scheduler_destroy(struct scheduler *scheduler);

/* One thread at a time may call these two. After a failed start, some workers may be running. */
[[nodiscard]] int weft__scheduler_start_workers(struct scheduler *scheduler);
/* For a scheduler that has no tasks left. */
void weft__scheduler_stop_workers(struct scheduler *scheduler);

/* Refuses new tasks, and cancels every later poll at `level`. Returns false if it was that high. */
bool weft__scheduler_raise_shutdown_level(struct scheduler *scheduler, enum cancellation level);
void weft__scheduler_wake_all(struct scheduler *scheduler);

/* During a shutdown: whether any task, other than a job, has not ended. */
bool weft__scheduler_has_tasks(struct scheduler *scheduler);

static inline enum cancellation scheduler_get_shutdown_level(struct scheduler *scheduler)
{
    /* Pairs with weft__scheduler_raise_shutdown_level, as a push does with parking. */
    return shared_load(&scheduler->shutdown_level, seq_cst);
}

static inline bool scheduler_is_worker_borrowed(struct scheduler *scheduler)
{
    return shared_load(&scheduler->is_worker_borrowed, seq_cst); /* pairs with its store */
}

/* Whether it is single-threaded, and no thread is running its worker. */
static inline bool scheduler_is_inactive(struct scheduler *scheduler)
{
    return scheduler->runtime->config.single_threaded && !scheduler_is_worker_borrowed(scheduler);
}

/* The time on the scheduler's clock, from any thread. `read_clock` gives the real time. */
static inline int64_t scheduler_get_time(struct scheduler *scheduler,
                                         weft_instant (*read_clock)(void))
{
    return unlikely(scheduler->virtual_clock) ? shared_load(&scheduler->virtual_clock->now, relaxed)
                                              : read_clock().nanoseconds;
}

/* For a task that is counted as spawned already. The caller owns its scheduled bit. */
static inline void scheduler_reinject(struct scheduler *scheduler, struct task *task)
{
    shared_add(&scheduler->reinjection_count, 1, relaxed);
    weft__injector_push(&scheduler->injector, &scheduler->parking, task);
}

/* Notified during a shutdown whenever some work has ended. */
static inline struct event_count *scheduler_get_progress_event(struct scheduler *scheduler)
{
    return weft__get_event_count(scheduler);
}

static inline void scheduler_report_progress(struct scheduler *scheduler)
{
    if (unlikely(scheduler_get_shutdown_level(scheduler)))
        weft__event_count_notify(scheduler_get_progress_event(scheduler));
}

/* The same from a thread that is no worker. The shutdown of a single-threaded runtime may be parked
 * as its polling worker. */
static inline void scheduler_report_external_progress(struct scheduler *scheduler)
{
    scheduler_report_progress(scheduler);
    if (scheduler_get_shutdown_level(scheduler) && scheduler->runtime->config.single_threaded)
        weft_waker_wake_by_ref(scheduler->parking.poller_waker);
}

#endif
