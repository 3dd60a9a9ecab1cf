#include "executor/blocking/job.h"

#include "executor/scheduler/spawn.h"

#include <weft/blocking.h>

/* Consumes a frame, or null. `runtime` may be null for the current one. Returns the handle. */
static weft_future_header *start_job(weft_runtime *runtime, enum pool_kind kind, weft_frame_ *frame,
                                     uint64_t flags, const char *site)
{
    if (!runtime)
        runtime = get_thread_context()->runtime;
    if (unlikely(!frame || !runtime || !runtime->blocking_pools))
        return weft__task_start(runtime, frame, flags, site);

    struct task *job = weft__task_new(runtime, frame, flags | TASK_JOB);
    if (unlikely(!job))
        return nullptr;
    job->unregistered.site = site;
    int status = weft__blocking_pool_submit(&runtime->blocking_pools[kind], job);
    if (unlikely(status < 0))
        weft__task_fail(job, status);
    return &job->handle;
}

/* ---- Jobs that own their arguments ---- */

weft_future_header *weft_spawn_blocking_(weft_runtime *runtime, weft_future_header *job,
                                         const char *site)
{
    return start_job(runtime, POOL_USER, take_independent_frame(job, "weft_spawn_blocking"), 0,
                     site);
}

weft_future_header *weft__spawn_job(enum pool_kind kind, weft_future_header *job)
{
    weft_runtime *runtime = get_thread_context()->runtime;
    uint64_t flags = runtime && get_task_context(runtime->scheduler) ? TASK_BORROWING : 0;
    return start_job(runtime, kind, take_independent_frame(job, "weft_spawn_blocking"), flags,
                     nullptr);
}

/* ---- Jobs that borrow from the frame that awaits them ---- */

static weft_future_header *start_user_job(weft_future_header *job, const char *site)
{
    return start_job(nullptr, POOL_USER, (weft_frame_ *)job, TASK_BORROWING, site);
}

static weft_future_header *start_file_job(weft_future_header *job, const char *site)
{
    return start_job(nullptr, POOL_FILES, (weft_frame_ *)job, TASK_BORROWING, site);
}

/* Once started, the adapter frame cannot be discarded, and cancelling it waits for the job. */
static weft_future_header *wrap_borrowing_job(weft_future_header *job, struct adapter_launch launch)
{
    disown(job);
    weft_frame_ *frame = future_into_frame(job, "weft_run_blocking");
    return frame ? (weft_future_header *)weft__adapter_new_launching(frame, launch) : nullptr;
}

weft_future_header *weft_run_blocking_(weft_future_header *job, const char *site)
{
    return wrap_borrowing_job(job, (struct adapter_launch){start_user_job, site});
}

weft_future_header *weft__run_file_job(weft_future_header *job)
{
    return wrap_borrowing_job(job, (struct adapter_launch){start_file_job, nullptr});
}
