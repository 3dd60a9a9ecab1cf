#include "executor/compute/computation.h"

#include "executor/compute/worker.h"

ASSERT_OPAQUE_SIZE(weft_computation_, struct computation);

bool weft__computation_should_stop(struct computation *computation)
{
    if (likely(!shared_load(&computation->is_cancelled, relaxed)) &&
        (likely(!computation->is_foreign) ||
         !scheduler_get_shutdown_level(computation->pool->scheduler)))
        return false;
    shared_store(&computation->has_observed_cancel, true, relaxed);
    return true;
}

void weft__computation_finish(struct computation *computation)
{
    weft_waker_wake(latch_set(&computation->done, 0));
}

/* `root` is the computation that this one is, or is nested in. */
static int deliver_result(struct computation *computation, struct computation *root, void *result)
{
    computation->pool = nullptr;
    if (shared_load(&root->has_observed_cancel, relaxed))
        return -ECANCELED;
    result_copy(result, computation->result, computation->header.vtable->result.size);
    return 0;
}

static int run_nested(struct computation *computation, struct computation *root, void *result)
{
    /* The call is plain code, which may lend its own locals. */
    struct thread_context *thread = get_thread_context();
    struct drive *drive = thread->drive;
    thread->drive = nullptr;
    computation->call->kind->run(computation->call);
    thread->drive = drive;
    return deliver_result(computation, root, result);
}

static int start_computation(struct computation *computation, weft_context *cx, void *result)
{
    if (cx->private_.cancellation)
        return -ECANCELED;
    if (!cx->runtime)
        return -ENXIO;
    struct compute_pool *pool = cx->runtime->compute_pool;
    struct compute_worker *worker = get_current_compute_worker();
    if (worker && worker->pool == pool && worker->computation)
        return run_nested(computation, worker->computation, result);

    computation->pool = pool;
    /* Only a task's own context has a budget. */
    computation->is_foreign = !get_task_context(pool->scheduler) || !cx->private_.budget;
    computation->done =
        (struct latch){.status = WEFT_PENDING, .waker = weft_waker_clone(cx->waker)};
    int status = weft__compute_pool_submit(pool, computation);
    if (status == 0)
        return WEFT_PENDING;
    weft_waker_drop(computation->done.waker);
    computation->pool = nullptr;
    return status;
}

int weft_computation_poll_(void *self, weft_context *cx, void *result)
{
    struct computation *computation = self;
    if (!computation->pool)
        return start_computation(computation, cx, result);
    if (latch_poll(&computation->done, weft_waker_clone(cx->waker)) == 0)
        return deliver_result(computation, computation, result);

    if (cx->private_.cancellation && !shared_swap(&computation->is_cancelled, true, relaxed) &&
        weft__compute_pool_revoke(computation->pool, computation)) {
        weft_waker_drop(computation->done.waker);
        computation->pool = nullptr;
        return -ECANCELED;
    }
    return WEFT_PENDING;
}

void weft_computation_destroy_(void *self)
{
    struct computation *computation = self;
    if (computation->pool)
        weft_panic_("%s: discarded after it started: end it with weft_cancel",
                    get_future_name(&computation->header));
}
