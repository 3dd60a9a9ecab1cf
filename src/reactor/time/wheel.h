/*
 * A hierarchical timing wheel, after Varghese and Lauck, "Hashed and Hierarchical Timing Wheels"
 * (1987). Any thread may use one.
 *
 * Time is counted in ticks, read as digits in base 64. A timer lies at the level of the highest
 * digit in which it differs from `elapsed`, in the bucket for its own value of that digit. So the
 * first bucket of the lowest occupied level holds the earliest timers. When the first of them is
 * due, `elapsed` moves there, and the bucket is emptied: each timer fires, or drops to a lower
 * level.
 */
#ifndef WEFT_REACTOR_TIME_WHEEL_H
#define WEFT_REACTOR_TIME_WHEEL_H

#include "base/lock.h"

#include <ck_queue.h>
#include <stdint.h>
#include <weft/waker.h>

constexpr unsigned TICK_BITS = 12;
constexpr unsigned DIGIT_BITS = 6;
constexpr unsigned BUCKETS_PER_LEVEL = 1 << DIGIT_BITS;
constexpr unsigned WHEEL_LEVELS = 9;

/* A timer's state is one of the first three, or the address of the wheel that it is armed on. */
enum : uintptr_t { TIMER_IDLE, TIMER_FIRED, TIMER_SHUT_DOWN, TIMER_ARMED };

/* While it is armed, its owner may only read the deadline and the waker. */
struct timer {
    int64_t deadline;
    SHARED(uintptr_t) state;
    weft_waker waker; /* passes to the thread that takes the timer off its wheel */
    CK_LIST_ENTRY(timer) link;
};

CK_LIST_HEAD(timer_list, timer);

struct wheel {
    /* No timer is due before this instant. It is written under the lock, and orders nothing. */
    OWN_CACHE_LINE SHARED(int64_t) earliest;

    OWN_CACHE_LINE struct lock lock; /* guards the rest */
    bool is_closed;
    size_t timer_count;
    uint64_t elapsed;
    struct timer_list expiring; /* what is left of the bucket that is being emptied */
    uint64_t occupied[WHEEL_LEVELS];
    struct bucket {
        struct timer_list timers;
        uint64_t min_tick; /* of all that have been in it since it was empty */
    } buckets[WHEEL_LEVELS * BUCKETS_PER_LEVEL]; /* unset unless occupied */
};

void weft__wheel_init(struct wheel *wheel);

enum wheel_add_result : uint8_t { TIMER_ADDED, TIMER_ADDED_AS_EARLIEST, TIMER_NOT_ADDED };

/* Takes a timer with its deadline and waker set, unless the wheel is closed. */
enum wheel_add_result weft__wheel_add(struct wheel *wheel, struct timer *timer);

/* For a timer that was armed on `wheel`. Returns false if it has fired since. */
bool weft__wheel_remove(struct wheel *wheel, struct timer *timer);

/* Does a bounded part of the work of firing what is due at `now`, in order of their ticks.
 * Returns the latest deadline that it fired, or 0. */
int64_t weft__wheel_advance(struct wheel *wheel, int64_t now);

/* Ends every timer, now and later, as shut down. */
void weft__wheel_close(struct wheel *wheel);

size_t weft__wheel_count_timers(struct wheel *wheel);

static inline int64_t wheel_get_earliest(struct wheel *wheel)
{
    return shared_load(&wheel->earliest, relaxed);
}

#endif
