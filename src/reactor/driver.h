/*
 * One worker's state for polling the reactor, used by that worker's thread alone. Polling a wheel
 * or a shard polls no task, but runs wakers.
 *
 * A running worker polls its own wheel and shard between tasks. A searching worker polls the
 * others' too. The polling worker blocks on all the shards, with the wakeup source armed for the
 * earliest timer of all the wheels.
 */
#ifndef WEFT_REACTOR_DRIVER_H
#define WEFT_REACTOR_DRIVER_H

#include "reactor/reactor.h"

struct reactor_driver {
    struct reactor *reactor;
    struct wheel *wheel;
    unsigned shard;
    unsigned last_checked_worker;
    int64_t next_poll_time;
    int64_t next_stall_check_time;
};

void weft__driver_init(struct reactor_driver *driver, struct reactor *reactor,
                       unsigned worker_index);

/* Between task polls. Periodically it also polls for one other worker, if that has stalled. */
void weft__driver_tick(struct reactor_driver *driver, int64_t now);

/* For a worker with no task: polls its own wheel and shard; and every wheel and one other shard. */
void weft__driver_poll_own(struct reactor_driver *driver, int64_t now);
void weft__driver_poll_others(struct reactor_driver *driver, int64_t now);

/* Before sleeping: leaves the worker's timers and descriptors to the polling worker. */
void weft__driver_hand_over(struct reactor_driver *driver);

/* The polling worker's wait, which ends at an event, a timer, an interrupt, a signal or `deadline`.
 * Returns a bit for each shard that has events, to pass to weft__driver_poll_ready. */
unsigned weft__driver_wait(struct reactor_driver *driver, int64_t deadline, bool may_end_early);
void weft__driver_poll_ready(struct reactor_driver *driver, unsigned ready_shards, int64_t now);

#endif
