/* Each sent item is received once and in order, or is still queued when its channel closes. */
#include "soak.h"

constexpr int MAX_BATCH_SIZE = 4;
constexpr int LARGE_CAPACITY = 5;

static struct queue {
    weft_sender(item *) sender;
    weft_receiver(item *) receiver;
    atomic_long length; /* sent minus received */
} queues[3];

static struct {
    weft_sender(item *) sender;
    weft_mutex send_mutex; /* keeps the item numbers increasing */
    size_t last_number;
} broadcast;

static int item_copy(void *copy, const void *original)
{
    *(item **)copy = item_new((*(item *const *)original)->number);
    return 0;
}

void open_channels(void)
{
    EXPECT_OK(weft_channel_bounded(&queues[0].sender, &queues[0].receiver, 1, item_type));
    EXPECT_OK(
        weft_channel_bounded(&queues[1].sender, &queues[1].receiver, LARGE_CAPACITY, item_type));
    EXPECT_OK(weft_channel_unbounded(&queues[2].sender, &queues[2].receiver, item_type));
    weft_receiver(item *) first;
    EXPECT_OK(weft_channel_broadcast(&broadcast.sender, &first, 2, item_type, item_copy));
    weft_channel_close(first);
}

static void record_receive(struct queue *queue, item *received)
{
    item_receive(received);
    add_relaxed(&queue->length, -1);
}

/* No waiter or permit remains, so the full `capacity` must be available. */
static void expect_capacity(struct queue *queue, long capacity)
{
    item *next = item_new(0);
    for (; weft_try_send(queue->sender, &next) == 0; next = item_new(0))
        add_relaxed(&queue->length, 1);
    item_release_unsent(next);
    EXPECT_EQUAL(queue->length, capacity);
}

void verify_channels(void)
{
    expect_capacity(&queues[0], 1);
    expect_capacity(&queues[1], LARGE_CAPACITY);
    for (struct queue *queue = queues; queue < queues + COUNT_OF(queues); queue++) {
        for (item *remaining; weft_try_recv(queue->receiver, &remaining) == 0;)
            record_receive(queue, remaining);
        EXPECT_EQUAL(queue->length, 0);
        weft_channel_close(queue->sender);
        weft_channel_close(queue->receiver);
    }
    weft_channel_close(broadcast.sender);
}

/* ---- The shared queues ---- */

WEFT_ASYNC(void, try_send_items, ((uint64_t, seed)),
           ((weft_permit(item *), permit, weft_channel_close)),
           struct queue *queue; item *batch[MAX_BATCH_SIZE]; size_t size, sent;)
{
    my->queue = &queues[random_below(&my->seed, COUNT_OF(queues))];
    my->size = random_one_in(&my->seed, 3) ? MAX_BATCH_SIZE : 1;
    for (size_t i = 0; i < my->size; i++)
        my->batch[i] = item_new(i);
    if (my->size > 1) {
        WEFT_TRY(my->sent, weft_send_batch(my->queue->sender, my->batch, my->size));
        WEFT_RETURN();
    }
    if (random_one_in(&my->seed, 3)) {
        WEFT_TRY(my->permit, weft_reserve(my->queue->sender));
        WEFT_TRY(delay_randomly(split_seed(&my->seed)));
        EXPECT_OK(weft_send_reserved(weft_take(my->permit), my->batch));
    } else {
        WEFT_TRY(weft_send(my->queue->sender, my->batch));
    }
    my->sent = 1;
}
WEFT_FINALLY
{
    add_relaxed(&my->queue->length, (long)my->sent);
    for (size_t i = 0; i < my->size; i++) {
        EXPECT_EQUAL(!my->batch[i], i < my->sent);
        if (my->batch[i])
            item_release_unsent(my->batch[i]);
    }
}
WEFT_END

WEFT_ASYNC(void, try_receive_items, ((uint64_t, seed)),
           struct queue *one, *other; weft_slot(item *) slots[2]; item *batch[MAX_BATCH_SIZE];
           size_t size;)
{
    my->one = &queues[random_below(&my->seed, COUNT_OF(queues))];
    my->other = &queues[random_below(&my->seed, COUNT_OF(queues))];
    if (random_one_in(&my->seed, 3)) {
        WEFT_TRY(my->size, weft_recv_batch(my->one->receiver, my->batch, MAX_BATCH_SIZE));
        while (my->size)
            record_receive(my->one, my->batch[--my->size]);
        WEFT_RETURN();
    }
    WEFT_TRY(weft_select(weft_into(&my->slots[0], weft_recv(my->one->receiver)),
                         weft_into(&my->slots[1], weft_recv(my->other->receiver))));
    EXPECT(my->slots[0].ok || my->slots[1].ok);
    if (my->slots[0].ok)
        record_receive(my->one, my->slots[0].value);
    if (my->slots[1].ok)
        record_receive(my->other, my->slots[1].value);
}
WEFT_END

