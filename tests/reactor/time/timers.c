/* Sleeps, resettable timers and intervals. */
#include "harness.h"

#include <signal.h>
#include <sys/time.h>

constexpr weft_duration HOUR = WEFT_SECONDS(3600);

static weft_duration get_elapsed(weft_instant start)
{
    return weft_between(start, weft_now());
}

static WEFT_ASYNC(void, sleep_from_every_phase, (),
                  weft_instant start; weft_duration duration; int i;)
{
    for (; my->i < 150; my->i++) {
        my->duration =
            (weft_duration[]){0, WEFT_MICROSECONDS(100), WEFT_MILLISECONDS(1)}[my->i % 3];
        my->start = weft_now();
        while (get_elapsed(my->start) < (my->i % 50 == 1 ? WEFT_MILLISECONDS(20) : my->i * 37L)) {
        }
        my->start = weft_now();
        WEFT_TRY(my->i % 2 ? weft_sleep(my->duration) : weft_sleep_until(weft_after(my->duration)));
        if (get_elapsed(my->start) < my->duration)
            WEFT_FAIL(-ETIME);
    }
}
WEFT_END

TEST_RUNTIMES(no_sleep_is_early)
{
    ASSERT_OK(weft_block_on(runtime, sleep_from_every_phase(), nullptr));
}

static atomic_int signals;

static void count_signal(int)
{
    signals++;
}

TEST_RUNTIMES(signals_neither_end_a_sleep_nor_restart_it)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, nullptr);
    sigset_t alarm_set;
    sigemptyset(&alarm_set);
    sigaddset(&alarm_set, SIGALRM);
    if (weft_runtime_workers(runtime) > 1)
        pthread_sigmask(SIG_BLOCK, &alarm_set, nullptr); /* so that workers take them */
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, nullptr);

    weft_instant start = weft_now();
    ASSERT_OK(weft_block_on(runtime, weft_sleep(WEFT_MILLISECONDS(50)), nullptr));
    ck_assert_int_ge(get_elapsed(start), WEFT_MILLISECONDS(50));
    ASSERT_OK(weft_block_on(runtime, sleep_from_every_phase(), nullptr));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, nullptr);
    ck_assert_int_gt(signals, 0);
}

TEST_RUNTIMES(a_duration_counts_from_the_first_poll)
{
    weft_future(void) sleep = weft_sleep(WEFT_MILLISECONDS(5));
    usleep(6000);
    weft_instant start = weft_now();
    ASSERT_OK(weft_block_on(runtime, sleep, nullptr));
    ck_assert_int_ge(get_elapsed(start), WEFT_MILLISECONDS(5));
}

TEST(a_wait_with_no_runtime_is_an_error)
{
    weft_timer timer = {0};
    weft_interval interval = {.period = HOUR};
    ASSERT_STATUS(weft_wait(weft_sleep(1000), nullptr), -ENXIO);
    ASSERT_STATUS(weft_wait(weft_sleep_until(weft_never()), nullptr), -ENXIO);
    ASSERT_STATUS(weft_wait(weft_timer_wait(&timer), nullptr), -ENXIO);
    ASSERT_STATUS(weft_wait(weft_interval_tick(&interval), nullptr), -ENXIO);
    ASSERT_OK(weft_wait(weft_sleep(INT64_MIN), nullptr));
    ASSERT_OK(weft_wait(weft_sleep_until(weft_now()), nullptr));
}

TEST_THREADED(a_manually_polled_sleep_swaps_wakers_fires_and_cancels)
{
    struct probe slow, quick;
    ASSERT_PENDING(PROBE_ON(runtime, &slow, weft_sleep(INT64_MAX), nullptr));
    assert_swaps_wakers(&slow, nullptr);
    ASSERT_PENDING(PROBE_ON(runtime, &quick, weft_sleep(1000), nullptr));
    ASSERT_OK(probe_finish(&quick, nullptr));
    ck_assert(!probe_is_woken(&slow));
    ASSERT_STATUS(probe_cancel(&slow, nullptr), -ECANCELED);
}

TEST_ROUNDS(a_shutdown_fails_the_sleeps_of_other_threads_now_and_later, 2)
{
    weft_runtime *runtime = new_runtime(round ? 2 : 0);
    struct probe before, after;
    ASSERT_PENDING(PROBE_ON(runtime, &before, weft_sleep(HOUR), nullptr));
    weft_future(void) task = weft_spawn_on(runtime, weft_sleep(HOUR));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
    ASSERT_STATUS(PROBE_ON(runtime, &after, weft_sleep(HOUR), nullptr), -ESHUTDOWN);
    weft_runtime_destroy(runtime);
    before.runtime = nullptr;
    ASSERT_WOKEN(&before, nullptr, -ESHUTDOWN);
}

static WEFT_ASYNC(void, sleep_in_cleanup, ((atomic_int *, started)), int status;)
{
    ++*my->started;
    WEFT_TRY(weft_sleep(HOUR));
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, weft_sleep(WEFT_MILLISECONDS(2)));
    log_event(my->status ? "failed" : "slept");
}
WEFT_END

