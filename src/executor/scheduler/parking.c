/* Each seq_cst operation on the word pairs with a push from another thread: see parking.h. */
#include "executor/scheduler/parking.h"

#include "base/clock.h"
#include "base/panic.h"

#include <errno.h>
#include <unistd.h>

static unsigned get_searching_count(uint32_t word)
{
    return (word & PARKING_SEARCHERS) / PARKING_SEARCHER;
}

static unsigned get_parked_count(uint32_t word)
{
    return (word & PARKING_SLEEPERS) / PARKING_SLEEPER + (word & PARKING_POLLER ? 1 : 0);
}

static bool is_poller_role_taken(uint32_t word)
{
    return word & (PARKING_POLLER | PARKING_POLLER_UNPARKED);
}

void weft__parking_init(struct parking *parking, unsigned worker_count, weft_waker poller_waker)
{
    shared_init(&parking->word, 0);
    shared_init(&parking->vacancy_count, 0);
    parking->worker_count = worker_count;
    parking->poller_waker = poller_waker;
    sem_init(&parking->semaphore, 0, 0);
}

void weft__parking_destroy(struct parking *parking)
{
    sem_destroy(&parking->semaphore);
}

enum unpark_target : uint8_t { UNPARK_NONE, UNPARK_SLEEPER, UNPARK_POLLER };

static enum unpark_target select_unpark_target(struct parking *parking)
{
    uint32_t old = shared_load(&parking->word, seq_cst);
    while (!get_searching_count(old) && get_parked_count(old)) {
        bool is_sleeper = old & PARKING_SLEEPERS && !(old & PARKING_UNTIMED);
        DEBUG_ASSERT(is_sleeper || old & PARKING_POLLER);
        uint32_t next = is_sleeper
                            ? old - PARKING_SLEEPER
                            : (old & ~(PARKING_POLLER | PARKING_UNTIMED)) | PARKING_POLLER_UNPARKED;
        if (shared_cas(&parking->word, &old, next + PARKING_SEARCHER, seq_cst, seq_cst))
            return is_sleeper ? UNPARK_SLEEPER : UNPARK_POLLER;
    }
    return UNPARK_NONE;
}

void weft__parking_unpark_one(struct parking *parking)
{
    switch (select_unpark_target(parking)) {
    case UNPARK_NONE:
        break;
    case UNPARK_SLEEPER:
        sem_post(&parking->semaphore);
        break;
    case UNPARK_POLLER:
        weft_waker_wake_by_ref(parking->poller_waker);
        break;
    }
}

bool weft__parking_are_all_parked(struct parking *parking)
{
    return get_parked_count(shared_load(&parking->word, seq_cst)) == parking->worker_count;
}

void weft__parking_stop(struct parking *parking)
{
    shared_or(&parking->word, PARKING_STOPPED, seq_cst);
    for (unsigned i = 0; i < parking->worker_count; i++)
        sem_post(&parking->semaphore);
    weft_waker_wake_by_ref(parking->poller_waker);
}

bool weft__parking_is_stopped(struct parking *parking)
{
    return shared_load(&parking->word, seq_cst) & PARKING_STOPPED;
}

struct worker_counts weft__parking_count_workers(struct parking *parking)
{
    uint32_t word = shared_load(&parking->word, relaxed);
    unsigned searching = get_searching_count(word);
    return (struct worker_counts){parking->worker_count - searching - get_parked_count(word),
                                  searching};
}

/* Once parking has stopped, workers leave it without being counted, so no assertion holds. */
#define ASSERT_UNLESS_STOPPED(word, condition) DEBUG_ASSERT((word) & PARKING_STOPPED || (condition))

void weft__parking_begin_search(struct parking *parking)
{
    uint32_t old = shared_add(&parking->word, PARKING_SEARCHER, seq_cst);
    ASSERT_UNLESS_STOPPED(old,
                          get_searching_count(old) + get_parked_count(old) < parking->worker_count);
}

void weft__parking_end_search(struct parking *parking)
{
    uint32_t old = shared_sub(&parking->word, PARKING_SEARCHER, seq_cst);
    ASSERT_UNLESS_STOPPED(old, get_searching_count(old) > 0);
    if (is_poller_role_taken(old) || !(old & PARKING_SLEEPERS))
        return;
    unsigned vacancy_count = shared_load(&parking->vacancy_count, relaxed);
    shared_store(&parking->vacancy_count, vacancy_count + 1, relaxed);
    if (!(old & PARKING_STANDBY))
        weft__parking_unpark_one(parking);
}

enum parked_role weft__parking_park(struct parking *parking, bool is_throttled)
{
    uint32_t old = shared_load(&parking->word, relaxed);
    for (;;) {
        uint32_t next = (old - PARKING_SEARCHER) | (is_throttled ? PARKING_THROTTLED : 0);
        enum parked_role role;
        if (is_poller_role_taken(old)) {
            role = PARKED_SLEEPER;
            next += PARKING_SLEEPER;
        } else if (get_parked_count(old) + 1 < parking->worker_count) {
            role = PARKED_TIMED_POLLER;
            next |= PARKING_POLLER;
        } else {
            role = PARKED_UNTIMED_POLLER;
            next |= PARKING_POLLER | PARKING_UNTIMED;
        }
        if (shared_cas(&parking->word, &old, next, seq_cst, relaxed)) {
            ASSERT_UNLESS_STOPPED(old, get_searching_count(old) > 0);
            return role;
        }
    }
}

bool weft__parking_release_poller_role(struct parking *parking)
{
    constexpr uint32_t ROLE_FLAGS =
        PARKING_POLLER | PARKING_UNTIMED | PARKING_POLLER_UNPARKED | PARKING_THROTTLED;
    uint32_t old = shared_load(&parking->word, relaxed);
    uint32_t next;
    do {
        next = (old & ~ROLE_FLAGS) + (old & PARKING_POLLER ? PARKING_SEARCHER : 0);
    } while (!shared_cas(&parking->word, &old, next, seq_cst, relaxed));
    DEBUG_ASSERT(is_poller_role_taken(old));
    return old & PARKING_POLLER_UNPARKED;
}

void weft__parking_sleep(struct parking *parking)
{
    TEMP_FAILURE_RETRY(sem_wait(&parking->semaphore));
}

bool weft__parking_sleep_as_standby(struct parking *parking, weft_instant deadline)
{
    if (!(shared_or(&parking->word, PARKING_STANDBY, seq_cst) & PARKING_STANDBY)) {
        struct timespec timeout = to_timespec(deadline.nanoseconds);
        bool was_unparked =
            TEMP_FAILURE_RETRY(sem_clockwait(&parking->semaphore, CLOCK_MONOTONIC, &timeout)) == 0;
        uint32_t old = shared_load(&parking->word, relaxed), next;
        bool unparks_itself;
        do {
            /* If the sleeper count is 0, an unpark has selected this worker and will post. */
            unparks_itself = !was_unparked && old & PARKING_SLEEPERS && !(old & PARKING_UNTIMED);
            next = old - PARKING_STANDBY;
            if (unparks_itself)
                next = next - PARKING_SLEEPER + PARKING_SEARCHER;
        } while (!shared_cas(&parking->word, &old, next, seq_cst, relaxed));
        DEBUG_ASSERT(old & PARKING_STANDBY);
        if (was_unparked || unparks_itself)
            return was_unparked;
    }
    weft__parking_sleep(parking);
    return true;
}
