/* Sending to a queue and receiving from it. */
#include "sync/channel/queue.h"

static struct queue *get_queue(const void *transfer)
{
    return ((const struct transfer *)transfer)->endpoint->channel;
}

/* ---- Under the lock. `waiter` may be null, and the status may be WEFT_PENDING. ---- */

/* These are inequalities because permits that are reserved for a woken waiter are in no counter. */
static ALWAYS_INLINE void assert_queue_invariants(struct queue *queue)
{
    ASSERT_LOCK_HELD(&queue->lock);
    DEBUG_ASSERT(permit_queue_get_available(&queue->ready_items) * queue->item.size <=
                 queue->ring.used);
    DEBUG_ASSERT((permit_queue_get_available(&queue->free_slots) + queue->reservation_count) *
                     queue->item.size <=
                 queue->ring.size - queue->ring.used);
}

static ALWAYS_INLINE int acquire_free_slot(struct queue *queue, struct waiter *waiter,
                                           struct wake_list *wakes)
{
    assert_queue_invariants(queue);
    if (likely(!queue->is_shut_down))
        return permit_queue_try_acquire_for(&queue->free_slots, waiter, wakes) ? 0 : WEFT_PENDING;
    if (waiter)
        weft__permit_queue_forward_wake(&queue->free_slots, waiter, wakes);
    return -EPIPE;
}

/* Extends a batch that holds one permit to at most `requested`, and returns its size. */
static ALWAYS_INLINE size_t acquire_batch(struct permit_queue *permits, size_t requested)
{
    size_t extra = requested > 1 ? MIN(requested - 1, permit_queue_get_available(permits)) : 0;
    return extra && permit_queue_try_acquire(permits, extra) ? 1 + extra : 1;
}

static ALWAYS_INLINE void push_items(struct queue *queue, void *items, size_t count,
                                     struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&queue->lock);
    disown_if_zero(items, &queue->item);
    ring_push(&queue->ring, items, count * queue->item.size, count > 1);
    permit_queue_release(&queue->ready_items, count, wakes);
}

static ALWAYS_INLINE int send_locked(struct queue *queue, struct waiter *waiter, void *items,
                                     size_t count, size_t *transferred_count,
                                     struct wake_list *wakes)
{
    int status = acquire_free_slot(queue, waiter, wakes);
    if (status == 0) {
        *transferred_count = acquire_batch(&queue->free_slots, count);
        push_items(queue, items, *transferred_count, wakes);
    }
    return status;
}

static ALWAYS_INLINE int recv_locked(struct queue *queue, struct waiter *waiter, void *items,
                                     size_t count, size_t *transferred_count,
                                     struct wake_list *wakes)
{
    assert_queue_invariants(queue);
    if (!permit_queue_try_acquire_for(&queue->ready_items, waiter, wakes))
        return queue_is_finished(queue) ? -EPIPE : WEFT_PENDING;
    *transferred_count = acquire_batch(&queue->ready_items, count);
    ring_pop(&queue->ring, items, *transferred_count * queue->item.size, *transferred_count > 1);
    permit_queue_release(&queue->free_slots, *transferred_count, wakes);
    queue_wake_if_finished(queue, wakes);
    return 0;
}

static ALWAYS_INLINE int reserve_locked(struct queue *queue, struct waiter *waiter, void *permit,
                                        struct wake_list *wakes)
{
    int status = acquire_free_slot(queue, waiter, wakes);
    if (status == 0) {
        queue->reservation_count++;
        memcpy(permit, (void *)&(struct endpoint *){&queue->permit}, sizeof(void *));
    }
    return status;
}

/* ---- Without waiting ---- */

/* For a queue with too few free slots. Returns WEFT_PENDING if the caller should retry. */
static int try_grow(struct queue *queue, size_t requested)
{
    if (!queue->is_unbounded)
        return -EAGAIN;
    int status = weft__queue_grow(queue, requested);
    return status < 0 ? status : WEFT_PENDING;
}

