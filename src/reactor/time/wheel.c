#include "reactor/time/wheel.h"

#include "base/clock.h"

#include <stddef.h>
#include <string.h>

/* These bound the time for which the lock is held. */
constexpr int MAX_FIRED_PER_BATCH = 64;
constexpr int MAX_VISITED_PER_BATCH = 1024;

/* Rounds up, so that no timer is early. */
static uint64_t to_tick(int64_t instant)
{
    return ((uint64_t)MAX(instant, 0) + (1 << TICK_BITS) - 1) >> TICK_BITS;
}

static int64_t to_instant(uint64_t tick)
{
    return (int64_t)MIN(tick << TICK_BITS, (uint64_t)FOREVER);
}

void weft__wheel_init(struct wheel *wheel)
{
    memset(wheel, 0, offsetof(struct wheel, buckets));
    shared_init(&wheel->earliest, FOREVER);
}

/* ---- Under the lock ---- */

static struct bucket *find_first_bucket(struct wheel *wheel)
{
    for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
        if (wheel->occupied[level])
            return &wheel->buckets[level * BUCKETS_PER_LEVEL +
                                   __builtin_ctzll(wheel->occupied[level])];
    }
    return nullptr;
}

static void publish_earliest(struct wheel *wheel)
{
    ASSERT_LOCK_HELD(&wheel->lock);
    struct bucket *first = find_first_bucket(wheel);
    int64_t earliest = first ? to_instant(first->min_tick) : FOREVER;
    if (!CK_LIST_EMPTY(&wheel->expiring))
        earliest = to_instant(wheel->elapsed);
    shared_store(&wheel->earliest, earliest, relaxed);
}

static void mark_bucket_empty(struct wheel *wheel, const struct bucket *bucket)
{
    size_t index = (size_t)(bucket - wheel->buckets);
    wheel->occupied[index / BUCKETS_PER_LEVEL] &= ~((uint64_t)1 << index % BUCKETS_PER_LEVEL);
}

static ALWAYS_INLINE void insert_timer(struct wheel *wheel, struct timer *timer, uint64_t tick)
{
    ASSERT_LOCK_HELD(&wheel->lock);
    DEBUG_ASSERT(tick >= wheel->elapsed);
    unsigned level = (unsigned)(63 - __builtin_clzll((tick ^ wheel->elapsed) | 1)) / DIGIT_BITS;
    unsigned digit = tick >> level * DIGIT_BITS & (BUCKETS_PER_LEVEL - 1);
    struct bucket *bucket = &wheel->buckets[level * BUCKETS_PER_LEVEL + digit];
    if (!(wheel->occupied[level] >> digit & 1)) {
        wheel->occupied[level] |= (uint64_t)1 << digit;
        *bucket = (struct bucket){.min_tick = tick};
    }
    bucket->min_tick = MIN(bucket->min_tick, tick);
    CK_LIST_INSERT_HEAD(&bucket->timers, timer, link);
}

static bool start_due_bucket(struct wheel *wheel, int64_t now)
{
    struct bucket *bucket = find_first_bucket(wheel);
    if (!bucket || to_instant(bucket->min_tick) > now)
        return false;
    wheel->elapsed = bucket->min_tick;
    CK_LIST_MOVE(&wheel->expiring, &bucket->timers, link);
    mark_bucket_empty(wheel, bucket);
    return true;
}

/* ---- Acquiring the lock ---- */

enum wheel_add_result weft__wheel_add(struct wheel *wheel, struct timer *timer)
{
    enum wheel_add_result result = TIMER_NOT_ADDED;
    DEBUG_ASSERT(shared_load(&timer->state, relaxed) < TIMER_ARMED);
    lock_acquire(&wheel->lock);
    if (likely(!wheel->is_closed)) {
        uint64_t tick = MAX(to_tick(timer->deadline), wheel->elapsed);
        insert_timer(wheel, timer, tick);
        wheel->timer_count++;
        shared_store(&timer->state, (uintptr_t)wheel, relaxed); /* others read it under the lock */
        result =
            to_instant(tick) < wheel_get_earliest(wheel) ? TIMER_ADDED_AS_EARLIEST : TIMER_ADDED;
        if (result == TIMER_ADDED_AS_EARLIEST)
            shared_store(&wheel->earliest, to_instant(tick), relaxed);
    }
    lock_release(&wheel->lock);
    return result;
}

bool weft__wheel_remove(struct wheel *wheel, struct timer *timer)
{
    lock_acquire(&wheel->lock);
    bool is_armed = shared_load(&timer->state, relaxed) == (uintptr_t)wheel;
    if (likely(is_armed)) {
        DEBUG_ASSERT(wheel->timer_count > 0);
        wheel->timer_count--;
        CK_LIST_REMOVE(timer, link);
        /* The first of a list points back at its head, which is the start of a bucket. */
        uintptr_t previous_link = (uintptr_t)timer->link.cle_prev;
        if (!timer->link.cle_next &&
            previous_link - (uintptr_t)wheel->buckets < sizeof wheel->buckets) {
            mark_bucket_empty(wheel, (struct bucket *)previous_link);
            publish_earliest(wheel);
        }
    }
    lock_release(&wheel->lock);
    return is_armed;
}

/* Returns whether it did anything, and raises `*latest` to each deadline that it fires. */
static bool fire_batch(struct wheel *wheel, int64_t now, uintptr_t final_state, int64_t *latest)
{
    weft_waker wakers[MAX_FIRED_PER_BATCH];
    int fired_count = 0;
    int visited_count = 0;
    lock_acquire(&wheel->lock);
    wheel->is_closed |= final_state == TIMER_SHUT_DOWN;
    for (; fired_count < MAX_FIRED_PER_BATCH && visited_count < MAX_VISITED_PER_BATCH;
         visited_count++) {
        if (CK_LIST_EMPTY(&wheel->expiring) && !start_due_bucket(wheel, now))
            break;
        struct timer *timer = CK_LIST_FIRST(&wheel->expiring);
        CK_LIST_REMOVE(timer, link);
        if (to_tick(timer->deadline) > wheel->elapsed) {
            insert_timer(wheel, timer, to_tick(timer->deadline));
        } else {
            wakers[fired_count++] = timer->waker;
            *latest = MAX(*latest, timer->deadline);
            /* Release pairs with timer_get_state: the owner may free the timer from here on. */
            shared_store(&timer->state, final_state, release);
        }
    }
    DEBUG_ASSERT(wheel->timer_count >= (size_t)fired_count);
    wheel->timer_count -= (size_t)fired_count;
    publish_earliest(wheel);
    lock_release(&wheel->lock);
    for (int i = 0; i < fired_count; i++)
        weft_waker_wake(wakers[i]);
    return visited_count;
}

int64_t weft__wheel_advance(struct wheel *wheel, int64_t now)
{
    int64_t latest = 0;
    fire_batch(wheel, now, TIMER_FIRED, &latest);
    return latest;
}

void weft__wheel_close(struct wheel *wheel)
{
    while (fire_batch(wheel, FOREVER, TIMER_SHUT_DOWN, &(int64_t){0})) {
    }
}

size_t weft__wheel_count_timers(struct wheel *wheel)
{
    lock_acquire(&wheel->lock);
    size_t count = wheel->timer_count;
    lock_release(&wheel->lock);
    return count;
}
