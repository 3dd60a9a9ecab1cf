/* A thread that observes an event sees the writes that preceded it, and no wake-up is lost. */
#include "model.h"

#include "base/atomic.h"
#include "base/event_count.h"
#include "future/combinator/child_wakers.h"

static int message;

/* ---- Event counts ---- */

static SHARED(bool) condition;

static void set_condition_and_notify(void)
{
    shared_store(&condition, true, relaxed);
    weft__event_count_notify(weft__get_event_count(&condition));
}

static void wait_for_condition(void)
{
    struct event_count *event_count = weft__get_event_count(&condition);
    uint32_t epoch = weft__event_count_get_epoch(event_count);
    if (!shared_load(&condition, relaxed))
        CHECK(weft__event_count_wait(event_count, epoch, weft_never()));
    CHECK(shared_load(&condition, relaxed));
}

MODEL(event_count_wakes_every_waiter, .runs = 3000, .preemptions = 2)
{
    IN_PARALLEL(set_condition_and_notify, wait_for_condition, wait_for_condition);
}

/* ---- Notify ---- */

static weft_notify *notify;

static void make_notify(void)
{
    notify = weft_alloc(sizeof *notify, alignof(weft_notify));
    *notify = (weft_notify){0};
}

static void free_notify(void)
{
    weft_free(notify, sizeof *notify, alignof(weft_notify));
}

static void notify_one(void)
{
    message = 1;
    weft_notify_one(notify);
}

static void await_notification(void)
{
    CHECK(run_to_completion(weft_notify_wait(notify), nullptr) == 0);
    CHECK(message == 1);
}

static void await_and_free(void)
{
    await_notification();
    free_notify();
}

MODEL(notify_can_be_freed_by_its_waiter, .runs = 2000, .preemptions = 4)
{
    make_notify();
    IN_PARALLEL(notify_one, await_and_free);
}

static void await_then_cancel(void)
{
    if (poll_then_cancel(weft_notify_wait(notify), nullptr) == 0)
        weft_notify_one(notify);
}

MODEL(notification_survives_a_cancellation, .runs = 5000, .preemptions = 1)
{
    make_notify();
    IN_PARALLEL(notify_one, await_then_cancel, await_notification);
    free_notify();
}

static void notify_all(void)
{
    shared_store(&condition, true, relaxed);
    weft_notify_all(notify);
}

static void await_condition(void)
{
    weft_future(void) change = weft_notify_wait(notify);
    if (shared_load(&condition, relaxed))
        weft_discard(change);
    else
        CHECK(run_to_completion(change, nullptr) == 0);
    CHECK(shared_load(&condition, relaxed));
}

MODEL(notify_all_reaches_an_unpolled_wait, .runs = 3000, .preemptions = 2)
{
    make_notify();
    IN_PARALLEL(notify_all, await_condition, await_condition);
    free_notify();
}

/* ---- Tokens, once cells and completions ---- */

static weft_token *parent, *child;

static void cancel_and_close(void)
{
    message = 1;
    weft_token_cancel(parent);
    weft_token_close(parent);
}

static void await_token(void)
{
    if (!weft_token_is_cancelled(child))
        CHECK(run_to_completion(weft_token_wait(child), nullptr) == 0);
    CHECK(message == 1);
    weft_token_close(child);
}

MODEL(token_cancels_its_child, .runs = 3000, .preemptions = 1)
{
    CHECK(weft_token_new(&parent, nullptr) == 0);
    CHECK(weft_token_new(&child, parent) == 0);
    child = weft_token_clone(child);
    IN_PARALLEL(cancel_and_close, await_token, await_token);
}

static weft_once(int) cell;

static WEFT_ASYNC(int, make_value, ())
{
    WEFT_RETURN(++message);
}
WEFT_END

static void use_cell(void)
{
    int *value = weft_once_get(&cell);
    CHECK(value || run_to_completion(weft_once_get_or_make(&cell, make_value()), &value) == 0);
    CHECK(*value == 1);
}

MODEL(once_runs_one_initializer, .runs = 2000, .preemptions = 3)
{
    IN_PARALLEL(use_cell, use_cell);
}

static weft_completion(box) completion;
static weft_future(box) completed;

static void complete(void)
{
    box value = box_new(1);
    weft_complete(completion, &value);
}

static void await_completion(void)
{
    box value;
    int status = model_choose(2) ? run_to_completion(completed, &value)
                                 : poll_then_cancel(completed, &value);
    CHECK(status == 0 ? box_take(value) == 1 : status == -ECANCELED);
}

MODEL(completion_races_with_its_future, .runs = 2000, .preemptions = 4)
{
    CHECK(weft_completion_new(&completion, &completed, &box_type) == 0);
    IN_PARALLEL(complete, await_completion);
}

/* ---- Child wakers ---- */

constexpr int WAKE_COUNT = 2;

static struct child_wakers *child_wakers;
static weft_waker arm_waker;
static SHARED(int) arm_events;

static void wake_arm(void)
{
    shared_add(&arm_events, 1, relaxed);
    weft_waker_wake(arm_waker);
}

static void poll_arms(void)
{
    for (int seen = 0; seen < WAKE_COUNT;) {
        weft__child_wakers_collect(child_wakers, get_model_context(nullptr).waker);
        for (size_t arm; weft__child_wakers_pop(child_wakers, &arm);)
            seen = shared_load(&arm_events, relaxed);
        if (seen < WAKE_COUNT)
            sleep_until_woken();
    }
    weft__child_wakers_close(child_wakers);
}

MODEL(child_wakers_lose_no_wake, .runs = 5000, .preemptions = 3)
{
    child_wakers = weft__child_wakers_new(1);
    for (int i = 0; i < WAKE_COUNT; i++)
        arm_waker = weft_waker_clone(weft__child_wakers_get(child_wakers, 0));
    IN_PARALLEL(wake_arm, wake_arm, poll_arms);
}