int weft__queue_try_send(struct endpoint *sender, void *items, size_t count,
                         size_t *transferred_count)
{
    struct queue *queue = sender->channel;
    while (count > 1 && permit_queue_get_available(&queue->free_slots) < count &&
           try_grow(queue, count) == WEFT_PENDING) {
    }
    int status;
    do {
        struct wake_list wakes;
        lock_with_wake_list(&queue->lock, &wakes);
        status = send_locked(queue, nullptr, items, count, transferred_count, &wakes);
        unlock_and_wake(&queue->lock, &wakes);
    } while (unlikely(status == WEFT_PENDING) && (status = try_grow(queue, 1)) == WEFT_PENDING);
    return status;
}

int weft__queue_try_recv(struct endpoint *receiver, void *items, size_t count,
                         size_t *transferred_count)
{
    struct queue *queue = receiver->channel;
    struct wake_list wakes;
    lock_with_wake_list(&queue->lock, &wakes);
    int status = recv_locked(queue, nullptr, items, count, transferred_count, &wakes);
    unlock_and_wake(&queue->lock, &wakes);
    if (status != 0 && queue_is_oversized(queue))
        weft__queue_shrink(queue);
    return status == WEFT_PENDING ? -EAGAIN : status;
}

/* Returns 0 if `endpoint` supports batches and reservations, and `count` is positive. */
static int check_request(const struct endpoint *endpoint, size_t count)
{
    if (endpoint->kind->family != FAMILY_QUEUE)
        return -ENOTSUP;
    return count ? 0 : -EINVAL;
}

int weft_try_transfer_batch_(void *handle, void *items, size_t count, size_t *transferred_count)
{
    struct endpoint *endpoint = get_endpoint(handle);
    *transferred_count = 0;
    int status = check_request(endpoint, count);
    return status < 0 ? status
                      : endpoint->kind->try_transfer(endpoint, items, count, transferred_count);
}

int weft_try_reserve_(void *sender, void *permit)
{
    struct endpoint *endpoint = get_endpoint(sender);
    struct queue *queue = endpoint->channel;
    int status = check_request(endpoint, 1);
    if (status < 0)
        return status;
    do {
        struct wake_list wakes;
        lock_with_wake_list(&queue->lock, &wakes);
        status = reserve_locked(queue, nullptr, permit, &wakes);
        unlock_and_wake(&queue->lock, &wakes);
    } while (status == WEFT_PENDING && (status = try_grow(queue, 1)) == WEFT_PENDING);
    return status;
}

int weft_send_reserved_(void *permit, void *item)
{
    struct queue *queue = get_endpoint(permit)->channel;
    struct wake_list wakes;
    lock_with_wake_list(&queue->lock, &wakes);
    DEBUG_ASSERT(queue->reservation_count > 0);
    int status = queue->are_receivers_closed ? -EPIPE : 0;
    if (status == 0)
        push_items(queue, item, 1, &wakes);
    queue->reservation_count--;
    weft__queue_unlock_after_close(queue, &wakes);
    return status;
}

/* ---- Futures ---- */

static ALWAYS_INLINE int try_send_for_waiter(struct waiter *waiter, void *, struct wake_list *wakes)
{
    size_t transferred_count;
    return send_locked(get_queue(waiter), waiter, ((struct transfer *)waiter)->items, 1,
                       &transferred_count, wakes);
}

static ALWAYS_INLINE int try_recv_for_waiter(struct waiter *waiter, void *result,
                                             struct wake_list *wakes)
{
    size_t transferred_count;
    return recv_locked(get_queue(waiter), waiter, result, 1, &transferred_count, wakes);
}

static int try_send_batch_for_waiter(struct waiter *waiter, void *result, struct wake_list *wakes)
{
    struct transfer *transfer = (struct transfer *)waiter;
    return send_locked(get_queue(waiter), waiter, transfer->items, transfer->count, result, wakes);
}

static int try_recv_batch_for_waiter(struct waiter *waiter, void *result, struct wake_list *wakes)
{
    struct transfer *transfer = (struct transfer *)waiter;
    return recv_locked(get_queue(waiter), waiter, transfer->items, transfer->count, result, wakes);
}

static int try_reserve_for_waiter(struct waiter *waiter, void *result, struct wake_list *wakes)
{
    return reserve_locked(get_queue(waiter), waiter, result, wakes);
}

static ALWAYS_INLINE int poll_free_slots(void *self, waiter_try_function *try_operation,
                                         weft_context *cx, void *result)
{
    struct queue *queue = get_queue(self);
    return waiter_poll(self, &queue->lock, &queue->free_slots.waiters, try_operation,
                       permit_queue_get_available(&queue->free_slots) > 0, cx, result);
}

