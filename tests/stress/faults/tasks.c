/* Tasks, scopes, combinators and timers. */
#include "sweep.h"

constexpr int WIDE_ARM_COUNT = 18;
constexpr int OVER_DEQUE_CAPACITY = 300;
constexpr weft_duration SHORT_DELAY = WEFT_MICROSECONDS(20);

static weft_local(int) depth;

static WEFT_ASYNC(int, spawn_recursively, ((token *, owned, token_free)), int child_depth;)
{
    if (*weft_local_get(&depth) == 0)
        WEFT_RETURN(0);
    WEFT_TRY(weft_yield());
    WEFT_TRY(my->child_depth, weft_spawn(weft_with_local(&depth, *weft_local_get(&depth) - 1,
                                                         spawn_recursively(token_new(0)))));
    WEFT_RETURN(my->child_depth + 1);
}
WEFT_END

static WEFT_ASYNC(void, spawn_tasks, (), ((weft_future(int), task)), int result, status;)
{
    WEFT_TRY(my->result, weft_with_local(&depth, 2, spawn_recursively(token_new(0))));
    EXPECT_EQUAL(my->result, 2);
    WEFT_CHECK(weft_task_detach(weft_spawn(hold_token(token_new(0), nullptr))));
    weft_task_abandon(weft_spawn(hold_token(token_new(0), nullptr)));
    my->task = weft_spawn(hold_token(token_new(0), nullptr));
    weft_task_cancel(my->task);
    WEFT_TRY(weft_task_wait(my->task));
    WEFT_AWAIT(my->status, (int){0}, my->task);
    EXPECT(my->status < 0);
    WEFT_CHECK(my->status == -ECANCELED ? 0 : my->status);
    WEFT_TRY(weft_shield(return_token(token_new(0))));
}
WEFT_END
SWEEP(spawn_tasks, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(int, increment_total, ((atomic_int *, total), (token *, owned, token_free)))
{
    WEFT_TRY(weft_yield());
    WEFT_RETURN(++*my->total);
}
WEFT_END

static WEFT_ASYNC(void, use_scopes, (),
                  weft_scope fail_fast, supervised; atomic_int total; int i, next, sum;)
{
    WEFT_SCOPE(&my->fail_fast, .limit = 2);
    for (my->i = 0; my->i < 3; my->i++) {
        WEFT_TRY(weft_scope_room(&my->fail_fast));
        weft_scope_spawn(&my->fail_fast, increment_total(&my->total, token_new(0)));
    }
    WEFT_TRY(weft_scope_join(&my->fail_fast));
    EXPECT_EQUAL(my->total, 3);

    WEFT_SCOPE(&my->supervised, .supervise = true, .keep_results = true, .limit = 1);
    for (my->i = 0; my->i < 3; my->i++)
        weft_scope_spawn(&my->supervised, increment_total(&my->total, token_new(0)));
    for (my->i = 0; my->i < 3; my->i++) {
        WEFT_TRY(my->next, weft_scope_next(int, &my->supervised));
        my->sum += my->next;
    }
    EXPECT_EQUAL(my->sum, 4 + 5 + 6);
    weft_scope_spawn(&my->fail_fast, hold_token(token_new(0), nullptr));
}
WEFT_END
SWEEP(use_scopes, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, use_combinators, (), weft_slot(int) one, other; int first;
                  weft_future(token *) arms[WIDE_ARM_COUNT]; token *results[WIDE_ARM_COUNT];)
{
    WEFT_TRY(
        weft_join(weft_into(&my->one, return_int(1)), weft_into(&my->other, weft_ready(int, 2))));
    EXPECT(my->one.value == 1 && my->other.value == 2);
    WEFT_TRY(weft_select(weft_into(&my->one, hold_token(token_new(0), nullptr)), weft_yield()));
    WEFT_CHECK(my->one.done ? my->one.status : 0);
    WEFT_TRY(my->first, weft_first_ok(weft_failed(int, -EDOM), return_int(3)));
    EXPECT_EQUAL(my->first, 3);

    for (size_t i = 0; i < WIDE_ARM_COUNT; i++)
        my->arms[i] = return_token(token_new(0));
    WEFT_TRY(weft_try_join_all(my->arms, WIDE_ARM_COUNT, my->results));
    for (size_t i = 0; i < WIDE_ARM_COUNT; i++)
        token_free(my->results[i]);
}
WEFT_END
SWEEP(use_combinators, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, use_timers, (), weft_instant start, tick; weft_interval interval;
                  weft_timer timer; weft_retry retry; bool expired; int status, attempts;)
{
    my->start = weft_now();
    WEFT_TRY(weft_sleep(SHORT_DELAY));
    WEFT_AWAIT(my->status, (int){0},
               weft_timeout(hold_token(token_new(0), nullptr), SHORT_DELAY, &my->expired));
    WEFT_CHECK(my->expired ? 0 : my->status);
    my->interval.period = SHORT_DELAY;
    WEFT_TRY(my->tick, weft_interval_tick(&my->interval));
    weft_timer_reset(&my->timer, weft_after(SHORT_DELAY));
    WEFT_TRY(weft_timer_wait(&my->timer));
    EXPECT(weft_between(my->start, weft_now()) >= (weft_duration)4 * SHORT_DELAY);
    my->retry.first_delay = SHORT_DELAY;
    WEFT_RETRY(&my->retry, my->attempts++ ? return_int(1) : fail_with(-EDOM));
}
WEFT_END
SWEEP(use_timers, NO_SECONDARY_ERRORS)

/* The tasks exist before the first fault, so that what fails is the growth of a deque. */
static WEFT_ASYNC(void, await_token, ((weft_token *, start_token), (atomic_int *, waiter_count)))
{
    ++*my->waiter_count;
    WEFT_TRY(weft_token_wait(my->start_token));
}
WEFT_END

static WEFT_ASYNC(void, grow_deque, (), ((weft_token *, start_token, weft_token_close)),
                  weft_scope scope; atomic_int waiter_count;)
{
    suspend_faults();
    WEFT_SCOPE(&my->scope);
    my->start_token = new_cancel_token(nullptr);
    for (size_t i = 0; i < OVER_DEQUE_CAPACITY; i++)
        weft_scope_spawn(&my->scope, await_token(my->start_token, &my->waiter_count));
    while (my->waiter_count < OVER_DEQUE_CAPACITY)
        WEFT_TRY(weft_yield());
    resume_faults();
    weft_token_cancel(my->start_token);
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_END
SWEEP(grow_deque, NO_SECONDARY_ERRORS)
