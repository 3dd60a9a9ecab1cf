#include "harness.h"

TEST(a_completion_delivers_its_value_or_error_before_or_after_a_poll)
{
    weft_completion(int) number;
    weft_future(int) future;
    int value = 7, result = 0;
    struct probe probe;
    ASSERT_OK(weft_completion_new(&number, &future, nullptr));
    ASSERT_PENDING(PROBE(&probe, future, &result));
    assert_swaps_wakers(&probe, &result);
    ck_assert(!weft_completion_is_abandoned(number));
    weft_complete(number, &value);
    ASSERT_WOKEN(&probe, &result, 0);
    ck_assert(result == 7 && value == 0);

    ASSERT_OK(weft_completion_new(&number, &future, nullptr));
    weft_complete_with_error(number, -EIO);
    ASSERT_STATUS(weft_wait(future, nullptr), -EIO);

    weft_completion(void) signal;
    weft_future(void) signalled;
    ASSERT_OK(weft_completion_new(&signal, &signalled, nullptr));
    weft_complete(signal, nullptr);
    ASSERT_OK(weft_wait(signalled, nullptr));
}

TEST(a_value_is_destroyed_if_abandoned_and_delivered_if_it_precedes_a_cancel)
{
    weft_completion(token *) completion;
    weft_future(token *) future;
    struct probe probe;
    token *result;
    for (int id = 1; id <= 3; id++) {
        ASSERT_OK(weft_completion_new(&completion, &future, token_type));
        if (id > 1)
            ASSERT_PENDING(PROBE(&probe, future, &result));
        if (id == 2)
            ASSERT_STATUS(probe_cancel(&probe, &result), -ECANCELED);
        ck_assert(weft_completion_is_abandoned(completion) == (id == 2));
        weft_complete(completion, &(token *){token_new(id)});
        if (id == 1)
            weft_discard(future);
    }
    ASSERT_EVENT_LOG("~1 ~2");
    ASSERT_OK(probe_cancel(&probe, &result));
    token_free(result);
}

TEST(creation_fails_on_a_type_mismatch_or_allocation_failure)
{
    weft_completion(char) completion;
    weft_future(char) future;
    ASSERT_STATUS(weft_completion_new(&completion, &future, token_type), -EINVAL);
    limit_allocations(0);
    ASSERT_STATUS(weft_completion_new(&completion, &future, nullptr), -ENOMEM);
    limit_allocations(NO_LIMIT);
    ck_assert(!completion && !future);
}

static WEFT_ASYNC(void, run_callback, ((void *, user)))
{
    weft_completion(token *) completion = my->user;
    weft_complete(completion, &(token *){token_new(0)});
}
WEFT_END

TEST_THREADED(a_callback_on_another_thread_races_with_a_timeout)
{
    for (int i = 0; i < 5000; i++) {
        weft_completion(token *) completion;
        weft_future(token *) future;
        ASSERT_OK(weft_completion_new(&completion, &future, token_type));
        weft_future(void) callback = weft_spawn_on(runtime, run_callback(completion));
        int status = weft_wait_on(runtime, weft_timeout(future, i % 3000 - 1500), nullptr);
        ck_assert(status == 0 || status == -ETIMEDOUT);
        ASSERT_OK(weft_wait(callback, nullptr));
    }
}
