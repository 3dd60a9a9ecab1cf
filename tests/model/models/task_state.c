/* The state word alone, for races whose windows are too narrow to find around a whole task. */
#include "model.h"

#include "executor/task/state.h"

static task_state state = TASK_SCHEDULED | TASK_HANDLE;
static SHARED(int) signals;
static int signals_seen;
static int cancel_reason;

static void poll_until_suspended(void)
{
    do {
        if (task_state_begin_poll(&state) & TASK_CANCELLED)
            CHECK(cancel_reason);
        signals_seen = shared_load(&signals, relaxed);
    } while (!task_state_suspend(&state, 0, false));
}

static void wake_task(void)
{
    if (task_state_wake(&state, 0) == WAKE_QUEUE_TASK)
        poll_until_suspended();
}

static void signal_twice(void)
{
    for (int i = 1; i <= 2; i++) {
        shared_store(&signals, i, relaxed);
        wake_task();
    }
}

MODEL(task_state_redundant_wake_publishes, .runs = 5000, .preemptions = 3)
{
    IN_PARALLEL(poll_until_suspended, signal_twice);
    CHECK(signals_seen == 2);
}

static void cancel_task(void)
{
    cancel_reason = 1;
    CHECK(task_state_cancel(&state));
    wake_task();
}

MODEL(task_state_cancellation_publishes, .runs = 2000, .preemptions = 3)
{
    IN_PARALLEL(poll_until_suspended, cancel_task);
}
