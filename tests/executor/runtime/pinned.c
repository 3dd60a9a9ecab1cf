#include "harness.h"

/* Not atomic, so that TSan also checks that one thread accesses them. */
static pid_t pinned_thread_id;
static long count;

static WEFT_ASYNC(void, count_on_pinned_thread, ((int, generations)), int i;)
{
    for (; my->i < 100; my->i++) {
        pinned_thread_id = pinned_thread_id ? pinned_thread_id : gettid();
        WEFT_CHECK(pinned_thread_id == gettid() ? 0 : -EPROTO);
        count++;
        WEFT_TRY(my->i % 10 ? weft_yield() : weft_sleep(1000));
    }
    if (my->generations)
        WEFT_TRY(my->generations % 2
                     ? weft_spawn(count_on_pinned_thread(my->generations - 1))
                     : weft_spawn_pinned(count_on_pinned_thread(my->generations - 1)));
}
WEFT_END

static WEFT_ASYNC(void, spawn_pinned_counter, ())
{
    WEFT_TRY(weft_spawn_pinned(count_on_pinned_thread(2)));
}
WEFT_END

TEST_RUNTIMES(pinned_tasks_and_their_children_share_one_thread)
{
    weft_future(void) tasks[50];
    for (int i = 0; i < 50; i++)
        tasks[i] = i % 2 ? weft_spawn_on(runtime, spawn_pinned_counter())
                         : weft_spawn_pinned_on(runtime, count_on_pinned_thread(2));
    ASSERT_OK(weft_block_on(runtime, weft_try_join_all(tasks, 50, nullptr), nullptr));
    ck_assert_int_eq(count, 50L * 3 * 100);
}

static WEFT_ASYNC(int, shut_down_runtime, ((weft_runtime *, runtime)))
{
    WEFT_CHECK(weft_block_on(my->runtime, return_int(1), nullptr) == -EDEADLK ? 0 : -EPROTO);
    WEFT_RETURN(weft_runtime_shutdown(my->runtime, weft_never()));
}
WEFT_END

TEST_THREADED(a_shutdown_includes_pinned_tasks)
{
    int status;
    ASSERT_OK(weft_wait(weft_spawn_pinned_on(runtime, shut_down_runtime(runtime)), &status));
    ASSERT_STATUS(status, -EDEADLK);

    atomic_int started = 0;
    atomic_bool may_end = false;
    weft_future(int) pending_task =
        weft_spawn_pinned_on(runtime, hold_token(token_new(1), &started));
    WAIT_UNTIL(started);
    weft_task_detach(weft_spawn_pinned_on(runtime, block_until(&may_end, &started)));
    WAIT_UNTIL(started == 2);
    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_now()), -ETIMEDOUT);
    may_end = true;
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_STATUS(weft_wait(pending_task, nullptr), -ECANCELED);
    ASSERT_STATUS(
        weft_task_detach(weft_spawn_pinned_on(runtime, hold_token(token_new(2), nullptr))),
        -ESHUTDOWN);
    ASSERT_EVENT_LOG("~1 ~2");
}

TEST(a_thread_that_cannot_start_is_an_error)
{
    weft_runtime *runtime = new_runtime(2);
    limit_thread_creations(0);
    ASSERT_STATUS(
        weft_task_detach(weft_spawn_pinned_on(runtime, hold_token(token_new(0), nullptr))),
        -EAGAIN);
    limit_thread_creations(NO_LIMIT);
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_STATUS(weft_wait(weft_spawn_pinned_on(runtime, return_int(1)), nullptr), -ESHUTDOWN);
    ASSERT_STATUS(weft_wait(weft_spawn_pinned(return_int(1)), nullptr), -ENXIO);
    weft_runtime_destroy(runtime);
}
