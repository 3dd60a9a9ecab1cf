/* Finding every task of a paused runtime, and copying what a dump reports of it. */
#include "executor/instrument/task_info.h"
#include "executor/runtime/pinned.h"
#include "executor/scheduler/spawn.h"
#include "executor/scheduler/worker.h"
#include "future/backtrace.h"

#include <stdlib.h>

/* An array that grows. */
struct vector {
    char *bytes;
    size_t size, capacity;
};

/* The vectors move as they grow, so this holds offsets into them until the end. */
struct task_copy {
    weft_task_info info;
    size_t name, awaits;
};

struct snapshot {
    struct vector task_copies, names, awaits;
    struct vector running; /* the tasks that threads are polling, in order of address */
    bool is_out_of_memory;

    struct runtime *runtime; /* that is paused */
    int64_t now;
    struct site_cache sites;
    weft_await_info lines[MAX_BACKTRACE_LINES];
};

/* Returns its offset. */
static size_t append_bytes(struct snapshot *snapshot, struct vector *vector, const void *item,
                           size_t size)
{
    if (!size || snapshot->is_out_of_memory)
        return 0;
    if (vector->size + size > vector->capacity) {
        size_t capacity = 2 * (vector->size + size);
        char *larger = realloc(vector->bytes, capacity);
        if ((snapshot->is_out_of_memory = !larger))
            return 0;
        *vector = (struct vector){larger, vector->size, capacity};
    }
    memcpy(vector->bytes + vector->size, item, size);
    vector->size += size;
    return vector->size - size;
}

static void add_task_info(struct snapshot *snapshot, weft_task_info info, const char *name)
{
    struct task_copy copy = {
        info,
        append_bytes(snapshot, &snapshot->names, name, strlen(name) + 1),
        append_bytes(snapshot, &snapshot->awaits, snapshot->lines,
                     info.await_count * sizeof *snapshot->lines),
    };
    append_bytes(snapshot, &snapshot->task_copies, &copy, sizeof copy);
}

static weft_task_info describe_task(struct snapshot *snapshot, struct task *task)
{
    return weft__describe_task(&snapshot->runtime->scheduler, task, snapshot->now);
}

/* For a task that no thread is polling. */
static void add_stable_task(struct snapshot *snapshot, struct task *task, bool is_running)
{
    weft_task_info info = describe_task(snapshot, task);
    /* One that ends in its first poll has only `link` to show that it started. */
    bool has_started = task->frame->link;
    if (has_started && frame_has_ended(task->frame))
        return;
    if (is_running)
        info.state = WEFT_TASK_RUNNING;
    if (has_started)
        info.await_count = weft__get_backtrace(task->frame, snapshot->lines, &snapshot->sites);
    for (weft_await_info *line = snapshot->lines; line < snapshot->lines + info.await_count;
         line++) {
        const weft_future_header *leaf = line->task;
        line->task = leaf && leaf->vtable == &weft__join_handle_vtable ? leaf : nullptr;
    }
    add_task_info(snapshot, info, task_get_name(task));
}

/* ---- Where a task may be ---- */

static void add_sample(struct snapshot *snapshot, struct thread_sample sample)
{
    if (!sample.task)
        return;
    append_bytes(snapshot, &snapshot->running, (void *)&sample.task, sizeof sample.task);
    if (sample.is_stopped) {
        add_stable_task(snapshot, sample.task, true);
    } else {
        weft_task_info info = describe_task(snapshot, sample.task);
        info.state = WEFT_TASK_RUNNING;
        add_task_info(snapshot, info, task_get_name(sample.task));
    }
}

static void add_queued_job(struct snapshot *snapshot, struct task *job)
{
    if (!(task_state_load(&job->state) & TASK_COMPLETE))
        add_task_info(snapshot, describe_task(snapshot, job), job->unregistered.job_name);
}

static void add_pool(struct snapshot *snapshot, struct blocking_pool *pool)
{
    struct blocking_thread *thread;
    struct task *job;
    lock_acquire(&pool->lock);
    CK_LIST_FOREACH (thread, &pool->threads, link) {
        if ((job = shared_load(&thread->next_job, acquire))) /* pairs with run_job */
            add_queued_job(snapshot, job);
        else
            add_sample(snapshot, weft__sample_blocking_thread(thread));
    }
    CK_STAILQ_FOREACH (job, &pool->queue, next_job)
        add_queued_job(snapshot, job);
    lock_release(&pool->lock);
}

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static void add_unless_running(struct task *task, void *state)
{
    struct snapshot *snapshot = state;
    struct vector *running = &snapshot->running;
    if (!snapshot->is_out_of_memory &&
        (!running->size || !bsearch((void *)&task, running->bytes, running->size / sizeof task,
                                    sizeof task, compare_addresses)))
        add_stable_task(snapshot, task, false);
}

