/* No timer fires before its deadline. */
#include "soak.h"

static void expect_elapsed(weft_instant instant)
{
    EXPECT(weft_between(instant, weft_now()) >= 0);
}

WEFT_ASYNC(void, delay_randomly, ((uint64_t, seed)), size_t yields; weft_duration duration;
           weft_instant deadline;)
{
    for (my->yields = random_below(&my->seed, 3); my->yields; my->yields--)
        WEFT_TRY(weft_yield());
    if (random_one_in(&my->seed, 2))
        WEFT_RETURN();
    my->duration = random_duration(&my->seed);
    my->deadline = weft_after(my->duration);
    WEFT_TRY(weft_sleep(my->duration));
    expect_elapsed(my->deadline);
}
WEFT_END

static WEFT_ASYNC(void, set_timer, ((uint64_t, seed), (weft_timer *, timer), (weft_instant, deadline)))
{
    WEFT_TRY(delay_randomly(my->seed));
    weft_timer_reset(my->timer, my->deadline);
}
WEFT_END

WEFT_ASYNC(void, use_timers, ((uint64_t, seed)),
           weft_interval interval; weft_timer timer; weft_scope scope; weft_instant deadline, previous;)
{
    if (random_one_in(&my->seed, 2)) {
        my->interval.period = 1 + random_duration(&my->seed);
        my->interval.missed = (weft_missed_ticks)random_below(&my->seed, WEFT_TICKS_DELAY + 1);
        do {
            WEFT_TRY(my->deadline, weft_interval_tick(&my->interval));
            expect_elapsed(my->deadline);
            EXPECT(weft_between(my->previous, my->deadline) >= my->interval.period);
            my->previous = my->deadline;
        } while (random_one_in(&my->seed, 2));
        WEFT_RETURN();
    }
    WEFT_SCOPE(&my->scope);
    my->deadline = weft_after(random_duration(&my->seed));
    weft_timer_reset(&my->timer, weft_after(WEFT_SECONDS(3600)));
    WEFT_CHECK(
        weft_scope_spawn(&my->scope, set_timer(split_seed(&my->seed), &my->timer, my->deadline)));
    WEFT_TRY(weft_try_join(weft_timer_wait(&my->timer), weft_scope_join(&my->scope)));
    expect_elapsed(my->deadline);
}
WEFT_END
