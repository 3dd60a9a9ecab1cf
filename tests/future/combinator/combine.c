/* Join, select and first_ok. */
#include "harness.h"

#include <stdlib.h>

static weft_context noop_context;

struct point {
    long x, y, z;
};

static WEFT_ASYNC(int, finish_after_gate, ((struct gate *, gate), (int, result)))
{
    WEFT_TRY(gate_wait(my->gate));
    WEFT_CHECK(my->result < 0 ? my->result : 0);
    WEFT_RETURN(my->result);
}
WEFT_END

TEST(join_completes_every_arm_of_any_type)
{
    struct gate gate = {0};
    weft_slot(int) slow, failed;
    weft_slot(struct point) point;
    weft_slot(void) void_slot;
    struct probe join;
    ASSERT_PENDING(PROBE(&join,
                         weft_join(weft_into(&slow, finish_after_gate(&gate, 5)),
                                   weft_into(&failed, fail_with(-EIO)),
                                   weft_into(&point, weft_ready(struct point, {.z = 9})),
                                   weft_into(&void_slot, weft_ready(void))),
                         nullptr));
    ck_assert(!slow.done && failed.done && !failed.ok && failed.status == -EIO);
    ck_assert(point.ok && point.value.z == 9 && void_slot.ok);
    assert_swaps_wakers(&join, nullptr);
    gate_open(&gate);
    ASSERT_WOKEN(&join, nullptr, 0);
    ck_assert(slow.ok && slow.done && slow.status == 0 && slow.value == 5);
}

TEST(an_error_with_no_slot_is_not_lost)
{
    weft_slot(int) slot;
    ASSERT_STATUS(
        weft_wait(weft_join(weft_failed(void, -EIO), weft_into(&slot, return_int(1))), nullptr),
        -EIO);
    ck_assert(slot.ok);
    ASSERT_STATUS(weft_wait(weft_select(wait_forever(), weft_failed(void, -EIO)), nullptr), -EIO);
    ASSERT_STATUS(weft_wait(weft_into(&slot, fail_with(-EPERM)), nullptr), -EPERM);
    ck_assert(slot.done && !slot.ok && slot.value == 0);
}

static WEFT_ASYNC(int, wait_with_cleanup, ((struct gate *, cleanup)), int status;)
{
    WEFT_TRY(wait_forever());
    WEFT_RETURN(0);
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, gate_wait(my->cleanup));
}
WEFT_END

TEST_ROUNDS(the_deciding_arm_cancels_the_others_and_the_group_awaits_them, 3)
{
    struct gate trigger = {0}, cleanup = {0};
    weft_slot(int) deciding_slot, cancelled_slot;
    weft_future(void) a = weft_into(&cancelled_slot, wait_with_cleanup(&cleanup));
    weft_future(void) b = weft_into(&deciding_slot, finish_after_gate(&trigger, -EIO));
    struct probe group;
    ASSERT_PENDING(PROBE(&group,
                         round == 0   ? weft_try_join(a, b)
                         : round == 1 ? weft_select(a, b)
                                      : weft_select_biased(a, b),
                         nullptr));
    gate_open(&trigger);
    ASSERT_WOKEN(&group, nullptr, WEFT_PENDING);
    gate_open(&cleanup);
    ASSERT_WOKEN(&group, nullptr, round == 0 ? -EIO : 0);
    ck_assert(deciding_slot.done && deciding_slot.status == -EIO);
    ck_assert(!cancelled_slot.done && !cancelled_slot.ok && cancelled_slot.status == -ECANCELED);
}

TEST(a_cancelled_arm_that_succeeds_fills_its_slot)
{
    weft_slot(token *) first_slot, cancelled_slot, unstarted;
    ASSERT_OK(weft_wait(
        weft_select_biased(weft_into(&first_slot, return_token(token_new(1))),
                           weft_into(&cancelled_slot, weft_shield(return_token(token_new(2)))),
                           weft_into(&unstarted, return_token(token_new(3)))),
        nullptr));
    ck_assert(first_slot.ok && cancelled_slot.ok && !unstarted.done && !unstarted.value);
    token_free(weft_take(first_slot.value));
    weft_slot_clear(&first_slot);
    weft_slot_clear(&cancelled_slot);
    weft_slot_clear(&cancelled_slot);
    weft_slot_clear(&unstarted);
    ASSERT_EVENT_LOG("~3 ~1 ~2");
}

