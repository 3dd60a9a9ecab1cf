#include "harness.h"

static atomic_int started, running, max_running, errors;

static WEFT_ASYNC(void, fill_part, ((long *, part), (long, value)))
{
    for (int now = ++running, max = max_running;
         now > max && !atomic_compare_exchange_weak(&max_running, &max, now);) {
    }
    WEFT_TRY(weft_yield());
    *my->part = my->value;
}
WEFT_FINALLY
{
    running--;
}
WEFT_END

constexpr int PART_COUNT = 1000;

static WEFT_ASYNC(long, fill_parts, ((size_t, limit)), weft_scope scope; long parts[PART_COUNT];)
{
    WEFT_SCOPE(&my->scope, .limit = my->limit);
    for (int i = 0; i < PART_COUNT; i++)
        weft_scope_spawn(&my->scope, fill_part(&my->parts[i], i));
    WEFT_TRY(weft_scope_join(&my->scope));
    long sum = 0;
    for (int i = 0; i < PART_COUNT; i++)
        sum += my->parts[i];
    WEFT_RETURN(sum);
}
WEFT_END

TEST_RUNTIMES(children_borrow_the_frame_within_their_limit)
{
    long limited, unlimited;
    ASSERT_OK(weft_block_on(runtime, fill_parts(3), &limited));
    ck_assert_int_le(max_running, 3);
    ASSERT_OK(weft_block_on(runtime, fill_parts(0), &unlimited));
    ck_assert(limited == PART_COUNT * (PART_COUNT - 1) / 2 && unlimited == limited);
}

static WEFT_ASYNC(void, write_on_exit, ((atomic_int *, borrowed), (int, report)), int status;)
{
    WEFT_TRY(hold_token(token_new(0), &started));
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, weft_yield());
    ++*my->borrowed;
    WEFT_REPORT(my->report);
}
WEFT_END

static WEFT_ASYNC(void, wait_until_started, ((int, count)))
{
    while (started < my->count)
        WEFT_TRY(weft_yield());
}
WEFT_END

static WEFT_ASYNC(void, fail_once_started, ((int, count), (int, error)))
{
    WEFT_TRY(wait_until_started(my->count));
    WEFT_FAIL(my->error);
}
WEFT_END

enum exit_path : uint8_t {
    RETURNS,
    FAILS,
    IS_CANCELLED,
    CHILD_FAILS,
    CLEANUP_FAILS,
    EXIT_PATH_COUNT
};

static WEFT_ASYNC((token *, token_free), exit_scope, ((enum exit_path, path)),
                  weft_scope outer, inner; atomic_int ended; int status;)
{
    WEFT_SCOPE(&my->outer);
    WEFT_SCOPE(&my->inner, .supervise = true);
    for (int i = 0; i < 10; i++)
        weft_scope_spawn(i % 2 ? &my->inner : &my->outer,
                         write_on_exit(&my->ended, my->path == CLEANUP_FAILS ? -ENOSPC : 0));
    WEFT_TRY(wait_until_started(10));
    if (my->path == FAILS)
        WEFT_FAIL(-EPERM);
    if (my->path == CHILD_FAILS)
        weft_scope_spawn(&my->outer, fail_once_started(11, -EIO));
    if (my->path == IS_CANCELLED || my->path == CHILD_FAILS) {
        WEFT_AWAIT(my->status, write_on_exit(&my->ended, 0));
        log_event("not unwound");
    }
    WEFT_RETURN(token_new(0));
}
WEFT_FINALLY
{
    ck_assert_int_eq(my->ended, started);
    WEFT_AWAIT(my->status, weft_yield());
    ASSERT_OK(my->status);
}
WEFT_END

