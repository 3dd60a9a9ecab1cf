/* Children that borrow their owner's frame, on two workers. None may outlive it. */
#include "model.h"

#include "base/clock.h"
#include "executor/runtime/runtime.h"

constexpr int CHILD_COUNT = 2;
enum behavior : uint8_t { SUCCEEDS, FAILS, YIELDS, WAITS_FOREVER, BEHAVIOR_COUNT };

static weft_runtime *runtime;
static weft_notify never_notified;
static enum behavior behaviors[CHILD_COUNT];

static WEFT_ASYNC(void, run_child, ((int *, part), (enum behavior, behavior)))
{
    yield_randomly();
    if (my->behavior == FAILS)
        WEFT_FAIL(-EIO);
    if (my->behavior == YIELDS)
        WEFT_TRY(weft_yield());
    if (my->behavior == WAITS_FOREVER)
        WEFT_TRY(weft_notify_wait(&never_notified));
}
WEFT_FINALLY
{
    *my->part = 1;
}
WEFT_END

static WEFT_ASYNC(void, run_owner, (), weft_scope scope; int parts[CHILD_COUNT]; int i;)
{
    WEFT_SCOPE(&my->scope, .limit = model_choose(2), .supervise = model_choose(2));
    for (my->i = 0; my->i < CHILD_COUNT; my->i++)
        (void)weft_scope_spawn(&my->scope, run_child(&my->parts[my->i], behaviors[my->i]));
    gate_open(0);
    yield_randomly();
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_FINALLY
{
    for (my->i = 0; my->i < CHILD_COUNT; my->i++)
        my->parts[my->i] = 0;
}
WEFT_END

static weft_future(void) spawn_owner(unsigned behavior_count)
{
    for (int i = 0; i < CHILD_COUNT; i++)
        behaviors[i] = model_choose(behavior_count);
    CHECK(weft__runtime_create(&runtime, &(weft_config){.workers = 2},
                               (struct runtime_overrides){.park_timeout = FOREVER}) == 0);
    return weft_spawn_on(runtime, run_owner());
}

MODEL(scope_joins_its_children, .runs = 2000)
{
    int status = run_to_completion(spawn_owner(WAITS_FOREVER), nullptr);
    CHECK(status == 0 || (status == -EIO && (behaviors[0] == FAILS || behaviors[1] == FAILS)));
    CHECK(weft_runtime_destroy(runtime) == 0);
}

MODEL(scope_races_with_a_cancellation_or_shutdown, .runs = 2000)
{
    weft_future(void) handle = spawn_owner(BEHAVIOR_COUNT);
    gate_wait(0);
    yield_randomly();
    if (model_choose(2))
        CHECK(weft_runtime_shutdown(runtime, weft_never()) == 0);
    int status = poll_then_cancel(handle, nullptr);
    CHECK(status == 0 || status == -EIO || status == -ECANCELED || status == -ESHUTDOWN);
    CHECK(weft_runtime_destroy(runtime) == 0);
}
