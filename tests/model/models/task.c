/*
 * One task, racing with its wakers and its join handle. The runtime has no threads: the model's
 * threads take the task from the injector and poll it, which adds few other happens-before edges.
 */
#include "model.h"

#include "executor/runtime/runtime.h"

constexpr int MAX_WAKERS = 2;
constexpr int RESULT = 7;

static weft_runtime *runtime;
static weft_future(box) handle;
static SHARED(bool) has_ended;

/* The task ends once it has seen a signal from each waker's holder. */
static unsigned waker_count;
static weft_waker wakers[MAX_WAKERS];
static SHARED(bool) signals[MAX_WAKERS];
static SHARED(unsigned) wakers_taken;
static bool yields_once;
static int cancel_reason;

struct probe {
    weft_future_header header;
    int polls;
};

static int probe_poll(void *self, weft_context *cx, void *result)
{
    struct probe *probe = self;
    bool is_first = probe->polls == 0;
    if (is_first) {
        for (unsigned i = 0; i < waker_count; i++)
            wakers[i] = weft_waker_clone(cx->waker);
        model_release(wakers);
        gate_open(0);
    }
    probe->polls++;
    if (is_first && yields_once) {
        weft_waker_wake_by_ref(cx->waker);
        return WEFT_PENDING;
    }
    for (unsigned i = 0; i < waker_count; i++) {
        if (!shared_load(&signals[i], relaxed))
            return WEFT_PENDING;
    }
    *(box *)result = box_new(RESULT);
    return 0;
}

static int probe_cancel(void *self, weft_context *cx, void *result)
{
    CHECK(cancel_reason);
    return probe_poll(self, cx, result);
}

static void set_up(unsigned clone_count)
{
    static weft_future_vtable vtable = {
        .poll = probe_poll, .cancel = probe_cancel, .self = WEFT_TYPE(struct probe, nullptr)};
    vtable.result = box_type;
    waker_count = clone_count;
    yields_once = model_choose(2);
    CHECK(weft_runtime_new(&runtime, &(weft_config){.single_threaded = true}) == 0);
    handle = weft_spawn_on(runtime, weft_as_future(box, weft_future_new(&vtable)));
}

static void tear_down(void)
{
    weft__runtime_free(get_runtime(runtime));
}

static void poll_task(void)
{
    struct scheduler *scheduler = runtime->scheduler;
    struct scheduler_context context;
    weft__context_init(&context, scheduler, nullptr);
    weft__context_enter(&context);
    while (!shared_load(&has_ended, relaxed)) {
        struct task *task = weft__injector_take_all(&scheduler->injector);
        if (task)
            task->scheduler = scheduler; /* the injector's link overwrote it */
        enum poll_result result = task ? POLL_WOKEN : POLL_SUSPENDED;
        while (result == POLL_WOKEN)
            result = context_poll_task(&context, scheduler, task);
        if (result == POLL_ENDED)
            shared_store(&has_ended, true, relaxed);
        else
            model_yield();
    }
    gate_open(0);
    weft__context_leave(&context);
}

static void signal_task(void)
{
    gate_wait(0);
    model_acquire(wakers);
    unsigned index = shared_add(&wakers_taken, 1, relaxed);
    weft_waker waker = wakers[index];
    shared_store(&signals[index], true, relaxed);
    if (model_choose(2)) {
        weft_waker_wake(waker);
    } else {
        weft_waker_wake_by_ref(waker);
        weft_waker_drop(waker);
    }
}

static void join_task(void)
{
    box result;
    CHECK(run_to_completion(handle, &result) == 0 && box_take(result) == RESULT);
}

static void detach_task(void)
{
    CHECK(weft_task_detach(handle) == 0);
}

static weft_context make_noop_context(void)
{
    return (weft_context){.waker = weft_waker_noop()};
}

/* The first poll registers a waker, which the join or the detach must remove. */
static void poll_and_then_join_or_detach(void)
{
    box result;
    weft_context cx = model_choose(2) ? get_model_context(nullptr) : make_noop_context();
    if (weft_poll(handle, &cx, &result) == 0)
        CHECK(box_take(result) == RESULT);
    else if (model_choose(2))
        join_task();
    else
        detach_task();
}

static void use_handle(void)
{
    static void (*const uses[])(void) = {join_task, detach_task, poll_and_then_join_or_detach};
    uses[model_choose(3)]();
}

MODEL(task_handle_races_with_completion, .runs = 4000, .preemptions = 1)
{
    set_up(0);
    IN_PARALLEL(poll_task, use_handle);
    tear_down();
}

MODEL(task_waker_races_with_handle, .runs = 6000)
{
    set_up(1);
    IN_PARALLEL(poll_task, signal_task, use_handle);
    tear_down();
}

MODEL(task_wakes_races_with_polls, .runs = 4000)
{
    set_up(2);
    detach_task();
    IN_PARALLEL(poll_task, poll_task, signal_task, signal_task);
    tear_down();
}

static void cancel_and_join(void)
{
    gate_wait(0);
    cancel_reason = 1;
    weft_task_cancel(handle);
    use_handle();
}

MODEL(task_cancellation_races_with_polls, .runs = 4000)
{
    set_up(1);
    IN_PARALLEL(poll_task, signal_task, cancel_and_join);
    tear_down();
}

static void wait_then_cancel(void)
{
    int status = poll_then_cancel(weft_task_wait(handle), nullptr);
    CHECK(status == 0 || status == -EBUSY || status == -ECANCELED);
}

MODEL(task_waits_are_mutually_exclusive, .runs = 3000)
{
    set_up(0);
    IN_PARALLEL(poll_task, wait_then_cancel, wait_then_cancel);
    join_task();
    tear_down();
}