TEST_RUNTIMES(on_every_exit_path_the_children_end_before_finally)
{
    const int statuses[EXIT_PATH_COUNT] = {0, -EPERM, -ECANCELED, -EIO, -ENOSPC};
    for (int i = 0; i < 20 * EXIT_PATH_COUNT; i++) {
        started = 0;
        weft_future(token *) parent =
            weft_spawn_on(runtime, exit_scope((enum exit_path)(i % EXIT_PATH_COUNT)));
        if (i % EXIT_PATH_COUNT == IS_CANCELLED) {
            ASSERT_OK(weft_block_on(runtime, wait_until_started(11), nullptr));
            weft_task_cancel(parent);
        }
        ASSERT_STATUS(weft_block_on(runtime, parent, nullptr), statuses[i % EXIT_PATH_COUNT]);
        ck_assert_int_eq(get_live_token_count(), 0);
    }
    ASSERT_EVENT_LOG("");
}

static WEFT_ASYNC(int, recover_from_child_error, (), weft_scope scope; atomic_int ended; long part; int status;)
{
    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, write_on_exit(&my->ended, 0));
    weft_scope_spawn(&my->scope, fail_once_started(1, -EIO));
    WEFT_AWAIT(my->status, weft_scope_join(&my->scope));
    ck_assert(my->status == -EIO && my->ended == 1);

    weft_scope_spawn(&my->scope, hold_token(token_new(0), nullptr));
    weft_scope_cancel(&my->scope);
    weft_scope_spawn(&my->scope, hold_token(token_new(0), nullptr));
    WEFT_TRY(weft_scope_join(&my->scope));

    weft_scope_spawn(&my->scope, fill_part(&my->part, 5));
    WEFT_TRY(weft_scope_join(&my->scope));
    WEFT_RETURN((int)my->part);
}
WEFT_END

static WEFT_ASYNC(int, outlive_an_interruption, (), int status, value;)
{
    WEFT_AWAIT(my->status, exit_scope(CHILD_FAILS));
    ASSERT_STATUS(my->status, -EIO);
    started = 0;
    WEFT_TRY(my->value, weft_shield(recover_from_child_error()));
    WEFT_RETURN(my->value);
}
WEFT_END

TEST_RUNTIMES(an_error_stops_at_the_owner_and_a_join_returns_it)
{
    int value;
    ASSERT_OK(weft_block_on(runtime, outlive_an_interruption(), &value));
    ck_assert_int_eq(value, 5);
}

static void count_error(void *expected, int error)
{
    ASSERT_STATUS(error, *(int *)expected);
    errors++;
}

constexpr int CONNECTION_COUNT = 200000;

static WEFT_ASYNC(void, supervise_children, (), weft_scope scope; int expected, i; long baseline;)
{
    my->expected = -EIO;
    my->baseline = get_live_byte_count();
    WEFT_SCOPE(&my->scope, .supervise = true, .limit = 50, .on_error = count_error,
               .user = &my->expected);
    for (; my->i < scale_count(CONNECTION_COUNT); my->i++) {
        WEFT_TRY(weft_scope_room(&my->scope));
        if (my->i % 2)
            weft_scope_spawn(&my->scope, return_token(token_new(0)));
        else
            weft_scope_spawn(&my->scope, fail_with(-EIO));
        ASSERT_OK(get_live_token_count() > 50);
    }
    ck_assert_int_lt(get_live_byte_count() - my->baseline, 8 << 20); /* the workers' caches */
    WEFT_TRY(weft_scope_join(&my->scope));
    WEFT_TRY(weft_scope_next(void, &my->scope));
}
WEFT_END

TEST_RUNTIMES(a_supervisor_outlives_errors_and_keeps_nothing_of_finished_children)
{
    ASSERT_STATUS(weft_block_on(runtime, supervise_children(), nullptr), -EINVAL);
    ck_assert_int_eq(errors, scale_count(CONNECTION_COUNT) / 2);
}

static WEFT_ASYNC((token *, token_free), finish_after, ((struct gate *, gate), (int, id)))
{
    WEFT_TRY(gate_wait(my->gate));
    WEFT_CHECK(my->id == 2 ? -EIO : 0);
    WEFT_RETURN(token_new(my->id));
}
WEFT_END