static WEFT_ASYNC(void, join_with_owned_slot, (), ((weft_slot(token *), slot, weft_slot_clear)))
{
    WEFT_TRY(weft_join(weft_into(&my->slot, return_token(token_new(1))), wait_forever()));
}
WEFT_END

TEST(cancelling_a_group_cancels_its_arms_and_an_owned_slot_leaks_nothing)
{
    struct probe probe;
    ASSERT_PENDING(PROBE(&probe, join_with_owned_slot(), nullptr));
    ASSERT_STATUS(probe_cancel(&probe, nullptr), -ECANCELED);
    ASSERT_EVENT_LOG("~1");

    ASSERT_STATUS(weft_cancel(weft_select(wait_forever(), wait_forever()), &noop_context, nullptr),
                  -ECANCELED);
    weft_slot(int) slot;
    ASSERT_OK(weft_cancel(weft_select(wait_forever(), weft_into(&slot, weft_shield(return_int(4)))),
                          &noop_context, nullptr));
    ck_assert_int_eq(slot.value, 4);
}

TEST(select_is_fair_and_loses_no_value_a_million_times)
{
    const int iteration_count = scale_count(1000000);
    weft_sender(int) tx[2];
    weft_receiver(int) rx[2];
    int sent[2] = {0}, received[2] = {0};
    for (int arm = 0; arm < 2; arm++)
        ASSERT_OK(weft_channel_bounded(&tx[arm], &rx[arm], 1, nullptr));
    for (int i = 0; i < iteration_count; i++) {
        for (int arm = 0; arm < 2; arm++)
            sent[arm] += weft_try_send(tx[arm], &(int){sent[arm]}) == 0;
        weft_slot(int) slots[2];
        ASSERT_OK(weft_poll(weft_select(weft_into(&slots[0], weft_recv(rx[0])),
                                        weft_into(&slots[1], weft_recv(rx[1]))),
                            &noop_context, nullptr));
        int arm = slots[1].ok;
        if (slots[0].ok == slots[1].ok || slots[arm].value != received[arm]++)
            ck_abort_msg("select %d lost or repeated a value", i);
    }
    ck_assert_int_le(abs(received[0] - received[1]),
                     iteration_count / 50); /* 20 standard deviations, or 6 if scaled */
    for (int arm = 0; arm < 2; arm++) {
        weft_channel_close(tx[arm]);
        weft_channel_close(rx[arm]);
    }
}

TEST(a_biased_select_prefers_its_first_arm)
{
    for (int i = 0; i < 100; i++) {
        weft_slot(int) a, b;
        ASSERT_OK(weft_wait(
            weft_select_biased(weft_into(&a, return_int(1)), weft_into(&b, return_int(2))),
            nullptr));
        ck_assert(a.ok && !b.done);
    }
}

TEST(first_ok_returns_the_first_success_or_the_last_error)
{
    struct gate gates[2] = {0};
    int value = 0;
    ASSERT_OK(weft_wait(weft_first_ok(fail_with(-EIO), weft_pending(int), return_int(7)), &value));
    ck_assert_int_eq(value, 7);

    struct probe probe;
    ASSERT_PENDING(PROBE(
        &probe, weft_first_ok(finish_after_gate(&gates[0], -EPERM), fail_with(-EIO)), &value));
    gate_open(&gates[0]);
    ASSERT_WOKEN(&probe, &value, -EPERM);
    ASSERT_PENDING(
        PROBE(&probe, weft_first_ok(finish_after_gate(&gates[1], 1), fail_with(-EIO)), &value));
    ASSERT_STATUS(probe_cancel(&probe, &value), -ECANCELED);

    ASSERT_OK(weft_wait(
        weft_first_ok(return_token(token_new(1)), weft_shield(return_token(token_new(2)))),
        nullptr));
    ASSERT_OK(
        weft_wait(weft_first_ok(weft_failed(token *, -EIO), return_token(token_new(3))), nullptr));
    ASSERT_EVENT_LOG("~2 ~1 ~3");
}

