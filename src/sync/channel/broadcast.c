/*
 * Broadcast and watch channels: a ring of the latest items, and a position for each receiver. A
 * watch channel has a capacity of 1, and does not report lag as an error.
 *
 * Plain items are stored in the ring, and copied under the lock. Items with a copy function run
 * user code, which must not hold the lock, so the ring stores pointers to reference-counted items.
 */
#include "future/nesting.h"
#include "sync/channel/endpoint.h"

struct broadcast {
    struct owner owner;
    struct lock lock;
    bool is_shut_down;
    bool is_watch;
    uint64_t sent_count;
    size_t next_slot;
    size_t sender_count, receiver_count;
    struct wait_queue waiters;

    size_t capacity;
    size_t slot_size;
    weft_type item;
    weft_copy_function *copy; /* null for plain items */
    struct endpoint sender;
    char slots[];
};

struct receiver {
    struct endpoint endpoint;
    /* Under the channel's lock. */
    uint64_t position;
    uint64_t missed_count;
};

/* A reference-counted item. The value follows the struct. */
struct counted_item {
    SHARED(size_t) reference_count;
};

/* A receive's destination, and any item that it must copy there after releasing the lock. */
struct receive_state {
    void *item;
    struct counted_item *counted;
};

static const struct endpoint_kind sender_kind, receiver_kind;
static const weft_future_vtable recv_vtable;

/* ---- Reference-counted items ---- */

static size_t get_counted_item_align(const struct broadcast *channel)
{
    return MAX(channel->item.align, sizeof(struct counted_item));
}

static void *get_counted_item_value(const struct broadcast *channel, struct counted_item *counted)
{
    return (char *)counted + get_counted_item_align(channel);
}

static void counted_item_free(const struct broadcast *channel, struct counted_item *counted)
{
    weft_free(counted, get_counted_item_align(channel) + channel->item.size,
              get_counted_item_align(channel));
}

static void counted_item_release(const struct broadcast *channel, struct counted_item *counted)
{
    if (!counted)
        return;
    ASSERT_NO_LOCK_HELD();
    /* acq_rel pairs with itself: the last decrement acquires every earlier one. */
    size_t previous = shared_sub(&counted->reference_count, 1, acq_rel);
    DEBUG_ASSERT(previous > 0);
    if (previous != 1)
        return;
    if (channel->item.destroy)
        channel->item.destroy(get_counted_item_value(channel, counted));
    counted_item_free(channel, counted);
}

static struct counted_item *get_counted_item(const struct broadcast *channel, size_t slot)
{
    DEBUG_ASSERT(slot < channel->capacity);
    return weft_load_pointer_(channel->slots + slot * channel->slot_size, sizeof(void *));
}

/* ---- Sending ---- */

static int try_send(struct endpoint *sender, void *item, size_t count, size_t *transferred_count)
{
    struct broadcast *channel = sender->channel;
    struct counted_item *counted = nullptr;
    if (channel->copy) {
        counted = weft_alloc(get_counted_item_align(channel) + channel->item.size,
                             get_counted_item_align(channel));
        if (!counted)
            return -ENOMEM;
        shared_init(&counted->reference_count, 1);
    }

    lock_acquire(&channel->lock);
    if (channel->is_shut_down || !channel->receiver_count) {
        lock_release(&channel->lock);
        counted_item_free(channel, counted);
        return -EPIPE;
    }
    char *slot = channel->slots + channel->next_slot * channel->slot_size;
    struct counted_item *overwritten = counted && channel->sent_count >= channel->capacity
                                           ? get_counted_item(channel, channel->next_slot)
                                           : nullptr;
    disown_if_zero(item, &channel->item);
    item_move(counted ? get_counted_item_value(channel, counted) : slot, item, channel->item.size);
    if (counted)
        memcpy(slot, (void *)&counted, sizeof(void *));
    channel->next_slot = channel->next_slot + 1 < channel->capacity ? channel->next_slot + 1 : 0;
    channel->sent_count++;
    wake_all_and_unlock(&channel->waiters, &channel->lock);

    counted_item_release(channel, overwritten);
    *transferred_count = count;
    return 0;
}

/* ---- Receiving ---- */

