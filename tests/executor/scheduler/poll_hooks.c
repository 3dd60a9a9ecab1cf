/* Poll hooks. The runtime is single-threaded, so hooks can be registered after its creation. */
#include "executor/scheduler/poll_hooks.h"

#include "executor/runtime/runtime.h"
#include "harness.h"

static weft_runtime *runtime;
static struct poll_hooks *hooks;

static void create_runtime(void)
{
    runtime = new_runtime(0);
    hooks = &runtime->scheduler->hooks;
}

/* ---- Around a poll ---- */

static void log_hook_call(const char *phase, const char *name)
{
    char text[32];
    snprintf(text, sizeof text, "%s:%s", phase, name);
    log_event(text);
}

static void log_before_poll(void *name, struct poll_event *)
{
    log_hook_call("before", name);
}

static void log_after_poll(void *name, struct poll_event *)
{
    log_hook_call("after", name);
}

static const struct poll_hook logging_hook = {.before_poll = log_before_poll,
                                              .after_poll = log_after_poll};

static WEFT_ASYNC(void, toggle_hooks, ((unsigned, enable_mask), (unsigned, disable_mask)))
{
    log_event("poll");
    poll_hooks_enable(hooks, my->enable_mask);
    poll_hooks_disable(hooks, my->disable_mask);
}
WEFT_END

TEST(the_first_registered_hook_is_the_outermost)
{
    create_runtime();
    unsigned outer_bit = poll_hooks_register(hooks, &logging_hook, "outer");
    unsigned inner_bit = poll_hooks_register(hooks, &logging_hook, "inner");
    poll_hooks_enable(hooks, inner_bit);
    poll_hooks_enable(hooks, outer_bit);
    ASSERT_OK(weft_block_on(runtime, toggle_hooks(0, 0), nullptr));
    ASSERT_EVENT_LOG("before:outer before:inner poll after:inner after:outer");
    weft_runtime_destroy(runtime);
}

TEST(a_hook_enabled_during_a_poll_runs_only_after_it)
{
    create_runtime();
    unsigned bit = poll_hooks_register(hooks, &logging_hook, "enabled");
    poll_hooks_register(hooks, &logging_hook, "disabled");
    ASSERT_OK(weft_block_on(runtime, toggle_hooks(bit, 0), nullptr));
    ASSERT_EVENT_LOG("poll after:enabled");
    weft_runtime_destroy(runtime);
}

TEST(a_hook_disabled_during_a_poll_runs_after_it_but_not_for_the_next)
{
    create_runtime();
    unsigned bit = poll_hooks_register(hooks, &logging_hook, "hook");
    poll_hooks_enable(hooks, bit);
    ASSERT_OK(weft_block_on(runtime, toggle_hooks(0, bit), nullptr));
    ASSERT_OK(weft_block_on(runtime, toggle_hooks(0, 0), nullptr));
    ASSERT_EVENT_LOG("before:hook poll after:hook poll");
    weft_runtime_destroy(runtime);
}

/* ---- Wakes and unparks ---- */

struct hook_calls {
    atomic_int wake_count, unpark_count;
    pthread_t wake_thread, unpark_thread;
    const void *woken_task;
};

static void record_wake(void *state, struct task *task)
{
    struct hook_calls *calls = state;
    calls->wake_count++;
    calls->wake_thread = pthread_self();
    calls->woken_task = task;
}

static void record_unpark(void *state, struct scheduler_context *context)
{
    ck_assert(context == get_current_context() && !context_get_task(context));
    struct hook_calls *calls = state;
    calls->unpark_count++;
    calls->unpark_thread = pthread_self();
}

static void *open_gate_when_parked(void *gate)
{
    WAIT_UNTIL(((struct gate *)gate)->polls &&
               weft__parking_are_all_parked(&runtime->scheduler->parking));
    gate_open(gate);
    return nullptr;
}

static WEFT_ASYNC(void, wait_at_gate, ((struct gate *, gate), (const void **, task)))
{
    *my->task = context_get_task(get_current_context());
    WEFT_TRY(gate_wait(my->gate));
}
WEFT_END

TEST(the_wake_hook_runs_on_the_waking_thread_and_the_unpark_hook_on_the_worker)
{
    static const struct poll_hook hook = {.on_wake = record_wake, .on_unpark = record_unpark};
    struct hook_calls enabled = {}, disabled = {};
    create_runtime();
    poll_hooks_enable(hooks, poll_hooks_register(hooks, &hook, &enabled));
    poll_hooks_register(hooks, &hook, &disabled);

    struct gate gate = {};
    const void *task = nullptr;
    pthread_t waking_thread = start_thread(open_gate_when_parked, &gate);
    ASSERT_OK(weft_block_on(runtime, wait_at_gate(&gate, &task), nullptr));
    ck_assert_int_eq(enabled.wake_count, 1);
    ck_assert_ptr_eq(enabled.woken_task, task);
    ck_assert(pthread_equal(enabled.wake_thread, waking_thread));
    ck_assert_int_ge(enabled.unpark_count, 1);
    ck_assert(pthread_equal(enabled.unpark_thread, pthread_self()));
    ck_assert(disabled.wake_count == 0 && disabled.unpark_count == 0);
    pthread_join(waking_thread, nullptr);
    weft_runtime_destroy(runtime);
}
