/* The workloads that exercise futures and the executor. */
#include "workloads.h"

#include <pthread.h>
#include <stdlib.h>

constexpr int BATCH = 1000;
constexpr int YIELDER_COUNT = 200;
constexpr int FAN_OUT = 10;

static uint64_t batch_size(uint64_t left)
{
    return left < BATCH ? left : BATCH;
}

static WEFT_ASYNC(uint64_t, identity, ((uint64_t, value)))
{
    WEFT_RETURN(my->value);
}
WEFT_END

static WEFT_ASYNC(uint64_t, churn, ((uint64_t, seed), (int, steps)))
{
    uint64_t x = my->seed + 1;
    for (int i = 0; i < my->steps; i++) {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    WEFT_RETURN(x & 0xffff);
}
WEFT_END

/* ---- call ---- */

WEFT_ASYNC(uint64_t, bench_call, ((uint64_t, size)), uint64_t i, value, sum;)
{
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->value, identity(my->i));
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

/* ---- spawn, blocking, crunch and spawn_remote ---- */

typedef weft_future(uint64_t) starter(uint64_t i);

static WEFT_ASYNC(uint64_t, in_batches, ((uint64_t, size), (starter *, start)),
                  weft_future(uint64_t) handles[BATCH]; uint64_t first, count, joined, value, sum;)
{
    for (; my->first < my->size; my->first += my->count) {
        my->count = batch_size(my->size - my->first);
        for (uint64_t i = 0; i < my->count; i++)
            my->handles[i] = my->start(my->first + i);
        for (my->joined = 0; my->joined < my->count;) {
            WEFT_TRY(my->value, my->handles[my->joined++]);
            my->sum += my->value;
        }
    }
    WEFT_RETURN(my->sum);
}
WEFT_FINALLY
{
    while (my->joined < my->count)
        weft_task_abandon(my->handles[my->joined++]);
}
WEFT_END

static weft_future(uint64_t) start_task(uint64_t i)
{
    return weft_spawn(identity(i));
}

static weft_future(uint64_t) start_job(uint64_t i)
{
    return weft_spawn_blocking(identity(i));
}

static weft_future(uint64_t) start_churn(uint64_t i)
{
    return weft_spawn(churn(i, 2000));
}

weft_future(uint64_t) bench_spawn(uint64_t size)
{
    return in_batches(size, start_task);
}

weft_future(uint64_t) bench_blocking(uint64_t size)
{
    return in_batches(size, start_job);
}

weft_future(uint64_t) bench_crunch(uint64_t size)
{
    return in_batches(size, start_churn);
}

int bench_spawn_remote(weft_runtime *runtime, uint64_t size, uint64_t *check)
{
    weft_future(uint64_t) handles[BATCH];
    int error = 0;
    *check = 0;
    for (uint64_t first = 0; first < size && !error; first += BATCH) {
        uint64_t count = batch_size(size - first);
        for (uint64_t i = 0; i < count; i++)
            handles[i] = weft_spawn_on(runtime, identity(first + i));
        for (uint64_t i = 0; i < count; i++) {
            uint64_t value = 0;
            int status = weft_wait(handles[i], &value);
            error = error ? error : status;
            *check += value;
        }
    }
    return error;
}

/* ---- scope ---- */

WEFT_ASYNC(uint64_t, bench_scope, ((uint64_t, size)),
           weft_scope children; uint64_t spawned, joined, value, sum;)
{
    WEFT_SCOPE(&my->children, .keep_results = true);
    while (my->spawned < my->size) {
        for (uint64_t left = batch_size(my->size - my->spawned); left; left--)
            weft_scope_spawn(&my->children, identity(my->spawned++));
        for (; my->joined < my->spawned; my->joined++) {
            WEFT_TRY(my->value, weft_scope_next(uint64_t, &my->children));
            my->sum += my->value;
        }
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

/* ---- burst ---- */

WEFT_ASYNC(uint64_t, bench_burst, ((uint64_t, size)),
           ((weft_future(uint64_t), first), (weft_future(uint64_t), second)),
           uint64_t round, value, sum;)
{
    for (; my->round < my->size; my->round++) {
        my->first = weft_spawn(churn(2 * my->round, 50000));
        my->second = weft_spawn(churn(2 * my->round + 1, 50000));
        WEFT_TRY(my->value, my->first);
        my->sum += my->value;
        WEFT_TRY(my->value, my->second);
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

/* ---- rescue ---- */

void compute_for(weft_duration duration)
{
    for (weft_instant end = weft_after(duration); weft_now().nanoseconds < end.nanoseconds;) {
    }
}

WEFT_ASYNC(uint64_t, bench_rescue, ((uint64_t, size)),
           ((weft_future(uint64_t), queued_task)),
           uint64_t round, value, sum;)
{
    if (weft_runtime_workers(weft_runtime_current()) < 2)
        WEFT_FAIL(-EINVAL);
    for (; my->round < my->size; my->round++) {
        compute_for(WEFT_MICROSECONDS(100)); /* until the other workers have parked */
        my->queued_task = weft_spawn(identity(my->round));
        while (!weft_task_is_done(my->queued_task)) {
        }
        WEFT_TRY(my->value, my->queued_task);
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

/* ---- chain ---- */

/* Carries the sum from the last link to the root. */
static struct {
    pthread_mutex_t lock;
    int status;
    uint64_t sum;
    weft_waker root;
} mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER, .status = WEFT_PENDING};

static void post(int status, uint64_t sum)
{
    pthread_mutex_lock(&mailbox.lock);
    mailbox.status = status;
    mailbox.sum = sum;
    weft_waker_wake(weft_take(mailbox.root));
    pthread_mutex_unlock(&mailbox.lock);
}

static int poll_mailbox(void *, weft_context *cx, void *result)
{
    pthread_mutex_lock(&mailbox.lock);
    int status = mailbox.status;
    if (status == WEFT_PENDING)
        weft_waker_update(&mailbox.root, cx->waker);
    else
        *(uint64_t *)result = mailbox.sum;
    pthread_mutex_unlock(&mailbox.lock);
    return status;
}

static weft_future(uint64_t) read_mailbox(void)
{
    static const weft_future_vtable vtable = {
        .poll = poll_mailbox,
        .self = WEFT_TYPE(weft_future_header, nullptr),
        .result = WEFT_TYPE(uint64_t, nullptr),
    };
    return weft_as_future(uint64_t, weft_future_new(&vtable));
}

static WEFT_ASYNC(void, chain_link, ((uint64_t, i), (uint64_t, size), (uint64_t, sum)))
{
    if (my->i + 1 >= my->size) {
        post(0, my->sum + my->i);
    } else {
        int status = weft_task_detach(weft_spawn(chain_link(my->i + 1, my->size, my->sum + my->i)));
        if (status < 0)
            post(status, 0);
    }
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_chain, ((uint64_t, size)), uint64_t sum;)
{
    WEFT_CHECK(weft_task_detach(weft_spawn(chain_link(0, my->size, 0))));
    WEFT_TRY(my->sum, read_mailbox());
    WEFT_RETURN(my->sum);
}
WEFT_END

/* ---- yield ---- */

static WEFT_ASYNC(uint64_t, yielder, ((uint64_t, times)), uint64_t done;)
{
    for (; my->done < my->times; my->done++)
        WEFT_TRY(weft_yield());
    WEFT_RETURN(my->done);
}
WEFT_END

WEFT_ASYNC(uint64_t, sum_of_tasks, ((uint64_t, count), (task_factory *, make), (uint64_t, size)),
           ((void *, memory, free)),
           weft_future(uint64_t) *handles; uint64_t joined, value, sum;)
{
    my->handles = my->memory = calloc(my->count + 1, sizeof *my->handles);
    WEFT_CHECK(my->handles ? 0 : -ENOMEM);
    for (uint64_t i = 0; i < my->count; i++)
        my->handles[i] = weft_spawn(my->make(i, my->size));
    while (my->joined < my->count) {
        WEFT_TRY(my->value, my->handles[my->joined++]);
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_FINALLY
{
    while (my->handles && my->joined < my->count)
        weft_task_abandon(my->handles[my->joined++]);
}
WEFT_END

/* A size that does not divide evenly still makes that many yields. */
static weft_future(uint64_t) create_yielder(uint64_t i, uint64_t size)
{
    return yielder((size + i) / YIELDER_COUNT);
}

weft_future(uint64_t) bench_yield(uint64_t size)
{
    return sum_of_tasks(YIELDER_COUNT, create_yielder, size);
}

/* ---- skynet ---- */

static WEFT_ASYNC(uint64_t, skynet, ((uint64_t, first), (uint64_t, leaves)),
                  weft_future(uint64_t) children[FAN_OUT]; uint64_t value, sum; int count, joined;)
{
    if (my->leaves == 1)
        WEFT_RETURN(my->first);
    for (uint64_t share = my->leaves / FAN_OUT; my->count < FAN_OUT; my->count++)
        my->children[my->count] =
            weft_spawn(skynet(my->first + (uint64_t)my->count * share, share));
    while (my->joined < my->count) {
        WEFT_TRY(my->value, my->children[my->joined++]);
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_FINALLY
{
    while (my->joined < my->count)
        weft_task_abandon(my->children[my->joined++]);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_skynet, ((uint64_t, size)), uint64_t sum;)
{
    {
        uint64_t rest = my->size;
        while (rest >= FAN_OUT && rest % FAN_OUT == 0)
            rest /= FAN_OUT;
        if (rest != 1)
            WEFT_FAIL(-EINVAL);
    }
    WEFT_TRY(my->sum, skynet(0, my->size));
    WEFT_RETURN(my->sum);
}
WEFT_END