static ALWAYS_INLINE int poll_ready_items(void *self, waiter_try_function *try_operation,
                                          weft_context *cx, void *result)
{
    struct queue *queue = get_queue(self);
    int status = waiter_poll(self, &queue->lock, &queue->ready_items.waiters, try_operation,
                             permit_queue_get_available(&queue->ready_items) > 0, cx, result);
    if (status != 0 && unlikely(queue_is_oversized(queue)))
        weft__queue_shrink(queue);
    return status;
}

static int poll_send(void *self, weft_context *cx, void *result)
{
    int status = poll_free_slots(self, try_send_for_waiter, cx, result);
    return status == 0 ? leaf_succeed(self, sizeof(struct transfer)) : status;
}

static int poll_recv(void *self, weft_context *cx, void *result)
{
    int status = poll_ready_items(self, try_recv_for_waiter, cx, result);
    return status == 0 ? leaf_succeed(self, sizeof(struct transfer)) : status;
}

static int poll_send_batch(void *self, weft_context *cx, void *result)
{
    struct transfer *transfer = self;
    if (check_request(transfer->endpoint, transfer->count) < 0 || get_queue(self)->is_unbounded)
        return weft_try_transfer_batch_(transfer->endpoint, transfer->items, transfer->count,
                                        result);
    return poll_free_slots(self, try_send_batch_for_waiter, cx, result);
}

static int poll_recv_batch(void *self, weft_context *cx, void *result)
{
    struct transfer *transfer = self;
    int status = check_request(transfer->endpoint, transfer->count);
    return status < 0 ? status : poll_ready_items(self, try_recv_batch_for_waiter, cx, result);
}

static int poll_reserve(void *self, weft_context *cx, void *result)
{
    struct transfer *transfer = self;
    if (check_request(transfer->endpoint, 1) < 0 || get_queue(self)->is_unbounded)
        return weft_try_reserve_(transfer->endpoint, result);
    return poll_free_slots(self, try_reserve_for_waiter, cx, result);
}

static void forward_sender_wake(struct waiter *waiter, struct wake_list *wakes)
{
    weft__permit_queue_forward_wake(&get_queue(waiter)->free_slots, waiter, wakes);
}

static void forward_receiver_wake(struct waiter *waiter, struct wake_list *wakes)
{
    weft__permit_queue_forward_wake(&get_queue(waiter)->ready_items, waiter, wakes);
}

static void destroy_send(void *self)
{
    waiter_deregister(self, &get_queue(self)->lock, &get_queue(self)->free_slots.waiters,
                      forward_sender_wake);
}

static void destroy_recv(void *self)
{
    waiter_deregister(self, &get_queue(self)->lock, &get_queue(self)->ready_items.waiters,
                      forward_receiver_wake);
}

static void destroy_permit(void *permit)
{
    weft_channel_close(weft_load_pointer_(permit, sizeof(void *)));
}

static NOINLINE int enter_send_slow_path(void *self, weft_context *cx, void *result)
{
    static const weft_future_vtable vtable = SEND_VTABLE(poll_send, destroy_send);
    transfer_init(self, &vtable, 1);
    return poll_send(self, cx, result);
}

static NOINLINE int enter_recv_slow_path(void *self, weft_context *cx, void *result)
{
    static const weft_future_vtable vtable = RECV_VTABLE(poll_recv, destroy_recv);
    transfer_init(self, &vtable, 1);
    return poll_recv(self, cx, result);
}

/* Acquires the lock and one permit. Fails, holding neither, on contention or shutdown. */
static ALWAYS_INLINE bool try_begin_fast_path(struct queue *queue, struct permit_queue *permits)
{
    if (unlikely(!permit_queue_get_available(permits) || !lock_try_acquire_fast(&queue->lock)))
        return false;
    /* Every waiter requests one permit, so this bypasses no larger request. */
    size_t available = permit_queue_get_available(permits);
    if (unlikely(!available || queue->is_shut_down)) {
        lock_release(&queue->lock);
        return false;
    }
    permit_queue_set_available(permits, available - 1);
    return true;
}

static NOINLINE int wake_and_succeed(struct transfer *transfer, struct permit_queue *permits)
{
    weft__permit_queue_wake_and_unlock(permits, &get_queue(transfer)->lock);
    return leaf_succeed(transfer, sizeof *transfer);
}

