/* Misuse that is detected at run time, and similar code that is correct. */
#include "harness.h"

static weft_context noop_context;

static void run_on_new_runtime(weft_future(void) future)
{
    weft_runtime *runtime = new_runtime(0);
    ASSERT_OK(weft_block_on(runtime, future, nullptr));
    weft_runtime_destroy(runtime);
}

static WEFT_ASYNC(void, increment, ((int, unrelated), (int *, counter)))
{
    ++*my->counter;
}
WEFT_END

static WEFT_ASYNC(void, await_inner, ((weft_future(void), inner)))
{
    WEFT_TRY(my->inner);
}
WEFT_END

enum borrow_mode { AWAITED, SPAWNED, WRAPPED, BLOCKING, LEAF, BORROW_MODE_COUNT };

static weft_future(void) borrow_a_local(void)
{
    int local = 0;
    return increment(0, &local);
}

static WEFT_ASYNC(void, pass_local_pointer, ((enum borrow_mode, mode)), weft_future(void) deferred;)
{
    if (my->mode == AWAITED)
        WEFT_TRY(borrow_a_local());
    {
        int local = 0;
        if (my->mode == SPAWNED)
            weft_task_detach(weft_spawn(increment(0, &local)));
        else
            my->deferred = weft_shield(await_inner(increment(0, &local)));
    }
    weft_discard(return_int(1)); /* discarding an unrelated future must not clear the borrow */
    WEFT_TRY(my->deferred);
}
WEFT_END

static enum borrow_mode current_mode;

static void run_pass_local_pointer(void)
{
    run_on_new_runtime(pass_local_pointer(current_mode));
}

TEST_ROUNDS(a_pointer_to_a_local_aborts_naming_the_argument, WRAPPED + 1)
{
    current_mode = (enum borrow_mode)round;
    assert_aborts(run_pass_local_pointer,
                  "increment: argument `counter` points to a C local of pass_local_pointer");
}

static WEFT_ASYNC(void, pass_frame_pointer, ((enum borrow_mode, mode)), int counter; struct gate gate;)
{
    if (my->mode == AWAITED)
        WEFT_TRY(increment(0, &my->counter));
    else if (my->mode == SPAWNED)
        WEFT_TRY(weft_spawn(increment(0, &my->counter)));
    else if (my->mode == WRAPPED)
        WEFT_TRY(weft_spawn(await_inner(weft_run_blocking(increment(0, &my->counter)))));
    else if (my->mode == BLOCKING)
        WEFT_TRY(weft_spawn_blocking(increment(0, &my->counter)));
    else
        WEFT_TRY(weft_spawn(gate_wait(&my->gate)));
}
WEFT_END

static void run_pass_frame_pointer(void)
{
    run_on_new_runtime(pass_frame_pointer(current_mode));
}

TEST_ROUNDS(a_pointer_into_the_spawners_frame_aborts_naming_the_argument, BORROW_MODE_COUNT)
{
    current_mode = (enum borrow_mode)round;
    if (current_mode == AWAITED)
        run_pass_frame_pointer();
    else if (current_mode == LEAF)
        assert_aborts(run_pass_frame_pointer,
                      "gate_wait: argument `gate` points into the frame of pass_frame_pointer");
    else
        assert_aborts(run_pass_frame_pointer,
                      "increment: argument `counter` points into the frame of pass_frame_pointer");
}

static int use_own_locals(void)
{
    int local = 0;
    ASSERT_OK(weft_poll(increment(0, &local), &noop_context, nullptr));
    weft_discard(await_inner(increment(0, &local)));
    run_on_new_runtime(increment(0, &local));
    return local;
}

static WEFT_ASYNC(void, pass_valid_pointers, ((int *, callers_local)))
{
    *my->callers_local += use_own_locals();
    WEFT_TRY(increment(0, my->callers_local));
    WEFT_TRY(weft_spawn(increment(0, my->callers_local)));
}
WEFT_END

TEST(a_future_may_borrow_the_locals_of_a_caller_of_block_on_or_poll)
{
    int local = 0;
    run_on_new_runtime(pass_valid_pointers(&local));
    ck_assert_int_eq(local, 4);
}

static weft_future(void) make_started_future(void)
{
    weft_future(void) future = await_inner(wait_forever());
    ASSERT_STATUS(weft_poll(future, &noop_context, nullptr), WEFT_PENDING);
    return future;
}

TEST_ABORTS(discarding_a_started_function, "await_inner: discarded after it started")
{
    weft_discard(make_started_future());
}

TEST_ABORTS(spawning_a_started_function, "await_inner: passed to weft_spawn after it started")
{
    weft_task_detach(weft_spawn(make_started_future()));
}

TEST_ABORTS(detaching_what_was_not_spawned, "weft_task_detach: this future is not a join handle")
{
    weft_task_detach(return_int(1));
}

