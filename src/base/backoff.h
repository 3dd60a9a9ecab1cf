#ifndef WEFT_BASE_BACKOFF_H
#define WEFT_BASE_BACKOFF_H

#include "base/clock.h"

#include <sched.h>

/* Waits for another thread to leave a short critical section, for longer as `failure_count` grows.
 * Spinning leaves the cache line with one core at a time; sleeping lets a preempted thread run. */
static inline void back_off(unsigned failure_count)
{
    constexpr unsigned SPIN_COUNT = 4;
    constexpr unsigned YIELD_COUNT = 4;
    constexpr weft_duration FIRST_SPIN_TIME = 500;
    constexpr weft_duration SLEEP_TIME = WEFT_MICROSECONDS(50);

    if (failure_count < SPIN_COUNT)
        spin_for(FIRST_SPIN_TIME << failure_count);
    else if (failure_count < SPIN_COUNT + YIELD_COUNT)
        sched_yield();
    else
        clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = SLEEP_TIME}, nullptr);
}

#endif
