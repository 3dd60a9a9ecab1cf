/* The slow path of a join. */
#include "executor/compute/worker.h"

/* A call that is stolen from the awaited call's own thief is part of that call, and needs no more
 * stack than running it would have. Calls from other workers are nested only this deep. */
constexpr unsigned MAX_NESTED_STEALS = 8;

static bool is_call_done(struct call *call)
{
    return shared_load(&call->is_done, seq_cst); /* pairs with weft__compute_worker_run_fork */
}

/* It steals only within its own computation, so that another's long call cannot delay this one. */
static bool run_stolen_fork(struct compute_worker *worker, struct call *awaited)
{
    struct compute_pool *pool = worker->pool;
    uint32_t thief = shared_load(&awaited->thief, relaxed);
    if (thief == NO_THIEF)
        return false;
    unsigned victim_count = worker->nested_steal_count < MAX_NESTED_STEALS ? pool->worker_count : 1;
    for (unsigned i = 0; i < victim_count && !is_call_done(awaited); i++) {
        struct fork_stack *victim = &pool->workers[(thief + i) % pool->worker_count].stack;
        if (victim == &worker->stack ||
            shared_load(&victim->computation, relaxed) != awaited->computation)
            continue;
        struct call *call = weft__fork_stack_steal(victim, worker->index);
        if (call) {
            worker->nested_steal_count++;
            weft__compute_worker_run_fork(worker, call);
            worker->nested_steal_count--;
            return true;
        }
    }
    return false;
}

static void sleep_as_joiner(struct compute_pool *pool, struct call *call)
{
    struct event_count *event = weft__get_event_count(&pool->sleeping_joiner_count);
    shared_add(&pool->sleeping_joiner_count, 1, seq_cst); /* pairs with compute_pool_wake_joiners */
    uint32_t epoch = weft__event_count_get_epoch(event);
    if (!is_call_done(call))
        weft__event_count_wait(event, epoch, weft_after(pool->scheduler->park_timeout));
    shared_sub(&pool->sleeping_joiner_count, 1, relaxed); /* a stale count costs a notification */
}

static void wait_for_thief(struct compute_worker *worker, struct call *call)
{
    weft_instant spin_deadline = weft_after(COMPUTE_SPIN_TIME);
    while (!is_call_done(call)) {
        if (run_stolen_fork(worker, call))
            spin_deadline = weft_after(COMPUTE_SPIN_TIME);
        else if (weft__compute_pool_may_spin(worker->pool) && !has_passed(spin_deadline))
            spin_for(COMPUTE_SEARCH_INTERVAL);
        else
            sleep_as_joiner(worker->pool, call);
    }
}

void *weft_join_slow_path_(uintptr_t end, size_t size)
{
    if (end == WEFT_FORK_DEFERRED_)
        return nullptr;
    if (end == WEFT_FORK_IDLE_)
        weft_panic_("WEFT_JOIN: this fork was never started, or has been joined already");
    struct compute_worker *worker = get_current_compute_worker();
    struct call *call = (struct call *)(end - size);
    if (weft__fork_stack_remove_private(&worker->stack, call))
        return nullptr;

    /* Any call that the worker can still take before `call` is a newer one. */
    struct call *own = nullptr;
    while (!is_call_done(call) && (own = weft__fork_stack_take_own(&worker->stack)) && own != call)
        weft__compute_worker_run_fork(worker, own);
    if (own != call)
        wait_for_thief(worker, call);
    weft__fork_stack_remove(&worker->stack, call);
    return own == call ? nullptr : call;
}
