/* The workloads that exercise channels. */
#include "workloads.h"

constexpr int CAPACITY = 1024;

enum kind { BOUNDED, UNBOUNDED, BROADCAST, WATCH };

static int open_channel(enum kind kind, size_t capacity, weft_sender(uint64_t) *out,
                        weft_receiver(uint64_t) *in)
{
    switch (kind) {
    case BOUNDED:
        return weft_channel_bounded(out, in, capacity, nullptr);
    case UNBOUNDED:
        return weft_channel_unbounded(out, in, nullptr);
    case BROADCAST:
        return weft_channel_broadcast(out, in, capacity, nullptr, nullptr);
    default:
        return weft_channel_watch(out, in, &(uint64_t){0}, nullptr, nullptr);
    }
}

/* ---- pingpong and watch ---- */

static WEFT_ASYNC(void, echo,
                  ((weft_receiver(uint64_t), in, weft_channel_close),
                   (weft_sender(uint64_t), out, weft_channel_close)),
                  uint64_t value;)
{
    for (;;) {
        WEFT_TRY(my->value, weft_recv(my->in));
        WEFT_TRY(weft_send(my->out, &my->value));
    }
}
WEFT_END

static WEFT_ASYNC(uint64_t, exchange_messages, ((uint64_t, size), (enum kind, kind)),
                  ((weft_sender(uint64_t), ping, weft_channel_close),
                   (weft_receiver(uint64_t), pinged, weft_channel_close),
                   (weft_sender(uint64_t), pong, weft_channel_close),
                   (weft_receiver(uint64_t), ponged, weft_channel_close)),
                  uint64_t i, value, sum;)
{
    WEFT_CHECK(open_channel(my->kind, 1, &my->ping, &my->pinged));
    WEFT_CHECK(open_channel(my->kind, 1, &my->pong, &my->ponged));
    WEFT_CHECK(weft_task_detach(weft_spawn(echo(weft_take(my->pinged), weft_take(my->pong)))));
    for (; my->i < my->size; my->i++) {
        my->value = my->i;
        WEFT_TRY(weft_send(my->ping, &my->value));
        WEFT_TRY(my->value, weft_recv(my->ponged));
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

weft_future(uint64_t) bench_pingpong(uint64_t size)
{
    return exchange_messages(size, BOUNDED);
}

weft_future(uint64_t) bench_watch(uint64_t size)
{
    return exchange_messages(size, WATCH);
}

/* ---- mpsc and unbounded ---- */

static WEFT_ASYNC(void, produce,
                  ((weft_sender(uint64_t), out, weft_channel_close), (uint64_t, next),
                   (uint64_t, size)),
                  uint64_t value;)
{
    for (; my->next < my->size; my->next += CONTENDER_COUNT) {
        my->value = my->next;
        WEFT_TRY(weft_send(my->out, &my->value));
    }
}
WEFT_END

static WEFT_ASYNC(uint64_t, many_to_one, ((uint64_t, size), (enum kind, kind)),
                  ((weft_sender(uint64_t), out, weft_channel_close),
                   (weft_receiver(uint64_t), in, weft_channel_close)),
                  uint64_t i, value, sum;)
{
    WEFT_CHECK(open_channel(my->kind, CAPACITY, &my->out, &my->in));
    for (uint64_t i = 0; i < CONTENDER_COUNT; i++)
        WEFT_CHECK(weft_task_detach(weft_spawn(produce(weft_channel_clone(my->out), i, my->size))));
    weft_channel_close(weft_take(my->out));
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->value, weft_recv(my->in));
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

weft_future(uint64_t) bench_mpsc(uint64_t size)
{
    return many_to_one(size, BOUNDED);
}

weft_future(uint64_t) bench_unbounded(uint64_t size)
{
    return many_to_one(size, UNBOUNDED);
}

/* ---- channel_solo, broadcast_solo and watch_solo ---- */

static WEFT_ASYNC(uint64_t, send_to_self, ((uint64_t, size), (enum kind, kind)),
                  ((weft_sender(uint64_t), out, weft_channel_close),
                   (weft_receiver(uint64_t), in, weft_channel_close)),
                  uint64_t i, value, sum;)
{
    WEFT_CHECK(open_channel(my->kind, CAPACITY, &my->out, &my->in));
    for (; my->i < my->size; my->i++) {
        my->value = my->i;
        if (my->kind == BOUNDED)
            WEFT_TRY(weft_send(my->out, &my->value));
        else
            WEFT_CHECK(weft_try_send(my->out, &my->value));
        WEFT_TRY(my->value, weft_recv(my->in));
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

weft_future(uint64_t) bench_channel_solo(uint64_t size)
{
    return send_to_self(size, BOUNDED);
}

weft_future(uint64_t) bench_broadcast_solo(uint64_t size)
{
    return send_to_self(size, BROADCAST);
}

weft_future(uint64_t) bench_watch_solo(uint64_t size)
{
    return send_to_self(size, WATCH);
}

/* ---- oneshot and oneshot_solo ---- */

static int reply(weft_sender(uint64_t) out, uint64_t value)
{
    int status = weft_try_send(out, &value);
    weft_channel_close(out);
    return status;
}

static WEFT_ASYNC(void, reply_later,
                  ((weft_sender(uint64_t), out, weft_channel_close), (uint64_t, value)))
{
    WEFT_CHECK(reply(weft_take(my->out), my->value));
}
WEFT_END

static WEFT_ASYNC(uint64_t, ask, ((uint64_t, size), (bool, is_uncontended)),
                  ((weft_receiver(uint64_t), in, weft_channel_close)),
                  uint64_t i, value, sum;)
{
    for (; my->i < my->size; my->i++) {
        {
            weft_sender(uint64_t) out;
            WEFT_CHECK(weft_channel_oneshot(&out, &my->in, nullptr));
            WEFT_CHECK(my->is_uncontended ? reply(out, my->i)
                                          : weft_task_detach(weft_spawn(reply_later(out, my->i))));
        }
        WEFT_TRY(my->value, weft_recv(my->in));
        weft_channel_close(weft_take(my->in));
        my->sum += my->value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

weft_future(uint64_t) bench_oneshot(uint64_t size)
{
    return ask(size, false);
}

weft_future(uint64_t) bench_oneshot_solo(uint64_t size)
{
    return ask(size, true);
}

/* ---- broadcast ---- */

static WEFT_ASYNC(void, receive_broadcasts,
                  ((weft_receiver(uint64_t), in, weft_channel_close),
                   (weft_sender(uint64_t), report, weft_channel_close), (uint64_t, size)),
                  uint64_t value, sum;)
{
    for (;;) {
        WEFT_TRY(my->value, weft_recv(my->in));
        my->sum += my->value;
        if ((my->value + 1) % CAPACITY == 0 || my->value + 1 == my->size)
            WEFT_TRY(weft_send(my->report, &my->sum));
    }
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_broadcast, ((uint64_t, size)),
           ((weft_sender(uint64_t), out, weft_channel_close),
            (weft_receiver(uint64_t), in, weft_channel_close),
            (weft_sender(uint64_t), report, weft_channel_close),
            (weft_receiver(uint64_t), reports, weft_channel_close)),
           uint64_t next, reported, value, sum;)
{
    WEFT_CHECK(open_channel(BROADCAST, CAPACITY, &my->out, &my->in));
    WEFT_CHECK(open_channel(BOUNDED, CONTENDER_COUNT, &my->report, &my->reports));
    for (int i = 0; i < CONTENDER_COUNT; i++) {
        weft_receiver(uint64_t) in = weft_channel_clone(my->in);
        WEFT_CHECK(in ? weft_task_detach(weft_spawn(
                            receive_broadcasts(in, weft_channel_clone(my->report), my->size)))
                      : -ENOMEM);
    }
    while (my->next < my->size) {
        do {
            my->value = my->next++;
            WEFT_CHECK(weft_try_send(my->out, &my->value));
        } while (my->next % CAPACITY && my->next < my->size);
        for (my->reported = 0; my->reported < CONTENDER_COUNT; my->reported++) {
            WEFT_TRY(my->value, weft_recv(my->reports));
            my->sum += my->value;
        }
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

/* ---- select ---- */

WEFT_ASYNC(uint64_t, bench_select, ((uint64_t, size)),
           ((weft_sender(uint64_t), out, weft_channel_close),
            (weft_receiver(uint64_t), busy, weft_channel_close),
            (weft_sender(uint64_t), silent, weft_channel_close),
            (weft_receiver(uint64_t), quiet, weft_channel_close)),
           weft_slot(uint64_t) first, second; uint64_t i, sum;)
{
    WEFT_CHECK(open_channel(BOUNDED, CAPACITY, &my->out, &my->busy));
    WEFT_CHECK(open_channel(BOUNDED, CAPACITY, &my->silent, &my->quiet));
    for (; my->i < my->size; my->i++) {
        WEFT_CHECK(weft_try_send(my->out, &(uint64_t){my->i}));
        WEFT_TRY(weft_select(weft_into(&my->first, weft_recv(my->busy)),
                             weft_into(&my->second, weft_recv(my->quiet))));
        my->sum += my->first.value + my->second.value;
    }
    WEFT_RETURN(my->sum);
}
WEFT_END
