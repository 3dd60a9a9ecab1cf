/* This is not instrumented. */
#include "model.h"

#include "base/memory.h"

#include <string.h>

static struct sleeper {
    bool is_woken;
    int clones;
} sleepers[MAX_MODEL_THREADS];

static bool is_open[GATE_COUNT];

void model_run(const struct model *model)
{
    memset(sleepers, 0, sizeof sleepers);
    memset(is_open, 0, sizeof is_open);
    CHECK(weft__is_instrumented());
    model->body();
    for (unsigned thread = 0; thread < MAX_MODEL_THREADS; thread++)
        CHECK(sleepers[thread].clones == 0);
}

static void *call_body(void *body)
{
    (*(void (**)(void))body)();
    return nullptr;
}

void run_in_parallel(void (*const *bodies)(void))
{
    unsigned threads[MAX_MODEL_THREADS];
    unsigned count = 0;
    for (; bodies[count]; count++)
        threads[count] = model_spawn(call_body, (void *)&bodies[count]);
    while (count)
        model_join(threads[--count]);
}

void yield_randomly(void)
{
    for (unsigned yields = model_choose(2) * model_choose(16); yields; yields--)
        model_yield();
}

void gate_open(unsigned gate)
{
    is_open[gate] = true;
    model_unblock(&is_open[gate]);
}

void gate_wait(unsigned gate)
{
    while (!is_open[gate])
        model_block(&is_open[gate], false);
}

static void *clone_waker(void *sleeper)
{
    ((struct sleeper *)sleeper)->clones++;
    return sleeper;
}

static void drop_waker(void *sleeper)
{
    CHECK(((struct sleeper *)sleeper)->clones-- > 0);
}

static void wake_by_ref(void *sleeper)
{
    model_step();
    ((struct sleeper *)sleeper)->is_woken = true;
    model_release(sleeper);
    model_unblock(sleeper);
}

static void wake_and_drop(void *sleeper)
{
    wake_by_ref(sleeper);
    drop_waker(sleeper);
}

weft_context get_model_context(weft_runtime *runtime)
{
    static const weft_waker_vtable vtable = {clone_waker, wake_and_drop, wake_by_ref, drop_waker};
    return (weft_context){.waker = {&sleepers[model_get_thread_index()], &vtable},
                          .runtime = runtime};
}

void sleep_until_woken(void)
{
    struct sleeper *self = &sleepers[model_get_thread_index()];
    while (!self->is_woken)
        model_block(self, false);
    self->is_woken = false;
    model_acquire(self);
}

int run_to_completion_(weft_runtime *runtime, weft_future_header *future, void *result,
                       int (*resume)(weft_future_header *future, weft_context *cx, void *result))
{
    weft_context cx = get_model_context(runtime);
    int status = weft_poll_(future, &cx, result);
    /* The first repoll is spurious, as when another arm of a select is woken. */
    while (status == WEFT_PENDING && (status = resume(future, &cx, result)) == WEFT_PENDING)
        sleep_until_woken();
    return status;
}
