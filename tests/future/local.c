/* Task-local values. */
#include "harness.h"

static weft_local(int) number;
static weft_local(const char *) name;

static int get_number_or(int fallback)
{
    const int *value = weft_local_get(&number);
    return value ? *value : fallback;
}

static WEFT_ASYNC(void, expect_number, ((int, expected)))
{
    ck_assert_int_eq(get_number_or(-1), my->expected);
    WEFT_TRY(weft_yield());
    ck_assert_int_eq(get_number_or(-1), my->expected);
}
WEFT_END

static WEFT_ASYNC(int, check_local_visibility, ((int, expected)), weft_scope scope;)
{
    WEFT_TRY(expect_number(my->expected));
    WEFT_TRY(weft_join(weft_with_local(&number, 100, expect_number(100)),
                       weft_with_local(&name, "other", expect_number(my->expected)),
                       expect_number(my->expected)));
    ck_assert_ptr_null(weft_local_get(&name));
    WEFT_TRY(weft_spawn(expect_number(-1)));

    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, expect_number(my->expected));
    weft_scope_spawn(&my->scope, weft_with_local(&number, 200, expect_number(200)));
    WEFT_TRY(weft_scope_join(&my->scope));

    ++*weft_local_get(&number);
    WEFT_TRY(expect_number(my->expected + 1));
    WEFT_RETURN(get_number_or(-1));
}
WEFT_END

TEST_RUNTIMES(a_value_is_visible_only_to_its_future_and_scoped_tasks)
{
    ck_assert_int_eq(get_number_or(-1), -1);
    weft_future(int) tasks[20];
    int results[20];
    for (int i = 0; i < 20; i++)
        tasks[i] = weft_spawn_on(runtime, weft_with_local(&number, i, check_local_visibility(i)));
    ASSERT_OK(weft_block_on(runtime, weft_try_join_all(tasks, 20, results), nullptr));
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(results[i], i + 1);
}

static weft_future(int) make_nested_wrappers(int depth)
{
    weft_future(int) future = hold_token(token_new(0), nullptr);
    while (depth--)
        future = weft_with_local(&number, depth, future);
    return future;
}

static void exercise_nested_wrappers(void)
{
    struct probe probe;
    ASSERT_PENDING(PROBE(&probe, make_nested_wrappers(3), nullptr));
    ASSERT_STATUS(probe_cancel(&probe, nullptr), -ECANCELED);
    ASSERT_STATUS(weft_wait(make_nested_wrappers(100000), nullptr), -ELOOP);
    weft_trim_memory();
    limit_allocations(2);
    ck_assert(!make_nested_wrappers(5));
}

TEST(a_wrapper_propagates_cancellation_and_handles_nesting_and_allocation_failure)
{
    run_on_small_stack(exercise_nested_wrappers);
}
