#include "probes.h"

#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

static atomic_long token_count;

static struct {
    pthread_mutex_t lock;
    char text[1024];
} event_log;

token *token_new(int id)
{
    token *self = malloc(sizeof *self);
    self->id = id;
    atomic_fetch_add_explicit(&token_count, 1, memory_order_relaxed);
    return self;
}

void token_free(token *self)
{
    if (self->id > 0) {
        char word[16];
        snprintf(word, sizeof word, "~%d", self->id);
        log_event(word);
    }
    free(self);
    atomic_fetch_sub_explicit(&token_count, 1, memory_order_relaxed);
}

long get_live_token_count(void)
{
    return token_count;
}

WEFT_DEFINE_TYPE(token_pointer, token *, token_free);
const weft_type *const token_type = &token_pointer;

int token_copy(void *copy, const void *item)
{
    *(token **)copy = token_new((*(token *const *)item)->id);
    return 0;
}

void log_event(const char *word)
{
    pthread_mutex_lock(&event_log.lock);
    size_t used = strlen(event_log.text);
    snprintf(event_log.text + used, sizeof event_log.text - used, "%s%s", used ? " " : "", word);
    pthread_mutex_unlock(&event_log.lock);
}

const char *get_event_log(void)
{
    static thread_local char copy[sizeof event_log.text];
    pthread_mutex_lock(&event_log.lock);
    memcpy(copy, event_log.text, sizeof copy);
    pthread_mutex_unlock(&event_log.lock);
    return copy;
}

static void *counter_clone(void *counter)
{
    ((struct wake_counter *)counter)->clones++;
    return counter;
}

static void counter_wake_by_ref(void *counter)
{
    ((struct wake_counter *)counter)->wakes++;
}

static void counter_drop(void *counter)
{
    ((struct wake_counter *)counter)->clones--;
}

static void counter_wake(void *counter)
{
    counter_wake_by_ref(counter);
    counter_drop(counter);
}

weft_context make_counting_context(struct wake_counter *counter)
{
    static const weft_waker_vtable vtable = {counter_clone, counter_wake, counter_wake_by_ref,
                                             counter_drop};
    return (weft_context){.waker = {counter, &vtable}};
}

static int probe_step(struct probe *probe, bool cancels, void *result)
{
    weft_context cx = make_counting_context(&probe->counter);
    cx.runtime = probe->runtime;
    probe->wakes_at_last_poll = probe->counter.wakes;
    int status =
        cancels ? weft_cancel(probe->future, &cx, result) : weft_poll(probe->future, &cx, result);
    if (status != WEFT_PENDING) {
        probe->future = nullptr;
        if (probe->runtime)
            WAIT_UNTIL(!probe->counter.clones); /* a worker may be in the middle of a wake */
        ck_assert_int_eq(probe->counter.clones, 0);
    }
    return status;
}

int probe_start(weft_runtime *runtime, struct probe *probe, weft_future(void) future, void *result)
{
    *probe = (struct probe){.future = future, .runtime = runtime};
    return probe_poll(probe, result);
}

int probe_poll(struct probe *probe, void *result)
{
    return probe_step(probe, false, result);
}

int probe_cancel(struct probe *probe, void *result)
{
    return probe_step(probe, true, result);
}

int probe_finish(struct probe *probe, void *result)
{
    int status;
    do {
        WAIT_UNTIL(probe_is_woken(probe));
    } while ((status = probe_poll(probe, result)) == WEFT_PENDING);
    return status;
}

bool probe_is_woken(const struct probe *probe)
{
    return probe->counter.wakes != probe->wakes_at_last_poll;
}

void assert_swaps_wakers(struct probe *probe, void *result)
{
    struct wake_counter other = {0};
    weft_context cx = make_counting_context(&other);
    cx.runtime = probe->runtime;
    ASSERT_STATUS(weft_poll(probe->future, &cx, result), WEFT_PENDING);
    ck_assert(other.clones > 0 && probe->counter.clones == 0);
    ASSERT_STATUS(probe_poll(probe, result), WEFT_PENDING);
    ck_assert(other.clones == 0 && other.wakes == 0 && probe->counter.clones > 0);
}

struct gate_future {
    weft_future_header header;
    struct gate *gate; /* if null, the future stays pending */
};

static weft_waker take_waiter(struct gate *gate, bool open)
{
    pthread_mutex_lock(&gate->lock);
    gate->is_open |= open;
    weft_waker waiter = gate->waiter;
    gate->waiter = weft_waker_noop();
    pthread_mutex_unlock(&gate->lock);
    return waiter;
}

void gate_open(struct gate *gate)
{
    weft_waker_wake(take_waiter(gate, true));
}

weft_waker gate_clone_waker(struct gate *gate)
{
    WAIT_UNTIL(gate->polls);
    pthread_mutex_lock(&gate->lock);
    weft_waker waker = weft_waker_clone(gate->waiter);
    pthread_mutex_unlock(&gate->lock);
    return waker;
}

static int gate_future_poll(void *self, weft_context *cx, void *)
{
    struct gate *gate = ((struct gate_future *)self)->gate;
    if (!gate)
        return WEFT_PENDING;
    pthread_mutex_lock(&gate->lock);
    bool is_open = gate->is_open;
    if (!is_open)
        weft_waker_update(&gate->waiter, cx->waker);
    gate->polls++;
    pthread_mutex_unlock(&gate->lock);
    return is_open ? 0 : WEFT_PENDING;
}

static void gate_future_destroy(void *self)
{
    struct gate *gate = ((struct gate_future *)self)->gate;
    if (gate)
        weft_waker_drop(take_waiter(gate, false));
}

weft_future(void) gate_wait(struct gate *gate)
{
    static const weft_argument arguments[] = {
        {"gate", offsetof(struct gate_future, gate), WEFT_ARGUMENT_POINTER},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = gate_future_poll,
        .self = WEFT_TYPE(struct gate_future, gate_future_destroy),
        .name = "gate_wait",
        .arguments = arguments,
    };
    struct gate_future *gate_future = weft_future_new(&vtable);
    if (gate_future)
        gate_future->gate = gate;
    return weft_as_future(void, gate_future);
}

weft_future(void) wait_forever(void)
{
    return gate_wait(nullptr);
}

WEFT_ASYNC(int, return_int, ((int, value)))
{
    WEFT_RETURN(my->value);
}
WEFT_END

WEFT_ASYNC(int, fail_with, ((int, error)))
{
    WEFT_FAIL(my->error);
}
WEFT_END

WEFT_ASYNC((token *, token_free), return_token, ((token *, owned, token_free)))
{
    WEFT_RETURN(weft_take(my->owned));
}
WEFT_END

WEFT_ASYNC(int, hold_token, ((token *, owned, token_free), (atomic_int *, started)))
{
    if (my->started)
        ++*my->started;
    WEFT_TRY(wait_forever());
    WEFT_RETURN(0);
}
WEFT_END

WEFT_ASYNC(int, block_until, ((atomic_bool *, flag), (atomic_int *, started)))
{
    ++*my->started;
    WAIT_UNTIL(*my->flag);
    WEFT_RETURN(1);
}
WEFT_END
