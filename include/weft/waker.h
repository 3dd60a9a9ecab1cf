/*
 * Wakers: how a pending future asks to be polled again.
 *
 * Errors: none.
 * Threads: any.
 */
#ifndef WEFT_WAKER_H
#define WEFT_WAKER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct weft_waker_vtable weft_waker_vtable;

/** An owned reference to whatever polls a future. A zeroed waker is valid, and does nothing. */
typedef struct weft_waker {
    void *data;
    const weft_waker_vtable *vtable;
} weft_waker;

/** An executor's side of a waker. Any thread may call these, and none may poll or fail. */
struct weft_waker_vtable {
    /** Makes another reference, and returns its `data`. */
    void *(*clone)(void *data);
    /** Asks for a poll, and releases the reference. */
    void (*wake)(void *data);
    /** Asks for a poll, and keeps the reference. */
    void (*wake_by_ref)(void *data);
    /** Releases the reference. */
    void (*drop)(void *data);
};

/** A waker that does nothing, for polling by hand. Ownership: nothing to own. */
static inline weft_waker weft_waker_noop(void)
{
    weft_waker waker = {NULL, NULL};
    return waker;
}

/** Returns a new reference. Ownership: the caller must wake or drop it, and keeps the old one. */
static inline weft_waker weft_waker_clone(weft_waker waker)
{
    if (waker.vtable)
        waker.data = waker.vtable->clone(waker.data);
    return waker;
}

/**
 * Asks for a poll, which sees all that the caller wrote before.
 *
 * Waking a task only queues it, and is harmless after the task or its runtime has ended.
 *
 * Ownership: consumes the waker.
 */
static inline void weft_waker_wake(weft_waker waker)
{
    if (waker.vtable)
        waker.vtable->wake(waker.data);
}

/** As weft_waker_wake. Ownership: the caller keeps the waker. */
static inline void weft_waker_wake_by_ref(weft_waker waker)
{
    if (waker.vtable)
        waker.vtable->wake_by_ref(waker.data);
}

/** Releases a reference without waking. Ownership: consumes the waker. */
static inline void weft_waker_drop(weft_waker waker)
{
    if (waker.vtable)
        waker.vtable->drop(waker.data);
}

/** Whether the two are known to wake the same thing. Ownership: borrows both. */
static inline bool weft_waker_will_wake(weft_waker a, weft_waker b)
{
    return a.data == b.data && a.vtable == b.vtable;
}

/**
 * Makes `*stored` a clone of `current`, unless it is one, and drops the waker that it held.
 *
 * Ownership: borrows `current`. The caller must wake or drop `*stored`.
 */
static inline void weft_waker_update(weft_waker *stored, weft_waker current)
{
    if (!weft_waker_will_wake(*stored, current)) {
        weft_waker previous = *stored;
        *stored = weft_waker_clone(current);
        weft_waker_drop(previous);
    }
}

#endif
