/* Computations as futures, and the pool's lifecycle. */
#include "executor/runtime/runtime.h"
#include "pools.h"
#include "streams.h"

static atomic_int started, running;

static WEFT_FORKABLE(int, double_value, ((int, n)));

static int double_value(int n)
{
    started++;
    return 2 * n;
}

static WEFT_FORKABLE(void, fork_until_cancelled, ((int, depth)));

static void fork_until_cancelled(int depth)
{
    if (weft_is_cancelled())
        return;
    if (depth) {
        WEFT_FORK(other, fork_until_cancelled, depth - 1);
        fork_until_cancelled(depth - 1);
        return;
    }
    running++;
    started++;
    WAIT_UNTIL(weft_is_cancelled());
    usleep(1000);
    running--;
}

static WEFT_FORKABLE(int, wait_until_set, ((atomic_bool *, flag)));

static int wait_until_set(atomic_bool *flag)
{
    started++;
    WAIT_UNTIL(*flag);
    return 7;
}

static atomic_int threads;

static void count_thread(void *)
{
    threads++;
}

TEST(the_pool_starts_on_first_use_and_sleeps_when_idle)
{
    weft_runtime *runtime = new_runtime_with((weft_config){
        .single_threaded = true, .compute_threads = 3, .on_thread_start = count_thread});
    weft_discard(weft_compute(double_value, 1));
    ASSERT_OK(weft_block_on(runtime, return_int(1), nullptr));
    ck_assert(!runtime->compute_pool->worker_count && !started);
    for (int i = 0; i < 3; i++) {
        int result;
        ASSERT_OK(weft_block_on(runtime, weft_compute(double_value, i), &result));
        ck_assert_int_eq(result, 2L * i);
        WAIT_UNTIL(runtime->compute_pool->parking.word ==
                   (2 * PARKING_SLEEPER | PARKING_POLLER | PARKING_UNTIMED));
    }
    ck_assert_int_eq(threads, 3);
    weft_runtime_destroy(runtime);
    ASSERT_STATUS(weft_wait(weft_compute(double_value, 1), nullptr), -ENXIO);
    ASSERT_STATUS(
        weft_runtime_new(&runtime, &(weft_config){.compute_threads = WEFT_MAX_WORKERS + 1}),
        -EINVAL);
}

static WEFT_FORKABLE(int, get_scheduling_policy, ());

static int get_scheduling_policy(void)
{
    return sched_getscheduler(0);
}

TEST_ROUNDS(the_pool_runs_in_the_background_only_on_request, 2)
{
    weft_runtime *runtime = new_runtime_with((weft_config){.compute_in_background = round});
    int policy;
    ASSERT_OK(COMPUTE(weft_compute(get_scheduling_policy), &policy));
    ck_assert_int_eq(policy, round ? SCHED_IDLE : sched_getscheduler(0));
    weft_runtime_destroy(runtime);
}

TEST_ROUNDS(no_submission_depends_on_the_park_timeout, 2)
{
    weft_runtime *runtime;
    ASSERT_OK(weft__runtime_create(&runtime,
                                   &(weft_config){.workers = 1, .compute_threads = round ? 4 : 1},
                                   (struct runtime_overrides){.park_timeout = WEFT_SECONDS(3600)}));
    uint64_t seed = 1;
    for (int i = 0; i < 4000; i++) {
        for (weft_instant until = weft_after(next_random(&seed) % 150000);
             weft_between(weft_now(), until) > 0;) {
        }
        ASSERT_OK(COMPUTE(weft_compute(double_value, i), nullptr));
    }
    weft_runtime_destroy(runtime);
}

TEST_POOLS(cancelling_stops_new_work_and_waits_for_what_runs)
{
    weft_future(void) task = weft_spawn_on(runtime, weft_compute(fork_until_cancelled, 40));
    WAIT_UNTIL(started);
    weft_task_cancel(task);
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
    ck_assert(running == 0 && started <= 8);
}

TEST(cancellation_drops_a_queued_computation_and_a_running_one_may_complete)
{
    weft_runtime *runtime = new_pool(1);
    atomic_bool may_end = false;
    int result;
    struct probe busy, queued[3];
    ASSERT_PENDING(PROBE_ON(runtime, &busy, weft_compute(wait_until_set, &may_end), &result));
    WAIT_UNTIL(started);
    assert_swaps_wakers(&busy, &result);
    for (int i = 0; i < 3; i++)
        ASSERT_PENDING(PROBE_ON(runtime, &queued[i], weft_compute(double_value, i), &result));
    ASSERT_STATUS(probe_cancel(&queued[1], &result), -ECANCELED);
    ASSERT_PENDING(probe_cancel(&busy, &result));
    may_end = true;
    ASSERT_OK(probe_finish(&busy, &result));
    ck_assert_int_eq(result, 7);
    ASSERT_OK(probe_finish(&queued[0], &result));
    ASSERT_OK(probe_finish(&queued[2], &result));
    ck_assert(result == 4 && started == 3);
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, race_timeouts, ((uint64_t, seed)), int i, status, result;)
{
    for (; my->i < 2000; my->i++) {
        WEFT_AWAIT(my->status, my->result,
                   weft_timeout(weft_compute(double_value, my->i), next_random(&my->seed) % 5000));
        WEFT_CHECK(my->status == -ETIMEDOUT || my->result == 2 * my->i ? 0 : -EPROTO);
        running += my->status == 0;
    }
}
WEFT_END