TEST(empty_arrays_join_immediately_and_cannot_be_selected)
{
    weft_future(int) empty[1] = {nullptr};
    weft_slot(int) slots[1];
    ASSERT_OK(weft_wait(weft_join_all(empty, 0, slots), nullptr));
    ASSERT_OK(weft_wait(weft_try_join_all(empty, 0, nullptr), nullptr));
    ASSERT_STATUS(weft_wait(weft_select_all(empty, 0, slots), nullptr), -EINVAL);
    ASSERT_STATUS(weft_wait(weft_first_ok_all(empty, 0), nullptr), -EINVAL);
}

constexpr int ARM_COUNT = 100000;
static struct gate gates[ARM_COUNT];
static weft_future(int) futures[ARM_COUNT];
static weft_slot(int) slots[ARM_COUNT];

TEST(joining_futures_that_finish_one_at_a_time_polls_each_twice)
{
    for (int i = 0; i < ARM_COUNT; i++)
        futures[i] = finish_after_gate(&gates[i], i);
    struct probe join;
    ASSERT_PENDING(PROBE(&join, weft_join_all(futures, ARM_COUNT, slots), nullptr));
    ck_assert(!futures[0] && !futures[ARM_COUNT - 1]);
    assert_swaps_wakers(&join, nullptr);
    weft_waker outliving_waker = gate_clone_waker(&gates[0]);
    for (int i = ARM_COUNT - 1; i >= 0; i--) {
        gate_open(&gates[i]);
        ASSERT_WOKEN(&join, nullptr, i ? WEFT_PENDING : 0);
    }
    for (int i = 0; i < ARM_COUNT; i++) {
        if (gates[i].polls != 2 || slots[i].value != i)
            ck_abort_msg("arm %d was polled %d times", i, gates[i].polls);
    }
    weft_waker_wake(outliving_waker);
}

TEST(a_large_select_or_first_ok_ends_every_other_arm)
{
    int value;
    for (int is_select = 0; is_select < 2; is_select++) {
        struct gate gate = {0};
        for (int i = 0; i < 1000; i++)
            futures[i] = i == 777 ? finish_after_gate(&gate, i) : hold_token(token_new(0), nullptr);
        struct probe probe;
        ASSERT_PENDING(is_select ? PROBE(&probe, weft_select_all(futures, 1000, slots), nullptr)
                                 : PROBE(&probe, weft_first_ok_all(futures, 1000), &value));
        gate_open(&gate);
        ASSERT_WOKEN(&probe, &value, 0);
        ck_assert(get_live_token_count() == 0 && value == 777);
    }
    ck_assert(slots[777].value == 777 && !slots[0].done);
}

TEST_ROUNDS(a_failed_try_join_all_destroys_its_partial_results, 2)
{
    size_t count = round ? 100 : 3;
    weft_future(token *) work[100];
    token *results[100];
    for (size_t i = 0; i < count; i++)
        work[i] = i + 1 < count ? return_token(token_new(0)) : weft_failed(token *, -EIO);
    ASSERT_STATUS(weft_wait(weft_try_join_all(work, count, results), nullptr), -EIO);
    ck_assert(get_live_token_count() == 0 && !results[0] && !results[count - 1]);
}

static WEFT_ASYNC(long, count_correct_results, (), int results[ARM_COUNT];)
{
    for (int i = 0; i < ARM_COUNT; i++)
        futures[i] = i % 3 ? weft_spawn(return_int(i)) : return_int(i);
    WEFT_TRY(weft_try_join_all(futures, ARM_COUNT, my->results));
    long correct_count = 0;
    for (int i = 0; i < ARM_COUNT; i++)
        correct_count += my->results[i] == i;
    WEFT_RETURN(correct_count);
}
WEFT_END

TEST_RUNTIMES(a_large_join_is_woken_from_other_workers)
{
    long correct_count;
    ASSERT_OK(weft_block_on(runtime, count_correct_results(), &correct_count));
    ck_assert_int_eq(correct_count, ARM_COUNT);
}

