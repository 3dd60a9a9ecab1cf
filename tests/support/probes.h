/* Values, wakers and futures that record what is done to them. */
#ifndef TESTS_PROBES_H
#define TESTS_PROBES_H

#include <pthread.h>
#include <stdatomic.h>
#include <weft/weft.h>

/* A resource that must be freed exactly once. */
typedef struct token {
    int id;
} token;

token *token_new(int id);
void token_free(token *self);
long get_live_token_count(void);

/* Describe `token *` to a channel. */
extern const weft_type *const token_type;
int token_copy(void *copy, const void *item);

/* A thread-safe, ordered event log. Freeing a token whose id is above 0 appends "~id". */
void log_event(const char *word);
const char *get_event_log(void);
#define ASSERT_EVENT_LOG(expected) ck_assert_str_eq(get_event_log(), expected)

struct wake_counter {
    atomic_int wakes;
    atomic_int clones; /* not yet dropped */
};

weft_context make_counting_context(struct wake_counter *counter);

/* A manually polled future with its own counting waker. */
struct probe {
    weft_future(void) future; /* null after completion */
    struct wake_counter counter;
    int wakes_at_last_poll;
    weft_runtime *runtime; /* passed in the poll context */
};

/* Each returns the poll status. The type of `result` is not checked. */
#define PROBE(probe, future, result) PROBE_ON(nullptr, probe, future, result)
#define PROBE_ON(runtime, probe, future, result)                                                   \
    probe_start(runtime, probe, (weft_future(void))(future), result)
int probe_start(weft_runtime *runtime, struct probe *probe, weft_future(void) future, void *result);
int probe_poll(struct probe *probe, void *result);
int probe_cancel(struct probe *probe, void *result);

/* Polls after each wake until the future completes. */
int probe_finish(struct probe *probe, void *result);

/* Whether it has been woken since its last poll. */
bool probe_is_woken(const struct probe *probe);

/* Checks that a pending probe releases its waker for a newer one, and leaves it pending. */
void assert_swaps_wakers(struct probe *probe, void *result);

/* A one-shot event for a single waiter. A zeroed gate is closed. */
struct gate {
    pthread_mutex_t lock;
    bool is_open;
    weft_waker waiter;
    atomic_int polls;
};

void gate_open(struct gate *gate);
weft_future(void) gate_wait(struct gate *gate);
/* Blocks until `gate` has a waiter, and returns a clone of its waker. */
weft_waker gate_clone_waker(struct gate *gate);

/* weft_token_new as an expression. Returns nullptr when out of memory. */
static inline weft_token *new_cancel_token(weft_token *parent)
{
    weft_token *created;
    return weft_token_new(&created, parent) == 0 ? created : nullptr;
}

/* Pending until it is cancelled. */
weft_future(void) wait_forever(void);

weft_future(int) return_int(int value);
weft_future(int) fail_with(int error);
weft_future(token *) return_token(token *owned);

/* Increments `*started`, if `started` is not null, and owns `owned` until it is cancelled. */
weft_future(int) hold_token(token *owned, atomic_int *started);

/* Increments `*started`, then blocks its thread until `*flag` is set. */
weft_future(int) block_until(atomic_bool *flag, atomic_int *started);

#endif