TEST_POOLS(a_computation_that_races_its_cancellation_is_delivered_if_it_ran)
{
    ASSERT_OK(weft_block_on(
        runtime, weft_try_join(race_timeouts(1), race_timeouts(2), race_timeouts(3)), nullptr));
    ck_assert_int_eq(running, started);
}

static WEFT_ASYNC(void, compute_in_cleanup, (), int status, result;)
{
    WEFT_TRY(weft_compute(fork_until_cancelled, 3));
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, my->result, weft_compute(double_value, 4));
    log_event(my->result == 8 ? "computed" : "rejected");
}
WEFT_END

TEST_POOLS(a_shutdown_cancels_computations_and_rejects_only_foreign_ones)
{
    weft_task_detach(weft_spawn_on(runtime, compute_in_cleanup()));
    WAIT_UNTIL(started);
    struct probe foreign;
    ASSERT_PENDING(PROBE_ON(runtime, &foreign, weft_compute(fork_until_cancelled, 3), nullptr));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_WOKEN(&foreign, nullptr, -ECANCELED);
    ASSERT_EVENT_LOG("computed");
    ASSERT_STATUS(COMPUTE(weft_compute(double_value, 1), nullptr), -ESHUTDOWN);
}

static WEFT_ASYNC(void, wait_in_a_job, ())
{
    WEFT_CHECK(weft_wait(weft_compute(fork_until_cancelled, 0), nullptr));
}
WEFT_END

TEST(a_shutdown_reaches_what_a_job_waits_for_and_drops_what_is_queued)
{
    weft_runtime *runtime = new_pool(1);
    weft_future(void) job = weft_spawn_blocking_on(runtime, wait_in_a_job());
    WAIT_UNTIL(started);
    struct probe queued;
    ASSERT_PENDING(PROBE_ON(runtime, &queued, weft_compute(double_value, 1), nullptr));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_STATUS(weft_wait(job, nullptr), -ECANCELED);
    ASSERT_WOKEN(&queued, nullptr, -ECANCELED);
    ck_assert_int_eq(started, 1);
    weft_runtime_destroy(runtime);
}

TEST_RUNTIMES(a_stalled_computation_times_a_shutdown_out)
{
    atomic_bool may_end = false;
    struct probe stalled;
    ASSERT_PENDING(PROBE_ON(runtime, &stalled, weft_compute(wait_until_set, &may_end), nullptr));
    WAIT_UNTIL(started);
    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_now()), -ETIMEDOUT);
    may_end = true;
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_WOKEN(&stalled, nullptr, 0);
}

TEST_ROUNDS(the_pool_tolerates_failed_thread_creations, 4)
{
    weft_runtime *runtime = new_pool(3);
    weft_future(int) future = weft_compute(double_value, 1);
    limit_allocations(0);
    ASSERT_STATUS(COMPUTE(future, nullptr), -ENOMEM);
    limit_allocations(NO_LIMIT);
    limit_thread_creations(round);
    ASSERT_STATUS(COMPUTE(weft_compute(double_value, 1), nullptr), round ? 0 : -EAGAIN);
    limit_thread_creations(NO_LIMIT);
    ASSERT_OK(COMPUTE(weft_compute(double_value, 1), nullptr));
    WAIT_UNTIL(runtime->compute_pool->parking.word & PARKING_UNTIMED);
    weft_runtime_destroy(runtime);
}

TEST(timers_and_sockets_are_polled_while_the_pool_is_saturated)
{
    struct link opened = link_open(LINK_TCP, 1), *link = &opened;
    weft_future(void) task = weft_spawn_on(link->runtime, weft_compute(fork_until_cancelled, 20));
    WAIT_UNTIL(started == (int)link->runtime->config.compute_threads);
    ASSERT_OK(RUN(weft_sleep(WEFT_MILLISECONDS(1)), nullptr));
    send_text(link->runtime, link->out, "served");
    expect_text(link->runtime, link->in, "served");
    weft_task_abandon(task);
    link_close(link);
}

static WEFT_ASYNC(void, borrow_local, ())
{
    weft_future(int) future;
    {
        atomic_bool local = true;
        future = weft_compute(wait_until_set, &local);
    }
    weft_task_detach(weft_spawn(future));
}
WEFT_END

TEST_ABORTS(borrowing_a_local_of_an_async_body_aborts, "wait_until_set: argument `flag`")
{
    (void)!weft_block_on(new_pool(1), borrow_local(), nullptr);
}

TEST_ABORTS(discarding_a_started_computation_aborts,
            "fork_until_cancelled: discarded after it started")
{
    struct probe probe;
    PROBE_ON(new_pool(1), &probe, weft_compute(fork_until_cancelled, 0), nullptr);
    weft_discard(probe.future);
}
