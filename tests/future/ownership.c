/* Arguments, fields and results are each destroyed exactly once. */
#include "harness.h"

#include <stdio.h>

static weft_context noop_context;

static WEFT_ASYNC(void, own_tokens, ((token *, first, token_free), (token *, second, token_free)),
                  ((token *, field, token_free), (token *, unused, token_free)))
{
    log_event("body");
    my->field = token_new(3);
    WEFT_TRY(weft_yield());
}
WEFT_FINALLY
{
    log_event("finally");
}
WEFT_END

TEST(destructors_run_in_reverse_order_after_finally)
{
    ASSERT_OK(weft_wait(own_tokens(token_new(1), token_new(2)), nullptr));
    ASSERT_EVENT_LOG("body finally ~3 ~2 ~1");
}

TEST(discarding_destroys_the_arguments_and_runs_no_code)
{
    weft_discard(own_tokens(token_new(1), token_new(2)));
    ASSERT_EVENT_LOG("~2 ~1");
}

TEST(cancelling_before_the_first_poll_destroys_the_arguments)
{
    ASSERT_STATUS(weft_cancel(own_tokens(token_new(1), nullptr), &noop_context, nullptr),
                  -ECANCELED);
    ASSERT_EVENT_LOG("~1");
}

TEST(a_failed_allocation_destroys_the_arguments)
{
    limit_allocations(0);
    ck_assert(!own_tokens(token_new(1), token_new(2)));
    ASSERT_EVENT_LOG("~2 ~1");
}

static WEFT_ASYNC((token *, token_free), forward_token, ((token *, owned, token_free)),
                  ((token *, received, token_free)), int status;)
{
    WEFT_TRY(my->received, return_token(weft_take(my->owned)));
    WEFT_TRY(return_token(token_new(2)));
    WEFT_AWAIT(my->status, return_token(token_new(3)));
    WEFT_RETURN(weft_take(my->received));
}
WEFT_END

TEST(a_moved_value_is_not_destroyed_and_a_discarded_result_is)
{
    token *result;
    ASSERT_OK(weft_poll(forward_token(token_new(1)), &noop_context, &result));
    ASSERT_EVENT_LOG("~2 ~3");
    token_free(result);
    ASSERT_OK(weft_poll(return_token(token_new(4)), &noop_context, nullptr));
    ASSERT_EVENT_LOG("~2 ~3 ~1 ~4");
}

static int close_number(int number)
{
    char word[16];
    snprintf(word, sizeof word, "close%d", number);
    log_event(word);
    return 0;
}

static WEFT_ASYNC(int, own_numbers,
                  ((int, kept, close_number), (int, taken, close_number), (int, plain)),
                  ((int, never_set, close_number)))
{
    WEFT_RETURN(weft_take(my->taken));
}
WEFT_END

TEST(an_argument_of_zero_is_destroyed_unless_it_is_moved)
{
    ASSERT_OK(weft_poll(own_numbers(0, 5, 0), &noop_context, nullptr));
    ASSERT_OK(weft_poll(own_numbers(6, 0, 0), &noop_context, nullptr));
    ASSERT_EVENT_LOG("close0 close6");
    weft_discard(own_numbers(7, 0, 0));
    ASSERT_EVENT_LOG("close0 close6 close0 close7");
}

struct box {
    char label;
    token *content;
};

static void box_destroy(struct box *box)
{
    token_free(box->content);
}

static WEFT_ASYNC((struct box, box_destroy), return_moved_box,
                  ((struct box, kept, box_destroy), (struct box, moved, box_destroy)))
{
    WEFT_RETURN(weft_take(my->moved));
}
WEFT_END

TEST(a_destructor_may_take_a_pointer_to_its_value)
{
    ASSERT_OK(weft_poll(
        return_moved_box((struct box){'a', token_new(1)}, (struct box){'b', token_new(2)}),
        &noop_context, nullptr));
    ASSERT_EVENT_LOG("~1 ~2");
}

static WEFT_ASYNC((token *, token_free), wrap, ((weft_future(token *), inner)), token *value;)
{
    WEFT_TRY(my->value, my->inner);
    WEFT_RETURN(my->value);
}
WEFT_END

enum use {
    IGNORE,
    AWAIT,
    PASS,
    SHIELD,
    SPAWN,
    BLOCK,
    DISCARD,
    POLL,
    TAKE,
    COPY,
    RETURN,
    USE_COUNT
};

