/* Calling, awaiting and exiting async functions, which the tests poll directly. */
#include "harness.h"

static weft_context noop_context;

static WEFT_ASYNC(void, log_word, ((const char *, word)))
{
    log_event(my->word);
}
WEFT_END

TEST(a_future_does_nothing_until_it_is_polled)
{
    weft_future(void) future = log_word("ran");
    ASSERT_EVENT_LOG("");
    ASSERT_OK(weft_poll(future, &noop_context, nullptr));
    ASSERT_EVENT_LOG("ran");
}

TEST(null_polls_as_out_of_memory)
{
    limit_allocations(0);
    weft_future(int) future = return_int(1);
    ck_assert(!future);
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), -ENOMEM);
    ASSERT_STATUS(weft_poll(weft_shield(future), &noop_context, nullptr), -ENOMEM);
    weft_discard(future);
}

static WEFT_ASYNC(int, add_after, ((struct gate *, gate), (int, a), (int, b)), int x, y;)
{
    WEFT_TRY(my->x, return_int(my->a));
    WEFT_TRY(gate_wait(my->gate));
    WEFT_TRY(my->y, return_int(my->b));
    WEFT_RETURN(my->x + my->y);
}
WEFT_END

TEST(a_pending_future_wakes_its_latest_waker_and_drops_the_previous)
{
    struct gate gate = {0};
    struct wake_counter a = {0}, b = {0};
    weft_context context_a = make_counting_context(&a), context_b = make_counting_context(&b);
    weft_future(int) future = add_after(&gate, 2, 3);
    int sum = -1;
    ASSERT_STATUS(weft_poll(future, &context_a, &sum), WEFT_PENDING);
    ASSERT_STATUS(weft_poll(future, &context_b, &sum), WEFT_PENDING);
    ck_assert_int_eq(sum, -1);
    gate_open(&gate);
    ck_assert(a.wakes == 0 && a.clones == 0 && b.wakes == 1 && b.clones == 0);
    ASSERT_OK(weft_poll(future, &context_b, &sum));
    ck_assert_int_eq(sum, 5);
}

static WEFT_ASYNC(int, propagate_errors, (void), int status, value;)
{
    my->value = 7;
    WEFT_AWAIT(my->status, my->value, fail_with(-EIO));
    ck_assert(my->status == -EIO && my->value == 0);
    WEFT_AWAIT(my->status, my->value, (weft_future(int))nullptr);
    ASSERT_STATUS(my->status, -ENOMEM);
    WEFT_AWAIT(my->status, (int){0}, fail_with(-ECANCELED));
    log_event("not unwound");
    WEFT_AWAIT(my->status, my->value, return_int(3));
    ck_assert(my->status == 0 && my->value == 3);
    WEFT_CHECK(0);
    WEFT_TRY(my->value, fail_with(-EPERM));
    log_event("resumed");
    WEFT_RETURN(1);
}
WEFT_FINALLY
{
    ck_assert(WEFT_EXIT_STATUS == -EPERM && my->value == 3);
}
WEFT_END

TEST(await_stores_an_error_and_try_propagates_it)
{
    int value = -1;
    ASSERT_STATUS(weft_poll(propagate_errors(), &noop_context, &value), -EPERM);
    ck_assert_int_eq(value, -1);
    ASSERT_EVENT_LOG("not unwound");
}

static WEFT_ASYNC(void, check_status, ((int, status)))
{
    WEFT_CHECK(my->status);
}
WEFT_END

TEST(check_propagates_an_error)
{
    ASSERT_STATUS(weft_poll(check_status(-EIO), &noop_context, nullptr), -EIO);
}

static WEFT_ASYNC(int, await_in_control_flow, (), int i, a, b, total;)
{
    for (my->i = 0;; my->i++) {
        switch (my->i) {
        case 0:
            WEFT_TRY(weft_yield());
            continue;
        case 1:
            /* clang-format off */
            WEFT_TRY(my->a, return_int(1)); WEFT_TRY(my->b, return_int(10));
            /* clang-format on */
            my->total += my->a + my->b;
            break;
        default:
            WEFT_TRY(weft_yield());
            goto done;
        }
        if (my->i == 1)
            WEFT_TRY(my->a, return_int(100));
        else
            WEFT_FAIL(-EINVAL);
        my->total += my->a;
    }
done:
    WEFT_RETURN(my->total);
}
WEFT_END

TEST(await_works_in_switch_loops_and_twice_on_a_line)
{
    int total;
    ASSERT_OK(weft_wait(await_in_control_flow(), &total));
    ck_assert_int_eq(total, 111);
}

struct pair {
    short x, y;
};

static int double_value(int n)
{
    return 2 * n;
}