static ALWAYS_INLINE int finish_fast_path(struct transfer *transfer, struct queue *queue,
                                          struct permit_queue *permits)
{
    if (unlikely(!permit_queue_release_and_try_unlock(permits, 1, &queue->lock)))
        return wake_and_succeed(transfer, permits);
    return leaf_succeed(transfer, sizeof *transfer);
}

static ALWAYS_INLINE int poll_send_fast_path(struct transfer *transfer, weft_context *cx,
                                             size_t size)
{
    struct queue *queue = get_queue(transfer);
    if (unlikely((queue->item.destroy && weft_is_zero_(transfer->items, size)) ||
                 !try_begin_fast_path(queue, &queue->free_slots)))
        return enter_send_slow_path(transfer, cx, nullptr);
    ring_push(&queue->ring, transfer->items, size, false);
    return finish_fast_path(transfer, queue, &queue->ready_items);
}

static ALWAYS_INLINE int poll_recv_fast_path(struct transfer *transfer, weft_context *cx,
                                             void *result, size_t size)
{
    struct queue *queue = get_queue(transfer);
    if (unlikely(!try_begin_fast_path(queue, &queue->ready_items)))
        return enter_recv_slow_path(transfer, cx, result);
    ring_pop(&queue->ring, result, size, false);
    return finish_fast_path(transfer, queue, &queue->free_slots);
}

/* An item of one word, such as a pointer, is moved without a call to memcpy. */
static int poll_send_word(void *self, weft_context *cx, void *)
{
    return poll_send_fast_path(self, cx, sizeof(uint64_t));
}

static int poll_recv_word(void *self, weft_context *cx, void *result)
{
    return poll_recv_fast_path(self, cx, result, sizeof(uint64_t));
}

static int poll_send_any_size(void *self, weft_context *cx, void *)
{
    return poll_send_fast_path(self, cx, get_queue(self)->item.size);
}

static int poll_recv_any_size(void *self, weft_context *cx, void *result)
{
    return poll_recv_fast_path(self, cx, result, get_queue(self)->item.size);
}

const weft_future_vtable weft__queue_send_vtables[2] = {SEND_VTABLE(poll_send_any_size, nullptr),
                                                        SEND_VTABLE(poll_send_word, nullptr)};
const weft_future_vtable weft__queue_recv_vtables[2] = {RECV_VTABLE(poll_recv_any_size, nullptr),
                                                        RECV_VTABLE(poll_recv_word, nullptr)};

static weft_future_header *slow_path_transfer_new(const weft_future_vtable *vtable, void *handle,
                                                  void *items, size_t count)
{
    weft_future_header *transfer = weft__transfer_new(vtable, get_endpoint(handle), items);
    if (transfer)
        transfer_init((struct transfer *)transfer, vtable, count);
    return transfer;
}

weft_future(size_t) weft_send_batch_(void *sender, void *items, size_t count)
{
    static const weft_future_vtable vtable = {
        .poll = poll_send_batch,
        .self = WEFT_TYPE(struct transfer, destroy_send),
        .result = WEFT_TYPE(size_t, nullptr),
        .name = "weft_send_batch",
        .arguments = weft__transfer_arguments,
    };
    return WEFT_TYPED_(size_t, slow_path_transfer_new(&vtable, sender, items, count));
}

weft_future(size_t) weft_recv_batch_(void *receiver, void *items, size_t count)
{
    static const weft_future_vtable vtable = {
        .poll = poll_recv_batch,
        .self = WEFT_TYPE(struct transfer, destroy_recv),
        .result = WEFT_TYPE(size_t, nullptr),
        .name = "weft_recv_batch",
        .arguments = weft__transfer_arguments,
    };
    return WEFT_TYPED_(size_t, slow_path_transfer_new(&vtable, receiver, items, count));
}

weft_future_header *weft_reserve_(void *sender)
{
    static const weft_future_vtable vtable = {
        .poll = poll_reserve,
        .self = WEFT_TYPE(struct transfer, destroy_send),
        .result = WEFT_TYPE(void *, destroy_permit),
        .name = "weft_reserve",
    };
    return slow_path_transfer_new(&vtable, sender, nullptr, 1);
}
