/* A clock that advances only on a read or a sleep. */
#include "system.h"

/* The cost of one read, so that a timed spin ends after a few iterations. */
constexpr int TICK_NS = 16000;
constexpr int SECOND_NS = 1000000000;

static int64_t now, sleep_overrun;

void clock_reset(void)
{
    now = SECOND_NS;
    sleep_overrun = 0;
}

void mock_set_sleep_overrun(int64_t nanoseconds)
{
    sleep_overrun = nanoseconds;
}

int64_t to_nanoseconds(const struct timespec *time)
{
    return time->tv_sec * SECOND_NS + time->tv_nsec;
}

bool clock_has_passed(int64_t instant)
{
    return now >= instant;
}

bool block_until(const void *key, int64_t deadline)
{
    if (clock_has_passed(deadline))
        return false;
    if (model_block(key, deadline != NEVER))
        return true;
    now = clock_has_passed(deadline) ? now : deadline;
    return false;
}

int mock_clock_gettime(clockid_t, struct timespec *time)
{
    now += TICK_NS;
    *time = (struct timespec){now / SECOND_NS, now % SECOND_NS};
    return 0;
}

int mock_clock_nanosleep(clockid_t, int, const struct timespec *time, struct timespec *)
{
    now += to_nanoseconds(time);
    model_yield();
    return 0;
}

int mock_usleep(unsigned microseconds)
{
    now += sleep_overrun;
    return mock_clock_nanosleep(0, 0, &(struct timespec){.tv_nsec = 1000L * microseconds}, nullptr);
}
