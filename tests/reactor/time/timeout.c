#include "harness.h"

constexpr weft_duration HOUR = WEFT_SECONDS(3600);
constexpr weft_duration SHORT_DELAY = WEFT_MILLISECONDS(2);

TEST_RUNTIMES(a_timeout_forwards_a_result_before_the_deadline)
{
    bool expired = true;
    token *result;
    ASSERT_OK(
        weft_block_on(runtime, weft_timeout(return_token(token_new(0)), 0, &expired), &result));
    token_free(result);
    ck_assert(!expired);
    ASSERT_OK(weft_block_on(runtime, weft_timeout(return_token(token_new(0)), HOUR), nullptr));
    ASSERT_OK(weft_block_on(runtime, weft_timeout(weft_sleep(SHORT_DELAY), INT64_MAX), nullptr));
    ASSERT_OK(weft_block_on(runtime, weft_timeout_at(weft_yield(), weft_never()), nullptr));
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(fail_with(-ECANCELED), HOUR), nullptr),
                  -ECANCELED);
}

TEST_RUNTIMES(a_timeout_cancels_at_the_deadline_and_never_before)
{
    weft_instant start = weft_now();
    ASSERT_STATUS(weft_block_on(runtime,
                                weft_timeout(hold_token(token_new(1), nullptr), SHORT_DELAY),
                                nullptr),
                  -ETIMEDOUT);
    ck_assert_int_ge(weft_between(start, weft_now()), SHORT_DELAY);
    ASSERT_EVENT_LOG("~1");
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout_at(wait_forever(), start), nullptr),
                  -ETIMEDOUT);
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(wait_forever(), INT64_MIN), nullptr),
                  -ETIMEDOUT);

    weft_future(int) task = weft_spawn_on(runtime, hold_token(token_new(2), nullptr));
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(task, SHORT_DELAY), nullptr), -ETIMEDOUT);
    ASSERT_EVENT_LOG("~1 ~2");
}

TEST_RUNTIMES(the_expired_flag_distinguishes_nested_timeouts)
{
    for (int inner_is_short = 0; inner_is_short < 2; inner_is_short++) {
        bool inner, outer;
        ASSERT_STATUS(
            weft_block_on(runtime,
                          weft_timeout(weft_timeout(wait_forever(),
                                                    inner_is_short ? SHORT_DELAY : HOUR, &inner),
                                       inner_is_short ? HOUR : SHORT_DELAY, &outer),
                          nullptr),
            -ETIMEDOUT);
        ck_assert(inner == inner_is_short && outer == !inner_is_short);
    }
}

static WEFT_ASYNC(void, clean_up_slowly, ((int, report)), int status;)
{
    WEFT_TRY(wait_forever());
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, weft_sleep(SHORT_DELAY));
    log_event("cleaned");
    WEFT_REPORT(my->report);
}
WEFT_END

TEST_RUNTIMES(a_timeout_waits_for_cleanup_and_forwards_a_late_result_or_error)
{
    bool expired;
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(clean_up_slowly(0), 1), nullptr), -ETIMEDOUT);
    ASSERT_EVENT_LOG("cleaned");
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(clean_up_slowly(-EIO), 1, &expired), nullptr),
                  -EIO);
    ck_assert(!expired);
    ASSERT_OK(
        weft_block_on(runtime, weft_timeout(weft_shield(weft_sleep(SHORT_DELAY)), 1), nullptr));
}

TEST_THREADED(cancelling_is_not_expiring)
{
    bool expired;
    struct probe probe;
    ASSERT_PENDING(
        PROBE_ON(runtime, &probe, weft_timeout(wait_forever(), HOUR, &expired), nullptr));
    assert_swaps_wakers(&probe, nullptr);
    ASSERT_STATUS(probe_cancel(&probe, nullptr), -ECANCELED);
    ck_assert(!expired);
}

TEST(without_a_runtime_a_timeout_fails_only_if_it_must_wait)
{
    ASSERT_OK(weft_wait(weft_timeout(return_int(1), HOUR), nullptr));
    ASSERT_STATUS(weft_wait(weft_timeout(hold_token(token_new(0), nullptr), HOUR), nullptr),
                  -ENXIO);
}

static WEFT_ASYNC(void, compute_then_sleep, ())
{
    usleep(20000);
    WEFT_TRY(weft_yield());
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(5)));
}
WEFT_END

TEST_RUNTIMES(the_first_poll_counts_towards_the_time)
{
    ASSERT_STATUS(
        weft_block_on(runtime, weft_timeout(compute_then_sleep(), WEFT_MILLISECONDS(15)), nullptr),
        -ETIMEDOUT);
}

TEST(a_timeout_owns_its_future_when_discarded_or_out_of_memory)
{
    weft_discard(weft_timeout(hold_token(token_new(1), nullptr), HOUR));
    weft_future(int) inner = hold_token(token_new(2), nullptr);
    weft_trim_memory();
    limit_allocations(0);
    ASSERT_STATUS(weft_wait(weft_timeout(inner, HOUR), nullptr), -ENOMEM);
    limit_allocations(NO_LIMIT);
    ASSERT_STATUS(weft_wait(weft_timeout((weft_future(int))nullptr, HOUR), nullptr), -ENOMEM);
    ASSERT_EVENT_LOG("~1 ~2");
}

static weft_future(int) nest_timeouts(int depth)
{
    weft_future(int) future = return_int(1);
    while (depth--)
        future = weft_timeout(future, HOUR);
    return future;
}

static void nest_deeply(void)
{
    ASSERT_OK(weft_wait(nest_timeouts(WEFT_MAX_NESTING), nullptr));
    ASSERT_STATUS(weft_wait(nest_timeouts(100000), nullptr), -ELOOP);
    weft_discard(nest_timeouts(100000));
}

TEST(nesting_is_bounded_on_a_small_stack)
{
    run_on_small_stack(nest_deeply);
}
