/* The seq_cst accesses of `paused_with` pair with those of the enabled hooks: see safepoint.h. */
#include "executor/instrument/safepoint.h"

#include "executor/scheduler/worker.h"

#include <unistd.h>

/* How long an inspector waits for a thread to reach a safepoint. */
constexpr weft_duration STOP_TIMEOUT = WEFT_MILLISECONDS(10);
constexpr useconds_t CHECK_INTERVAL_MICROSECONDS = 20;

/* ---- The scheduler's threads ---- */

static bool is_paused(struct safepoint *safepoint)
{
    return poll_hooks_is_enabled(&safepoint->scheduler->hooks, safepoint->hook_bit);
}

/* `task` is one whose scheduled bit the thread owns, or null. */
static void wait_while_paused(struct safepoint *safepoint, struct scheduler_context *context,
                              struct task *task)
{
    struct event_count *event = weft__get_event_count(safepoint);
    while (is_paused(safepoint)) {
        shared_store(&context->paused_with, task ? (void *)task : context, seq_cst);
        for (uint32_t epoch; epoch = weft__event_count_get_epoch(event), is_paused(safepoint);)
            weft__event_count_wait(event, epoch, weft_never());
        shared_store(&context->paused_with, nullptr, seq_cst);
    }
}

static void stop_with_task(void *safepoint, struct poll_event *event)
{
    wait_while_paused(safepoint, event->context, event->task);
}

static void stop_without_task(void *safepoint, struct scheduler_context *context)
{
    wait_while_paused(safepoint, context, nullptr);
}

void weft__safepoint_init(struct safepoint *safepoint, struct scheduler *scheduler)
{
    static const struct poll_hook hook = {.before_poll = stop_with_task,
                                          .after_poll = stop_with_task,
                                          .on_unpark = stop_without_task};
    DEBUG_ASSERT(scheduler->hooks.count == 0);
    *safepoint = (struct safepoint){
        .scheduler = scheduler,
        .hook_bit = poll_hooks_register(&scheduler->hooks, &hook, safepoint),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    weft__reclaim_register(&scheduler->reclaim, &safepoint->reclaimer);
}

/* ---- The inspector ---- */

struct thread_sample weft__sample_thread(struct scheduler_context *context)
{
    /* Acquire pairs with the releases around a poll. A thread cannot pass this task on. */
    struct task *polled = shared_load(&context->task, acquire);
    void *paused_with = shared_load(&context->paused_with, seq_cst);
    if (!paused_with)
        return (struct thread_sample){polled, false};
    return (struct thread_sample){paused_with == context ? nullptr : paused_with, true};
}

/* Between its first poll and its registration, a job is in no list. The wait is bounded, since a
 * job that has ended instead may be running destructors. */
struct thread_sample weft__sample_blocking_thread(struct blocking_thread *thread)
{
    for (weft_duration elapsed = 0;; elapsed += WEFT_MICROSECONDS(CHECK_INTERVAL_MICROSECONDS)) {
        /* Acquire pairs with the release in run_job. */
        bool has_unregistered_job = shared_load(&thread->has_unregistered_job, acquire);
        struct thread_sample sample = weft__sample_thread(&thread->context);
        if (sample.task || !has_unregistered_job || elapsed >= STOP_TIMEOUT)
            return sample;
        usleep(CHECK_INTERVAL_MICROSECONDS);
    }
}

static unsigned count_stopped_workers(struct scheduler *scheduler)
{
    unsigned count = 0;
    for (unsigned i = 0; i < scheduler->worker_count; i++)
        count += weft__sample_thread(&scheduler->workers[i].context).is_stopped;
    return count;
}

/* Only then is no task being moved from one queue to another. */
static bool have_workers_stopped(struct scheduler *scheduler)
{
    if (scheduler_is_inactive(scheduler) || weft__parking_is_stopped(&scheduler->parking))
        return true;
    struct scheduler_context *context = weft__find_context(scheduler);
    bool is_caller_worker = context && context->worker;
    struct worker_counts counts = weft__parking_count_workers(&scheduler->parking);
    return count_stopped_workers(scheduler) + is_caller_worker >= counts.running + counts.searching;
}

int weft__safepoint_pause(struct safepoint *safepoint)
{
    int status = weft__membarrier_register();
    if (status < 0)
        return status;
    pthread_mutex_lock(&safepoint->lock);
    poll_hooks_enable(&safepoint->scheduler->hooks, safepoint->hook_bit);
    if ((status = weft__membarrier_fence_threads()) < 0) {
        weft__safepoint_resume(safepoint);
        return status;
    }
    int64_t deadline = weft__get_real_time().nanoseconds + STOP_TIMEOUT;
    while (!have_workers_stopped(safepoint->scheduler) &&
           weft__get_real_time().nanoseconds < deadline)
        usleep(CHECK_INTERVAL_MICROSECONDS);
    return 0;
}

void weft__safepoint_resume(struct safepoint *safepoint)
{
    poll_hooks_disable(&safepoint->scheduler->hooks, safepoint->hook_bit);
    notify_event_count(safepoint);
    /* Otherwise one pause after another could stop the workers for ever. */
    while (count_stopped_workers(safepoint->scheduler))
        usleep(CHECK_INTERVAL_MICROSECONDS);
    pthread_mutex_unlock(&safepoint->lock);
}
