/* Mutexes, reader-writer locks and semaphores. */
#include "harness.h"

static weft_context noop_context;

TEST(a_mutex_is_held_by_one_guard_and_acquired_in_fifo_order)
{
    weft_mutex mutex = {0};
    weft_guard holder = {0}, guards[3] = {0};
    struct probe waiters[3];
    weft_guard_release(&holder);
    ASSERT_OK(weft_try_lock(&mutex, &holder));
    ASSERT_STATUS(weft_try_lock(&mutex, &guards[0]), -EAGAIN);
    ASSERT_STATUS(weft_poll(weft_lock(&mutex, &holder), &noop_context, nullptr), -EDEADLK);
    for (int i = 0; i < 3; i++)
        ASSERT_PENDING(PROBE(&waiters[i], weft_lock(&mutex, &guards[i]), nullptr));
    assert_swaps_wakers(&waiters[0], nullptr);

    weft_guard_release(&holder);
    weft_guard_release(&holder);
    for (int i = 0; i < 3; i++) {
        ck_assert(i == 2 || !probe_is_woken(&waiters[i + 1]));
        ASSERT_WOKEN(&waiters[i], nullptr, 0);
        weft_guard_release(&guards[i]);
    }
}

TEST_ROUNDS(a_woken_waiter_that_is_cancelled_forwards_its_wake, 2)
{
    weft_semaphore semaphore = {0};
    weft_guard guards[3] = {0};
    struct probe first, second;
    ASSERT_PENDING(PROBE(&first, weft_acquire(&semaphore, 1, &guards[0]), nullptr));
    ASSERT_PENDING(PROBE(&second, weft_acquire(&semaphore, 1, &guards[1]), nullptr));
    ASSERT_OK(weft_semaphore_add(&semaphore, 1));
    if (round) { /* overtake it, so that its next wake reserves the permit */
        ASSERT_OK(weft_try_acquire(&semaphore, 1, &guards[2]));
        ASSERT_WOKEN(&first, nullptr, WEFT_PENDING);
        weft_guard_release(&guards[2]);
    }
    ck_assert(probe_is_woken(&first) && !probe_is_woken(&second));
    ASSERT_STATUS(probe_cancel(&first, nullptr), -ECANCELED);
    ASSERT_WOKEN(&second, nullptr, 0);
    weft_guard_release(&guards[0]);
    weft_guard_release(&guards[1]);
    ck_assert_uint_eq(weft_semaphore_available(&semaphore), 1);
}

TEST(a_waiter_is_overtaken_at_most_once)
{
    weft_mutex mutex = {0};
    weft_guard overtaking_guard = {0}, waiter_guard = {0};
    struct probe waiter;
    ASSERT_OK(weft_try_lock(&mutex, &overtaking_guard));
    ASSERT_PENDING(PROBE(&waiter, weft_lock(&mutex, &waiter_guard), nullptr));
    weft_guard_release(&overtaking_guard);
    ASSERT_OK(weft_try_lock(&mutex, &overtaking_guard));
    ASSERT_WOKEN(&waiter, nullptr, WEFT_PENDING);
    weft_guard_release(&overtaking_guard);
    ASSERT_STATUS(weft_try_lock(&mutex, &overtaking_guard), -EAGAIN);
    ASSERT_WOKEN(&waiter, nullptr, 0);
}

TEST(readers_share_and_a_waiting_writer_blocks_new_readers)
{
    weft_rwlock rwlock = {0};
    weft_guard a = {0}, b = {0}, write_guard = {0}, read_guards[20] = {0};
    struct probe writer, readers[20];
    ASSERT_OK(weft_poll(weft_read_lock(&rwlock, &a), &noop_context, nullptr));
    ASSERT_OK(weft_try_read_lock(&rwlock, &b));
    ASSERT_STATUS(weft_try_write_lock(&rwlock, &write_guard), -EAGAIN);
    ASSERT_PENDING(PROBE(&writer, weft_write_lock(&rwlock, &write_guard), nullptr));
    for (int i = 0; i < 20; i++)
        ASSERT_PENDING(PROBE(&readers[i], weft_read_lock(&rwlock, &read_guards[i]), nullptr));
    weft_guard_release(&a);
    ck_assert(!probe_is_woken(&writer));
    weft_guard_release(&b);
    ASSERT_WOKEN(&writer, nullptr, 0);
    ck_assert(!probe_is_woken(&readers[0]));
    weft_guard_release(&write_guard);
    for (int i = 19; i >= 0; i--)
        ASSERT_WOKEN(&readers[i], nullptr, 0);
}

