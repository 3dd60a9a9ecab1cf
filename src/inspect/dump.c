/* Tasks as text. */
#include "inspect/print.h"

#include <weft/inspect.h>

static void print_await(const weft_await_info *await, FILE *out)
{
    fprintf(out, "%*s%s", 2 * (int)await->depth + 2, "", await->name);
    if (await->file)
        fprintf(out, " at %s:%d", await->file, await->line);
    if (await->task)
        fprintf(out, " of %p", await->task);
    fputc('\n', out);
}

int weft_task_print(const weft_task_info *task, FILE *out)
{
    static const char *const states[] = {
        [WEFT_TASK_NEW] = "new",
        [WEFT_TASK_READY] = "ready",
        [WEFT_TASK_RUNNING] = "running",
        [WEFT_TASK_WAITING] = "waiting",
    };
    flockfile(out);
    fprintf(out, "%s %p ", task->is_job ? "job" : "task", task->id);
    weft__print_quoted(task->name, out);
    /* In whole numbers, since the locale may change a decimal point. */
    long long milliseconds = task->age / WEFT_MILLISECONDS(1);
    fprintf(out, ": %s%s, %lld.%03lld s old", states[task->state],
            task->is_cancelled ? ", being cancelled" : "", milliseconds / 1000,
            milliseconds % 1000);
    if (task->spawned_at)
        fprintf(out, ", spawned at %s", task->spawned_at);
    fputc('\n', out);
    for (size_t i = 0; i < task->await_count; i++)
        print_await(&task->awaits[i], out);
    funlockfile(out);
    return ferror(out) ? -EIO : 0;
}

static void print_task(void *out, const weft_task_info *task)
{
    weft_task_print(task, out);
}

int weft_runtime_dump(weft_runtime *runtime, FILE *out)
{
    int status = weft_runtime_visit_tasks(runtime, print_task, out);
    return status < 0 ? status : weft__finish_printing(out);
}
