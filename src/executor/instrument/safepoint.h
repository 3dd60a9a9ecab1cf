/*
 * Pausing a scheduler's threads, so that another thread, the inspector, can read their tasks.
 *
 * A thread stores the task that it is about to poll, and then loads the enabled hooks; after the
 * poll it stores null, and loads them again. Each load is a safepoint: it stops there if this hook
 * is enabled. The inspector enables the hook, calls membarrier, which replaces those threads'
 * fences, and then samples each context.
 *
 * So from then on no poll starts and no polled task ends, and nothing waits for a long poll. A task
 * that is still being polled stays alive, but only its outermost frame's header can be read. Every
 * other task's frames are stable.
 *
 * A thread that has stopped sets its context's `paused_with`. It clears that and checks the
 * hook once more, and an inspector enables the hook and then reads that, all sequentially
 * consistent. So the next inspector never mistakes a thread that is resuming for a stopped one.
 */
#ifndef WEFT_EXECUTOR_INSTRUMENT_SAFEPOINT_H
#define WEFT_EXECUTOR_INSTRUMENT_SAFEPOINT_H

#include "executor/blocking/pool.h"

struct safepoint {
    struct scheduler *scheduler;
    unsigned hook_bit;
    pthread_mutex_t lock; /* held during a pause */
    reclaimer reclaimer;  /* for the inspector to read deques with */
};

/* It must be the first hook registered, so that its checks enclose the other hooks. */
void weft__safepoint_init(struct safepoint *safepoint, struct scheduler *scheduler);

/* It serialises inspectors. It returns 0, or an error with nothing paused. */
[[nodiscard]] int weft__safepoint_pause(struct safepoint *safepoint);
void weft__safepoint_resume(struct safepoint *safepoint);

struct thread_sample {
    struct task *task; /* whose scheduled bit the thread owns, or null */
    bool is_stopped;
};

/* During a pause. */
struct thread_sample weft__sample_thread(struct scheduler_context *context);
struct thread_sample weft__sample_blocking_thread(struct blocking_thread *thread);

#endif
