#include "executor/instrument/watchdog.h"

#include "base/text.h"
#include "executor/instrument/task_info.h"
#include "executor/scheduler/thread.h"
#include "executor/scheduler/worker.h"

#include <weft/task.h>

static int64_t get_poll_deadline(const struct watchdog *watchdog, int64_t start_time)
{
    weft_duration limit = watchdog->scheduler->runtime->config.long_poll;
    return weft_later((weft_instant){start_time}, limit).nanoseconds;
}

static bool is_overdue(const struct watchdog *watchdog, const struct poll_record *record,
                       int64_t now)
{
    return record->task && now >= get_poll_deadline(watchdog, record->start_time);
}

static void unlock_and_report(struct watchdog *watchdog, struct poll_record *record, int64_t now)
{
    ASSERT_LOCK_HELD(&record->lock);
    char name[2 * (WEFT_MAX_NAME + 1)];
    copy_text(name, sizeof name, task_get_name(record->task));
    weft_await_info resumed_at = weft__describe_await(record->resumed_at, &(struct site_cache){});
    weft_duration duration = now - record->start_time;
    weft_task_info info = weft__describe_task(watchdog->scheduler, record->task, now);
    record->task = nullptr;
    lock_release(&record->lock);

    info.name = name;
    info.state = WEFT_TASK_RUNNING;
    info.awaits = &resumed_at;
    info.await_count = resumed_at.file != nullptr;
    const weft_config *config = &watchdog->scheduler->runtime->config;
    config->on_long_poll(config->user, &info, duration);
}

/* ---- The workers ---- */

static void begin_poll_record(void *state, struct poll_event *poll)
{
    struct watchdog *watchdog = state;
    if (!poll->context->worker)
        return;
    struct poll_record *record = &watchdog->records[worker_get_index(poll->context->worker)];
    const weft_frame_ *root = poll->task->frame;
    struct await_point resumed_at =
        weft__get_await_point(frame_has_started(root) ? root->link : root);
    int64_t start_time = poll_event_record_start(poll);

    lock_acquire(&record->lock);
    bool must_notify = record->must_notify;
    record->task = poll->task;
    record->start_time = start_time;
    record->resumed_at = resumed_at;
    record->has_polled = true;
    record->must_notify = false;
    lock_release(&record->lock);
    if (must_notify)
        notify_event_count(watchdog);
}

static void end_poll_record(void *state, struct poll_event *poll)
{
    struct watchdog *watchdog = state;
    struct scheduler_context *context = poll->context;
    if (!context->worker)
        return;
    struct poll_record *record = &watchdog->records[worker_get_index(context->worker)];
    int64_t now = weft_now().nanoseconds;

    /* For a dump made during `on_long_poll`. Both releases pair with weft__sample_thread. */
    shared_store(&context->task, poll->task, release);
    lock_acquire(&record->lock);
    if (unlikely(is_overdue(watchdog, record, now))) {
        unlock_and_report(watchdog, record, now);
    } else {
        record->task = nullptr;
        lock_release(&record->lock);
    }
    shared_store(&context->task, nullptr, release);
}

void weft__watchdog_init(struct watchdog *watchdog, struct scheduler *scheduler,
                         struct poll_record *records)
{
    static const struct poll_hook hook = {.before_poll = begin_poll_record,
                                          .after_poll = end_poll_record};
    *watchdog = (struct watchdog){.scheduler = scheduler, .records = records};
    memset(records, 0, scheduler->worker_count * sizeof *records);
    poll_hooks_enable(&scheduler->hooks, poll_hooks_register(&scheduler->hooks, &hook, watchdog));
}

/* ---- The thread ---- */

/* Returns when to check again. An idle worker needs no check, so an idle runtime has no wake-ups.
 */
static int64_t check_poll_record(struct watchdog *watchdog, struct poll_record *record)
{
    int64_t now = weft_now().nanoseconds;
    lock_acquire(&record->lock);
    if (is_overdue(watchdog, record, now)) {
        unlock_and_report(watchdog, record, now);
        return now;
    }
    record->must_notify = !record->task && !record->has_polled;
    record->has_polled = false;
    int64_t next_check = record->must_notify
                             ? FOREVER
                             : get_poll_deadline(watchdog, record->task ? record->start_time : now);
    lock_release(&record->lock);
    return next_check;
}

static void *run_watchdog_thread(void *argument)
{
    struct watchdog *watchdog = argument;
    struct scheduler *scheduler = watchdog->scheduler;
    struct event_count *event = weft__get_event_count(watchdog);
    struct scheduler_context context;
    weft__context_init(&context, scheduler, nullptr);
    weft__thread_begin(&context, "dog");
    for (;;) {
        uint32_t epoch = weft__event_count_get_epoch(event);
        if (weft__parking_is_stopped(&scheduler->parking))
            break;
        int64_t deadline = FOREVER;
        for (unsigned i = 0; i < scheduler->worker_count; i++) {
            int64_t next_check = check_poll_record(watchdog, &watchdog->records[i]);
            deadline = MIN(deadline, next_check);
        }
        weft__event_count_wait(event, epoch, (weft_instant){deadline});
    }
    weft__thread_end(&context);
    return nullptr;
}

int weft__watchdog_start(struct watchdog *watchdog)
{
    int status =
        weft__thread_start(watchdog->scheduler, &watchdog->thread, run_watchdog_thread, watchdog);
    watchdog->has_thread = status == 0;
    return status;
}

void weft__watchdog_stop(struct watchdog *watchdog)
{
    if (!watchdog->has_thread)
        return;
    notify_event_count(watchdog);
    pthread_join(watchdog->thread, nullptr);
    watchdog->has_thread = false;
}
