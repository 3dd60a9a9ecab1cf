/* A runtime's timers and descriptors. It has no thread: each worker polls it through a driver. */
#ifndef WEFT_REACTOR_REACTOR_H
#define WEFT_REACTOR_REACTOR_H

#include "reactor/io/io_reactor.h"
#include "reactor/time/time_reactor.h"

struct reactor {
    struct time_reactor time;
    struct io_reactor io;
};

/* `reactor` is zeroed, and `wheels` is storage for a wheel for each worker. Returns 0, or a
 * negative errno with nothing left open. */
[[nodiscard]] int weft__reactor_open(struct reactor *reactor, struct wheel *wheels,
                                     unsigned worker_count, unsigned cpu_count,
                                     const weft_allocator *allocator);

/* For a reactor with one shard: returns a new descriptor that is readable when the polling worker
 * would wake, or a negative errno. */
int weft__reactor_open_host_fd(struct reactor *reactor);

/* After the workers have stopped: ends every wait, now and later. */
void weft__reactor_stop(struct reactor *reactor);
void weft__reactor_close(struct reactor *reactor);

#endif
