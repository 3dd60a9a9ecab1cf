/*
 * The simplest futures. They are for C only.
 *
 * Errors: none of its own.
 * Ownership: nothing to own but the future.
 * Cancellation: ends at once.
 * Threads: any.
 */
#ifndef WEFT_SIMPLE_H
#define WEFT_SIMPLE_H

#include <weft/detail/preprocessor.h>
#include <weft/future.h>

/**
 * weft_future(T) weft_ready(T, [T value])
 *
 * Gives `value`, which is left out for void.
 *
 * Ownership: copies `value`, which is plain data: it has no destructor.
 */
#define weft_ready(...) WEFT_BY_EMPTINESS_(WEFT_READY_, WEFT_AFTER_FIRST_(__VA_ARGS__))(__VA_ARGS__)

/**
 * weft_future(T) weft_failed(T, int error)
 *
 * Fails at its first poll. Aborts if `error` is not a negative errno.
 *
 * Errors: `error`.
 */
#define weft_failed(T, error) WEFT_TYPED_(T, weft_failed_(WEFT_LAYOUT_(T), error))

/**
 * weft_future(T) weft_pending(T)
 *
 * Never ends, unless it is cancelled.
 */
#define weft_pending(T) WEFT_TYPED_(T, weft_poll_fn_(WEFT_LAYOUT_(T), NULL, NULL))

/** As the `poll` of a weft_future_vtable, with the caller's own state in place of a future. */
typedef int weft_poll_function(void *state, weft_context *cx, void *result);

/**
 * weft_future(T) weft_poll_fn(T, weft_poll_function *poll, void *state)
 *
 * Calls `poll` at each poll.
 *
 * Errors: those of `poll`.
 * Ownership: borrows `state`. The result has no destructor.
 */
#define weft_poll_fn(T, poll, state) WEFT_TYPED_(T, weft_poll_fn_(WEFT_LAYOUT_(T), poll, state))

/* ---- Behind the macros ---- */

#define WEFT_LAYOUT_(T) WEFT_SIZE_OF_(T), _Alignof(WEFT_STORAGE_(T))
#define WEFT_READY_EMPTY_(T) WEFT_TYPED_(T, weft_ready_(0, 1, WEFT_IF_SAME_(T, void, NULL)))
#define WEFT_READY_FULL_(T, ...)                                                                   \
    WEFT_TYPED_(T, weft_ready_(WEFT_LAYOUT_(T), (const void *)(__typeof__(T)[]){__VA_ARGS__}))

WEFT_API
WEFT_MUST_USE weft_future_header *weft_ready_(size_t size, size_t align, const void *value);
WEFT_API WEFT_MUST_USE weft_future_header *weft_failed_(size_t size, size_t align, int error);
WEFT_API WEFT_MUST_USE weft_future_header *weft_poll_fn_(size_t size, size_t align,
                                                         weft_poll_function *poll, void *state);

#endif