static ALWAYS_INLINE int take_next_item(struct receiver *receiver, struct receive_state *state)
{
    struct broadcast *channel = receiver->endpoint.channel;
    ASSERT_LOCK_HELD(&channel->lock);
    DEBUG_ASSERT(receiver->position <= channel->sent_count);
    uint64_t lag = channel->sent_count - receiver->position;
    if (!lag)
        return channel->is_shut_down ? -EPIPE : WEFT_PENDING;
    if (lag > channel->capacity) {
        receiver->missed_count += lag - channel->capacity;
        receiver->position += lag - channel->capacity;
        lag = channel->capacity;
        if (!channel->is_watch)
            return -EOVERFLOW;
    }
    receiver->position++;
    size_t slot = channel->next_slot + (channel->next_slot < lag ? channel->capacity : 0) - lag;
    if (channel->copy) {
        state->counted = get_counted_item(channel, slot);
        /* Relaxed: the ring holds a reference. */
        shared_add(&state->counted->reference_count, 1, relaxed);
    } else {
        result_copy(state->item, channel->slots + slot * channel->slot_size, channel->slot_size);
    }
    return 0;
}

static NOINLINE int copy_counted_item(struct receiver *receiver, struct receive_state *state)
{
    ASSERT_NO_LOCK_HELD();
    struct broadcast *channel = receiver->endpoint.channel;
    int status = channel->copy(state->item, get_counted_item_value(channel, state->counted));
    counted_item_release(channel, state->counted);
    if (weft_check_status_(status, 0, "weft_copy_function") < 0) {
        lock_acquire(&channel->lock);
        receiver->position--; /* so that the next receive retries the item */
        lock_release(&channel->lock);
    }
    return status;
}

static ALWAYS_INLINE int try_receive_item(struct receiver *receiver, void *item,
                                          bool skips_to_latest)
{
    struct broadcast *channel = receiver->endpoint.channel;
    struct receive_state state = {item, nullptr};
    lock_acquire(&channel->lock);
    if (skips_to_latest && channel->sent_count)
        receiver->position = channel->sent_count - 1;
    int status = take_next_item(receiver, &state);
    lock_release(&channel->lock);
    if (state.counted)
        return copy_counted_item(receiver, &state);
    return status == WEFT_PENDING ? -EAGAIN : status;
}

static int try_recv(struct endpoint *receiver, void *item, size_t count, size_t *transferred_count)
{
    *transferred_count = count;
    return try_receive_item((struct receiver *)receiver, item, false);
}

static struct receiver *get_receiver(void *transfer)
{
    return (struct receiver *)((struct transfer *)transfer)->endpoint;
}

static ALWAYS_INLINE int try_recv_for_waiter(struct waiter *waiter, void *state, struct wake_list *)
{
    return take_next_item(get_receiver(waiter), state);
}

static int recv_poll(void *self, weft_context *cx, void *result)
{
    struct broadcast *channel = get_receiver(self)->endpoint.channel;
    struct receive_state state = {result, nullptr};
    int status =
        waiter_poll(self, &channel->lock, &channel->waiters, try_recv_for_waiter, true, cx, &state);
    return state.counted ? copy_counted_item(get_receiver(self), &state) : status;
}

static void recv_destroy(void *self)
{
    struct broadcast *channel = get_receiver(self)->endpoint.channel;
    waiter_deregister(self, &channel->lock, &channel->waiters, nullptr);
}

static int recv_first_poll(void *self, weft_context *cx, void *result)
{
    static const weft_future_vtable vtable = RECV_VTABLE(recv_poll, recv_destroy);
    transfer_init(self, &vtable, 1);
    return recv_poll(self, cx, result);
}

static const weft_future_vtable recv_vtable = RECV_VTABLE(recv_first_poll, nullptr);

/* ---- Handles ---- */

static size_t get_channel_size(size_t capacity, size_t slot_size)
{
    return sizeof(struct broadcast) + capacity * slot_size;
}

/* The receiver starts at the position of `original` or, if that is null, at the next item sent. */
static struct endpoint *receiver_new(struct broadcast *channel, const struct receiver *original)
{
    struct receiver *receiver = block_alloc(sizeof *receiver, alignof(struct receiver));
    if (!receiver)
        return nullptr;
    lock_acquire(&channel->lock);
    *receiver = (struct receiver){{&recv_vtable, &receiver_kind, channel, &channel->item},
                                  original ? original->position : channel->sent_count,
                                  0};
    channel->receiver_count++;
    lock_release(&channel->lock);
    return &receiver->endpoint;
}

static struct endpoint *clone_endpoint(struct endpoint *endpoint)
{
    struct broadcast *channel = endpoint->channel;
    if (endpoint != &channel->sender)
        return receiver_new(channel, (struct receiver *)endpoint);
    lock_acquire(&channel->lock);
    DEBUG_ASSERT(channel->sender_count > 0);
    channel->sender_count++;
    lock_release(&channel->lock);
    return endpoint;
}

