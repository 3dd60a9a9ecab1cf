/* Oneshot channels. Programs often create one per request, so the struct is kept small. */
#include "future/nesting.h"
#include "sync/channel/endpoint.h"

/* The item follows the struct. */
struct oneshot {
    struct owner owner;
    struct lock lock;
    bool is_shut_down;
    bool is_full;
    /* Written under the lock. Also read without it, to detect the last handle. */
    SHARED(size_t) sender_count, receiver_count;
    struct wait_queue waiters;
    weft_type item;
    struct endpoint sender, receiver;
};

static size_t get_item_offset(size_t align)
{
    return round_up(sizeof(struct oneshot), align);
}

static void *get_item(struct oneshot *channel)
{
    return (char *)channel + get_item_offset(channel->item.align);
}

static ALWAYS_INLINE void shut_down_and_unlock(struct oneshot *channel)
{
    ASSERT_LOCK_HELD(&channel->lock);
    channel->is_shut_down = true;
    wake_all_and_unlock(&channel->waiters, &channel->lock);
}

static int try_send(struct endpoint *sender, void *item, size_t count, size_t *transferred_count)
{
    struct oneshot *channel = sender->channel;
    lock_acquire_unbiased(&channel->lock);
    if (unlikely(channel->is_shut_down)) {
        lock_release(&channel->lock);
        return -EPIPE;
    }
    DEBUG_ASSERT(!channel->is_full);
    disown_if_zero(item, &channel->item);
    item_move(get_item(channel), item, channel->item.size);
    channel->is_full = true;
    shut_down_and_unlock(channel);
    *transferred_count = count;
    return 0;
}

static ALWAYS_INLINE int take_item(struct oneshot *channel, void *item)
{
    ASSERT_LOCK_HELD(&channel->lock);
    if (!channel->is_full)
        return channel->is_shut_down ? -EPIPE : WEFT_PENDING;
    channel->is_full = false;
    result_copy(item, get_item(channel), channel->item.size);
    return 0;
}

static ALWAYS_INLINE int try_recv(struct endpoint *receiver, void *item, size_t count,
                                  size_t *transferred_count)
{
    struct oneshot *channel = receiver->channel;
    lock_acquire_unbiased(&channel->lock);
    int status = take_item(channel, item);
    lock_release(&channel->lock);
    *transferred_count = count;
    return status == WEFT_PENDING ? -EAGAIN : status;
}

static struct oneshot *get_channel(void *transfer)
{
    return ((struct transfer *)transfer)->endpoint->channel;
}

static ALWAYS_INLINE int try_recv_for_waiter(struct waiter *waiter, void *result,
                                             struct wake_list *)
{
    return take_item(get_channel(waiter), result);
}

static int recv_poll(void *self, weft_context *cx, void *result)
{
    struct oneshot *channel = get_channel(self);
    return waiter_poll(self, &channel->lock, &channel->waiters, try_recv_for_waiter, false, cx,
                       result);
}

static void recv_destroy(void *self)
{
    waiter_deregister(self, &get_channel(self)->lock, &get_channel(self)->waiters, nullptr);
}

static int recv_poll_fast_path(void *self, weft_context *cx, void *result)
{
    static const weft_future_vtable slow_path_vtable = RECV_VTABLE(recv_poll, recv_destroy);
    struct transfer *transfer = self;
    size_t transferred_count;
    /* With no sender left, the receive cannot be pending. */
    if (!shared_load(&get_channel(self)->sender_count, relaxed) &&
        try_recv(transfer->endpoint, result, 1, &transferred_count) == 0)
        return leaf_succeed(transfer, sizeof *transfer);
    transfer_init(transfer, &slow_path_vtable, 1);
    return recv_poll(self, cx, result);
}

/* ---- Handles ---- */

/* Returns the new handle count of the half that `endpoint` belongs to. */
static ALWAYS_INLINE size_t adjust_handle_count(struct endpoint *endpoint, int delta)
{
    struct oneshot *channel = endpoint->channel;
    SHARED(size_t) *counter =
        endpoint == &channel->sender ? &channel->sender_count : &channel->receiver_count;
    ASSERT_LOCK_HELD(&channel->lock);
    size_t previous = shared_load(counter, relaxed);
    DEBUG_ASSERT(previous > 0);
    size_t count = previous + (size_t)delta;
    shared_store(counter, count, release); /* pairs with is_only_handle */
    return count;
}