TEST(a_large_request_blocks_smaller_ones_until_it_is_discarded)
{
    weft_semaphore semaphore = {0};
    weft_guard large = {0}, small = {0};
    struct probe first, second;
    ASSERT_OK(weft_semaphore_add(&semaphore, 3));
    ASSERT_PENDING(PROBE(&first, weft_acquire(&semaphore, 5, &large), nullptr));
    ASSERT_PENDING(PROBE(&second, weft_acquire(&semaphore, 2, &small), nullptr));
    weft_discard(first.future);
    ASSERT_WOKEN(&second, nullptr, 0);
    weft_semaphore_forget(&semaphore, &small);
    weft_guard_release(&small);
    ck_assert_uint_eq(weft_semaphore_available(&semaphore), 1);
}

TEST(invalid_counts_and_a_closed_semaphore_are_errors)
{
    weft_semaphore semaphore = {0};
    weft_guard held = {0}, guard = {0};
    ASSERT_OK(weft_semaphore_add(&semaphore, WEFT_MAX_PERMITS));
    ASSERT_STATUS(weft_poll(weft_acquire(&semaphore, 0, &guard), &noop_context, nullptr), -EINVAL);
    ASSERT_STATUS(weft_try_acquire(&semaphore, WEFT_MAX_PERMITS + 1, &guard), -EINVAL);
    ASSERT_OK(weft_try_acquire(&semaphore, WEFT_MAX_PERMITS, &held));
    ASSERT_STATUS(weft_semaphore_add(&semaphore, 1), -EOVERFLOW);

    struct probe waiter;
    ASSERT_PENDING(PROBE(&waiter, weft_acquire(&semaphore, 1, &guard), nullptr));
    weft_semaphore_shut(&semaphore);
    ASSERT_WOKEN(&waiter, nullptr, -EPIPE);
    weft_guard_release(&held);
    ASSERT_STATUS(weft_poll(weft_acquire(&semaphore, 1, &guard), &noop_context, nullptr), -EPIPE);
    ck_assert_uint_eq(weft_semaphore_available(&semaphore), WEFT_MAX_PERMITS);
}

static WEFT_ASYNC(void, hold_lock, ((weft_mutex *, mutex), (weft_future(void), critical_section)),
                  ((weft_guard, guard, weft_guard_release)))
{
    WEFT_TRY(weft_lock(my->mutex, &my->guard));
    WEFT_TRY(my->critical_section);
}
WEFT_END

static WEFT_ASYNC(void, select_then_lock, ((weft_mutex *, mutex), (struct gate *, first_arm)),
                  ((weft_guard, guard, weft_guard_release)),
                  weft_slot(void) locked;)
{
    WEFT_TRY(weft_select_biased(gate_wait(my->first_arm),
                                weft_into(&my->locked, weft_lock(my->mutex, &my->guard))));
    ck_assert(!my->locked.done);
    WEFT_TRY(weft_lock(my->mutex, &my->guard));
}
WEFT_END

TEST(cancellation_releases_a_guard_and_a_cancelled_arm_keeps_no_permit)
{
    weft_mutex mutex = {0};
    struct gate first_arm = {0};
    struct probe holder, selector;
    ASSERT_PENDING(PROBE(&holder, hold_lock(&mutex, wait_forever()), nullptr));
    ASSERT_PENDING(PROBE(&selector, select_then_lock(&mutex, &first_arm), nullptr));
    ASSERT_STATUS(probe_cancel(&holder, nullptr), -ECANCELED);
    gate_open(&first_arm);
    ASSERT_WOKEN(&selector, nullptr, 0);
}

