#include "base/event_count.h"

#include "base/atomic.h"
#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr unsigned TABLE_BITS = 10;
constexpr weft_duration SPIN_CHECK_INTERVAL = 1000;

enum : uint32_t { HAS_SLEEPERS = 1, ONE_EPOCH = 2 };

struct event_count {
    alignas(64) SHARED(uint32_t) word;
};

static struct event_count table[1 << TABLE_BITS];

struct event_count *weft__get_event_count(const void *key)
{
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &table[(uintptr_t)key * golden_ratio >> (64 - TABLE_BITS)];
}

uint32_t weft__event_count_get_epoch(struct event_count *event)
{
    /* Acquire pairs with the release in weft__event_count_notify. */
    return shared_load(&event->word, acquire) / ONE_EPOCH;
}

bool weft__event_count_spin(struct event_count *event, uint32_t epoch, weft_duration duration)
{
    for (weft_duration elapsed = 0; elapsed < duration; elapsed += SPIN_CHECK_INTERVAL) {
        if (weft__event_count_get_epoch(event) != epoch)
            return true;
        spin_for(SPIN_CHECK_INTERVAL);
    }
    return false;
}

bool weft__event_count_wait(struct event_count *event, uint32_t epoch, weft_instant deadline)
{
    /* Even FOREVER is passed as a time, so that a signal ends the call: TSan runs no handler until
     * then. */
    struct timespec timeout = to_timespec(deadline.nanoseconds);
    /* Acquire pairs with the release in weft__event_count_notify. */
    while (shared_or(&event->word, HAS_SLEEPERS, acquire) / ONE_EPOCH == epoch) {
        if (syscall(SYS_futex, &event->word, FUTEX_WAIT_BITSET_PRIVATE,
                    epoch * ONE_EPOCH | HAS_SLEEPERS, &timeout, nullptr,
                    FUTEX_BITSET_MATCH_ANY) < 0 &&
            errno == ETIMEDOUT)
            return false;
    }
    return true;
}

void weft__event_count_notify(struct event_count *event)
{
    /* Release pairs with the acquire in weft__event_count_get_epoch and weft__event_count_wait. */
    if (shared_add(&event->word, ONE_EPOCH, release) & HAS_SLEEPERS) {
        /* A sleeper whose flag this clears is woken below, or finds the word changed. */
        shared_and(&event->word, ~HAS_SLEEPERS, relaxed);
        syscall(SYS_futex, &event->word, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
}

static void *clone_waker(void *event)
{
    return event;
}

static void wake_waker(void *event)
{
    weft__event_count_notify(event);
}

static void drop_waker(void *)
{
}

weft_waker weft__event_count_get_waker(struct event_count *event)
{
    static const weft_waker_vtable vtable = {clone_waker, wake_waker, wake_waker, drop_waker};
    return (weft_waker){event, &vtable};
}
