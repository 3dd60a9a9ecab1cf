/* The monotonic clock. All of its arithmetic saturates. Threads: any. */
#ifndef WEFT_TIME_H
#define WEFT_TIME_H

#include <stdint.h>
#include <weft/detail/api.h>

/** A length of time, in nanoseconds. */
typedef int64_t weft_duration;

/**
 * weft_duration WEFT_MICROSECONDS(number n)
 *
 * `n` microseconds. It is any number, a fraction too. Given a constant, this is one.
 */
#define WEFT_MICROSECONDS(n) WEFT_SCALE_(n, 1000)

/**
 * weft_duration WEFT_MILLISECONDS(number n)
 *
 * As WEFT_MICROSECONDS, for milliseconds.
 */
#define WEFT_MILLISECONDS(n) WEFT_SCALE_(n, 1000000)

/**
 * weft_duration WEFT_SECONDS(number n)
 *
 * As WEFT_MICROSECONDS, for seconds.
 */
#define WEFT_SECONDS(n) WEFT_SCALE_(n, 1000000000)

/** A point on CLOCK_MONOTONIC. It is a struct so that a duration cannot pass for one. */
typedef struct weft_instant {
    int64_t nanoseconds;
} weft_instant;

/** The present instant. */
WEFT_API weft_instant weft_now(void);

/** The instant `duration` from now. */
WEFT_API weft_instant weft_after(weft_duration duration);

/** A deadline that does not come. */
static inline weft_instant weft_never(void)
{
    weft_instant never = {INT64_MAX};
    return never;
}

/** The instant `duration` after `instant`. */
static inline weft_instant weft_later(weft_instant instant, weft_duration duration)
{
    if (__builtin_add_overflow(instant.nanoseconds, duration, &instant.nanoseconds))
        instant.nanoseconds = duration < 0 ? INT64_MIN : INT64_MAX;
    return instant;
}

/** The time from `start` to `end`, which is negative if `end` comes first. */
static inline weft_duration weft_between(weft_instant start, weft_instant end)
{
    weft_duration length;
    if (__builtin_sub_overflow(end.nanoseconds, start.nanoseconds, &length))
        return start.nanoseconds < 0 ? INT64_MAX : INT64_MIN;
    return length;
}

/* ---- Behind the macros ---- */

#define WEFT_SATURATE_(x)                                                                          \
    (__extension__((x) >= (__int128)1 << 63) ? INT64_MAX                                           \
     : (x) <= INT64_MIN                      ? INT64_MIN                                           \
                                             : (int64_t)(x))

/* A variable is evaluated once, in the function. */
#define WEFT_SCALE_(n, unit)                                                                       \
    (__builtin_constant_p(n) ? __extension__ WEFT_SATURATE_((n) * (__int128)(unit))                \
                             : weft_saturate_((long double)(n) * (unit)))

static inline weft_duration weft_saturate_(long double nanoseconds)
{
    return WEFT_SATURATE_(nanoseconds);
}

#endif
