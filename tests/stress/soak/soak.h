/*
 * In one round, actors on a runtime and on non-worker threads run random steps on shared channels,
 * locks and streams. Any step may be cancelled. The round ends after STEPS_PER_ROUND steps, which a
 * lost wakeup prevents, or with a shutdown at a random step. Each module then verifies its
 * invariants.
 *
 * A seed determines the configuration and each actor's choices, but not the thread schedule. All
 * counters are relaxed, so that they add no ordering that would hide a race from TSan.
 */
#ifndef STRESS_SOAK_H
#define STRESS_SOAK_H

#include "expect.h"

constexpr int STEPS_PER_ROUND = 600;
constexpr int MAX_ITEMS_PER_STEP = 40;

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline long add_relaxed(atomic_long *counter, long amount)
{
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed) + amount;
}

static inline size_t random_below(uint64_t *seed, size_t limit)
{
    return next_random(seed) % limit;
}

static inline bool random_one_in(uint64_t *seed, size_t cases)
{
    return random_below(seed, cases) == 0;
}

static inline uint64_t split_seed(uint64_t *seed)
{
    uint64_t high = next_random(seed);
    return high << 32 | next_random(seed);
}

/* Up to 256 µs, and often far less. */
static inline weft_duration random_duration(uint64_t *seed)
{
    size_t max_duration = (size_t)1000 << random_below(seed, 9);
    return (weft_duration)random_below(seed, max_duration);
}

/* ---- round.c ---- */

void run_round(uint64_t seed);
weft_runtime *get_round_runtime(void);

/* Whether the shutdown may have begun. */
bool is_shutting_down(void);

/* Asserts that `status` is 0 or an error caused by the shutdown. */
void expect_ok_or_shutdown(int status);

/* ---- items.c: values that must be released exactly once ---- */

enum item_state : uint8_t { ITEM_LIVE, ITEM_RECEIVED, ITEM_UNSENT, ITEM_DESTROYED };

typedef struct item {
    atomic_int state;
    size_t number; /* not atomic, so that TSan checks each ownership transfer */
} item;

item *item_new(size_t number);
void item_receive(item *self);
void item_release_unsent(item *self);
void item_destroy(item *self);
extern const weft_type *const item_type; /* its destructor is item_destroy */

void verify_items(void);

/* ---- actor.c ---- */

/* Runs steps until its own limit or the round's is reached. */
weft_future(void) run_actor(uint64_t seed, unsigned depth, item *owned);

/* Runs `step`, and cancels it after a random delay. The cancellation counts as success. */
weft_future(void) run_with_timeout(uint64_t seed, weft_future(void) step);

long get_step_count(void);
void verify_actors(void);

/* ---- Steps. Those named try_* may stay pending until they are cancelled. ---- */

weft_future(void) delay_randomly(uint64_t seed);
weft_future(void) use_timers(uint64_t seed);

void open_channels(void);
void verify_channels(void);
weft_future(void) try_send_items(uint64_t seed);
weft_future(void) try_receive_items(uint64_t seed);
weft_future(void) run_pipeline(uint64_t seed);
weft_future(void) use_broadcast(uint64_t seed);

void init_locks(void);
void verify_locks(void);
weft_future(void) use_mutex(uint64_t seed);
weft_future(void) use_rwlock(uint64_t seed);
weft_future(void) use_semaphore(uint64_t seed);
weft_future(void) use_cond(uint64_t seed);

void open_sockets(weft_runtime *runtime);
void verify_sockets(void);
weft_future(void) try_write_bytes(uint64_t seed);
weft_future(void) try_read_bytes(uint64_t seed);
weft_future(void) use_echo_server(uint64_t seed);

weft_future(void) use_task(uint64_t seed, unsigned depth);
weft_future(void) use_scope(uint64_t seed, unsigned depth);
weft_future(void) use_group(uint64_t seed, unsigned depth);

weft_future(void) use_blocking_pool(uint64_t seed);
weft_future(void) use_compute_pool(uint64_t seed);

constexpr weft_duration LONG_POLL_THRESHOLD = WEFT_MICROSECONDS(200);
void check_long_poll(void *user, const weft_task_info *task, weft_duration duration);
weft_future(void) inspect_runtime(uint64_t seed);

#endif