static void shut_down_channel(struct endpoint *endpoint)
{
    struct broadcast *channel = endpoint->channel;
    lock_acquire(&channel->lock);
    channel->is_shut_down = true;
    wake_all_and_unlock(&channel->waiters, &channel->lock);
}

static void destroy_channel(struct owner *owner)
{
    struct broadcast *channel = (struct broadcast *)owner;
    for (size_t slot = 0; channel->copy && slot < MIN(channel->sent_count, channel->capacity);
         slot++)
        counted_item_release(channel, get_counted_item(channel, slot));
    block_free(channel, get_channel_size(channel->capacity, channel->slot_size),
               alignof(struct broadcast));
}

static void close_endpoint(struct endpoint *endpoint)
{
    struct broadcast *channel = endpoint->channel;
    bool is_sender = endpoint == &channel->sender;
    if (!is_sender)
        block_free(endpoint, sizeof(struct receiver), alignof(struct receiver));
    lock_acquire(&channel->lock);
    size_t *handle_count = is_sender ? &channel->sender_count : &channel->receiver_count;
    DEBUG_ASSERT(*handle_count > 0);
    --*handle_count;
    if (channel->sender_count) {
        lock_release(&channel->lock);
    } else if (channel->receiver_count) {
        channel->is_shut_down = true;
        wake_all_and_unlock(&channel->waiters, &channel->lock);
    } else {
        lock_release(&channel->lock);
        weft__destroy_with_bounded_depth(&channel->owner, destroy_channel);
    }
}

static const struct endpoint_kind sender_kind = {try_send, clone_endpoint, shut_down_channel,
                                                 close_endpoint, FAMILY_BROADCAST};
static const struct endpoint_kind receiver_kind = {try_recv, clone_endpoint, shut_down_channel,
                                                   close_endpoint, FAMILY_BROADCAST};

int weft_broadcast_new_(void *sender, void *receiver, size_t size, size_t align, size_t capacity,
                        void *initial, const weft_type *type, weft_copy_function *copy)
{
    store_handles(sender, nullptr, receiver, nullptr);
    if (!are_channel_arguments_valid(size, capacity, type) || (type && !copy))
        return -EINVAL;
    size_t slot_size = copy ? sizeof(struct counted_item *) : size;
    struct broadcast *channel =
        block_alloc(get_channel_size(capacity, slot_size), alignof(struct broadcast));
    if (!channel)
        return -ENOMEM;
    *channel = (struct broadcast){
        .is_watch = initial,
        .sender_count = 1,
        .capacity = capacity,
        .slot_size = slot_size,
        .item = {size, align, type ? type->destroy : nullptr},
        .copy = copy,
        .sender = {&weft__immediate_send_vtable, &sender_kind, channel, &channel->item},
    };

    struct endpoint *first = receiver_new(channel, nullptr);
    if (!first || (initial && weft_try_transfer_(&channel->sender, initial) < 0)) {
        weft_channel_close(first);
        close_endpoint(&channel->sender);
        return -ENOMEM;
    }
    ((struct receiver *)first)->position = channel->sent_count;
    store_handles(sender, &channel->sender, receiver, first);
    return 0;
}

static struct endpoint *get_broadcast_endpoint(void *handle, const char *caller)
{
    struct endpoint *endpoint = get_endpoint(handle);
    if (endpoint->kind->family != FAMILY_BROADCAST)
        weft_panic_("%s: the handle belongs to a %s channel, expected broadcast or watch", caller,
                    endpoint->kind->family == FAMILY_ONESHOT ? "oneshot" : "bounded or unbounded");
    return endpoint;
}

void *weft_channel_subscribe_(void *sender)
{
    return receiver_new(get_broadcast_endpoint(sender, "weft_channel_subscribe")->channel, nullptr);
}

int weft_channel_latest_(void *receiver, void *item)
{
    return try_receive_item(
        (struct receiver *)get_broadcast_endpoint(receiver, "weft_channel_latest"), item, true);
}

uint64_t weft_channel_missed_(void *receiver)
{
    struct broadcast *channel = get_broadcast_endpoint(receiver, "weft_channel_missed")->channel;
    lock_acquire(&channel->lock);
    uint64_t missed = ((struct receiver *)receiver)->missed_count;
    lock_release(&channel->lock);
    return missed;
}
