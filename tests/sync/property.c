/*
 * Seeded runs of tasks that mix every kind of wait, on an executor that polls only woken tasks, in
 * random order. Each run is replayed with one task cancelled at each of its polls. A lost wake-up
 * stalls the run. Items, permits and memory must all be conserved.
 */
#include "harness.h"

constexpr int ACTOR_COUNT = 5;
constexpr int STEP_COUNT = 6;
constexpr int PERMIT_COUNT = 3;
constexpr int SEED_COUNT = 40;

static struct fixture {
    weft_sender(token *) tx;
    weft_receiver(token *) rx;
    weft_sender(int) watch_tx;
    weft_mutex mutex;
    weft_rwlock rwlock;
    weft_semaphore semaphore;
    weft_cond cond;
    weft_notify notify;
    weft_barrier barrier;
    weft_wait_group active_actors;
    weft_once(int) cell;
    weft_token *stop;
    int sent, received, held_permits, readers, writers;
    bool is_cond_lock_held;
} fixture;

static WEFT_ASYNC(int, yield_then_return, ((int, value)))
{
    WEFT_TRY(weft_yield());
    WEFT_RETURN(my->value);
}
WEFT_END

/* Adds `weight` to `*holders` for the duration of one suspension. */
static WEFT_ASYNC(void, hold_across_yield, ((int *, holders), (int, weight), (int, limit)))
{
    *my->holders += my->weight;
    ck_assert_int_le(*my->holders, my->limit);
    WEFT_TRY(weft_yield());
    ck_assert(!fixture.readers || !fixture.writers);
}
WEFT_FINALLY
{
    *my->holders -= my->weight;
}
WEFT_END

static WEFT_ASYNC(void, use_lock, ((uint32_t, choice)),
                  ((weft_guard, guard, weft_guard_release)),
                  int permits;)
{
    my->permits = 1 + (int)(my->choice / 3 % PERMIT_COUNT);
    if (my->choice % 3 == 0) {
        WEFT_TRY(weft_acquire(&fixture.semaphore, (size_t)my->permits, &my->guard));
        WEFT_TRY(hold_across_yield(&fixture.held_permits, my->permits, PERMIT_COUNT));
    } else if (my->choice % 3 == 1) {
        WEFT_TRY(weft_read_lock(&fixture.rwlock, &my->guard));
        WEFT_TRY(hold_across_yield(&fixture.readers, 1, 2 * ACTOR_COUNT));
    } else {
        WEFT_TRY(weft_write_lock(&fixture.rwlock, &my->guard));
        WEFT_TRY(hold_across_yield(&fixture.writers, 1, 1));
    }
}
WEFT_END

/* Acquires one of two locks, built from a condition variable and from a notify. */
static WEFT_ASYNC(void, use_event, ((bool, uses_cond)),
                  ((weft_guard, guard, weft_guard_release)),
                  bool is_holder;)
{
    if (my->uses_cond) {
        WEFT_TRY(weft_lock(&fixture.mutex, &my->guard));
        while (fixture.is_cond_lock_held)
            WEFT_TRY(weft_cond_wait(&fixture.cond, &my->guard));
        fixture.is_cond_lock_held = my->is_holder = true;
        WEFT_TRY(weft_yield());
        weft_guard_release(&my->guard);
    } else {
        WEFT_TRY(weft_notify_wait(&fixture.notify));
        my->is_holder = true;
    }
    WEFT_TRY(weft_yield());
}
WEFT_FINALLY
{
    if (my->is_holder && my->uses_cond) {
        fixture.is_cond_lock_held = false;
        weft_cond_notify_one(&fixture.cond);
    } else if (my->is_holder) {
        weft_notify_one(&fixture.notify);
    }
}
WEFT_END

