/*
 * A runtime's timers: a wheel for each worker, and the wakeup source of the polling worker.
 *
 * A thread that gives a wheel an earlier timer, and will not itself be running to fire it, lowers
 * the wakeup source's deadline: a worker does so as it parks, and any other thread at once.
 */
#ifndef WEFT_REACTOR_TIME_TIME_REACTOR_H
#define WEFT_REACTOR_TIME_TIME_REACTOR_H

#include "reactor/time/wakeup_source.h"
#include "reactor/time/wheel.h"

struct time_reactor {
    struct wheel *wheels; /* threads that are not workers use the first */
    unsigned wheel_count;
    OWN_CACHE_LINE struct wakeup_source wakeup;
};

/* `wheels` is storage for `wheel_count` wheels. Returns 0, or a negative errno with nothing open.
 */
[[nodiscard]] int weft__time_reactor_open(struct time_reactor *reactor, struct wheel *wheels,
                                          unsigned wheel_count);

/* Ends every timer, now and later, with -ESHUTDOWN. */
void weft__time_reactor_stop(struct time_reactor *reactor);
void weft__time_reactor_close(struct time_reactor *reactor);

/* For the polling worker: arms the wakeup source for the earliest timer, or else `max_deadline`. */
void weft__time_reactor_arm_wakeup(struct time_reactor *reactor, int64_t max_deadline,
                                   bool may_be_early);

#endif
