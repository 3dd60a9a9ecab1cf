/*
 * Waiting for time to pass. No timer is early, and arming or cancelling one takes constant time.
 *
 * A duration counts from the future's first poll.
 *
 * Errors of a future: if it has to wait, -ENXIO if its context names no runtime, and -ESHUTDOWN
 * once that runtime has shut down.
 * Threads: any.
 */
#ifndef WEFT_TIMER_H
#define WEFT_TIMER_H

#include <weft/detail/preprocessor.h>
#include <weft/future.h>
#include <weft/time.h>

/** Waits for `duration`, which may be 0 or less. Cancellation: ends at once. */
WEFT_API WEFT_MUST_USE weft_future(void) weft_sleep(weft_duration duration);

/** Waits until `deadline`. Cancellation: ends at once. */
WEFT_API WEFT_MUST_USE weft_future(void) weft_sleep_until(weft_instant deadline);

/**
 * weft_future(T) weft_timeout(weft_future(T) future, weft_duration duration, [bool *expired])
 *
 * Polls an unstarted future or a join handle, at least once. When the time is up it cancels the
 * future, and waits for that to end.
 *
 * `*expired` is cleared at once, and set only if the status is this timeout's own -ETIMEDOUT,
 * rather than one from inside.
 *
 * Errors: also the future's; -ETIMEDOUT when the time is up, unless a result or a real error comes
 * meanwhile and is delivered instead; -ELOOP as weft_join.
 * Ownership: consumes the future, and borrows `expired`.
 * Cancellation: cancels the future, and waits for it.
 */
#define weft_timeout(future, ...)                                                                  \
    WEFT_TYPED_(WEFT_RESULT_OF(future),                                                            \
                weft_timeout_(WEFT_HEADER_(future), WEFT_LAST_OPTIONAL_(__VA_ARGS__)))

/**
 * weft_future(T) weft_timeout_at(weft_future(T) future, weft_instant deadline, [bool *expired])
 *
 * As weft_timeout, until an instant.
 *
 * Errors: as weft_timeout.
 * Ownership: as weft_timeout.
 * Cancellation: as weft_timeout.
 */
#define weft_timeout_at(future, ...)                                                               \
    WEFT_TYPED_(WEFT_RESULT_OF(future),                                                            \
                weft_timeout_at_(WEFT_HEADER_(future), WEFT_LAST_OPTIONAL_(__VA_ARGS__)))

/** A deadline that can be moved while it is awaited. A zeroed one is never due. It needs no
 * destructor, and must not move while it is awaited. */
typedef struct weft_timer {
    WEFT_OPAQUE_(8);
} weft_timer;

/**
 * Sets the deadline, for present and later waits. Putting it off costs one atomic operation.
 *
 * Ownership: borrows the timer.
 */
WEFT_API WEFT_NONNULL_(1) void weft_timer_reset(weft_timer *timer, weft_instant deadline);

/**
 * Waits until the timer's deadline, wherever that is by then.
 *
 * Ownership: borrows the timer.
 * Cancellation: ends at once.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_timer_wait(weft_timer *timer);

/** What an interval does after a tick that was taken a whole period late, or more. */
typedef enum weft_missed_ticks {
    /** Drop the ticks that were missed, and keep to the schedule. */
    WEFT_TICKS_SKIP,
    /** Give each of them, at once. */
    WEFT_TICKS_BURST,
    /** Drop them, and start a new schedule from now. */
    WEFT_TICKS_DELAY,
} weft_missed_ticks;

/** A schedule of ticks that does not drift, for one wait at a time. Only `period` must be set. */
typedef struct weft_interval {
    weft_duration period;
    weft_missed_ticks missed;
    /** The next tick. Zero means one period after the first wait begins. */
    weft_instant next;
} weft_interval;

/**
 * Waits for the next tick, and gives the instant at which it was due.
 *
 * Errors: also -EINVAL unless the period is positive.
 * Ownership: borrows the interval.
 * Cancellation: takes no tick.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(weft_instant)
weft_interval_tick(weft_interval *interval);

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE weft_future_header *weft_timeout_(weft_future_header *future,
                                                         weft_duration duration, bool *expired);
WEFT_API WEFT_MUST_USE weft_future_header *weft_timeout_at_(weft_future_header *future,
                                                            weft_instant deadline, bool *expired);

#endif
