/* Blocking jobs and their pool. */
#include "harness.h"

static weft_context noop_context;
static atomic_int threads_alive, threads_started;

static void count_start(void *)
{
    threads_alive++;
    threads_started++;
}

static void count_stop(void *)
{
    threads_alive--;
}

/* Single-threaded, so that every thread is the pool's. */
static weft_runtime *new_blocking_runtime(size_t limit, weft_duration keep_alive)
{
    return new_runtime_with((weft_config){
        .single_threaded = true,
        .max_blocking_threads = limit,
        .blocking_keep_alive = keep_alive,
        .on_thread_start = count_start,
        .on_thread_stop = count_stop,
    });
}

static WEFT_ASYNC(void, square_number, ((int *, number)))
{
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    ck_assert_str_eq(name, "weft-pool");
    *my->number *= *my->number;
}
WEFT_END

static WEFT_ASYNC(int, use_both_forms, (), int number;)
{
    WEFT_TRY(my->number, weft_spawn_blocking(return_int(3)));
    WEFT_TRY(weft_run_blocking(square_number(&my->number)));
    WEFT_RETURN(my->number);
}
WEFT_END

TEST_RUNTIMES(a_job_runs_on_the_pool_and_may_borrow_its_awaiters_frame)
{
    int number;
    ASSERT_OK(weft_block_on(runtime, use_both_forms(), &number));
    ck_assert_int_eq(number, 9);
}

TEST(the_owning_form_starts_at_once_and_the_borrowing_form_at_its_first_poll)
{
    weft_runtime *runtime = new_blocking_runtime(0, 0);
    weft_context cx = {.runtime = runtime};
    atomic_bool release = false;
    atomic_int started = 0;
    weft_discard(weft_run_blocking(hold_token(token_new(1), &started)));
    ASSERT_STATUS(weft_cancel(weft_run_blocking(hold_token(token_new(2), &started)), &cx, nullptr),
                  -ECANCELED);
    ASSERT_EVENT_LOG("~1 ~2");
    ck_assert_int_eq(threads_started, 0);

    weft_future(int) owning = weft_spawn_blocking_on(runtime, block_until(&release, &started));
    WAIT_UNTIL(started == 1);
    weft_task_abandon(owning); /* returns while the job is still running */

    weft_future(int) borrowing = weft_run_blocking(block_until(&release, &started));
    ASSERT_STATUS(weft_poll(borrowing, &cx, nullptr), WEFT_PENDING);
    WAIT_UNTIL(started == 2);
    ASSERT_STATUS(weft_cancel(borrowing, &cx, nullptr), WEFT_PENDING);
    release = true;
    int status, value;
    WAIT_UNTIL((status = weft_cancel(borrowing, &cx, &value)) != WEFT_PENDING);
    ck_assert(status == 0 && value == 1);
    weft_runtime_destroy(runtime);
}

TEST(jobs_past_the_limit_queue_and_can_be_cancelled_there)
{
    weft_runtime *runtime = new_blocking_runtime(3, 0);
    atomic_bool release = false;
    atomic_int started = 0;
    weft_future(int) jobs[10];
    for (int i = 0; i < 10; i++)
        jobs[i] = weft_spawn_blocking_on(runtime, block_until(&release, &started));
    WAIT_UNTIL(started == 3);

    weft_future(int) queued = weft_spawn_blocking_on(runtime, hold_token(token_new(1), &started));
    weft_future(int) shielded = weft_spawn_blocking_on(runtime, weft_shield(return_int(1)));
    ASSERT_STATUS(weft_cancel(queued, &noop_context, nullptr), -ECANCELED);
    ASSERT_EVENT_LOG("~1");
    weft_task_cancel(shielded);
    ck_assert(!weft_task_is_done(shielded));

    release = true;
    for (int i = 0; i < 10; i++)
        ASSERT_OK(weft_wait(jobs[i], nullptr));
    ASSERT_OK(weft_wait(shielded, nullptr));
    ck_assert(started == 10 && threads_started == 3);
    weft_runtime_destroy(runtime);
    ck_assert_int_eq(threads_alive, 0);
}

static WEFT_ASYNC(void, wait_at_barrier, ((atomic_int *, arrived), (int, expected)))
{
    ++*my->arrived;
    WAIT_UNTIL(*my->arrived >= my->expected);
}
WEFT_END

