#include "executor/runtime/pinned.h"

#include "executor/scheduler/spawn.h"

#include <weft/task.h>

struct runtime *weft__get_pinned_runtime(struct runtime *runtime)
{
    pthread_mutex_lock(&runtime->pinned_lock);
    struct runtime *pinned = runtime->pinned;
    pthread_mutex_unlock(&runtime->pinned_lock);
    return pinned;
}

struct scheduler_context *weft__find_runtime_context(struct runtime *runtime)
{
    struct scheduler_context *context = weft__find_context(&runtime->scheduler);
    if (context || !get_current_context())
        return context;
    struct runtime *pinned = weft__get_pinned_runtime(runtime);
    return pinned ? weft__find_context(&pinned->scheduler) : nullptr;
}

/* Creating one runs user code, so it is done outside the lock, and another thread may install one
 * first. */
static int ensure_pinned_runtime(struct runtime *runtime, struct runtime **pinned)
{
    if ((*pinned = weft__get_pinned_runtime(runtime)))
        return 0;
    if (scheduler_get_shutdown_level(&runtime->scheduler))
        return -ESHUTDOWN;
    weft_runtime *handle;
    int status = weft__runtime_create_pinned(&handle, runtime);
    if (status < 0)
        return status;

    struct runtime *created = get_runtime(handle);
    pthread_mutex_lock(&runtime->pinned_lock);
    if (!runtime->pinned && !scheduler_get_shutdown_level(&runtime->scheduler)) {
        runtime->pinned = created;
        /* The spawn proceeds even if there is no memory to trace it. */
        if (runtime->trace_capacity)
            (void)weft__tracer_start(&created->tracer, runtime->trace_capacity);
    }
    *pinned = runtime->pinned;
    pthread_mutex_unlock(&runtime->pinned_lock);
    if (*pinned != created)
        weft_runtime_destroy(handle);
    return *pinned ? 0 : -ESHUTDOWN;
}

weft_future_header *weft_spawn_pinned_(weft_runtime *runtime, weft_future_header *future,
                                       const char *site)
{
    if (!runtime)
        runtime = get_thread_context()->runtime;
    if (!runtime || runtime->config.workers == 1)
        return weft_spawn_(runtime, future, site);
    struct runtime *pinned;
    int status = ensure_pinned_runtime(get_runtime(runtime), &pinned);
    return status < 0 ? weft__spawn_failed(future, status)
                      : weft_spawn_(&pinned->handle, future, site);
}
