/* Cancellation unwinds, allows clean-up to await, and loses neither results nor errors. */
#include "harness.h"

static weft_context noop_context;

static WEFT_ASYNC(void, await_with_cleanup,
                  ((const char *, name), (weft_future(void), work), (struct gate *, cleanup)),
                  int status;)
{
    WEFT_AWAIT(my->status, my->work);
    log_event("resumed");
}
WEFT_FINALLY
{
    ck_assert(!weft_is_cancelled());
    WEFT_AWAIT(my->status, gate_wait(my->cleanup));
    ASSERT_OK(my->status);
    ASSERT_STATUS(WEFT_EXIT_STATUS, -ECANCELED);
    log_event(my->name);
}
WEFT_END

TEST(cancellation_unwinds_innermost_first_and_awaits_each_finally)
{
    struct gate inner = {0}, outer = {0};
    weft_future(void) future =
        await_with_cleanup("outer", await_with_cleanup("inner", wait_forever(), &inner), &outer);
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), WEFT_PENDING);
    ck_assert_int_eq(outer.polls, 0);
    gate_open(&inner);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_EVENT_LOG("inner");
    gate_open(&outer);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), -ECANCELED);
    ASSERT_EVENT_LOG("inner outer");
}

static WEFT_ASYNC(int, yield_then, ((weft_future(int), next)), int value;)
{
    WEFT_TRY(weft_yield());
    WEFT_TRY(my->value, my->next);
    WEFT_RETURN(my->value);
}
WEFT_END

static WEFT_ASYNC(void, flush_on_exit, (), int status, value;)
{
    WEFT_TRY(wait_forever());
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, my->value, yield_then(yield_then(fail_with(-ENOSPC))));
    WEFT_REPORT(my->status);
}
WEFT_END

static WEFT_ASYNC(void, call_flush, ())
{
    WEFT_TRY(flush_on_exit());
}
WEFT_END

TEST(a_cleanup_error_overrides_ecanceled_and_finally_shields_its_callees)
{
    weft_future(void) future = call_flush();
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), -ENOSPC);
}

static WEFT_ASYNC(int, run_shielded_steps, ((int *, last_value)), int status;)
{
    WEFT_TRY(weft_shield(weft_yield()));
    ck_assert(weft_is_cancelled());
    WEFT_TRY(*my->last_value, weft_shield(yield_then(return_int(5))));
    WEFT_AWAIT(my->status, (int){0}, weft_shield(yield_then(fail_with(-EIO))));
    ASSERT_STATUS(my->status, -EIO);
    WEFT_TRY(*my->last_value, return_int(6));
    WEFT_RETURN(0);
}
WEFT_END

TEST(a_shield_defers_cancellation_for_one_future)
{
    int last_value = 0;
    weft_future(int) future = run_shielded_steps(&last_value);
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(future, &noop_context, nullptr), -ECANCELED);
    ck_assert_int_eq(last_value, 5);
}

TEST(a_future_that_succeeds_while_cancelled_delivers_its_value)
{
    int value = 0;
    weft_future(int) future = weft_shield(yield_then(return_int(9)));
    ASSERT_STATUS(weft_cancel(future, &noop_context, &value), WEFT_PENDING);
    ASSERT_OK(weft_cancel(future, &noop_context, &value));
    ck_assert_int_eq(value, 9);
}

static WEFT_ASYNC(void, run_tree, ((int, depth), (token *, owned, token_free), (int *, active_count)),
                  ((token *, field, token_free)),
                  int status;)
{
    ++*my->active_count;
    WEFT_TRY(weft_yield());
    WEFT_TRY(my->field, return_token(token_new(0)));
    if (my->depth) {
        WEFT_TRY(run_tree(my->depth - 1, weft_take(my->field), my->active_count));
        WEFT_TRY(weft_shield(run_tree(my->depth - 1, token_new(0), my->active_count)));
    }
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, weft_yield());
    --*my->active_count;
}
WEFT_END

TEST(cancelling_at_every_poll_runs_each_finally_once_and_leaks_nothing)
{
    int status = -ECANCELED;
    int cancel_poll_index = 0;
    for (; status == -ECANCELED; cancel_poll_index++) {
        int active_count = 0;
        weft_future(void) future = run_tree(3, token_new(0), &active_count);
        status = WEFT_PENDING;
        for (int poll_count = 0; status == WEFT_PENDING; poll_count++)
            status = poll_count < cancel_poll_index ? weft_poll(future, &noop_context, nullptr)
                                                    : weft_cancel(future, &noop_context, nullptr);
        ck_assert(active_count == 0 && get_live_token_count() == 0);
    }
    ASSERT_OK(status);
    ck_assert_int_gt(cancel_poll_index, 4);
}

TEST(failing_each_allocation_runs_each_finally_once_and_leaks_nothing)
{
    int status = -ENOMEM;
    long allocation_limit = 0;
    for (; status == -ENOMEM; allocation_limit++) {
        int active_count = 0;
        weft_trim_memory();
        limit_allocations(allocation_limit);
        status = weft_wait(run_tree(3, token_new(0), &active_count), nullptr);
        ck_assert(active_count == 0 && get_live_token_count() == 0);
    }
    ASSERT_OK(status);
    ck_assert_int_gt(allocation_limit, 4);
}
