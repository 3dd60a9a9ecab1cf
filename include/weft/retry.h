/* Trying again, with pauses that grow. */
#ifndef WEFT_RETRY_H
#define WEFT_RETRY_H

#include <weft/async.h>
#include <weft/future.h>
#include <weft/time.h>

/** A policy, and the progress of one run of attempts. Zero means the default in every field. */
typedef struct weft_retry {
    /** How many attempts to make, the first included. The default is 5. */
    unsigned attempts;
    /** The first pause, which then doubles. The default is 100 ms. */
    weft_duration first_delay;
    /** The longest pause. The default is 10 seconds, or `first_delay` if that is more. */
    weft_duration max_delay;
    /** Whether an error deserves another attempt. By default each does. -ECANCELED never does. */
    bool (*should_retry)(void *user, int error);
    void *user;

    /** How many attempts have failed. */
    unsigned failures;
    int status_;
} weft_retry;

/**
 * WEFT_RETRY(weft_retry *retry, [T destination,] weft_future(T) future);
 *
 * As WEFT_TRY, but after an error it backs off, and evaluates and awaits `future` again. `retry`
 * points to a field of `my`.
 *
 * Errors: leaves with the last error when there is to be no other attempt, or as weft_back_off
 * fails.
 * Ownership: consumes each attempt's future. A result in `destination` is this function's.
 * Cancellation: cancels the attempt or the pause, and makes no other.
 * Threads: any, in the body of an async function, but not in WEFT_FINALLY.
 */
#define WEFT_RETRY(retry, ...)                                                                     \
    do {                                                                                           \
        for ((retry)->failures = 0;;) {                                                            \
            WEFT_BY_COUNT_(WEFT_ATTEMPT_, ~, __VA_ARGS__)((retry)->status_, __VA_ARGS__);          \
            if ((retry)->status_ == 0)                                                             \
                break;                                                                             \
            WEFT_TRY(weft_back_off(retry, (retry)->status_));                                      \
        }                                                                                          \
    } while (0)

/**
 * The step of a retry loop that you write yourself. Counts a failure and, if there is to be another
 * attempt, sleeps for a random time between half of the pause and the whole.
 *
 * Errors: `error` if there is to be no other attempt; -EINVAL for a negative delay or an `error`
 * that is none; or as weft_sleep.
 * Ownership: borrows `retry`.
 * Cancellation: ends at once.
 * Threads: any.
 */
WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) weft_future(void) weft_back_off(weft_retry *retry,
                                                                        int error);

#endif
