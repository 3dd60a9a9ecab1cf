/* Spawning, and every operation on a join handle. */
#include "harness.h"

static weft_context noop_context;

static WEFT_ASYNC(long, fibonacci, ((int, n)), ((weft_future(long), left)), long a, b;)
{
    if (my->n < 2)
        WEFT_RETURN(my->n);
    my->left = weft_spawn(fibonacci(my->n - 1));
    WEFT_TRY(my->b, fibonacci(my->n - 2));
    WEFT_TRY(my->a, my->left);
    WEFT_RETURN(my->a + my->b);
}
WEFT_END

TEST_ROUNDS(a_tree_of_tasks_joins_on_any_number_of_workers, 5)
{
    weft_runtime *runtime = new_runtime((unsigned[]){0, 1, 2, 8, 64}[round]);
    long value;
    ASSERT_OK(weft_block_on(runtime, fibonacci(26), &value));
    ck_assert_int_eq(value, 121393);
    weft_runtime_destroy(runtime);
}

TEST_THREADED(a_non_worker_thread_spawns_and_joins)
{
    int value = 0;
    ASSERT_OK(weft_wait(weft_spawn_on(runtime, return_int(7)), &value));
    ck_assert_int_eq(value, 7);
    ASSERT_STATUS(weft_wait(weft_spawn_on(runtime, fail_with(-EIO)), &value), -EIO);
    ASSERT_OK(weft_wait(weft_spawn_on(runtime, return_token(token_new(1))), nullptr));
    ASSERT_EVENT_LOG("~1");
}

TEST(spawning_without_a_runtime_is_an_error)
{
    ck_assert_ptr_null(weft_runtime_current());
    ASSERT_STATUS(weft_wait(weft_spawn(hold_token(token_new(1), nullptr)), nullptr), -ENXIO);
    ASSERT_STATUS(weft_task_detach(weft_spawn_blocking(hold_token(token_new(2), nullptr))), -ENXIO);
    ASSERT_STATUS(weft_wait(weft_run_blocking(hold_token(token_new(3), nullptr)), nullptr), -ENXIO);
    ASSERT_EVENT_LOG("~1 ~2 ~3");
}

TEST_THREADED(a_user_defined_context_may_specify_a_runtime)
{
    weft_context cx = {.runtime = runtime};
    weft_future(long) future = fibonacci(10);
    long value;
    int status;
    WAIT_UNTIL((status = weft_poll(future, &cx, &value)) != WEFT_PENDING);
    ck_assert(status == 0 && value == 55);
}