TEST_ABORTS(failing_with_a_positive_errno, "fail_with: 22 is not an error")
{
    ASSERT_OK(weft_poll(fail_with(EINVAL), &noop_context, nullptr));
}

static WEFT_ASYNC(int, omit_return, ())
{
}
WEFT_END

TEST_ABORTS(ending_without_a_result, "omit_return: reached its end without WEFT_RETURN")
{
    ASSERT_OK(weft_poll(omit_return(), &noop_context, nullptr));
}

static int poll_positive(void *, weft_context *, void *)
{
    return EINVAL;
}

static const weft_future_vtable invalid_vtable = {
    .poll = poll_positive,
    .self = WEFT_TYPE(weft_future_header, nullptr),
    .name = "invalid_leaf",
};

TEST_ABORTS(a_poll_that_returns_a_positive_errno, "invalid_leaf: poll returned 22")
{
    ASSERT_OK(
        weft_poll(weft_as_future(void, weft_future_new(&invalid_vtable)), &noop_context, nullptr));
}

TEST_ABORTS(a_vtable_without_its_result_type, "result size is 0 bytes, expected 4")
{
    weft_discard(weft_as_future(int, weft_future_new(&invalid_vtable)));
}

TEST_ABORTS(joining_during_a_wait, "used while a weft_task_wait on it was pending")
{
    weft_future(void) handle = weft_spawn_on(new_runtime(0), wait_forever());
    ASSERT_STATUS(weft_poll(weft_task_wait(handle), &noop_context, nullptr), WEFT_PENDING);
    ASSERT_OK(weft_poll(handle, &noop_context, nullptr));
}

static WEFT_ASYNC(void, spawn_own_frame, ((weft_scope *, scope)), int counter;)
{
    weft_scope_spawn(my->scope, increment(0, &my->counter));
}
WEFT_END

enum misuse_case {
    LOCAL_ITEM,
    LOCAL_SLOT,
    LOCAL_GUARD,
    SPAWNED_ARM,
    HELPERS_FRAME,
    UNOPENED,
    REOPENED,
    WRONG_RESULT_TYPE,
    MISUSE_CASE_COUNT
};

static WEFT_ASYNC(void, trigger_misuse, ((enum misuse_case, misuse)),
                  weft_sender(int) tx; weft_receiver(int) rx; weft_mutex mutex; weft_scope scope;
                  weft_future(void) deferred; int counter;)
{
    WEFT_CHECK(weft_channel_bounded(&my->tx, &my->rx, 1, nullptr));
    if (my->misuse != UNOPENED)
        WEFT_SCOPE(&my->scope, .keep_results = true);
    weft_scope_spawn(&my->scope, return_int(1));
    {
        int item = 0;
        weft_slot(int) slot;
        weft_guard guard = {0};
        if (my->misuse == LOCAL_ITEM)
            my->deferred = weft_send(my->tx, &item);
        else if (my->misuse == LOCAL_SLOT)
            my->deferred = weft_select(weft_into(&slot, return_int(1)));
        else if (my->misuse == LOCAL_GUARD)
            my->deferred = weft_lock(&my->mutex, &guard);
        else if (my->misuse == SPAWNED_ARM)
            my->deferred = weft_spawn(weft_join(weft_yield(), increment(0, &my->counter)));
        else if (my->misuse == HELPERS_FRAME)
            my->deferred = spawn_own_frame(&my->scope);
        else if (my->misuse == REOPENED)
            WEFT_SCOPE(&my->scope);
        else
            my->deferred = weft_scope_next(void, &my->scope);
    }
    WEFT_TRY(my->deferred);
}
WEFT_END

static enum misuse_case current_misuse;

static void run_trigger_misuse(void)
{
    run_on_new_runtime(trigger_misuse(current_misuse));
}

TEST_ROUNDS(misuse_of_channels_locks_slots_and_scopes_aborts_with_its_message, MISUSE_CASE_COUNT)
{
    static const char *const messages[] = {
        "weft_send: argument `item` points to a C local of trigger_misuse",
        "argument `slot` points to a C local of trigger_misuse",
        "argument `guard` points to a C local of trigger_misuse",
        "increment: argument `counter` points into the frame of trigger_misuse",
        "increment: argument `counter` points into the frame of spawn_own_frame",
        "weft_scope_spawn: the scope is not open",
        "trigger_misuse: WEFT_SCOPE on a scope that is open already",
        "weft_scope_next: the result size of return_int is 4 bytes, expected 0",
    };
    current_misuse = (enum misuse_case)round;
    assert_aborts(run_trigger_misuse, messages[round]);
}

TEST_ABORTS(discarding_a_started_join, "discarded after it started")
{
    weft_future(void) join = weft_join(wait_forever());
    ASSERT_PENDING(weft_poll(join, &noop_context, nullptr));
    weft_discard(join);
}

TEST_ABORTS(receiving_from_a_moved_handle, "sender or receiver is NULL")
{
    weft_receiver(int) moved = nullptr;
    weft_discard(weft_recv(moved));
}