static struct endpoint *clone_endpoint(struct endpoint *endpoint)
{
    struct oneshot *channel = endpoint->channel;
    lock_acquire_unbiased(&channel->lock);
    adjust_handle_count(endpoint, 1);
    lock_release(&channel->lock);
    return endpoint;
}

static void shut_down_channel(struct endpoint *endpoint)
{
    struct oneshot *channel = endpoint->channel;
    lock_acquire_unbiased(&channel->lock);
    shut_down_and_unlock(channel);
}

static void free_channel(struct oneshot *channel)
{
    block_free(channel, get_item_offset(channel->item.align) + channel->item.size,
               MAX(channel->item.align, alignof(struct oneshot)));
}

/* Frees the channel if `endpoint` was its last handle. */
static ALWAYS_INLINE void release_handle_and_unlock(struct endpoint *endpoint)
{
    struct oneshot *channel = endpoint->channel;
    bool is_half_closed = adjust_handle_count(endpoint, -1) == 0;
    bool is_last = !shared_load(&channel->sender_count, relaxed) &&
                   !shared_load(&channel->receiver_count, relaxed);
    if (is_half_closed)
        shut_down_and_unlock(channel);
    else
        lock_release(&channel->lock);
    if (is_last)
        free_channel(channel);
}

static void close_sender(struct endpoint *sender)
{
    lock_acquire_unbiased(&((struct oneshot *)sender->channel)->lock);
    release_handle_and_unlock(sender);
}

/* If true, no other handle can be created, and the threads that closed the others have unlocked. */
static bool is_only_handle(struct oneshot *channel)
{
    /* acquire pairs with the store in adjust_handle_count. */
    return !shared_load(&channel->sender_count, acquire) &&
           shared_load(&channel->receiver_count, acquire) == 1 && lock_is_free(&channel->lock);
}

static void destroy_undelivered(struct owner *owner)
{
    struct oneshot *channel = (struct oneshot *)owner;
    channel->item.destroy(get_item(channel));
    lock_acquire_unbiased(&channel->lock);
    release_handle_and_unlock(&channel->receiver);
}

static void close_receiver(struct endpoint *receiver)
{
    struct oneshot *channel = receiver->channel;
    if (is_only_handle(channel) && !channel->is_full) {
        free_channel(channel);
        return;
    }
    lock_acquire_unbiased(&channel->lock);
    if (channel->is_full && channel->item.destroy &&
        shared_load(&channel->receiver_count, relaxed) == 1) {
        lock_release(&channel->lock);
        weft__destroy_with_bounded_depth(&channel->owner, destroy_undelivered);
    } else {
        release_handle_and_unlock(receiver);
    }
}

int weft_oneshot_new_(void *sender, void *receiver, size_t size, size_t align,
                      const weft_type *type)
{
    static const struct endpoint_kind sender_kind = {try_send, clone_endpoint, shut_down_channel,
                                                     close_sender, FAMILY_ONESHOT};
    static const struct endpoint_kind receiver_kind = {try_recv, clone_endpoint, shut_down_channel,
                                                       close_receiver, FAMILY_ONESHOT};
    static const weft_future_vtable recv_vtable = RECV_VTABLE(recv_poll_fast_path, nullptr);

    bool is_valid = are_channel_arguments_valid(size, 1, type);
    struct oneshot *channel =
        is_valid ? block_alloc(get_item_offset(align) + size, MAX(align, alignof(struct oneshot)))
                 : nullptr;
    if (unlikely(!channel)) {
        store_handles(sender, nullptr, receiver, nullptr);
        return is_valid ? -ENOMEM : -EINVAL;
    }
    channel->lock = (struct lock){0};
    channel->is_shut_down = channel->is_full = false;
    shared_init(&channel->sender_count, 1);
    shared_init(&channel->receiver_count, 1);
    channel->waiters = (struct wait_queue){0};
    channel->item = (weft_type){size, align, type ? type->destroy : nullptr};
    channel->sender =
        (struct endpoint){&weft__immediate_send_vtable, &sender_kind, channel, &channel->item};
    channel->receiver = (struct endpoint){&recv_vtable, &receiver_kind, channel, &channel->item};
    store_handles(sender, &channel->sender, receiver, &channel->receiver);
    return 0;
}
