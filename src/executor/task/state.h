/*
 * A task's state word, and every transition of it. docs/architecture.md has the diagram.
 *
 * The thread that sets SCHEDULED owns that bit, and must queue the task. Ownership passes through
 * the queue to the thread that polls, which alone may access the frame. A wake that finds the bit
 * set sets NOTIFIED instead. A poll checks that as it starts and as it suspends, so queueing and
 * starting need no transition of their own.
 *
 * The task's memory is freed once it is COMPLETE, with no HANDLE and no references. So the
 * scheduler holds no reference, and a poll may count clones of its own waker privately and add them
 * as it ends: until then the count, in the top bits, may harmlessly wrap below zero.
 *
 * Every write is a release and every read an acquire, unless it says otherwise. They pair with each
 * other, to order a waker's writes before the next poll, one poll before the next, the result
 * before its reader, and all use of the task before it is freed.
 */
#ifndef WEFT_EXECUTOR_TASK_STATE_H
#define WEFT_EXECUTOR_TASK_STATE_H

#include "base/atomic.h"
#include "base/panic.h"

#include <stdint.h>

typedef SHARED(uint64_t) task_state;

enum task_flag : uint64_t {
    TASK_SCHEDULED = 1 << 0,
    TASK_NOTIFIED = 1 << 1,
    TASK_COMPLETE = 1 << 2,
    TASK_CANCELLED = 1 << 3,
    TASK_HANDLE = 1 << 4,      /* the join handle exists, and will take the result */
    TASK_JOIN_WAKER = 1 << 5,  /* the handle has lent its waker to the task */
    TASK_WAITED = 1 << 6,      /* a pending weft_task_wait is using the join waker */
    TASK_REFUSED = 1 << 7,     /* the runtime could not start it */
    TASK_JOB = 1 << 8,         /* it has a thread to itself, which waits for its wakes */
    TASK_BORROWING = 1 << 9,   /* only its parent cancels it, until a shutdown's deadline */
    TASK_UNSHIELDED = 1 << 10, /* a job that may be cancelled in the queue, so it began REVOCABLE */
    TASK_REVOCABLE = 1 << 11,  /* a queued job: the thread that clears this owns SCHEDULED */
    TASK_SCOPED = 1 << 12,     /* a scope's child, whose join waker never changes */
    TASK_REFERENCE = 1 << 16,
};

static inline uint64_t task_state_load(task_state *state)
{
    return shared_load(state, acquire);
}

static inline uint64_t get_reference_count(uint64_t word)
{
    return word / TASK_REFERENCE;
}

static inline bool is_task_unreferenced(uint64_t word)
{
    return (word & (TASK_COMPLETE | TASK_HANDLE)) == TASK_COMPLETE && !get_reference_count(word);
}

static inline bool is_task_runnable(uint64_t word)
{
    return (word & (TASK_SCHEDULED | TASK_COMPLETE)) == TASK_SCHEDULED;
}

/* ---- By any thread that has a reference or the handle ---- */

static inline void task_state_retain(task_state *state)
{
    shared_add(state, TASK_REFERENCE, relaxed); /* publishes nothing */
}

/* Returns whether the caller must free the task. */
static inline bool task_state_release(task_state *state)
{
    uint64_t old = shared_sub(state, TASK_REFERENCE, acq_rel);
    DEBUG_ASSERT(is_task_runnable(old) || get_reference_count(old) > 0);
    return is_task_unreferenced(old - TASK_REFERENCE);
}

enum wake_action : uint8_t { WAKE_NOTHING, WAKE_QUEUE_TASK, WAKE_RESUME_JOB, WAKE_FREE };

/* Also releases `reference_count` references. It always writes: a redundant wake must publish too.
 */
static inline enum wake_action task_state_wake(task_state *state, uint64_t reference_count)
{
    uint64_t old = shared_load(state, relaxed); /* only a guess for the CAS */
    uint64_t next;
    do {
        uint64_t flag = old & TASK_SCHEDULED ? TASK_NOTIFIED : TASK_SCHEDULED;
        next = (old | flag) - reference_count * TASK_REFERENCE;
    } while (!shared_cas(state, &old, next, acq_rel, relaxed));
    DEBUG_ASSERT(is_task_runnable(old) || get_reference_count(old) >= reference_count);

    if (!(old & TASK_SCHEDULED))
        return old & TASK_JOB ? WAKE_RESUME_JOB : WAKE_QUEUE_TASK;
    return is_task_unreferenced(next) ? WAKE_FREE : WAKE_NOTHING;
}

