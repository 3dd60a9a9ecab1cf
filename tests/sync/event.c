/* Notify, condition variables, barriers, wait groups and once-cells. */
#include "harness.h"

#include <sched.h>
#include <stdlib.h>

static weft_context noop_context;

TEST(notify_one_stores_one_permit_and_a_cancelled_waiter_forwards_it)
{
    weft_notify notify = {0};
    struct probe first, second;
    weft_notify_one(&notify);
    weft_notify_one(&notify);
    ASSERT_OK(weft_poll(weft_notify_wait(&notify), &noop_context, nullptr));
    ASSERT_PENDING(PROBE(&first, weft_notify_wait(&notify), nullptr));
    ASSERT_PENDING(PROBE(&second, weft_notify_wait(&notify), nullptr));
    assert_swaps_wakers(&first, nullptr);

    weft_notify_one(&notify);
    ck_assert(probe_is_woken(&first) && !probe_is_woken(&second));
    ASSERT_STATUS(probe_cancel(&first, nullptr), -ECANCELED);
    ck_assert(probe_is_woken(&second));
    ASSERT_STATUS(probe_cancel(&second, nullptr), -ECANCELED);
    ASSERT_OK(weft_poll(weft_notify_wait(&notify), &noop_context, nullptr));
}

TEST_ROUNDS(notify_all_ends_every_wait_that_exists_even_without_memory, 2)
{
    static struct probe waiters[1000];
    weft_notify notify = {0};
    for (int i = 0; i < 1000; i++)
        ASSERT_PENDING(PROBE(&waiters[i], weft_notify_wait(&notify), nullptr));
    weft_future(void) unpolled = weft_notify_wait(&notify);
    limit_allocations(round ? 3 : NO_LIMIT);
    weft_notify_all(&notify);
    limit_allocations(NO_LIMIT);
    for (int i = 0; i < 1000; i++)
        ASSERT_WOKEN(&waiters[i], nullptr, 0);
    ASSERT_OK(weft_poll(unpolled, &noop_context, nullptr));
    ASSERT_PENDING(PROBE(waiters, weft_notify_wait(&notify), nullptr));
    ASSERT_STATUS(probe_cancel(waiters, nullptr), -ECANCELED);
}

TEST_ROUNDS(a_cond_wait_unlocks_and_relocks_and_forwards_its_signal_if_cancelled, 2)
{
    weft_mutex mutex = {0};
    weft_cond cond = {0};
    weft_guard guards[3] = {0}, holder = {0};
    struct probe waiters[3];
    ASSERT_STATUS(weft_poll(weft_cond_wait(&cond, &holder), &noop_context, nullptr), -EPERM);
    weft_cond_notify_one(&cond);
    for (int i = 0; i < 3; i++) {
        ASSERT_OK(weft_try_lock(&mutex, &guards[i]));
        ASSERT_PENDING(PROBE(&waiters[i], weft_cond_wait(&cond, &guards[i]), nullptr));
    }
    assert_swaps_wakers(&waiters[1], nullptr);

    ASSERT_OK(weft_try_lock(&mutex, &holder));
    weft_cond_notify_one(&cond);
    if (round) /* it is cancelled while it waits for the lock */
        ASSERT_WOKEN(&waiters[0], nullptr, WEFT_PENDING);
    ASSERT_STATUS(probe_cancel(&waiters[0], nullptr), -ECANCELED);
    ASSERT_WOKEN(&waiters[1], nullptr, WEFT_PENDING);
    ck_assert(!probe_is_woken(&waiters[2]));
    weft_guard_release(&holder);
    ASSERT_WOKEN(&waiters[1], nullptr, 0);
    ASSERT_STATUS(weft_try_lock(&mutex, &holder), -EAGAIN);

    weft_guard_release(&guards[1]);
    weft_cond_notify_all(&cond);
    ASSERT_WOKEN(&waiters[2], nullptr, 0);
}