static WEFT_ASYNC(void, use_channel, ((uint32_t, choice)),
                  ((weft_permit(token *), permit, weft_channel_close)),
                  token *items[3];)
{
    for (int i = 0; i < 3; i++)
        my->items[i] = token_new(0);
    if (my->choice % 3 == 0) {
        WEFT_TRY(weft_send(fixture.tx, my->items));
    } else if (my->choice % 3 == 1) {
        WEFT_TRY(weft_send_batch(fixture.tx, my->items, 3));
    } else {
        WEFT_TRY(my->permit, weft_reserve(fixture.tx));
        WEFT_TRY(weft_yield());
        WEFT_CHECK(weft_send_reserved(weft_take(my->permit), my->items));
    }
}
WEFT_FINALLY
{
    for (int i = 0; i < 3; i++) {
        if (my->items[i])
            token_free(my->items[i]);
        else
            fixture.sent++;
    }
}
WEFT_END

static WEFT_ASYNC(void, use_watch, (), ((weft_receiver(int), in, weft_channel_close)))
{
    my->in = weft_channel_subscribe(fixture.watch_tx);
    WEFT_TRY(weft_select(weft_join(weft_yield(), weft_token_wait(fixture.stop)), weft_yield()));
    WEFT_CHECK(weft_try_send(fixture.watch_tx, &(int){1}));
    WEFT_TRY(weft_recv(my->in));
}
WEFT_END

static WEFT_ASYNC(void, use_barrier_and_once, (), weft_slot(bool) barrier_slot; int *value;)
{
    WEFT_TRY(weft_select(weft_into(&my->barrier_slot, weft_barrier_wait(&fixture.barrier)),
                         weft_yield()));
    WEFT_TRY(my->value, weft_once_get_or_make(&fixture.cell,
                                              weft_first_ok(fail_with(-EIO), yield_then_return(7),
                                                            yield_then_return(7))));
    ck_assert_int_eq(*my->value, 7);
}
WEFT_END

static weft_future(void) make_random_operation(uint64_t *seed)
{
    uint32_t kind = next_random(seed) % 8;
    uint32_t choice = next_random(seed);
    if (kind < 2)
        return use_lock(choice);
    if (kind < 4)
        return use_event(choice % 2);
    if (kind < 7)
        return use_channel(choice);
    return choice % 2 ? use_watch() : use_barrier_and_once();
}

static WEFT_ASYNC(void, run_actor, ((uint64_t, seed), (weft_wait_group *, active_actors, weft_wait_group_done)),
                  ((weft_future(void), first)),
                  int step;)
{
    for (; my->step < STEP_COUNT; my->step++) {
        my->first = make_random_operation(&my->seed);
        if (my->step % 3 == 0)
            WEFT_TRY(my->first);
        else if (my->step % 3 == 1)
            WEFT_TRY(weft_try_join(my->first, make_random_operation(&my->seed)));
        else
            WEFT_TRY(weft_select_biased(my->first, make_random_operation(&my->seed)));
    }
}
WEFT_END

static WEFT_ASYNC(void, drain, ((bool, in_batches)), token *items[2]; size_t count;)
{
    for (my->count = 1;;) {
        if (my->in_batches)
            WEFT_TRY(my->count, weft_recv_batch(fixture.rx, my->items, 2));
        else
            WEFT_TRY(my->items[0], weft_recv(fixture.rx));
        for (size_t i = 0; i < my->count; i++, fixture.received++)
            token_free(my->items[i]);
        WEFT_TRY(weft_yield());
    }
}
WEFT_END

static WEFT_ASYNC(void, shut_when_idle, ())
{
    WEFT_TRY(weft_wait_group_wait(&fixture.active_actors));
    weft_channel_shut(fixture.tx);
}
WEFT_END

/* The actors, two consumers and shut_when_idle, which alone is never cancelled. */
constexpr int TASK_COUNT = ACTOR_COUNT + 3;

