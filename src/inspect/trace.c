/* Starting a trace, and writing it in Chrome's trace event format. */
#include "executor/runtime/runtime.h"
#include "inspect/print.h"

#include <stdlib.h>
#include <unistd.h>
#include <weft/inspect.h>

constexpr size_t DEFAULT_EVENT_COUNT = 1 << 16;

int weft_trace_start(weft_runtime *runtime, size_t events)
{
    if (events > WEFT_MAX_TRACE_EVENTS)
        return -EINVAL;
    struct runtime *root = get_root_runtime(runtime);
    size_t capacity = events ? events : DEFAULT_EVENT_COUNT;
    int status = 0;
    pthread_mutex_lock(&root->pinned_lock);
    if (root->trace_capacity) {
        status = -EALREADY;
    } else if (weft__tracer_start(&root->tracer, capacity) &&
               (!root->pinned || weft__tracer_start(&root->pinned->tracer, capacity))) {
        root->trace_capacity = capacity;
    } else {
        weft__tracer_stop(&root->tracer, nullptr);
        status = -ENOMEM;
    }
    pthread_mutex_unlock(&root->pinned_lock);
    return status;
}

/* Its times are microseconds. They are written as whole numbers, whatever the locale. */
static void print_time(const char *key, int64_t nanoseconds, FILE *out)
{
    fprintf(out, ",\"%s\":%lld.%03lld", key, (long long)nanoseconds / 1000,
            (long long)nanoseconds % 1000);
}

static void begin_record(const char *phase, const struct trace_event *event, pid_t process,
                         FILE *out)
{
    fprintf(out, ",\n{\"ph\":\"%s\",\"pid\":%d,\"tid\":%d", phase, process, event->thread_id);
    print_time("ts", event->start_time, out);
}

/* A wake is a slice too, of no length, since an arrow must start in one. */
static void print_slice(const struct trace_event *event, pid_t process, FILE *out)
{
    bool is_wake = event->kind == TRACE_WAKE;
    begin_record("X", event, process, out);
    print_time("dur", event->duration, out);
    fprintf(out, ",\"cat\":\"%s\",\"name\":", is_wake ? "wake" : "poll");
    weft__print_quoted(is_wake ? "wake" : event->name, out);
    fprintf(out, ",\"args\":{\"task\":\"%p\",\"name\":", event->task);
    weft__print_quoted(event->name, out);
    if (!is_wake)
        fprintf(out, ",\"ended\":%s", event->kind == TRACE_LAST_POLL ? "true" : "false");
    fputs("}}", out);
}

static void print_flow_event(const struct trace_event *wake, const struct trace_event *poll,
                             size_t id, pid_t process, FILE *out)
{
    begin_record("s", wake, process, out);
    fprintf(out, ",\"cat\":\"wake\",\"name\":\"wake\",\"id\":%zu}", id);
    begin_record("f", poll, process, out);
    fprintf(out, ",\"cat\":\"wake\",\"name\":\"wake\",\"id\":%zu,\"bp\":\"e\"}", id);
}

static int compare_by_task_and_time(const void *left, const void *right)
{
    const struct trace_event *a = *(const struct trace_event *const *)left,
                             *b = *(const struct trace_event *const *)right;
    if (a->task != b->task)
        return (uintptr_t)a->task < (uintptr_t)b->task ? -1 : 1;
    if (a->start_time != b->start_time)
        return a->start_time < b->start_time ? -1 : 1;
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* `sorted` can hold a pointer to each event. */
static int print_trace(const struct trace_ring *rings, size_t ring_count,
                       const struct trace_event **sorted, FILE *out)
{
    size_t count = 0;
    unsigned long long dropped_count = 0;
    for (const struct trace_ring *ring = rings; ring < rings + ring_count; ring++) {
        size_t kept_count = MIN(ring->total_count, ring->capacity);
        dropped_count += ring->total_count - kept_count;
        for (size_t i = 0; i < kept_count; i++)
            sorted[count++] = &ring->events[i];
    }
    qsort((void *)sorted, count, sizeof *sorted, compare_by_task_and_time);

    pid_t process = getpid();
    fprintf(out,
            "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"dropped\":%llu},\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":",
            dropped_count, process);
    weft__print_quoted(program_invocation_short_name, out);
    fputs("}}", out);
    for (size_t i = 0; i < count; i++) {
        const struct trace_event *event = sorted[i], *previous = i ? sorted[i - 1] : nullptr;
        print_slice(event, process, out);
        if (previous && previous->task == event->task && previous->kind == TRACE_WAKE &&
            event->kind != TRACE_WAKE)
            print_flow_event(previous, event, i, process, out);
    }
    fputs("\n]}\n", out);
    return weft__finish_printing(out);
}

int weft_trace_stop(weft_runtime *runtime, FILE *out)
{
    struct runtime *root = get_root_runtime(runtime);
    pthread_mutex_lock(&root->pinned_lock);
    struct runtime *pinned = root->pinned;
    size_t own_count = get_trace_buffer_count(root->scheduler.worker_count);
    size_t count =
        own_count + (pinned ? get_trace_buffer_count(pinned->scheduler.worker_count) : 0);
    struct trace_ring *rings = calloc(count, sizeof *rings);
    const struct trace_event **sorted =
        (const struct trace_event **)malloc((count * root->trace_capacity + 1) * sizeof *sorted);
    int status = !root->trace_capacity ? -EINVAL : rings && sorted ? 0 : -ENOMEM;
    if (status == 0) {
        root->trace_capacity = 0;
        weft__tracer_stop(&root->tracer, rings);
        if (pinned)
            weft__tracer_stop(&pinned->tracer, rings + own_count);
    }
    pthread_mutex_unlock(&root->pinned_lock);

    if (status == 0 && out)
        status = print_trace(rings, count, sorted, out);
    for (size_t i = 0; rings && i < count; i++)
        free(rings[i].events);
    free(rings);
    free((void *)sorted);
    return status;
}
