/* The assertions on task state transitions. tests/model covers the valid transitions. */
#include "executor/task/state.h"

#include "harness.h"

TEST_ABORTS(polling_an_unscheduled_task_aborts,
            "task_state_begin_poll: assertion failed: is_task_runnable(word)")
{
    task_state state = TASK_HANDLE;
    task_state_begin_poll(&state);
}

TEST_ABORTS(suspending_an_unscheduled_task_aborts,
            "task_state_suspend: assertion failed: is_task_runnable(old)")
{
    task_state state = TASK_HANDLE;
    task_state_suspend(&state, 0, false);
}

TEST_ABORTS(completing_a_task_twice_aborts,
            "task_state_complete: assertion failed: is_task_runnable(old)")
{
    task_state state = TASK_SCHEDULED | TASK_HANDLE;
    task_state_complete(&state, 0);
    task_state_complete(&state, 0);
}
