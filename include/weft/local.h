/*
 * Task-local values: what a thread-local variable is to a thread. They are for C only.
 *
 * Threads: any.
 */
#ifndef WEFT_LOCAL_H
#define WEFT_LOCAL_H

#include <weft/future.h>

/** The type of a key, which is known by its address: `static weft_local(int) request_id;`. */
#define weft_local(T) __typeof__(__typeof__(T) (*)(struct weft_binding_ *))

/**
 * weft_future(R) weft_with_local(weft_local(T) *key, T value, weft_future(R) future)
 *
 * Runs an unstarted future with a value for the key. All that it awaits sees the value, and so do
 * the children of its scopes; other tasks and jobs do not. An inner value hides an outer one.
 *
 * Errors: the future's, or -ELOOP as weft_join.
 * Ownership: consumes the future, and copies `value`, which has no destructor.
 * Cancellation: cancels the future.
 */
#define weft_with_local(key, value, future)                                                        \
    WEFT_TYPED_(WEFT_RESULT_OF(future),                                                            \
                weft_with_local_((const void *)(key),                                              \
                                 (const void *)(WEFT_LOCAL_TYPE_(key)[]){value},                   \
                                 sizeof(WEFT_LOCAL_TYPE_(key)), _Alignof(WEFT_LOCAL_TYPE_(key)),   \
                                 WEFT_IS_POINTER_(value), WEFT_HEADER_(future)))

/**
 * T *weft_local_get(weft_local(T) *key)
 *
 * The running async function's value, or NULL if it has none. Plain functions that it calls may
 * ask.
 *
 * Errors: none.
 * Ownership: lends the value, which lasts until its weft_with_local ends.
 */
#define weft_local_get(key) ((WEFT_LOCAL_TYPE_(key) *)weft_local_get_((const void *)(key)))

/* ---- Behind the macros ---- */

#define WEFT_LOCAL_TYPE_(key) __typeof__((*(key))((struct weft_binding_ *)0))

WEFT_API WEFT_MUST_USE weft_future_header *weft_with_local_(const void *key, const void *value,
                                                            size_t size, size_t align,
                                                            bool is_pointer,
                                                            weft_future_header *future);
WEFT_API void *weft_local_get_(const void *key);

#endif
