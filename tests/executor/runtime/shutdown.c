#include "harness.h"

static atomic_int started;

static WEFT_ASYNC(void, clean_up_with, ((weft_future(int), cleanup), (int *, cleanup_status)))
{
    WEFT_TRY(hold_token(token_new(0), &started));
}
WEFT_FINALLY
{
    WEFT_AWAIT(*my->cleanup_status, (int){0}, my->cleanup);
}
WEFT_END

static WEFT_ASYNC(void, wait_until_started, ((int, count)))
{
    while (started < my->count)
        WEFT_TRY(weft_yield());
}
WEFT_END

static WEFT_ASYNC(int, spawn_during_shutdown, ())
{
    ASSERT_STATUS(weft_task_detach(weft_spawn(hold_token(token_new(0), nullptr))), -ESHUTDOWN);
    ASSERT_STATUS(weft_task_detach(weft_spawn_blocking(hold_token(token_new(0), nullptr))),
                  -ESHUTDOWN);
    WEFT_TRY(weft_yield());
    WEFT_TRY(weft_run_blocking(return_int(1)));
    WEFT_RETURN(0);
}
WEFT_END

TEST_RUNTIMES(shutdown_cancels_everything_and_waits_for_its_cleanup)
{
    constexpr int TASK_COUNT = 100;
    int cleanup_statuses[TASK_COUNT];
    weft_future(void) handles[TASK_COUNT];
    for (int i = 0; i < TASK_COUNT; i++) {
        cleanup_statuses[i] = 1;
        weft_future(void) work = clean_up_with(spawn_during_shutdown(), &cleanup_statuses[i]);
        handles[i] = i % 10 ? weft_spawn_on(runtime, work) : weft_spawn_blocking_on(runtime, work);
    }
    ASSERT_OK(weft_block_on(runtime, wait_until_started(TASK_COUNT), nullptr));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ck_assert_int_eq(get_live_token_count(), 0);
    for (int i = 0; i < TASK_COUNT; i++) {
        ck_assert(weft_task_is_done(handles[i]) && cleanup_statuses[i] == 0);
        ASSERT_STATUS(weft_wait(handles[i], nullptr), -ECANCELED);
    }
}

TEST_RUNTIMES(after_shutdown_every_entry_point_fails)
{
    ASSERT_OK(weft_block_on(runtime, weft_run_blocking(return_int(1)), nullptr));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_now()));
    weft_context cx = {.runtime = runtime};
    ASSERT_STATUS(weft_wait(weft_spawn_on(runtime, hold_token(token_new(1), nullptr)), nullptr),
                  -ESHUTDOWN);
    ASSERT_STATUS(
        weft_wait(weft_spawn_blocking_on(runtime, hold_token(token_new(2), nullptr)), nullptr),
        -ESHUTDOWN);
    ASSERT_STATUS(weft_poll(weft_run_blocking(hold_token(token_new(3), nullptr)), &cx, nullptr),
                  -ESHUTDOWN);
    ASSERT_STATUS(weft_block_on(runtime, hold_token(token_new(4), nullptr), nullptr), -ESHUTDOWN);
    ASSERT_EVENT_LOG("~1 ~2 ~3 ~4");
}

TEST(a_deadline_cancels_finally_and_shields_too)
{
    weft_runtime *runtime = new_runtime(0); /* so that the unwinding needs no other thread */
    int cleanup_status = 1;
    weft_future(void) in_finally =
        weft_spawn_on(runtime, clean_up_with(hold_token(token_new(0), nullptr), &cleanup_status));
    weft_future(int) shielded =
        weft_spawn_on(runtime, weft_shield(hold_token(token_new(0), &started)));
    ASSERT_OK(weft_block_on(runtime, wait_until_started(2), nullptr));

    weft_instant deadline = weft_after(WEFT_MILLISECONDS(20));
    ASSERT_OK(weft_runtime_shutdown(runtime, deadline));
    ck_assert_int_ge(weft_now().nanoseconds, deadline.nanoseconds);
    ASSERT_STATUS(cleanup_status, -ECANCELED);
    weft_runtime_destroy(runtime);

    /* Handles outlive their runtime. */
    ASSERT_STATUS(weft_wait(in_finally, nullptr), -ECANCELED);
    ASSERT_STATUS(weft_wait(shielded, nullptr), -ECANCELED);
}

static atomic_bool release;

static WEFT_ASYNC(void, write_when_released, ((int *, borrowed)))
{
    WEFT_TRY(weft_shield(block_until(&release, &started)));
    *my->borrowed = 7;
}
WEFT_END

static WEFT_ASYNC(int, run_borrowing_job, (), int borrowed_value;)
{
    WEFT_TRY(weft_run_blocking(write_when_released(&my->borrowed_value)));
    WEFT_RETURN(my->borrowed_value);
}
WEFT_END

