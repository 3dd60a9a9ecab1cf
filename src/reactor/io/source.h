/*
 * The readiness of one descriptor, and the futures that wait for it.
 *
 * Each interest counts its events, and the count is its generation. An operation reads the
 * generation before its system call, and marks it as drained if that would block. The interest is
 * ready while the generation differs from the last drained one. So an event is never lost to a slow
 * operation, and a stale generation costs one more call.
 *
 * A source starts ready, and registers with a reactor only when something has to wait: that of the
 * waiting context. It is deregistered, and ready again, when that reactor stops, or when its only
 * waiter is polled under another runtime.
 */
#ifndef WEFT_REACTOR_IO_SOURCE_H
#define WEFT_REACTOR_IO_SOURCE_H

#include "reactor/io/io_reactor.h"
#include "sync/wait_queue.h"

#include <sys/types.h>

typedef uint64_t readiness_generation;

struct source {
    int fd;
    bool is_tcp;
    /* A read that fell short of its buffer may not have drained it. The generation publishes
     * this. */
    SHARED(bool) has_more_than_data;

    struct lock lock; /* guards the rest, except `drained_generation` and loads of `generation` */
    bool is_interrupted;
    /* Waiters from other runtimes. A waiter that has held the lock may read it. */
    SHARED(bool) has_foreign_waiters;
    uint8_t interests; /* that are registered with its epoll set */
    uint8_t shard;
    uint16_t waits_until_rebalance;
    pid_t process; /* in which it was registered */
    SHARED(struct io_reactor *) reactor;
    struct readiness {
        SHARED(readiness_generation) generation; /* a release pairs with source_get_generation */
        SHARED(readiness_generation) drained_generation; /* orders nothing */
        struct wait_queue waiters;
    } readiness[INTEREST_COUNT];
};

void weft__source_init(struct source *source, int fd, bool is_tcp);

/* While it is interrupted, every wait fails with -EBADF. */
void weft__source_set_interrupted(struct source *source, bool is_interrupted);

/* For a source that has no waits, or is interrupted: deregisters it from its reactor, if it has
 * one. This must come before the descriptor is closed. */
void weft__source_deregister(struct source *source);

/* Waits until the interest is ready, which is no promise that a system call will succeed. It
 * borrows the source. */
WEFT_MUST_USE weft_future(void) weft__source_wait(struct source *source, enum interest interest);

/* For a reactor: wakes the waiters for a batch of events; and deregisters every source. */
void weft__dispatch_events(struct io_reactor *reactor, const struct io_event *events, int count);
void weft__evict_sources(struct io_reactor *reactor);

/* Returns 0 if the interest is not ready. */
static inline readiness_generation source_get_generation(struct source *source,
                                                         enum interest interest)
{
    struct readiness *readiness = &source->readiness[interest];
    readiness_generation generation = shared_load(&readiness->generation, acquire);
    return generation == shared_load(&readiness->drained_generation, relaxed) ? 0 : generation;
}

static inline void source_mark_drained(struct source *source, enum interest interest,
                                       readiness_generation generation)
{
    shared_store(&source->readiness[interest].drained_generation, generation, relaxed);
}

static inline bool source_has_more_than_data(struct source *source)
{
    return shared_load(&source->has_more_than_data, relaxed);
}

/* After a read of a stream socket that fell short, and that nothing but an urgent mark or the end
 * can have stopped. It shows what another would: nothing is left until the next event. */
static inline void source_mark_short_read(struct source *source, readiness_generation generation)
{
    if (shared_load(&source->reactor, relaxed) && !source_has_more_than_data(source))
        source_mark_drained(source, INTEREST_READ, generation);
}

#endif