static void set_up(uint64_t seed, struct probe tasks[TASK_COUNT])
{
    weft_receiver(int) unused;
    fixture = (struct fixture){.stop = new_cancel_token(nullptr)};
    ASSERT_OK(weft_channel_bounded(&fixture.tx, &fixture.rx, 1 + seed % 4, token_type));
    ASSERT_OK(weft_channel_watch(&fixture.watch_tx, &unused, &(int){0}, nullptr, nullptr));
    weft_channel_close(unused);
    ASSERT_OK(weft_semaphore_add(&fixture.semaphore, PERMIT_COUNT));
    ASSERT_OK(weft_barrier_init(&fixture.barrier, 2));
    ASSERT_OK(weft_wait_group_add(&fixture.active_actors, ACTOR_COUNT));
    weft_notify_one(&fixture.notify);
    for (int i = 0; i < TASK_COUNT; i++) {
        weft_future(void) future =
            i < ACTOR_COUNT ? run_actor(seed * ACTOR_COUNT + (uint64_t)i, &fixture.active_actors)
            : i < TASK_COUNT - 1 ? drain(i % 2)
                                 : shut_when_idle();
        tasks[i] = (struct probe){.future = future, .wakes_at_last_poll = -1};
    }
}

static void check_and_tear_down(long baseline_blocks)
{
    weft_guard guards[2] = {0};
    ck_assert(fixture.sent == fixture.received && get_live_token_count() == 0);
    ck_assert_uint_eq(weft_semaphore_available(&fixture.semaphore), PERMIT_COUNT);
    ASSERT_OK(weft_try_lock(&fixture.mutex, &guards[0]));
    ASSERT_OK(weft_try_write_lock(&fixture.rwlock, &guards[1]));
    ASSERT_OK(weft_poll(weft_notify_wait(&fixture.notify), &(weft_context){0}, nullptr));
    weft_channel_close(fixture.tx);
    weft_channel_close(fixture.rx);
    weft_channel_close(fixture.watch_tx);
    weft_token_close(fixture.stop);
    weft_trim_memory();
    ck_assert_int_eq(get_live_block_count(), baseline_blocks);
}

/* Returns whether the task at `target_index` was polled often enough to be cancelled. */
static bool run_schedule(uint64_t seed, int target_index, int cancel_poll_index)
{
    long baseline_blocks = get_live_block_count();
    struct probe tasks[TASK_COUNT];
    set_up(seed, tasks);
    uint64_t schedule = ~seed;
    int target_poll_count = 0;
    for (int pending_count = TASK_COUNT; pending_count;) {
        int next = (int)(next_random(&schedule) % TASK_COUNT);
        for (int scanned_count = 0; !tasks[next].future || !probe_is_woken(&tasks[next]);
             next = (next + 1) % TASK_COUNT) {
            if (++scanned_count > TASK_COUNT)
                ck_abort_msg("stalled: seed %d, task %d, poll %d", (int)seed, target_index,
                             cancel_poll_index);
        }
        bool should_cancel = next == target_index && target_poll_count++ >= cancel_poll_index;
        int status =
            should_cancel ? probe_cancel(&tasks[next], nullptr) : probe_poll(&tasks[next], nullptr);
        if (status == WEFT_PENDING)
            continue;
        pending_count--;
        if (status != (next >= ACTOR_COUNT && next < TASK_COUNT - 1 ? -EPIPE : 0))
            ASSERT_STATUS(should_cancel ? status : 0, -ECANCELED);
    }
    check_and_tear_down(baseline_blocks);
    return target_poll_count > cancel_poll_index;
}

TEST_ROUNDS(cancelling_any_task_at_any_poll_conserves_everything, SEED_COUNT)
{
    for (int target_index = 0; target_index < TASK_COUNT - 1; target_index++) {
        int cancel_poll_index = 0;
        while (run_schedule((uint64_t)round, target_index, cancel_poll_index))
            cancel_poll_index++;
        ck_assert_int_gt(cancel_poll_index, 1);
    }
}