static WEFT_ASYNC(void, loop_always_ready, ((bool, yields)))
{
    for (;;)
        WEFT_TRY(my->yields ? weft_yield() : weft_ready(void));
}
WEFT_END

static WEFT_ASYNC(void, run_finite_work, (), int i;)
{
    for (; my->i < 1000; my->i++)
        WEFT_TRY(return_int(1));
    WEFT_TRY(weft_spawn(return_int(1)));
}
WEFT_END

TEST_RUNTIMES(an_arm_that_is_always_ready_starves_neither_its_siblings_nor_other_tasks)
{
    for (int yields = 0; yields < 2; yields++) {
        ASSERT_OK(weft_block_on(
            runtime, weft_select_biased(loop_always_ready(yields), run_finite_work()), nullptr));
        ASSERT_OK(weft_block_on(
            runtime,
            weft_select(weft_join(loop_always_ready(yields), loop_always_ready(yields)),
                        run_finite_work()),
            nullptr));
        weft_future(void) arms[200];
        for (int i = 0; i < 200; i++)
            arms[i] = i == 150 ? run_finite_work() : loop_always_ready(yields);
        ASSERT_OK(weft_block_on(runtime, weft_first_ok_all(arms, 200), nullptr));
    }
}

static weft_future(void) make_nested_groups(int depth)
{
    static weft_slot(int) slot;
    weft_future(void) future = weft_into(&slot, return_int(1));
    while (depth--)
        future = depth % 2 ? weft_try_join(future, weft_yield()) : weft_select(future);
    return future;
}

static WEFT_ASYNC(void, recurse, ((int, depth), (token *, owned, token_free)))
{
    if (my->depth)
        WEFT_TRY(weft_join(recurse(my->depth - 1, token_new(0))));
}
WEFT_END

static void nest_too_deeply(void)
{
    ASSERT_OK(weft_wait(make_nested_groups(WEFT_MAX_NESTING), nullptr));
    ASSERT_STATUS(weft_wait(make_nested_groups(WEFT_MAX_NESTING + 1), nullptr), -ELOOP);
    ASSERT_STATUS(weft_wait(make_nested_groups(ARM_COUNT), nullptr), -ELOOP);
    weft_discard(make_nested_groups(ARM_COUNT));
    ASSERT_OK(weft_wait(recurse(WEFT_MAX_NESTING, nullptr), nullptr));
    ASSERT_STATUS(weft_wait(recurse(ARM_COUNT, nullptr), nullptr), -ELOOP);
}

TEST(nesting_past_the_limit_fails_cleanly_on_a_small_stack)
{
    run_on_small_stack(nest_too_deeply);
}

TEST(without_memory_a_group_discards_every_arm)
{
    int status = -ENOMEM;
    long allocation_limit = 0;
    for (; status == -ENOMEM; allocation_limit++) {
        weft_trim_memory();
        limit_allocations(allocation_limit);
        weft_future(token *) work[20];
        for (int i = 0; i < 20; i++)
            work[i] = return_token(token_new(0));
        weft_slot(token *) slot;
        status = weft_wait(weft_join(weft_into(&slot, weft_first_ok_all(work, 20)), weft_yield()),
                           nullptr);
        weft_slot_clear(&slot);
        ck_assert_int_eq(get_live_token_count(), 0);
    }
    ck_assert(status == 0 && allocation_limit > 20);
}

static WEFT_ASYNC(void, ignore_results, ())
{
    WEFT_AWAIT(fail_with(-EIO));
    WEFT_AWAIT(return_token(token_new(1)));
    WEFT_TRY(weft_join(weft_ignore(return_token(token_new(2))), weft_yield()));
    log_event("on");
    WEFT_TRY(weft_select(weft_ignore(hold_token(token_new(3), nullptr)),
                         weft_ignore(fail_with(-EPIPE))));
}
WEFT_END

TEST(an_ignored_result_is_destroyed_and_its_error_is_not_lost)
{
    ASSERT_STATUS(weft_wait(ignore_results(), nullptr), -EPIPE);
    ASSERT_EVENT_LOG("~1 ~2 on ~3");
}