TEST_RUNTIMES(clean_up_can_sleep_during_a_shutdown_even_in_a_job)
{
    atomic_int started = 0;
    weft_task_detach(weft_spawn_blocking_on(runtime, sleep_in_cleanup(&started)));
    WAIT_UNTIL(started);
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_EVENT_LOG("slept");
}

static WEFT_ASYNC(void, race_random_sleeps, ((uint64_t, seed)), int i, status;)
{
    for (; my->i < 300; my->i++) {
        WEFT_TRY(weft_select(weft_sleep(next_random(&my->seed) % 50000),
                             weft_sleep(next_random(&my->seed) % 50000), weft_sleep(HOUR)));
    }
}
WEFT_END

TEST_THREADED(cancelling_races_with_firing_on_every_wheel)
{
    weft_future(void) tasks[64];
    for (uint64_t i = 0; i < 64; i++)
        tasks[i] = i % 16 ? weft_spawn_on(runtime, race_random_sleeps(i))
                          : weft_spawn_blocking_on(runtime, race_random_sleeps(i));
    ASSERT_OK(weft_block_on(runtime, weft_try_join_all(tasks, 64, nullptr), nullptr));
}

/* ---- Resettable timers ---- */

TEST_THREADED(a_timer_can_be_reset_earlier_or_later_and_reused)
{
    weft_timer timer = {0};
    struct probe first, second;
    ASSERT_PENDING(PROBE_ON(runtime, &first, weft_timer_wait(&timer), nullptr));
    ASSERT_PENDING(PROBE_ON(runtime, &second, weft_timer_wait(&timer), nullptr));
    weft_timer_reset(&timer, weft_after(WEFT_MILLISECONDS(1)));
    ASSERT_OK(probe_finish(&first, nullptr));
    weft_timer_reset(&timer, weft_after(HOUR));
    ASSERT_WOKEN(&second, nullptr, WEFT_PENDING);

    weft_timer_reset(&timer, weft_after(WEFT_MILLISECONDS(2)));
    if (probe_poll(&second, nullptr) == WEFT_PENDING) { /* unless this thread was preempted */
        weft_instant later = weft_after(WEFT_MILLISECONDS(20));
        weft_timer_reset(&timer, later);
        ASSERT_OK(probe_finish(&second, nullptr));
        ck_assert_int_ge(get_elapsed(later), 0);
    }
    weft_timer_reset(&timer, (weft_instant){INT64_MIN});
    ASSERT_OK(weft_wait(weft_timer_wait(&timer), nullptr));
}

TEST_THREADED(a_reset_is_never_missed)
{
    for (int i = 0; i < 3000; i++) {
        weft_timer timer = {0};
        weft_future(void) wait = weft_spawn_on(runtime, weft_timer_wait(&timer));
        for (weft_instant start = weft_now(); get_elapsed(start) < i * 5L;) {
        }
        weft_timer_reset(&timer, weft_now());
        ASSERT_OK(weft_wait(wait, nullptr));
    }
}

/* ---- Intervals ---- */

static weft_instant wait_for_tick(weft_runtime *runtime, weft_interval *interval)
{
    weft_instant deadline;
    ASSERT_OK(weft_block_on(runtime, weft_interval_tick(interval), &deadline));
    ck_assert_int_ge(get_elapsed(deadline), 0);
    return deadline;
}

TEST_RUNTIMES(an_interval_does_not_drift)
{
    weft_interval interval = {.period = WEFT_MICROSECONDS(300), .missed = WEFT_TICKS_BURST};
    weft_instant start = weft_now();
    weft_instant first = wait_for_tick(runtime, &interval);
    ck_assert_int_ge(weft_between(start, first), interval.period);
    for (int i = 1; i < 20; i++)
        ck_assert_int_eq(weft_between(first, wait_for_tick(runtime, &interval)),
                         i * interval.period);
}

TEST_ROUNDS(an_interval_stalled_for_ten_periods_follows_its_policy, 3)
{
    weft_runtime *runtime = new_runtime(1);
    weft_instant before = weft_now();
    weft_instant start = weft_later(before, -10 * HOUR - HOUR / 2);
    weft_interval interval = {.period = HOUR, .missed = (weft_missed_ticks)round, .next = start};
    ck_assert_int_eq(wait_for_tick(runtime, &interval).nanoseconds, start.nanoseconds);
    if (round == WEFT_TICKS_DELAY)
        ck_assert(weft_between(before, interval.next) >= HOUR &&
                  get_elapsed(interval.next) >= -HOUR);
    else
        ck_assert_int_eq(weft_between(start, interval.next), round ? HOUR : 11 * HOUR);
    weft_runtime_destroy(runtime);
}

TEST_THREADED(a_cancelled_tick_is_not_taken_and_a_bad_period_is_rejected)
{
    weft_interval interval = {.period = HOUR};
    struct probe probe;
    ASSERT_PENDING(PROBE_ON(runtime, &probe, weft_interval_tick(&interval), nullptr));
    weft_instant next = interval.next;
    ASSERT_STATUS(probe_cancel(&probe, nullptr), -ECANCELED);
    ck_assert_int_eq(interval.next.nanoseconds, next.nanoseconds);
    ASSERT_STATUS(weft_wait(weft_interval_tick(&(weft_interval){0}), nullptr), -EINVAL);
}