static WEFT_ASYNC(void, collect_results, (),
                  weft_scope scope; struct gate gates[5]; weft_slot(token *) early; token *result;
                  int status;)
{
    WEFT_SCOPE(&my->scope, .supervise = true, .keep_results = true);
    WEFT_AWAIT(my->status, weft_scope_next(token *, &my->scope));
    ASSERT_STATUS(my->status, -ECHILD);
    for (int id = 1; id <= 4; id++)
        weft_scope_spawn(&my->scope, finish_after(&my->gates[id], id));
    WEFT_TRY(
        weft_select(weft_into(&my->early, weft_scope_next(token *, &my->scope)), weft_yield()));
    ck_assert(!my->early.done);

    gate_open(&my->gates[3]);
    WEFT_TRY(my->result, weft_scope_next(token *, &my->scope));
    token_free(my->result);
    gate_open(&my->gates[2]);
    WEFT_AWAIT(my->status, weft_scope_next(token *, &my->scope));
    ASSERT_STATUS(my->status, -EIO);
    gate_open(&my->gates[4]);
    WEFT_TRY(weft_scope_next(token *, &my->scope));
    gate_open(&my->gates[1]);
    WEFT_TRY(weft_scope_join(&my->scope));
    log_event("joined");
}
WEFT_END

TEST_RUNTIMES(results_come_in_order_of_completion_and_the_rest_are_destroyed)
{
    ASSERT_OK(weft_block_on(runtime, collect_results(), nullptr));
    ASSERT_EVENT_LOG("~3 ~4 joined ~1");
}

static WEFT_ASYNC(void, spawn_subtree, ((weft_scope *, scope), (atomic_int *, visited), (int, depth)))
{
    ++*my->visited;
    for (int i = 0; i < 3 && my->depth; i++)
        weft_scope_spawn(my->scope, spawn_subtree(my->scope, my->visited, my->depth - 1));
}
WEFT_END

static WEFT_ASYNC(int, spawn_tree, ((int, depth)), weft_scope scope; atomic_int visited;)
{
    WEFT_SCOPE(&my->scope, .limit = 4);
    WEFT_TRY(spawn_subtree(&my->scope, &my->visited, my->depth));
    WEFT_TRY(weft_scope_join(&my->scope));
    WEFT_RETURN(my->visited);
}
WEFT_END

TEST_RUNTIMES(children_may_spawn_siblings)
{
    int visited;
    ASSERT_OK(weft_block_on(runtime, spawn_tree(8), &visited));
    ck_assert_int_eq(visited, 9841);
}

static WEFT_ASYNC(void, queue_children, ((int, count)), weft_scope scope;)
{
    WEFT_SCOPE(&my->scope, .limit = 1);
    for (int i = 0; i < my->count; i++)
        weft_scope_spawn(&my->scope, hold_token(token_new(0), &started));
    started++;
    WEFT_TRY(wait_forever());
}
WEFT_END

TEST_RUNTIMES(a_shutdown_ends_a_long_queue_of_children_on_a_small_stack)
{
    weft_future(void) parent = weft_spawn_on(runtime, queue_children(100000));
    ASSERT_OK(weft_block_on(runtime, wait_until_started(2), nullptr));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_STATUS(weft_wait(parent, nullptr), -ECANCELED);
    ck_assert_int_eq(started, 2);
}

TEST(a_failed_spawn_fails_the_scope)
{
    ASSERT_STATUS(weft_wait(queue_children(3), nullptr), -ENXIO);
    weft_runtime *runtime = new_runtime(0);
    int status = -ENOMEM;
    for (long allowed = 0; status == -ENOMEM; allowed++) {
        weft_trim_memory();
        limit_allocations(allowed);
        int visited = 0;
        status = weft_block_on(runtime, spawn_tree(2), &visited);
        ck_assert(status == -ENOMEM || (status == 0 && visited == 13 && allowed > 5));
    }
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, nest_scopes, ((int, depth), (bool, as_children)), weft_scope scope;)
{
    WEFT_SCOPE(&my->scope);
    if (my->depth == 0)
        WEFT_FAIL(-EIO);
    if (my->as_children)
        weft_scope_spawn(&my->scope, nest_scopes(my->depth - 1, true));
    WEFT_TRY(my->as_children ? wait_forever() : nest_scopes(my->depth - 1, false));
}
WEFT_END

