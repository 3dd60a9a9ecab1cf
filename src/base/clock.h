#ifndef WEFT_BASE_CLOCK_H
#define WEFT_BASE_CLOCK_H

#include "base/atomic.h"
#include "base/compiler.h"
#include "base/thread_context.h"

#include <time.h>
#include <weft/time.h>

constexpr weft_duration FOREVER = INT64_MAX;

/*
 * All that the library knows of the test runtime. While a thread works for a runtime that has a
 * virtual clock, weft_now returns that clock's time, which only the runtime's owner advances.
 */
struct virtual_clock {
    SHARED(int64_t) now; /* orders nothing: other threads read it only for timestamps */
    /* Waits begun for events that happen in real time, which the clock must not skip past. It
     * wraps.
     */
    unsigned external_wait_count;
};

static inline bool is_clock_virtual(void)
{
    return get_thread_context()->virtual_clock;
}

static inline void clock_count_external_wait(void)
{
    struct virtual_clock *clock = get_thread_context()->virtual_clock;
    if (unlikely(clock))
        clock->external_wait_count++;
}

/* For waiting on another thread, which takes real time even under a virtual clock. */
weft_instant weft__get_real_time(void);

/* The real time, some milliseconds behind, at a quarter of the cost. */
weft_instant weft__get_coarse_time(void);

/* The real instant that is as far in the future as `deadline` is on this thread's clock. */
weft_instant weft__to_real_time(weft_instant deadline);

static inline struct timespec to_timespec(int64_t nanoseconds)
{
    if (nanoseconds < 0)
        nanoseconds = 0;
    return (struct timespec){nanoseconds / WEFT_SECONDS(1), nanoseconds % WEFT_SECONDS(1)};
}

static inline bool has_passed(weft_instant deadline)
{
    return weft_now().nanoseconds >= deadline.nanoseconds;
}

static inline void spin_for(weft_duration duration)
{
    int64_t deadline = weft__get_real_time().nanoseconds + duration;
    do {
        spin_hint();
    } while (weft__get_real_time().nanoseconds < deadline);
}

#endif
