/* A value that is made once, by whichever task needs it first. Threads: any. */
#ifndef WEFT_ONCE_H
#define WEFT_ONCE_H

#include <weft/future.h>

typedef struct weft_once_ {
    WEFT_OPAQUE_(4);
} weft_once_;

/**
 * A cell for a T. A zeroed one is empty. Its owner destroys the value, if weft_once_get shows one.
 */
#define weft_once(T)                                                                               \
    struct {                                                                                       \
        weft_once_ state_;                                                                         \
        __typeof__(T) value_;                                                                      \
    }

/**
 * T *weft_once_get(weft_once(T) *cell)
 *
 * The value, or NULL if there is none yet.
 *
 * Errors: none.
 * Ownership: lends the value, which stays the cell's.
 */
#define weft_once_get(cell)                                                                        \
    ((__typeof__(&(cell)->value_))weft_once_get_(&(cell)->state_,                                  \
                                                 offsetof(__typeof__(*(cell)), value_)))

/**
 * weft_future(T *) weft_once_get_or_make(weft_once(T) *cell, weft_future(T) make)
 *
 * Gives the value. If there is none, it runs `make` for one, or waits for the caller that is doing
 * so; otherwise `make` is discarded. If `make` fails or is cancelled, the cell stays empty and the
 * next caller tries.
 *
 * Errors: that of its own `make`, or -ELOOP as weft_join.
 * Ownership: consumes `make`, borrows the cell, and lends the value.
 * Cancellation: ends a wait at once, or cancels `make` if that has started.
 */
#define weft_once_get_or_make(cell, make)                                                          \
    WEFT_TYPED_(__typeof__(&(cell)->value_),                                                       \
                weft_once_get_or_make_(&(cell)->state_, offsetof(__typeof__(*(cell)), value_),     \
                                       WEFT_FUTURE_OF_(__typeof__((cell)->value_), make)))

/* ---- Behind the macros ---- */

WEFT_API void *weft_once_get_(weft_once_ *state, size_t value_offset);
WEFT_API WEFT_MUST_USE weft_future_header *
weft_once_get_or_make_(weft_once_ *state, size_t value_offset, weft_future_header *make);

#endif