static WEFT_ASYNC(double, sum_twelve_arguments,
                  ((char, a), (const short, b), (int, c), (long, d), (float, e), (double, f),
                   (long double, g), (struct pair, h), (const char *, i), (int (*)(int), j),
                   (bool, k), (const volatile int *, l)))
{
    WEFT_TRY(weft_yield());
    WEFT_RETURN((double)(my->a + my->b + my->c + my->d + my->e + my->f + my->g + my->h.x + my->h.y +
                         strlen(my->i) + my->j(5) + my->k + *my->l));
}
WEFT_END

TEST(a_function_takes_twelve_parameters_of_any_type)
{
    int last = 12;
    double sum;
    ASSERT_OK(weft_wait(sum_twelve_arguments(1, 2, 3, 4, 5, 6, 7, (struct pair){3, 5}, "ninechars",
                                             double_value, true, &last),
                        &sum));
    ck_assert_double_eq(sum, 68);
}

struct large_value {
    alignas(128) int numbers[1000];
};

static WEFT_ASYNC(struct large_value, make_large_value, ((int, seed)), struct large_value value;)
{
    ck_assert_uint_eq((uintptr_t)&my->value % 128, 0);
    for (int i = 0; i < 1000; i++)
        my->value.numbers[i] += my->seed + i;
    WEFT_RETURN(my->value);
}
WEFT_END

static WEFT_ASYNC(int, sum_large_values, (), struct large_value direct, joined, wrapped;)
{
    WEFT_TRY(my->direct, make_large_value(1));
    WEFT_TRY(my->joined, weft_spawn(make_large_value(2)));
    WEFT_TRY(my->wrapped, weft_shield(weft_run_blocking(weft_spawn(make_large_value(3)))));
    WEFT_TRY(weft_spawn(make_large_value(4)));
    WEFT_RETURN(my->direct.numbers[999] + my->joined.numbers[999] + my->wrapped.numbers[999]);
}
WEFT_END

TEST_RUNTIMES(results_may_be_large_and_over_aligned)
{
    int sum;
    ASSERT_OK(weft_block_on(runtime, sum_large_values(), &sum));
    ck_assert_int_eq(sum, 3003);
}

static weft_future(bool) is_odd(int n);

static WEFT_ASYNC(bool, is_even, ((int, n)), bool result;)
{
    if (my->n == 0) {
        WEFT_TRY(weft_yield());
        WEFT_RETURN(true);
    }
    WEFT_TRY(my->result, is_odd(my->n - 1));
    WEFT_RETURN(my->result);
}
WEFT_END

static WEFT_ASYNC(bool, is_odd, ((int, n)), bool result;)
{
    if (my->n == 0)
        WEFT_RETURN(false);
    WEFT_TRY(my->result, is_even(my->n - 1));
    WEFT_RETURN(my->result);
}
WEFT_END

static void recurse_deeply(void)
{
    bool result = false;
    weft_future(bool) completed = is_even(100000);
    ASSERT_STATUS(weft_poll(completed, &noop_context, &result), WEFT_PENDING);
    ASSERT_OK(weft_poll(completed, &noop_context, &result));
    ck_assert(result);

    weft_future(bool) cancelled = is_even(100000);
    ASSERT_STATUS(weft_poll(cancelled, &noop_context, nullptr), WEFT_PENDING);
    ASSERT_STATUS(weft_cancel(cancelled, &noop_context, nullptr), -ECANCELED);
}

TEST(recursion_completes_and_cancels_in_constant_stack)
{
    run_on_small_stack(recurse_deeply);
}

static WEFT_ASYNC(void, await_repeatedly, ((int, count)))
{
    while (my->count--)
        WEFT_TRY(return_int(1));
}
WEFT_END

TEST(a_user_constructed_context_has_no_budget)
{
    ASSERT_OK(weft_poll(await_repeatedly(100000), &noop_context, nullptr));
}

static WEFT_ASYNC(int, await_started, ((weft_future(int), started)), int value;)
{
    WEFT_TRY(my->value, my->started);
    WEFT_RETURN(my->value);
}
WEFT_END

TEST(a_future_that_was_polled_directly_can_be_awaited)
{
    struct gate gate = {0};
    weft_future(int) inner = add_after(&gate, 4, 5);
    ASSERT_STATUS(weft_poll(inner, &noop_context, nullptr), WEFT_PENDING);
    weft_future(int) outer = await_started(inner);
    ASSERT_STATUS(weft_poll(outer, &noop_context, nullptr), WEFT_PENDING);
    gate_open(&gate);
    int sum;
    ASSERT_OK(weft_poll(outer, &noop_context, &sum));
    ck_assert_int_eq(sum, 9);
}

TEST(yield_is_pending_once_and_wakes_itself)
{
    struct wake_counter counter = {0};
    weft_context cx = make_counting_context(&counter);
    weft_future(void) yield = weft_yield();
    ASSERT_STATUS(weft_poll(yield, &cx, nullptr), WEFT_PENDING);
    ASSERT_OK(weft_poll(yield, &cx, nullptr));
    ck_assert(counter.wakes == 1 && counter.clones == 0);
}
