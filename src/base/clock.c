#include "base/clock.h"

static inline weft_instant read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (weft_instant){now.tv_sec * WEFT_SECONDS(1) + now.tv_nsec};
}

weft_instant weft__get_real_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

weft_instant weft__get_coarse_time(void)
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

weft_instant weft__to_real_time(weft_instant deadline)
{
    if (!is_clock_virtual() || deadline.nanoseconds == FOREVER)
        return deadline;
    return weft_later(weft__get_real_time(), weft_between(weft_now(), deadline));
}

weft_instant weft_now(void)
{
    struct virtual_clock *clock = get_thread_context()->virtual_clock;
    return unlikely(clock) ? (weft_instant){shared_load(&clock->now, relaxed)}
                           : read_clock(CLOCK_MONOTONIC);
}

weft_instant weft_after(weft_duration duration)
{
    return weft_later(weft_now(), duration);
}
