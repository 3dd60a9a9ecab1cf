/*
 * The FIFO queue of waiters that every synchronization primitive uses.
 *
 * A primitive consists of state, a lock and one or more wait queues. An operation on it is a future
 * that starts with a struct waiter. A wake dequeues a waiter and never transfers data: the
 * operation commits only in its own poll, and if it is cancelled first, it forwards the wake to the
 * next waiter.
 *
 * A waker may run user code, so none is cloned, woken or dropped under the lock. The primitive is
 * not accessed after the unlock, because a waiter may then have freed it.
 */
#ifndef WEFT_SYNC_WAIT_QUEUE_H
#define WEFT_SYNC_WAIT_QUEUE_H

#include "future/driver.h"
#include "sync/wake_list.h"

#include <ck_queue.h>

/* Transitions: new to queued, queued to either woken state, and back if the retry fails. */
enum waiter_state : uint8_t {
    WAITER_NEW,
    WAITER_QUEUED,
    WAITER_NOTIFIED, /* woken to retry the operation */
    WAITER_GRANTED,  /* woken with the resource reserved for it */
};

struct waiter {
    weft_future_header header;
    /* Set while the last poll was pending. Only the future itself accesses it. */
    bool is_registered;

    /* Under the primitive's lock. */
    enum waiter_state state;
    bool was_overtaken; /* by a new caller after a wake, so it is requeued at the front */
    size_t requested;   /* the number of permits, in a permit queue */
    weft_waker waker;
    CK_LIST_ENTRY(waiter) link;
};

/* A zeroed queue is empty. */
struct wait_queue {
    CK_LIST_HEAD(, waiter) waiters;
    struct waiter *last;
};

/* ---- Under the lock ---- */

static inline struct waiter *wait_queue_get_first(const struct wait_queue *queue)
{
    return queue->waiters.clh_first;
}

static inline void wait_queue_add(struct wait_queue *queue, struct waiter *waiter)
{
    DEBUG_ASSERT(waiter->state != WAITER_QUEUED);
    waiter->state = WAITER_QUEUED;
    if (!wait_queue_get_first(queue) || waiter->was_overtaken)
        CK_LIST_INSERT_HEAD(&queue->waiters, waiter, link);
    else
        CK_LIST_INSERT_AFTER(queue->last, waiter, link);
    if (!waiter->link.cle_next)
        queue->last = waiter;
}

/* Dequeues the first waiter, which must exist, and moves its waker to `wakes`. */
static inline void wait_queue_wake_first(struct wait_queue *queue, enum waiter_state state,
                                         struct wake_list *wakes)
{
    struct waiter *waiter = wait_queue_get_first(queue);
    DEBUG_ASSERT(waiter && waiter->state == WAITER_QUEUED);
    DEBUG_ASSERT(state == WAITER_NOTIFIED || state == WAITER_GRANTED);
    CK_LIST_REMOVE(waiter, link);
    waiter->state = state;
    wake_list_add(wakes, waiter->waker);
}

static inline void wait_queue_wake_all(struct wait_queue *queue, enum waiter_state state,
                                       struct wake_list *wakes)
{
    while (wait_queue_get_first(queue))
        wait_queue_wake_first(queue, state, wakes);
}

[[gnu::nonnull]] void weft__wake_all_and_unlock(struct wait_queue *queue, struct lock *lock);

/* For hot paths: the caller's stack frame needs no wake list. */
static ALWAYS_INLINE void wake_all_and_unlock(struct wait_queue *queue, struct lock *lock)
{
    if (wait_queue_get_first(queue))
        weft__wake_all_and_unlock(queue, lock);
    else
        lock_release(lock);
}

/* ---- An operation's future ---- */

/* A hot operation starts with an uninitialized waiter, and a vtable that has no destructor and
 * polls only the uncontended case. Its slow path calls this to install the full `vtable`. */
static inline void waiter_init(struct waiter *waiter, const weft_future_vtable *vtable)
{
    waiter->header.vtable = vtable;
    waiter->is_registered = false;
    waiter->state = WAITER_NEW;
    waiter->was_overtaken = false;
}

/* The `arguments` of a future whose waiter is followed by a pointer to its primitive. */
extern const weft_argument weft__waiter_arguments[];

/* Allocates such a future, with any later fields uninitialized. Returns null on failure. */
static ALWAYS_INLINE void *waiter_new(const weft_future_vtable *vtable, void *primitive)
{
    struct waiter *waiter = block_alloc(vtable->self.size, vtable->self.align);
    if (unlikely(!waiter))
        return nullptr;
    waiter_init(waiter, vtable);
    memcpy(waiter + 1, (void *)&primitive, sizeof primitive);
    return check_new_future(&waiter->header, weft_is_near_stack_(primitive));
}

/* Tries the operation, under the lock, for a waiter that is not queued. WEFT_PENDING queues it. */
typedef int waiter_try_function(struct waiter *waiter, void *result, struct wake_list *wakes);

/* Called under the lock for a waiter that is destroyed before its operation completes. Its `state`
 * is the one that it had until then. */
typedef void waiter_cancel_function(struct waiter *waiter, struct wake_list *wakes);

/*
 * Polls an operation. The waker must be cloned before the lock is acquired, so the clone is skipped
 * if `is_likely_ready` or the waiter is registered. If it proves necessary, a second iteration
 * stores it.
 */
static ALWAYS_INLINE int waiter_poll(struct waiter *waiter, struct lock *lock,
                                     struct wait_queue *queue, waiter_try_function *try_operation,
                                     bool is_likely_ready, weft_context *cx, void *result)
{
    ASSERT_NO_LOCK_HELD();
    for (bool has_waker = !waiter->is_registered && !is_likely_ready;; has_waker = true) {
        weft_waker local_waker = has_waker ? weft_waker_clone(cx->waker) : weft_waker_noop();
        struct wake_list wakes;
        lock_with_wake_list(lock, &wakes);
        int status = WEFT_PENDING;
        if (waiter->state != WAITER_QUEUED &&
            (status = try_operation(waiter, result, &wakes)) == WEFT_PENDING) {
            waiter->waker = local_waker;
            local_waker = weft_waker_noop();
            wait_queue_add(queue, waiter);
        } else if (status == WEFT_PENDING && has_waker) {
            weft_waker previous = waiter->waker;
            waiter->waker = local_waker;
            local_waker = previous;
        }
        bool is_finished =
            status != WEFT_PENDING || has_waker || weft_waker_will_wake(waiter->waker, cx->waker);
        unlock_and_wake(lock, &wakes);
        weft_waker_drop(local_waker);
        waiter->is_registered = status == WEFT_PENDING;
        if (is_finished)
            return status;
    }
}

[[gnu::nonnull(1, 2, 3)]] void weft__waiter_deregister(struct waiter *waiter, struct lock *lock,
                                                       struct wait_queue *queue,
                                                       waiter_cancel_function *on_cancel);

/* For an operation's destructor: deregisters a registered waiter. `on_cancel` may be null. */
static ALWAYS_INLINE void waiter_deregister(struct waiter *waiter, struct lock *lock,
                                            struct wait_queue *queue,
                                            waiter_cancel_function *on_cancel)
{
    if (unlikely(waiter->is_registered))
        weft__waiter_deregister(waiter, lock, queue, on_cancel);
}

#endif