TEST(a_barrier_does_not_count_cancelled_waits)
{
    weft_barrier barrier = {0};
    struct probe a, b;
    bool is_last = true;
    ASSERT_STATUS(weft_poll(weft_barrier_wait(&barrier), &noop_context, nullptr), -EINVAL);
    ASSERT_STATUS(weft_barrier_init(&barrier, 0), -EINVAL);
    ASSERT_OK(weft_barrier_init(&barrier, 3));
    for (int generation = 0; generation < 2; generation++) {
        ASSERT_PENDING(PROBE(&a, weft_barrier_wait(&barrier), &is_last));
        ASSERT_STATUS(probe_cancel(&a, &is_last), -ECANCELED);
        ASSERT_PENDING(PROBE(&a, weft_barrier_wait(&barrier), &is_last));
        ASSERT_PENDING(PROBE(&b, weft_barrier_wait(&barrier), &is_last));
        assert_swaps_wakers(&a, &is_last);
        ASSERT_OK(weft_poll(weft_barrier_wait(&barrier), &noop_context, &is_last));
        ck_assert(is_last);
        ASSERT_OK(probe_cancel(&b, &is_last)); /* the barrier has already counted it */
        ck_assert(!is_last);
        ASSERT_WOKEN(&a, &is_last, 0);
        ck_assert(!is_last);
    }
}

TEST(a_wait_group_releases_its_waiters_when_it_has_been_zero)
{
    weft_wait_group group = {0};
    struct probe waiter;
    ASSERT_OK(weft_poll(weft_wait_group_wait(&group), &noop_context, nullptr));
    ASSERT_STATUS(weft_wait_group_done(&group), -EINVAL);
    ASSERT_OK(weft_wait_group_add(&group, 2));
    ASSERT_STATUS(weft_wait_group_add(&group, SIZE_MAX), -EOVERFLOW);
    ASSERT_PENDING(PROBE(&waiter, weft_wait_group_wait(&group), nullptr));
    assert_swaps_wakers(&waiter, nullptr);
    ASSERT_OK(weft_wait_group_done(&group));
    ck_assert(!probe_is_woken(&waiter));
    ASSERT_OK(weft_wait_group_done(&group));
    ASSERT_OK(weft_wait_group_add(&group, 1));
    ASSERT_WOKEN(&waiter, nullptr, 0);
}

static WEFT_ASYNC(void, signal_done, ((weft_wait_group *, group, weft_wait_group_done)))
{
}
WEFT_END

TEST_THREADED(a_primitive_may_be_freed_as_soon_as_its_wait_ends)
{
    for (int i = 0; i < 10000; i++) {
        weft_wait_group *group = calloc(1, sizeof *group);
        ASSERT_OK(weft_wait_group_add(group, 2));
        weft_task_detach(weft_spawn_on(runtime, signal_done(group)));
        weft_task_detach(weft_spawn_on(runtime, signal_done(group)));
        ASSERT_OK(weft_wait(weft_wait_group_wait(group), nullptr));
        free(group);
    }
}

struct handshake {
    weft_notify notify;
    weft_semaphore semaphore;
};

static WEFT_ASYNC(void, signal_handshake, ((struct handshake *, handshake), (bool, by_notify)))
{
    if (my->by_notify)
        weft_notify_one(&my->handshake->notify);
    else
        WEFT_CHECK(weft_semaphore_add(&my->handshake->semaphore, 1));
}
WEFT_END

TEST_THREADED(a_primitive_may_be_freed_after_a_fast_path_wait)
{
    for (int i = 0; i < 10000; i++) {
        struct handshake *handshake = calloc(1, sizeof *handshake);
        weft_guard guard = {0};
        weft_task_detach(weft_spawn_on(runtime, signal_handshake(handshake, i % 2)));
        for (int status = WEFT_PENDING; status != 0;) {
            weft_future(void) wait = i % 2 ? weft_notify_wait(&handshake->notify)
                                           : weft_acquire(&handshake->semaphore, 1, &guard);
            if ((status = weft_poll(wait, &noop_context, nullptr)) == WEFT_PENDING) {
                weft_discard(wait);
                sched_yield();
            }
        }
        free(handshake);
    }
}

