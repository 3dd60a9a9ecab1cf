/* A poll hook and a thread that report each poll that holds a worker for too long, even one that
 * never returns. */
#ifndef WEFT_EXECUTOR_INSTRUMENT_WATCHDOG_H
#define WEFT_EXECUTOR_INSTRUMENT_WATCHDOG_H

#include "executor/scheduler/scheduler.h"
#include "future/backtrace.h"

#include <pthread.h>

/* A worker's current poll. A zeroed one has none. */
struct poll_record {
    OWN_CACHE_LINE struct lock lock; /* guards the rest, and keeps the task alive */
    struct task *task;               /* until the poll has ended or been reported */
    int64_t start_time;
    struct await_point resumed_at;
    bool has_polled;  /* since the watchdog's last check */
    bool must_notify; /* at its next poll, since the watchdog may be asleep */
};

struct watchdog {
    struct scheduler *scheduler;
    struct poll_record *records;
    bool has_thread;
    pthread_t thread;
};

/* For a runtime that has `on_long_poll`. `records` is storage for one for each worker. */
void weft__watchdog_init(struct watchdog *watchdog, struct scheduler *scheduler,
                         struct poll_record *records);

/* Without the thread, a long poll is reported only when it returns. */
[[nodiscard]] int weft__watchdog_start(struct watchdog *watchdog);
/* After the scheduler has stopped. It does nothing if there is no thread. */
void weft__watchdog_stop(struct watchdog *watchdog);

#endif