static WEFT_ASYNC(weft_future(token *), use_future,
                  ((enum use, use), (weft_future(token *), inner)),
                  ((weft_future(token *), copy)))
{
    switch (my->use) {
    case AWAIT:
        WEFT_TRY(my->inner);
        break;
    case PASS:
        WEFT_TRY(wrap(my->inner));
        break;
    case SHIELD:
        WEFT_TRY(weft_shield(my->inner));
        break;
    case SPAWN:
        WEFT_TRY(weft_spawn(my->inner));
        break;
    case BLOCK:
        WEFT_TRY(weft_run_blocking(my->inner));
        break;
    case DISCARD:
        weft_discard(my->inner);
        break;
    case POLL:
        WEFT_CHECK(weft_poll(my->inner, &noop_context, nullptr));
        break;
    case TAKE:
        WEFT_TRY(weft_take(my->inner));
        break;
    case COPY:
        my->copy = my->inner;
        break;
    case RETURN:
        WEFT_RETURN(my->inner);
    default:
        break;
    }
    WEFT_RETURN(nullptr);
}
WEFT_END

TEST_ROUNDS(a_future_argument_is_consumed_once_however_it_is_used, USE_COUNT)
{
    weft_runtime *runtime = new_runtime(0);
    ASSERT_OK(
        weft_block_on(runtime, use_future((enum use)round, return_token(token_new(1))), nullptr));
    ASSERT_EVENT_LOG("~1");
    weft_runtime_destroy(runtime);
}

TEST(a_future_argument_is_discarded_when_allocation_fails)
{
    weft_future(token *) inner = return_token(token_new(1));
    weft_future(void) leaf = wait_forever();
    limit_allocations(0);
    ck_assert(!weft_shield(leaf));
    ck_assert(!wrap(inner));
    ASSERT_EVENT_LOG("~1");
}

static weft_future(token *) make_nested_futures(int depth)
{
    weft_future(token *) future = return_token(token_new(0));
    while (depth--)
        future = depth % 2 ? wrap(future) : weft_shield(future);
    return future;
}

static void consume_nested_futures(void)
{
    weft_discard(make_nested_futures(200000));
    ck_assert_int_eq(get_live_token_count(), 0);
    ASSERT_STATUS(weft_cancel(wrap(make_nested_futures(200000)), &noop_context, nullptr),
                  -ECANCELED);
    ASSERT_OK(weft_poll(make_nested_futures(200000), &noop_context, nullptr));
}

TEST(a_long_chain_of_unstarted_futures_ends_in_bounded_stack)
{
    run_on_small_stack(consume_nested_futures);
}

static WEFT_ASYNC((token *, token_free), report_in_finally, ((int, body_status), (int, finally_status)))
{
    WEFT_CHECK(my->body_status);
    WEFT_RETURN(token_new(1));
}
WEFT_FINALLY
{
    WEFT_REPORT(my->finally_status);
}
WEFT_END

TEST(finally_can_report_an_error_but_not_hide_one)
{
    token *result;
    ASSERT_STATUS(weft_poll(report_in_finally(0, -EIO), &noop_context, &result), -EIO);
    ASSERT_EVENT_LOG("~1");
    ASSERT_STATUS(weft_poll(report_in_finally(-ECANCELED, -EIO), &noop_context, &result), -EIO);
    ASSERT_STATUS(weft_poll(report_in_finally(-EPERM, -EIO), &noop_context, &result), -EPERM);
    ASSERT_STATUS(weft_poll(report_in_finally(-EPERM, 0), &noop_context, &result), -EPERM);
    ASSERT_OK(weft_poll(report_in_finally(0, 0), &noop_context, &result));
    token_free(result);
}

static int destroyed_layer_count;

static void destroy_layer(int depth)
{
    ck_assert_int_eq(depth, destroyed_layer_count++);
}

static WEFT_ASYNC(void, wrap_in_layer, ((weft_future(void), inner), (int, depth, destroy_layer)))
{
}
WEFT_END

TEST(an_inner_future_is_destroyed_before_what_it_may_have_borrowed_at_any_depth)
{
    weft_future(void) future = nullptr;
    for (int depth = 0; depth < 1000; depth++)
        future = wrap_in_layer(future, depth);
    weft_discard(future);
    ck_assert_int_eq(destroyed_layer_count, 1000);
}