TEST_THREADED(scopes_nest_through_children_without_limit_and_through_awaits_up_to_one)
{
    ASSERT_STATUS(weft_block_on(runtime, nest_scopes(100000, true), nullptr), -EIO);
    ASSERT_STATUS(weft_block_on(runtime, nest_scopes(WEFT_MAX_NESTING, false), nullptr), -EIO);
    ASSERT_STATUS(weft_block_on(runtime, nest_scopes(100000, false), nullptr), -ELOOP);
}

static WEFT_ASYNC(void, join_then_yield, ((weft_scope *, scope)), int status;)
{
    WEFT_AWAIT(my->status, weft_scope_join(my->scope));
    WEFT_TRY(weft_yield());
    WEFT_CHECK(my->status);
}
WEFT_END

static WEFT_ASYNC(void, join_through_a_helper, (), weft_scope scope;)
{
    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, fail_with(-EIO));
    WEFT_TRY(join_then_yield(&my->scope));
}
WEFT_END

TEST_RUNTIMES(an_error_that_a_helper_joined_is_not_lost_to_the_interruption)
{
    ASSERT_STATUS(weft_block_on(runtime, join_through_a_helper(), nullptr), -EIO);
}

static WEFT_ASYNC(void, fail_spawn, (), weft_scope scope; int status;)
{
    WEFT_SCOPE(&my->scope, .supervise = true, .keep_results = true);
    ASSERT_STATUS(weft_scope_spawn(&my->scope, (weft_future(int))nullptr), -ENOMEM);
    WEFT_AWAIT(my->status, (int){0}, weft_scope_next(int, &my->scope));
    ASSERT_STATUS(my->status, -ENOMEM);
    WEFT_TRY(weft_scope_next(int, &my->scope));
}
WEFT_END

TEST(a_spawn_without_memory_is_among_the_kept_results)
{
    ASSERT_STATUS(weft_wait(fail_spawn(), nullptr), -ECHILD);
}

static WEFT_ASYNC(void, sum_on_exit, ((long *, sum)), int status;)
{
    WEFT_TRY(hold_token(nullptr, &started));
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, *my->sum, fill_parts(2));
    WEFT_REPORT(my->status);
}
WEFT_END

TEST_RUNTIMES(a_shutdown_does_not_cancel_a_scope_in_cleanup)
{
    long sum = 0;
    weft_future(void) task = weft_spawn_on(runtime, sum_on_exit(&sum));
    ASSERT_OK(weft_block_on(runtime, wait_until_started(1), nullptr));
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_STATUS(weft_wait(task, nullptr), -ECANCELED);
    ck_assert_int_eq(sum, PART_COUNT * (PART_COUNT - 1) / 2);
}

static WEFT_ASYNC(void, probe_waits, (), weft_scope scope; struct probe waits[3];)
{
    WEFT_SCOPE(&my->scope, .limit = 1, .keep_results = true);
    weft_scope_spawn(&my->scope, weft_yield());
    ASSERT_PENDING(PROBE(&my->waits[0], weft_scope_join(&my->scope), nullptr));
    ASSERT_PENDING(PROBE(&my->waits[1], weft_scope_room(&my->scope), nullptr));
    ASSERT_PENDING(PROBE(&my->waits[2], weft_scope_next(void, &my->scope), nullptr));
    for (int i = 0; i < 3; i++)
        assert_swaps_wakers(&my->waits[i], nullptr);
    WEFT_TRY(weft_scope_join(&my->scope));
    for (int i = 0; i < 3; i++)
        ASSERT_WOKEN(&my->waits[i], nullptr, 0);
}
WEFT_END

TEST(each_wait_on_a_scope_wakes_its_latest_waker_and_releases_the_earlier)
{
    weft_runtime *runtime = new_runtime(0);
    ASSERT_OK(weft_block_on(runtime, probe_waits(), nullptr));
    weft_runtime_destroy(runtime);
}