TEST_ROUNDS(interdependent_jobs_all_get_threads_while_others_idle_or_exit, 2)
{
    weft_runtime *runtime = new_blocking_runtime(0, round ? WEFT_MICROSECONDS(150) : 0);
    for (int size = 2; size < 400; size++) {
        int job_count = 2 + size % 7;
        atomic_int arrived = 0;
        weft_future(void) jobs[8];
        for (int i = 0; i < job_count; i++)
            jobs[i] = weft_spawn_blocking_on(runtime, wait_at_barrier(&arrived, job_count));
        for (int i = 0; i < job_count; i++)
            ASSERT_OK(weft_wait(jobs[i], nullptr));
    }
    if (round)
        WAIT_UNTIL(threads_alive == 0);
    ASSERT_OK(weft_wait(weft_spawn_blocking_on(runtime, return_int(1)), nullptr));
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(int, await_in_job, ((struct gate *, gate)), pthread_t thread; int value;)
{
    my->thread = pthread_self();
    WEFT_TRY(weft_yield());
    WEFT_TRY(my->value, weft_spawn(return_int(4)));
    WEFT_TRY(gate_wait(my->gate));
    ck_assert(pthread_equal(my->thread, pthread_self()));
    WEFT_CHECK(weft_block_on(weft_runtime_current(), return_int(1), nullptr));
    WEFT_RETURN(my->value);
}
WEFT_END

TEST_THREADED(a_job_may_await_and_is_cancelled_there)
{
    struct gate opened = {0}, closed = {0};
    weft_future(int) finishing = weft_spawn_blocking_on(runtime, await_in_job(&opened));
    weft_future(int) cancelled = weft_spawn_blocking_on(runtime, await_in_job(&closed));
    WAIT_UNTIL(opened.polls && closed.polls);
    gate_open(&opened);
    weft_task_cancel(cancelled);
    int value;
    ASSERT_OK(weft_wait(finishing, &value));
    ck_assert_int_eq(value, 4);
    ASSERT_STATUS(weft_wait(cancelled, nullptr), -ECANCELED);
}

TEST(with_no_thread_at_all_a_job_fails_at_once)
{
    weft_runtime *runtime = new_blocking_runtime(0, 0);
    limit_thread_creations(0);
    weft_future(int) job = weft_spawn_blocking_on(runtime, hold_token(token_new(1), nullptr));
    ASSERT_STATUS(weft_poll(job, &noop_context, nullptr), -EAGAIN);
    ASSERT_EVENT_LOG("~1");
    ASSERT_STATUS(weft_task_detach(weft_spawn_blocking_on(runtime, return_int(1))), -EAGAIN);
    limit_thread_creations(NO_LIMIT);
    ASSERT_OK(weft_wait(weft_spawn_blocking_on(runtime, return_int(1)), nullptr));
    weft_runtime_destroy(runtime);
}

TEST_THREADED(with_one_thread_jobs_share_it)
{
    limit_thread_creations(1);
    weft_future(int) jobs[100];
    for (int i = 0; i < 100; i++)
        jobs[i] = weft_spawn_blocking_on(runtime, return_int(i));
    for (int i = 0; i < 100; i++)
        ASSERT_OK(weft_wait(jobs[i], nullptr));
}

TEST_ROUNDS(behind_a_stalled_thread_a_job_gets_a_later_thread_or_an_error, 4)
{
    bool allows_threads_again = round % 2;
    weft_runtime *runtime = new_runtime(round < 2 ? 0 : 2);
    atomic_bool release = false;
    atomic_int started = 0;
    limit_thread_creations(1);
    weft_future(int) stalled = weft_spawn_blocking_on(runtime, block_until(&release, &started));
    WAIT_UNTIL(started);
    weft_future(token *) needed = weft_spawn_blocking_on(runtime, return_token(token_new(1)));
    ck_assert_int_gt(get_injected_fault_count(), 0);
    if (allows_threads_again)
        limit_thread_creations(NO_LIMIT);
    ck_assert_int_eq(weft_block_on(runtime, needed, nullptr), allows_threads_again ? 0 : -EAGAIN);
    ASSERT_EVENT_LOG("~1");
    release = true;
    ASSERT_OK(weft_wait(stalled, nullptr));
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(int, await_previous, ((weft_future(int), previous)))
{
    WEFT_TRY(my->previous);
    WEFT_RETURN(0);
}
WEFT_END

static void drop_a_chain_of_queued_jobs(void)
{
    weft_runtime *runtime = new_blocking_runtime(1, 0);
    atomic_bool release = false;
    atomic_int started = 0;
    weft_future(int) handle = weft_spawn_blocking_on(runtime, block_until(&release, &started));
    WAIT_UNTIL(started);
    for (int i = 0; i < 100000; i++)
        handle = weft_spawn_blocking_on(runtime, await_previous(handle));
    ASSERT_STATUS(weft_cancel(handle, &noop_context, nullptr), -ECANCELED);
    release = true;
    weft_runtime_destroy(runtime);
}

TEST(a_long_chain_of_queued_jobs_is_cancelled_on_a_small_stack)
{
    run_on_small_stack(drop_a_chain_of_queued_jobs);
}
