#include "executor/instrument/tracer.h"

#include "base/text.h"
#include "executor/scheduler/worker.h"

#include <stdlib.h>
#include <unistd.h>

static unsigned count_buffers(const struct tracer *tracer)
{
    return get_trace_buffer_count(tracer->scheduler->worker_count);
}

static void record_event(struct tracer *tracer, struct task *task, struct trace_event *event)
{
    struct scheduler_context *context = get_current_context();
    if (context && !context->thread_id)
        context->thread_id = gettid();
    event->thread_id = context ? context->thread_id : gettid();
    event->task = task;
    copy_text(event->name, sizeof event->name, task_get_name(task));

    bool is_worker = context && context->scheduler == tracer->scheduler && context->worker;
    struct trace_buffer *buffer =
        &tracer->buffers[is_worker ? worker_get_index(context->worker) : count_buffers(tracer) - 1];
    struct trace_ring *ring = &buffer->ring;
    lock_acquire(&buffer->lock);
    if (ring->events)
        ring->events[ring->total_count++ % ring->capacity] = *event;
    lock_release(&buffer->lock);
}

static void record_poll_start(void *, struct poll_event *poll)
{
    poll_event_record_start(poll);
}

static void record_poll(void *state, struct poll_event *poll)
{
    struct tracer *tracer = state;
    if (!(poll->hooks_at_start & tracer->hook_bit))
        return; /* the trace began during this poll */
    record_event(tracer, poll->task,
                 &(struct trace_event){
                     .start_time = poll->start_time,
                     .duration = weft_now().nanoseconds - poll->start_time,
                     .kind = frame_has_ended(poll->task->frame) ? TRACE_LAST_POLL : TRACE_POLL,
                 });
}

static void record_wake(void *state, struct task *task)
{
    struct tracer *tracer = state;
    int64_t now = scheduler_get_time(tracer->scheduler, weft__get_real_time);
    record_event(tracer, task, &(struct trace_event){.start_time = now, .kind = TRACE_WAKE});
}

void weft__tracer_init(struct tracer *tracer, struct scheduler *scheduler,
                       struct trace_buffer *buffers)
{
    static const struct poll_hook hook = {
        .before_poll = record_poll_start, .after_poll = record_poll, .on_wake = record_wake};
    *tracer =
        (struct tracer){scheduler, poll_hooks_register(&scheduler->hooks, &hook, tracer), buffers};
    memset(buffers, 0, count_buffers(tracer) * sizeof *buffers);
}

static struct trace_ring exchange_ring(struct trace_buffer *buffer, struct trace_ring ring)
{
    lock_acquire(&buffer->lock);
    struct trace_ring previous = buffer->ring;
    buffer->ring = ring;
    lock_release(&buffer->lock);
    return previous;
}

bool weft__tracer_start(struct tracer *tracer, size_t capacity)
{
    for (unsigned i = 0; i < count_buffers(tracer); i++) {
        struct trace_event *events = malloc(capacity * sizeof *events);
        if (!events) {
            weft__tracer_stop(tracer, nullptr);
            return false;
        }
        struct trace_ring previous =
            exchange_ring(&tracer->buffers[i], (struct trace_ring){events, capacity, 0});
        DEBUG_ASSERT(!previous.events);
    }
    poll_hooks_enable(&tracer->scheduler->hooks, tracer->hook_bit);
    return true;
}

void weft__tracer_stop(struct tracer *tracer, struct trace_ring *rings)
{
    poll_hooks_disable(&tracer->scheduler->hooks, tracer->hook_bit);
    for (unsigned i = 0; i < count_buffers(tracer); i++) {
        struct trace_ring ring = exchange_ring(&tracer->buffers[i], (struct trace_ring){});
        if (rings)
            rings[i] = ring;
        else
            free(ring.events);
    }
}