static WEFT_ASYNC(int, initialize_after_gate,
                  ((struct gate *, gate), (int, result), (token *, owned, token_free)))
{
    WEFT_TRY(gate_wait(my->gate));
    WEFT_CHECK(my->result < 0 ? my->result : 0);
    WEFT_RETURN(my->result);
}
WEFT_END

TEST(a_once_cell_runs_initializers_in_order_until_one_succeeds)
{
    weft_once(int) cell = {0};
    struct gate gates[5] = {0};
    struct probe callers[5];
    int *value = nullptr;
    for (int i = 0; i < 5; i++)
        ASSERT_PENDING(
            PROBE(&callers[i],
                  weft_once_get_or_make(
                      &cell, initialize_after_gate(&gates[i], i ? i : -EIO, token_new(0))),
                  (void *)&value));
    assert_swaps_wakers(&callers[4], (void *)&value);
    gate_open(&gates[0]);
    ASSERT_WOKEN(&callers[0], (void *)&value, -EIO);
    ASSERT_WOKEN(&callers[1], (void *)&value, WEFT_PENDING);
    ASSERT_STATUS(probe_cancel(&callers[1], nullptr), -ECANCELED); /* while initializing */
    ASSERT_STATUS(probe_cancel(&callers[2], nullptr), -ECANCELED); /* woken, but not polled */
    ck_assert_ptr_null(weft_once_get(&cell));

    gate_open(&gates[3]);
    ASSERT_WOKEN(&callers[3], (void *)&value, 0);
    value = nullptr;
    ASSERT_WOKEN(&callers[4], (void *)&value, 0);
    ck_assert(value == weft_once_get(&cell) && *value == 3 && gates[4].polls == 0);
    ASSERT_OK(weft_poll(weft_once_get_or_make(&cell, hold_token(token_new(0), nullptr)),
                        &noop_context, &value));
}

constexpr int PARTY_COUNT = 8;
constexpr int ROUND_COUNT = 2000;

static struct {
    weft_barrier barrier;
    weft_mutex mutex;
    weft_cond cond;
    weft_once(int) cells[ROUND_COUNT];
    int sequence, values[PARTY_COUNT];
    atomic_int leader_count, initializer_count;
} shared;

static WEFT_ASYNC(int, count_initializer, ((int, value)))
{
    shared.initializer_count++;
    WEFT_TRY(weft_yield());
    WEFT_RETURN(my->value);
}
WEFT_END

static WEFT_ASYNC(void, run_party, ((int, id)),
                  ((weft_guard, guard, weft_guard_release)),
                  int round, *value; bool is_last;)
{
    for (; my->round < ROUND_COUNT; my->round++) {
        WEFT_TRY(my->value,
                 weft_once_get_or_make(&shared.cells[my->round], count_initializer(my->round)));
        shared.values[my->id] = *my->value;
        WEFT_TRY(my->is_last, weft_barrier_wait(&shared.barrier));
        shared.leader_count += my->is_last;
        WEFT_CHECK(shared.values[(my->id + 1) % PARTY_COUNT] == my->round ? 0 : -EPROTO);

        WEFT_TRY(weft_lock(&shared.mutex, &my->guard));
        while (shared.sequence % PARTY_COUNT != my->id)
            WEFT_TRY(weft_cond_wait(&shared.cond, &my->guard));
        shared.sequence++;
        weft_cond_notify_all(&shared.cond);
        weft_guard_release(&my->guard);
        WEFT_TRY(weft_barrier_wait(&shared.barrier));
    }
}
WEFT_END

TEST_RUNTIMES(events_order_the_work_of_many_tasks)
{
    ASSERT_OK(weft_barrier_init(&shared.barrier, PARTY_COUNT));
    weft_future(void) tasks[PARTY_COUNT];
    for (int i = 0; i < PARTY_COUNT; i++)
        tasks[i] = weft_spawn_on(runtime, run_party(i));
    ASSERT_OK(weft_block_on(runtime, weft_try_join_all(tasks, PARTY_COUNT, nullptr), nullptr));
    ck_assert(shared.leader_count == ROUND_COUNT && shared.initializer_count == ROUND_COUNT &&
              shared.sequence == ROUND_COUNT * PARTY_COUNT);
}