/* The others are in an owned-task list too. */
static void add_queued(struct snapshot *snapshot, struct task *task)
{
    if (!task_is_registered(task))
        add_unless_running(task, snapshot);
}

static void add_deque(struct snapshot *snapshot, struct deque *deque)
{
    int64_t size = deque_get_size(deque);
    void **tasks = size ? (void **)malloc((size_t)size * sizeof *tasks) : nullptr;
    snapshot->is_out_of_memory |= size && !tasks;
    if (!tasks)
        return;
    weft__reclaim_pin(&snapshot->runtime->safepoint.reclaimer);
    struct deque_range range = weft__deque_peek(deque, tasks, size);
    weft__reclaim_unpin(&snapshot->runtime->safepoint.reclaimer);
    /* What has been taken meanwhile may not have been copied to the buffer that was read. */
    for (int64_t i = deque_get_top(deque) - range.top; i < range.count; i++)
        add_queued(snapshot, tasks[i]);
    free((void *)tasks);
}

/* Its links may be read only by the thread that has taken them. */
static void add_injector(struct snapshot *snapshot)
{
    struct scheduler *scheduler = &snapshot->runtime->scheduler;
    for (struct task *task = weft__injector_take_all(&scheduler->injector), *next; task;
         task = next) {
        next = task->next;
        add_queued(snapshot, task);
        weft__injector_push(&scheduler->injector, &scheduler->parking, task);
    }
}

static int add_runtime(struct snapshot *snapshot, struct runtime *runtime)
{
    int status = weft__safepoint_pause(&runtime->safepoint);
    if (status < 0)
        return status;
    struct scheduler *scheduler = &runtime->scheduler;
    snapshot->runtime = runtime;
    snapshot->now = scheduler_get_time(scheduler, weft__get_real_time);
    struct worker *workers = scheduler->workers, *workers_end = workers + scheduler->worker_count;

    struct vector *running = &snapshot->running;
    running->size = 0;
    for (struct worker *worker = workers; worker < workers_end; worker++)
        add_sample(snapshot, weft__sample_thread(&worker->context));
    for (int kind = 0; kind < POOL_KIND_COUNT; kind++)
        add_pool(snapshot, &runtime->blocking_pools[kind]);
    if (running->size)
        qsort(running->bytes, running->size / sizeof(void *), sizeof(void *), compare_addresses);

    add_injector(snapshot);
    for (struct worker *worker = workers; worker < workers_end; worker++) {
        for (unsigned queue = 0; queue < QUEUE_COUNT; queue++)
            add_deque(snapshot, &worker->queues[queue]);
        weft__owned_tasks_visit(&worker->owned_tasks, add_unless_running, snapshot);
    }
    weft__owned_tasks_visit(&scheduler->non_worker_tasks, add_unless_running, snapshot);
    weft__safepoint_resume(&runtime->safepoint);
    return snapshot->is_out_of_memory ? -ENOMEM : 0;
}

/* ---- After the pause ---- */

static int compare_oldest_first(const void *left, const void *right)
{
    const weft_task_info *a = left, *b = right;
    if (a->age != b->age)
        return a->age > b->age ? -1 : 1;
    return compare_addresses((const void *)&a->id, (const void *)&b->id);
}

static void visit_all(struct snapshot *snapshot, weft_task_visitor *visit, void *user)
{
    struct task_copy *task_copies = (struct task_copy *)snapshot->task_copies.bytes;
    size_t count = snapshot->task_copies.size / sizeof *task_copies;
    if (count)
        qsort(task_copies, count, sizeof *task_copies, compare_oldest_first);
    for (size_t i = 0; i < count; i++) {
        weft_task_info *info = &task_copies[i].info;
        info->name = snapshot->names.bytes + task_copies[i].name;
        if (info->await_count)
            info->awaits = (weft_await_info *)(snapshot->awaits.bytes + task_copies[i].awaits);
        /* A worker that was slow to stop may have moved a task to a queue that was read later. */
        if (!i || info->id != task_copies[i - 1].info.id)
            visit(user, info);
    }
}

int weft_runtime_visit_tasks(weft_runtime *runtime, weft_task_visitor *visit, void *user)
{
    struct runtime *root = get_root_runtime(runtime);
    if (is_inherited_by_fork(root))
        return -ECHILD;
    struct snapshot snapshot = {};
    int status = add_runtime(&snapshot, root);
    struct runtime *pinned = weft__get_pinned_runtime(root);
    if (status == 0 && pinned)
        status = add_runtime(&snapshot, pinned);
    if (status == 0)
        visit_all(&snapshot, visit, user);
    free(snapshot.task_copies.bytes);
    free(snapshot.names.bytes);
    free(snapshot.awaits.bytes);
    free(snapshot.running.bytes);
    return status;
}