TEST_RUNTIMES(a_stalled_job_times_the_shutdown_out_and_keeps_its_memory)
{
    int cleanup_status = 1;
    weft_future(int) owner = weft_spawn_on(runtime, run_borrowing_job());
    weft_future(void) in_finally =
        weft_spawn_on(runtime, clean_up_with(hold_token(token_new(0), nullptr), &cleanup_status));
    ASSERT_OK(weft_block_on(runtime, wait_until_started(2), nullptr));

    weft_instant deadline = weft_after(WEFT_MILLISECONDS(20));
    ASSERT_STATUS(weft_runtime_shutdown(runtime, deadline), -ETIMEDOUT);
    ck_assert_int_ge(weft_now().nanoseconds, deadline.nanoseconds);
    ASSERT_STATUS(weft_wait(in_finally, nullptr), -ECANCELED);
    ck_assert(!weft_task_is_done(owner));

    release = true;
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    int borrowed_value;
    ASSERT_OK(weft_wait(owner, &borrowed_value));
    ck_assert_int_eq(borrowed_value, 7);
}

TEST_THREADED(a_stalled_worker_times_the_shutdown_out)
{
    weft_future(int) stalled = weft_spawn_on(runtime, block_until(&release, &started));
    WAIT_UNTIL(started);
    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_now()), -ETIMEDOUT);
    release = true;
    ASSERT_OK(weft_wait(stalled, nullptr));
}

TEST(jobs_queued_behind_a_stalled_one_resolve)
{
    weft_runtime *runtime =
        new_runtime_with((weft_config){.workers = 1, .max_blocking_threads = 1});
    weft_task_detach(weft_spawn_blocking_on(runtime, block_until(&release, &started)));
    WAIT_UNTIL(started);
    weft_future(int) plain = weft_spawn_blocking_on(runtime, hold_token(token_new(1), nullptr));
    weft_future(int) shielded =
        weft_spawn_blocking_on(runtime, weft_shield(hold_token(token_new(2), nullptr)));
    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_now()), -ETIMEDOUT);
    ASSERT_EVENT_LOG("~1 ~2");
    ASSERT_STATUS(weft_wait(plain, nullptr), -ECANCELED);
    ASSERT_STATUS(weft_wait(shielded, nullptr), -ECANCELED);
    release = true;
    weft_runtime_destroy(runtime);
}

static void *submit_until_rejected(void *runtime)
{
    constexpr int MAX_HANDLES = 4000;
    weft_future(int) handles[MAX_HANDLES];
    int count = 0;
    while (count < MAX_HANDLES) {
        weft_future(int) work = hold_token(token_new(0), nullptr);
        handles[count] =
            count % 500 == 1 ? weft_spawn_blocking_on(runtime, work) : weft_spawn_on(runtime, work);
        started++;
        if (weft_task_is_done(handles[count++]))
            break;
    }
    while (count--) {
        int status = weft_wait(handles[count], nullptr);
        if (status != -ECANCELED && status != -ESHUTDOWN)
            ck_abort_msg("a handle resolved with %d", status);
    }
    return nullptr;
}

static void *shut_down_runtime(void *runtime)
{
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    return nullptr;
}

TEST_ROUNDS(spawns_that_race_with_two_shutdowns_all_resolve, 3)
{
    for (int i = 0; i < 50; i++) {
        weft_runtime *runtime = new_runtime((unsigned[]){0, 2, 8}[round]);
        started = 0;
        pthread_t threads[3] = {start_thread(submit_until_rejected, runtime),
                                start_thread(submit_until_rejected, runtime)};
        WAIT_UNTIL(started > i);
        threads[2] = start_thread(shut_down_runtime, runtime);
        shut_down_runtime(runtime);
        for (int j = 0; j < 3; j++)
            pthread_join(threads[j], nullptr);
        ck_assert_int_eq(get_live_token_count(), 0);
        weft_runtime_destroy(runtime);
    }
}

static void *block_until_cancelled(void *runtime)
{
    ASSERT_STATUS(weft_block_on(runtime, hold_token(token_new(0), &started), nullptr), -ECANCELED);
    return nullptr;
}

TEST_ROUNDS(a_shutdown_releases_a_thread_in_block_on, 2)
{
    for (int i = 1; i <= 100; i++) {
        weft_runtime *runtime = new_runtime((unsigned)round);
        pthread_t thread = start_thread(block_until_cancelled, runtime);
        WAIT_UNTIL(started == i);
        if (round == 0)
            ASSERT_STATUS(weft_block_on(runtime, hold_token(token_new(0), nullptr), nullptr),
                          -EBUSY);
        ASSERT_OK(weft_runtime_destroy(runtime));
        pthread_join(thread, nullptr);
    }
}