constexpr int TASK_COUNT = 16;
constexpr int ITERATION_COUNT = 5000;

static struct {
    weft_mutex mutex;
    weft_rwlock rwlock;
    weft_semaphore semaphore;
    long counter, first, second;
    atomic_int held_permits;
} shared;

static WEFT_ASYNC(void, use_each_lock, ((uint64_t, seed)),
                  ((weft_guard, guard, weft_guard_release)),
                  int i, permits;)
{
    for (; my->i < ITERATION_COUNT; my->i++) {
        WEFT_TRY(weft_lock(&shared.mutex, &my->guard));
        shared.counter++;
        weft_guard_release(&my->guard);

        if (my->i % 10 == 0) {
            WEFT_TRY(weft_write_lock(&shared.rwlock, &my->guard));
            shared.first++;
            WEFT_TRY(weft_yield());
            shared.second++;
        } else {
            WEFT_TRY(weft_read_lock(&shared.rwlock, &my->guard));
            WEFT_CHECK(shared.first == shared.second ? 0 : -EPROTO);
        }
        weft_guard_release(&my->guard);

        my->permits = 1 + (int)(next_random(&my->seed) % 4);
        WEFT_TRY(weft_acquire(&shared.semaphore, (size_t)my->permits, &my->guard));
        WEFT_CHECK((shared.held_permits += my->permits) <= 4 ? 0 : -EPROTO);
        WEFT_TRY(weft_yield());
        shared.held_permits -= my->permits;
        weft_guard_release(&my->guard);
    }
}
WEFT_END

static void *use_locks_from_thread(void *unused)
{
    ASSERT_OK(weft_wait(use_each_lock(99), nullptr));
    return unused;
}

TEST_RUNTIMES(locks_exclude_tasks_and_threads_alike)
{
    ASSERT_OK(weft_semaphore_add(&shared.semaphore, 4));
    pthread_t thread = start_thread(use_locks_from_thread, nullptr);
    weft_future(void) tasks[TASK_COUNT];
    for (int i = 0; i < TASK_COUNT; i++)
        tasks[i] = weft_spawn_on(runtime, use_each_lock((uint64_t)i));
    ASSERT_OK(weft_block_on(runtime, weft_try_join_all(tasks, TASK_COUNT, nullptr), nullptr));
    pthread_join(thread, nullptr);
    ck_assert(shared.counter == (TASK_COUNT + 1L) * ITERATION_COUNT &&
              shared.second == shared.counter / 10);
    ck_assert_uint_eq(weft_semaphore_available(&shared.semaphore), 4);
}

/* Each function of the waker acquires this semaphore's lock, so it would deadlock under that
 * lock. */
static weft_semaphore reentered;

static void reenter(void *)
{
    weft_semaphore_add(&reentered, 0);
}

static void *clone_reentrant(void *data)
{
    reenter(data);
    return data;
}

TEST(no_waker_is_cloned_woken_or_dropped_under_a_lock)
{
    constexpr int WAITER_COUNT = 100;
    static const weft_waker_vtable vtable = {clone_reentrant, reenter, reenter, reenter};
    weft_guard guards[WAITER_COUNT] = {0};
    weft_future(void) waits[WAITER_COUNT];
    weft_context cx = {.waker.vtable = &vtable};
    for (int i = 0; i < WAITER_COUNT; i++) {
        waits[i] = weft_acquire(&reentered, 1, &guards[i]);
        ASSERT_PENDING(weft_poll(waits[i], &cx, nullptr));
        cx.waker.data = &guards[i];
        ASSERT_PENDING(weft_poll(waits[i], &cx, nullptr));
    }
    ASSERT_STATUS(weft_cancel(waits[0], &cx, nullptr), -ECANCELED);
    ASSERT_OK(weft_semaphore_add(&reentered, WAITER_COUNT));
    for (int i = 1; i < WAITER_COUNT; i++)
        ASSERT_OK(weft_poll(waits[i], &cx, nullptr));
}
