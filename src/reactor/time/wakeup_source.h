/*
 * What ends the polling worker's wait, other than an I/O event: a deadline, or an interrupt.
 *
 * The deadline is a timerfd rather than a timeout. So it has no slack, a signal does not restart
 * it, and any thread can make it earlier without waking the polling worker.
 */
#ifndef WEFT_REACTOR_TIME_WAKEUP_SOURCE_H
#define WEFT_REACTOR_TIME_WAKEUP_SOURCE_H

#include <pthread.h>
#include <stdint.h>
#include <weft/waker.h>

struct wakeup_source {
    int timer_fd;
    int interrupt_fd;

    pthread_mutex_t lock; /* guards the rest */
    int64_t deadline;     /* or FOREVER */
    int64_t last_expiry;
};

/* Returns 0, or a negative errno with nothing left open. */
[[nodiscard]] int weft__wakeup_open(struct wakeup_source *source);
void weft__wakeup_close(struct wakeup_source *source);

/* ---- Any thread ---- */

/* Waking this, by reference, ends the current wait or else the next one. */
weft_waker weft__wakeup_get_waker(struct wakeup_source *source);

/* Moves the deadline to `deadline` if that is earlier. The caller must first have published it
 * where the polling worker's `get_deadline` will find it. */
void weft__wakeup_lower_deadline(struct wakeup_source *source, int64_t deadline);

/* ---- The polling worker ---- */

/* Sets the deadline to what `get_deadline(state)` returns under the lock. If `may_be_early`, an
 * earlier pending deadline is kept, which saves a system call. */
void weft__wakeup_set_deadline(struct wakeup_source *source, int64_t (*get_deadline)(void *state),
                               void *state, bool may_be_early);

void weft__wakeup_clear_interrupt(struct wakeup_source *source);

#endif