/* Returns whether this is the first request, which the caller must follow with a wake. */
static inline bool task_state_cancel(task_state *state)
{
    return !(task_state_load(state) & (TASK_CANCELLED | TASK_COMPLETE)) &&
           !(shared_or(state, TASK_CANCELLED, acq_rel) & TASK_CANCELLED);
}

/* Returns whether the caller has become the owner of a queued job's scheduled bit. */
static inline bool task_state_claim(task_state *state)
{
    return task_state_load(state) & TASK_REVOCABLE &&
           shared_and(state, ~TASK_REVOCABLE, acq_rel) & TASK_REVOCABLE;
}

/* ---- By the owner of the scheduled bit ---- */

static inline uint64_t task_state_begin_poll(task_state *state)
{
    uint64_t word = task_state_load(state);
    if (word & TASK_NOTIFIED)
        word = shared_and(state, ~TASK_NOTIFIED, acq_rel);
    DEBUG_ASSERT(is_task_runnable(word) && !(word & TASK_REVOCABLE));
    return word;
}

static inline void task_state_mark_refused(task_state *state)
{
    shared_or(state, TASK_REFUSED, relaxed); /* task_state_complete publishes it */
}

/* After a pending poll. Returns false, and stays scheduled, if the task was woken meanwhile. */
static inline bool task_state_suspend(task_state *state, uint64_t clone_count, bool woke_itself)
{
    uint64_t old = shared_load(state, relaxed); /* the next task_state_begin_poll acquires */
    DEBUG_ASSERT(is_task_runnable(old));
    while (!woke_itself && !(old & TASK_NOTIFIED)) {
        uint64_t next = old - TASK_SCHEDULED + clone_count * TASK_REFERENCE;
        if (shared_cas(state, &old, next, acq_rel, relaxed))
            return true;
    }
    if (clone_count)
        shared_add(state, clone_count * TASK_REFERENCE, acq_rel);
    return false;
}

/*
 * Returns the new word, in which SCHEDULED stays set permanently. With JOIN_WAKER, the caller has
 * gained a reference, to hold while it takes the waker. Without HANDLE, it must destroy the result.
 */
static inline uint64_t task_state_complete(task_state *state, uint64_t clone_count)
{
    uint64_t old = task_state_load(state);
    for (;;) {
        DEBUG_ASSERT(is_task_runnable(old));
        uint64_t reference_count = clone_count + (old & TASK_JOIN_WAKER ? 1 : 0);
        uint64_t next = (old | TASK_COMPLETE) + reference_count * TASK_REFERENCE;
        /* No other thread can see a task that is about to be unreferenced. */
        if (is_task_unreferenced(next) || shared_cas(state, &old, next, acq_rel, acquire))
            return next;
    }
}

/* ---- By the handle ---- */

/* Sets and clears flags, or returns false and changes nothing if the task is complete. */
static inline bool task_state_change_unless_complete(task_state *state, uint64_t set,
                                                     uint64_t clear)
{
    uint64_t old = task_state_load(state);
    do {
        if (old & TASK_COMPLETE)
            return false;
        DEBUG_ASSERT(!(old & set) && (old & clear) == clear);
    } while (!shared_cas(state, &old, (old | set) & ~clear, acq_rel, acquire));
    return true;
}

static inline bool task_state_lend_waker(task_state *state)
{
    return task_state_change_unless_complete(state, TASK_JOIN_WAKER, 0);
}

static inline bool task_state_reclaim_waker(task_state *state)
{
    return task_state_change_unless_complete(state, 0, TASK_JOIN_WAKER);
}

/* Leaves the result to the task, or returns false if it has completed. */
static inline bool task_state_detach(task_state *state)
{
    return task_state_change_unless_complete(state, 0, TASK_HANDLE);
}

/* For a complete task. Returns whether the caller must free it. */
static inline bool task_state_drop_handle(task_state *state)
{
    uint64_t word = task_state_load(state);
    DEBUG_ASSERT(word & TASK_COMPLETE && word & TASK_HANDLE);
    return !get_reference_count(word) ||
           is_task_unreferenced(shared_sub(state, TASK_HANDLE, acq_rel) - TASK_HANDLE);
}

/* Returns false if another wait is pending. */
static inline bool task_state_begin_wait(task_state *state)
{
    return !(shared_or(state, TASK_WAITED, acq_rel) & TASK_WAITED);
}

static inline void task_state_end_wait(task_state *state)
{
    uint64_t old = shared_and(state, ~TASK_WAITED, acq_rel);
    DEBUG_ASSERT(old & TASK_WAITED);
}

#endif
