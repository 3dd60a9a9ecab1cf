/*
 * How idle workers park, and how they are unparked. The compute pool has a separate instance.
 *
 * A worker is running, searching or parked, and one word counts them. The first to park takes the
 * poller role, and blocks in the reactor as the polling worker; the rest sleep on a semaphore. The
 * polling worker parks with a timeout, or without one if every other worker is parked too. An
 * unpark turns one parked worker into a searcher, and does nothing while there is a searcher.
 *
 * The invariant: while one worker runs and another is parked, there is a searcher, a polling worker
 * with a timeout, or a standby poller. It holds because an unpark prefers an untimed polling worker
 * to a sleeper, and because the last searcher to find work unparks another if the poller role is
 * vacant and there is no standby poller.
 *
 * The standby poller is a sleeper with a timeout. Under a light load the polling worker gives up
 * its role for each event and soon takes it again, and unparking a sleeper each time would double
 * the cost. Beside an untimed polling worker it keeps sleeping, since that one must wake first.
 *
 * A push to a worker's own queue reads the word with no fence. A missed unpark costs one timeout.
 *
 * A push from another thread cannot be missed. The pusher writes the queue and then reads the word;
 * a worker that stops searching writes the word and then reads the queue. All four are sequentially
 * consistent, so one of the two sees the other, and unparks a worker. Every other write of the word
 * is sequentially consistent too, and pairs with those.
 */
#ifndef WEFT_EXECUTOR_SCHEDULER_PARKING_H
#define WEFT_EXECUTOR_SCHEDULER_PARKING_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <semaphore.h>
#include <stdint.h>
#include <weft/time.h>
#include <weft/waker.h>

enum parking_field : uint32_t {
    PARKING_SEARCHER = 1 << 0,
    PARKING_SEARCHERS = 0xfff * PARKING_SEARCHER,
    PARKING_SLEEPER = 1 << 12,
    PARKING_SLEEPERS = 0xfff * PARKING_SLEEPER,
    PARKING_POLLER = 1 << 24,
    PARKING_UNTIMED = 1 << 25,
    PARKING_POLLER_UNPARKED = 1 << 26, /* it counts as a searcher, but still has the role */
    PARKING_THROTTLED = 1 << 27, /* stealing was unprofitable: local pushes unpark no worker */
    PARKING_STOPPED = 1 << 28,
    PARKING_STANDBY = 1 << 29,
};

struct parking {
    OWN_CACHE_LINE SHARED(uint32_t) word;
    SHARED(unsigned) vacancy_count; /* times the poller role was left vacant; it orders nothing */
    unsigned worker_count;
    weft_waker poller_waker; /* ends the polling worker's wait */
    sem_t semaphore;
};

/* Every worker starts as running. */
void weft__parking_init(struct parking *parking, unsigned worker_count, weft_waker poller_waker);
void weft__parking_destroy(struct parking *parking);

/* ---- Any thread ---- */

void weft__parking_unpark_one(struct parking *parking);
bool weft__parking_are_all_parked(struct parking *parking);
/* Ends every wait, now and later. */
void weft__parking_stop(struct parking *parking);
bool weft__parking_is_stopped(struct parking *parking);

struct worker_counts {
    unsigned running;
    unsigned searching;
};

/* A hint. */
struct worker_counts weft__parking_count_workers(struct parking *parking);

/* ---- A worker ---- */

/* A hint, after a push to the worker's own queue. */
static inline bool parking_should_unpark(struct parking *parking)
{
    uint32_t word = shared_load(&parking->word, relaxed);
    return !(word & (PARKING_SEARCHERS | PARKING_THROTTLED)) &&
           word & (PARKING_SLEEPERS | PARKING_POLLER);
}

/* A hint, for a worker that has run for long, and should no longer rely on the standby poller. */
static inline bool parking_is_poller_vacant(struct parking *parking)
{
    uint32_t word = shared_load(&parking->word, relaxed);
    return word & PARKING_STANDBY && !(word & (PARKING_POLLER | PARKING_SEARCHERS));
}

/* Running to searching. */
void weft__parking_begin_search(struct parking *parking);

/* Searching to running. The caller must then check the injector, and unpark if it is not empty. */
void weft__parking_end_search(struct parking *parking);

enum parked_role : uint8_t { PARKED_SLEEPER, PARKED_TIMED_POLLER, PARKED_UNTIMED_POLLER };

/* Searching to parked. The caller must check the injector as above, and then wait. */
enum parked_role weft__parking_park(struct parking *parking, bool is_throttled);

/* Parked to searching: a sleeper's wait. */
void weft__parking_sleep(struct parking *parking);

/* The same, as the standby poller unless there is one. Returns whether it was unparked. */
bool weft__parking_sleep_as_standby(struct parking *parking, weft_instant deadline);

/* Parked to searching: the end of the polling worker's wait. Returns whether it was unparked. */
bool weft__parking_release_poller_role(struct parking *parking);

#endif
