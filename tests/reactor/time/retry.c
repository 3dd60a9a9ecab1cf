#include "reactor/time/retry.h"
#include "harness.h"

static int attempts;

/* Fails with -1, -2 and so on, until the given attempt. */
static WEFT_ASYNC((token *, token_free), fail_until_attempt, ((token *, owned, token_free), (int, succeeds_at)))
{
    attempts++;
    WEFT_CHECK(attempts == my->succeeds_at ? 0 : -attempts);
    WEFT_RETURN(weft_take(my->owned));
}
WEFT_END

static WEFT_ASYNC(void, retry_twice, ((weft_retry, retry), (int, succeeds_at)),
                  ((token *, result, token_free)))
{
    attempts = 0;
    WEFT_RETRY(&my->retry, my->result, fail_until_attempt(token_new(0), my->succeeds_at));
    WEFT_CHECK(my->result ? 0 : -EPROTO);
    attempts = 0;
    WEFT_RETRY(&my->retry,
               fail_until_attempt(token_new(0), my->succeeds_at)); /* the retry state was reset */
}
WEFT_END

static bool is_below(void *limit, int error)
{
    return -error < *(int *)limit;
}

TEST_RUNTIMES(retry_stops_at_success_or_the_limit_and_returns_the_last_error)
{
    weft_retry retry = {.attempts = 4, .first_delay = WEFT_MILLISECONDS(1)};
    weft_instant start = weft_now();
    ASSERT_OK(weft_block_on(runtime, retry_twice(retry, 4), nullptr));
    ck_assert_int_ge(weft_between(start, weft_now()), WEFT_MILLISECONDS(1 + 2 + 4));
    ASSERT_STATUS(weft_block_on(runtime, retry_twice(retry, 5), nullptr), -4);
    ASSERT_STATUS(weft_block_on(runtime, retry_twice((weft_retry){.max_delay = 1}, 0), nullptr),
                  -5);
    ASSERT_STATUS(weft_block_on(runtime, retry_twice((weft_retry){.attempts = 1}, 0), nullptr), -1);

    retry.should_retry = is_below;
    retry.user = &(int){2};
    ASSERT_STATUS(weft_block_on(runtime, retry_twice(retry, 0), nullptr), -2);
}

TEST_RUNTIMES(cancellation_ends_a_delay_and_is_never_retried)
{
    weft_retry retry = {.first_delay = INT64_MAX};
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(retry_twice(retry, 0), 1000), nullptr),
                  -ETIMEDOUT);
    ck_assert_int_eq(attempts, 1);
    ASSERT_STATUS(weft_block_on(runtime, weft_back_off(&retry, -ECANCELED), nullptr), -ECANCELED);
    ASSERT_STATUS(weft_block_on(runtime, weft_back_off(&retry, EIO), nullptr), -EINVAL);
    ASSERT_STATUS(weft_block_on(runtime, retry_twice((weft_retry){.max_delay = -1}, 0), nullptr),
                  -EINVAL);
}

TEST_ROUNDS(retry_delays_stay_in_bounds_and_vary, 3)
{
    const weft_duration first = (weft_duration[]){1000, 1, WEFT_MILLISECONDS(100)}[round];
    const weft_duration max = (weft_duration[]){1000000, INT64_MAX, WEFT_SECONDS(10)}[round];
    weft_retry retry =
        round == 2 ? (weft_retry){0} : (weft_retry){.first_delay = first, .max_delay = max};
    weft_duration ceiling = first;
    int low_count = 0;
    for (retry.failures = 1; retry.failures <= 1000; retry.failures++) {
        weft_duration delay = weft__draw_retry_delay(&retry);
        ck_assert(delay >= ceiling / 2 && delay <= ceiling);
        low_count += delay < ceiling / 4 * 3;
        ceiling = ceiling > max / 2 ? max : 2 * ceiling;
    }
    ck_assert(low_count > 300 && low_count < 700);
}