TEST(the_handle_of_a_spawn_without_memory_is_usable)
{
    weft_runtime *runtime = new_runtime(0);
    weft_future(int) future = hold_token(token_new(1), nullptr);
    limit_allocations(0);
    weft_future(int) handle = weft_spawn_on(runtime, future);
    limit_allocations(NO_LIMIT);
    ASSERT_EVENT_LOG("~1");
    weft_task_cancel(handle);
    ck_assert(weft_task_is_done(handle));
    ASSERT_OK(weft_wait(weft_task_wait(handle), nullptr));
    ASSERT_STATUS(weft_task_detach(handle), -ENOMEM);
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC((token *, token_free), return_token_after, ((struct gate *, gate)))
{
    WEFT_TRY(gate_wait(my->gate));
    WEFT_RETURN(token_new(1));
}
WEFT_END

TEST_THREADED(a_handle_wakes_its_latest_waker_and_releases_the_earlier)
{
    struct gate gate = {0};
    struct wake_counter a = {0}, b = {0};
    weft_context with_a = make_counting_context(&a), with_b = make_counting_context(&b);
    weft_future(token *) handle = weft_spawn_on(runtime, return_token_after(&gate));
    ASSERT_STATUS(weft_poll(handle, &with_a, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_poll(handle, &with_b, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_poll(handle, &with_b, nullptr), WEFT_PENDING);
    ck_assert(a.clones == 0 && b.clones == 1);
    gate_open(&gate);
    WAIT_UNTIL(b.clones == 0);
    ck_assert(a.wakes == 0 && b.wakes == 1);
    ASSERT_OK(weft_poll(handle, &with_b, nullptr));
}

TEST_THREADED(a_detached_task_completes_and_its_result_is_destroyed)
{
    static struct gate gate;
    ASSERT_OK(weft_task_detach(weft_spawn_on(runtime, return_token_after(&gate))));
    WAIT_UNTIL(gate.polls);
    gate_open(&gate);
    WAIT_UNTIL(strcmp(get_event_log(), "~1") == 0);

    weft_future(token *) done = weft_spawn_on(runtime, return_token(token_new(2)));
    WAIT_UNTIL(weft_task_is_done(done));
    ASSERT_EVENT_LOG("~1");
    ASSERT_OK(weft_task_detach(done));
    ASSERT_EVENT_LOG("~1 ~2");
}

static WEFT_ASYNC(void, wait_in_cleanup, ((atomic_int *, started), (struct gate *, cleanup)),
                  int status;)
{
    WEFT_TRY(hold_token(token_new(1), my->started));
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, gate_wait(my->cleanup));
    log_event("stopped");
}
WEFT_END

enum cancel_method : uint8_t {
    CANCEL_THE_TASK,
    CANCEL_THE_AWAIT,
    ABANDON,
    DISCARD,
    CANCEL_METHOD_COUNT
};

TEST_ROUNDS(each_way_to_cancel_lets_the_task_clean_up, CANCEL_METHOD_COUNT)
{
    weft_runtime *runtime = new_runtime(2);
    atomic_int started = 0;
    struct gate cleanup = {0};
    weft_future(void) handle = weft_spawn_on(runtime, wait_in_cleanup(&started, &cleanup));
    WAIT_UNTIL(started);
    if (round == CANCEL_THE_TASK)
        weft_task_cancel(handle);
    else if (round == CANCEL_THE_AWAIT)
        ASSERT_STATUS(weft_cancel(handle, &noop_context, nullptr), WEFT_PENDING);
    else if (round == ABANDON)
        weft_task_abandon(handle);
    else
        weft_discard(handle);

    WAIT_UNTIL(cleanup.polls);
    ASSERT_EVENT_LOG("~1");
    if (round < ABANDON)
        ck_assert(!weft_task_is_done(handle));
    gate_open(&cleanup);
    if (round < ABANDON)
        ASSERT_STATUS(weft_wait(handle, nullptr), -ECANCELED);
    else
        WAIT_UNTIL(strstr(get_event_log(), "stopped"));
    ASSERT_EVENT_LOG("~1 stopped");
    weft_runtime_destroy(runtime);
}

TEST(a_task_cancelled_before_its_first_poll_never_starts_unless_shielded)
{
    weft_runtime *runtime = new_runtime(0);
    atomic_int started = 0;
    weft_future(int) plain = weft_spawn_on(runtime, hold_token(token_new(1), &started));
    weft_future(int) shielded = weft_spawn_on(runtime, weft_shield(return_int(2)));
    weft_task_cancel(plain);
    weft_task_cancel(shielded);
    ASSERT_STATUS(weft_block_on(runtime, plain, nullptr), -ECANCELED);
    ASSERT_OK(weft_block_on(runtime, shielded, nullptr));
    ck_assert_int_eq(started, 0);
    weft_runtime_destroy(runtime);
}

TEST_THREADED(cancelling_a_finished_task_still_delivers_its_value)
{
    weft_future(int) handle = weft_spawn_on(runtime, return_int(3));
    ASSERT_OK(weft_wait(weft_task_wait(handle), nullptr));
    weft_task_cancel(handle);
    int value;
    ASSERT_OK(weft_cancel(handle, &noop_context, &value));
    ck_assert_int_eq(value, 3);
}

TEST_THREADED(cancelling_a_wait_leaves_the_task_and_the_handle)
{
    struct gate gate = {0};
    struct wake_counter a = {0}, b = {0};
    weft_context with_a = make_counting_context(&a), with_b = make_counting_context(&b);
    weft_future(token *) handle = weft_spawn_on(runtime, return_token_after(&gate));
    weft_future(void) wait = weft_task_wait(handle);
    ASSERT_STATUS(weft_poll(wait, &with_a, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_poll(wait, &with_b, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_poll(weft_task_wait(handle), &with_a, nullptr), -EBUSY);
    ck_assert(a.clones == 0 && b.clones == 1);
    ASSERT_STATUS(weft_cancel(wait, &with_b, nullptr), -ECANCELED);
    ck_assert_int_eq(b.clones, 0);

    gate_open(&gate);
    ASSERT_OK(weft_wait(weft_task_wait(handle), nullptr));
    ASSERT_EVENT_LOG("");
    ASSERT_OK(weft_poll(handle, &noop_context, nullptr));
}

static WEFT_ASYNC(void, compute_until_cancelled, ((atomic_int *, started)))
{
    ++*my->started;
    WAIT_UNTIL(weft_is_cancelled());
}
WEFT_END

TEST_THREADED(a_long_poll_can_check_for_cancellation)
{
    ck_assert(!weft_is_cancelled());
    atomic_int started = 0;
    weft_future(void) task = weft_spawn_on(runtime, compute_until_cancelled(&started));
    weft_future(void) job = weft_spawn_blocking_on(runtime, compute_until_cancelled(&started));
    WAIT_UNTIL(started == 2);
    ck_assert(!weft_task_is_done(task) && !weft_task_is_done(job));
    weft_task_cancel(task);
    weft_task_cancel(job);
    ASSERT_OK(weft_wait(task, nullptr));
    ASSERT_OK(weft_wait(job, nullptr));
}

constexpr int CHAIN_LENGTH = 100000;

static WEFT_ASYNC(int, spawn_chain, ((int, length), (struct gate *, end)), int child_length;)
{
    if (my->length == 0) {
        WEFT_TRY(gate_wait(my->end));
        WEFT_RETURN(0);
    }
    WEFT_TRY(my->child_length, weft_spawn(spawn_chain(my->length - 1, my->end)));
    WEFT_RETURN(my->child_length + 1);
}
WEFT_END

TEST_THREADED(a_long_chain_of_tasks_completes_cancels_and_is_abandoned_on_small_stacks)
{
    static struct gate ends[3];
    weft_future(int) handles[3];
    for (int i = 0; i < 3; i++) {
        handles[i] = weft_spawn_on(runtime, spawn_chain(scale_count(CHAIN_LENGTH), &ends[i]));
        WAIT_UNTIL(ends[i].polls);
    }
    gate_open(&ends[0]);
    weft_task_cancel(handles[1]);
    weft_discard(handles[2]);
    int length;
    ASSERT_OK(weft_wait(handles[0], &length));
    ck_assert_int_eq(length, scale_count(CHAIN_LENGTH));
    ASSERT_STATUS(weft_wait(handles[1], nullptr), -ECANCELED);
}

static void discard_erased(void *handle)
{
    weft_discard((weft_future(void *))handle);
}

static WEFT_ASYNC((void *, discard_erased), return_handle, ((void *, handle)))
{
    WEFT_RETURN(my->handle);
}
WEFT_END

static void drop_a_chain_of_results(void)
{
    weft_runtime *runtime = new_runtime(0);
    weft_future(void *) handle = nullptr;
    for (int i = 0; i < CHAIN_LENGTH; i++)
        handle = weft_spawn_on(runtime, return_handle((void *)handle));
    ASSERT_OK(weft_block_on(runtime, weft_task_wait(handle), nullptr));
    weft_discard(handle);
    weft_runtime_destroy(runtime);
}

TEST(a_long_chain_of_results_that_hold_handles_is_destroyed_on_a_small_stack)
{
    run_on_small_stack(drop_a_chain_of_results);
}

static WEFT_ASYNC((token *, token_free), yield_and_return, ((token *, owned, token_free), (uint32_t, yields)))
{
    while (my->yields--)
        WEFT_TRY(weft_yield());
    WEFT_RETURN(weft_take(my->owned));
}
WEFT_END

TEST_THREADED(handles_race_with_completion_and_each_value_is_destroyed_once)
{
    uint64_t seed = 1;
    struct wake_counter counter = {0};
    weft_context cx = make_counting_context(&counter);
    for (int i = 0; i < scale_count(30000); i++) {
        weft_future(token *) work = yield_and_return(token_new(0), next_random(&seed) % 20);
        weft_future(token *) handle =
            i % 8 ? weft_spawn_on(runtime, work) : weft_spawn_blocking_on(runtime, work);
        int status = WEFT_PENDING;
        for (uint32_t polls = next_random(&seed) % 30; polls-- && status == WEFT_PENDING;)
            status = weft_poll(handle, polls % 2 ? &cx : &noop_context, nullptr);
        if (status != WEFT_PENDING)
            continue;
        switch (next_random(&seed) % 4) {
        case 0:
            weft_task_detach(handle);
            break;
        case 1:
            weft_task_abandon(handle);
            break;
        case 2:
            weft_task_cancel(handle);
            status = weft_wait(handle, nullptr);
            ck_assert(status == 0 || status == -ECANCELED);
            break;
        default:
            ASSERT_OK(weft_wait(handle, nullptr));
        }
    }
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ck_assert_int_eq(counter.clones, 0);
}
