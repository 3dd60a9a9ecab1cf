/* The timer wheel in isolation, with a manual clock. */
#include "reactor/time/wheel.h"
#include "harness.h"

constexpr int TIMER_COUNT = 3000;
constexpr int64_t TICK_NS = 1 << TICK_BITS;

static struct wheel wheel;
static struct timer timers[TIMER_COUNT];
static int64_t now, last_fired;
static int fired_count;

static void record_expiry(void *data)
{
    const struct timer *timer = data;
    ck_assert_int_le(timer->deadline, now);
    ck_assert_int_gt(timer->deadline, last_fired - TICK_NS);
    last_fired = timer->deadline;
    fired_count++;
}

static enum wheel_add_result arm_timer(struct timer *timer, int64_t deadline)
{
    static const weft_waker_vtable vtable = {.wake = record_expiry};
    *timer = (struct timer){.deadline = deadline, .waker = {timer, &vtable}};
    return weft__wheel_add(&wheel, timer);
}

static void advance_to(int64_t instant)
{
    for (now = instant; wheel_get_earliest(&wheel) <= now;)
        weft__wheel_advance(&wheel, now);
}

static int64_t random_duration(uint64_t *seed, unsigned max_bits)
{
    uint64_t bits = (uint64_t)next_random(seed) << 33 | (uint64_t)next_random(seed) << 2;
    return (int64_t)(bits >> (63 - next_random(seed) % max_bits));
}

TEST_ROUNDS(timers_fire_in_order_and_on_time_at_every_level_through_years_of_uptime, 8)
{
    uint64_t seed = (uint64_t)round;
    weft__wheel_init(&wheel);
    struct timer last;
    arm_timer(&last, INT64_MAX - TICK_NS);
    for (int iteration = 0; iteration < 1500; iteration++) {
        for (int i = 0; i < 20; i++) {
            struct timer *timer = &timers[next_random(&seed) % TIMER_COUNT];
            if (timer->state >= TIMER_ARMED)
                ck_assert(weft__wheel_remove(&wheel, timer));
            arm_timer(timer, now + random_duration(&seed, 62));
        }
        advance_to(now + random_duration(&seed, round % 2 ? 56 : 30));

        int64_t earliest = INT64_MAX;
        for (int i = 0; i < TIMER_COUNT; i++) {
            if (timers[i].state >= TIMER_ARMED && timers[i].deadline < earliest)
                earliest = timers[i].deadline;
        }
        ck_assert_int_gt(earliest, now - TICK_NS);
        ck_assert_int_lt(wheel_get_earliest(&wheel) - TICK_NS, earliest);
    }
    ck_assert_int_gt(fired_count, 5000);
    ck_assert(last.state >= TIMER_ARMED);
    ck_assert(round % 2 == 0 || now > WEFT_SECONDS(86400) * 3650);
}

TEST(one_timer_needs_one_wake_and_an_emptied_wheel_none)
{
    weft__wheel_init(&wheel);
    ck_assert_int_eq(arm_timer(&timers[0], WEFT_SECONDS(3600)), TIMER_ADDED_AS_EARLIEST);
    ck_assert_int_eq(arm_timer(&timers[1], INT64_MAX), TIMER_ADDED);
    ck_assert_int_ge(wheel_get_earliest(&wheel), WEFT_SECONDS(3600));
    weft__wheel_advance(&wheel, now = wheel_get_earliest(&wheel));
    ck_assert_int_eq(fired_count, 1);
    ck_assert(!weft__wheel_remove(&wheel, &timers[0]));

    arm_timer(&timers[2], now + 1);
    ck_assert(weft__wheel_remove(&wheel, &timers[2]));
    ck_assert_int_eq(wheel_get_earliest(&wheel), INT64_MAX);
}

TEST(simultaneous_timers_fire_in_bounded_batches_and_can_be_cancelled_between_them)
{
    weft__wheel_init(&wheel);
    for (int i = 0; i < TIMER_COUNT; i++)
        arm_timer(&timers[i], WEFT_SECONDS(1));
    weft__wheel_advance(&wheel, now = WEFT_SECONDS(2));
    ck_assert(fired_count > 0 && fired_count < TIMER_COUNT / 10);
    int removed = 0;
    for (int i = 0; i < TIMER_COUNT; i += 2)
        removed += weft__wheel_remove(&wheel, &timers[i]);
    advance_to(now);
    ck_assert_int_eq(fired_count + removed, TIMER_COUNT);
}

TEST(a_deadline_in_the_past_is_due_at_once_and_closing_ends_the_rest)
{
    weft__wheel_init(&wheel);
    arm_timer(&timers[0], WEFT_SECONDS(5));
    advance_to(WEFT_SECONDS(6));
    last_fired = INT64_MIN + TICK_NS;
    arm_timer(&timers[1], -1);
    arm_timer(&timers[2], INT64_MAX);
    advance_to(now);
    ck_assert_int_eq(fired_count, 2);

    now = INT64_MAX;
    weft__wheel_close(&wheel);
    ck_assert(fired_count == 3 && timers[2].state == TIMER_SHUT_DOWN);
    ck_assert_int_eq(arm_timer(&timers[3], 1), TIMER_NOT_ADDED);
}