/* ---- A private channel, whose endpoints race to close ---- */

static WEFT_ASYNC(void, produce_items,
                  ((uint64_t, seed), (weft_sender(item *), sender, weft_channel_close),
                   (size_t, total)),
                  ((item *, next, item_release_unsent)),
                  size_t number;)
{
    for (; my->number < my->total; my->number++) {
        my->next = item_new(my->number);
        WEFT_TRY(weft_send(my->sender, &my->next));
        if (random_one_in(&my->seed, 16))
            WEFT_TRY(delay_randomly(split_seed(&my->seed)));
    }
}
WEFT_END

static int start_producer(uint64_t *seed, size_t total, weft_receiver(item *) *receiver)
{
    weft_sender(item *) sender;
    size_t capacity = random_below(seed, 4);
    EXPECT_OK(total == 1 ? weft_channel_oneshot(&sender, receiver, item_type)
              : capacity ? weft_channel_bounded(&sender, receiver, capacity, item_type)
                         : weft_channel_unbounded(&sender, receiver, item_type));
    return weft_task_detach(weft_spawn(produce_items(split_seed(seed), sender, total)));
}

WEFT_ASYNC(void, run_pipeline, ((uint64_t, seed)),
           ((weft_receiver(item *), receiver, weft_channel_close)),
           size_t total, requested, number; item *next; int status;)
{
    my->total = random_one_in(&my->seed, 4) ? 1 : random_below(&my->seed, MAX_ITEMS_PER_STEP);
    WEFT_CHECK(start_producer(&my->seed, my->total, &my->receiver));

    my->requested = random_below(&my->seed, 2 * my->total + 2);
    for (; my->number < my->requested; my->number++) {
        WEFT_AWAIT(my->status, my->next, weft_recv(my->receiver));
        if (my->status == -EPIPE && (my->number == my->total || is_shutting_down()))
            WEFT_RETURN();
        WEFT_CHECK(my->status);
        EXPECT_EQUAL(my->next->number, my->number);
        item_receive(my->next);
    }
}
WEFT_END

/* ---- The broadcast ---- */

static WEFT_ASYNC(void, broadcast_item, (),
                  ((weft_guard, guard, weft_guard_release), (item *, next, item_release_unsent)))
{
    WEFT_TRY(weft_lock(&broadcast.send_mutex, &my->guard));
    my->next = item_new(++broadcast.last_number);
    WEFT_TRY(weft_send(broadcast.sender, &my->next));
}
WEFT_END

/* Item numbers are consecutive, except for those that weft_channel_missed counts. */
static WEFT_ASYNC(void, receive_two_items, ((weft_receiver(item *), receiver)),
                  size_t received_count, offset; item *next; int status;)
{
    while (my->received_count < 2) {
        WEFT_AWAIT(my->status, my->next, weft_recv(my->receiver));
        if (my->status == -EOVERFLOW)
            continue;
        WEFT_CHECK(my->status);
        size_t offset = my->next->number - my->received_count - weft_channel_missed(my->receiver);
        item_receive(my->next);
        if (my->received_count++)
            EXPECT_EQUAL(offset, my->offset);
        my->offset = offset;
    }
}
WEFT_END

static WEFT_ASYNC(void, broadcast_two_items, ((uint64_t, seed)))
{
    WEFT_TRY(broadcast_item());
    WEFT_TRY(delay_randomly(my->seed));
    WEFT_TRY(broadcast_item());
}
WEFT_END

WEFT_ASYNC(void, use_broadcast, ((uint64_t, seed)),
           ((weft_receiver(item *), receiver, weft_channel_close)))
{
    my->receiver = weft_channel_subscribe(broadcast.sender);
    EXPECT(my->receiver);
    WEFT_TRY(weft_try_join(receive_two_items(my->receiver), broadcast_two_items(my->seed)));
}
WEFT_END
