/* An endpoint is the object that a sender, receiver or permit handle points to. */
#ifndef WEFT_SYNC_CHANNEL_ENDPOINT_H
#define WEFT_SYNC_CHANNEL_ENDPOINT_H

#include "sync/wait_queue.h"

#include <stdckdint.h>
#include <weft/channel.h>

struct endpoint;

enum channel_family : uint8_t { FAMILY_QUEUE, FAMILY_ONESHOT, FAMILY_BROADCAST };

/* The operations of one half of one channel family. An unsupported operation is null. */
struct endpoint_kind {
    /* Transfers at least one item, or fails with -EAGAIN. `count` exceeds 1 only for a queue. */
    int (*try_transfer)(struct endpoint *endpoint, void *items, size_t count,
                        size_t *transferred_count);
    struct endpoint *(*clone)(struct endpoint *endpoint);
    void (*shut_down)(struct endpoint *endpoint);
    void (*close)(struct endpoint *endpoint);
    enum channel_family family;
};

struct endpoint {
    const weft_future_vtable *transfer; /* the future of weft_send or weft_recv */
    const struct endpoint_kind *kind;
    void *channel;
    const weft_type *item;
};

static inline struct endpoint *get_endpoint(void *handle)
{
    if (unlikely(!handle))
        weft_panic_("a channel's sender or receiver is NULL: it was moved, or the channel's "
                    "creation failed");
    return handle;
}

/* The future of a send, a receive or a reservation. */
struct transfer {
    struct waiter waiter;
    struct endpoint *endpoint;
    void *items;
    size_t count;
};

extern const weft_argument weft__transfer_arguments[];

/* The future of a send that never waits. */
extern const weft_future_vtable weft__immediate_send_vtable;

/* The `result_of` of a receive. */
weft_type weft__transfer_get_item_type(const void *self);

/* Leaves `waiter` and `count` uninitialized. Returns null when out of memory. */
[[gnu::nonnull(1, 2)]] weft_future_header *
weft__transfer_new(const weft_future_vtable *vtable, struct endpoint *endpoint, void *items);

#define SEND_VTABLE(poll_function, destroy)                                                        \
    {.poll = (poll_function),                                                                      \
     .self = WEFT_TYPE(struct transfer, destroy),                                                  \
     .name = "weft_send",                                                                          \
     .arguments = weft__transfer_arguments}
#define RECV_VTABLE(poll_function, destroy)                                                        \
    {.poll = (poll_function),                                                                      \
     .self = WEFT_TYPE(struct transfer, destroy),                                                  \
     .result_of = weft__transfer_get_item_type,                                                    \
     .name = "weft_recv"}

static inline void transfer_init(struct transfer *transfer, const weft_future_vtable *vtable,
                                 size_t count)
{
    waiter_init(&transfer->waiter, vtable);
    transfer->waiter.requested = 1;
    transfer->count = count;
}

/* A move zeroes its source, which does not mark an item of zero as moved. As weft_take does, this
 * tells the running frame explicitly. */
static inline void disown_if_zero(const void *item, const weft_type *type)
{
    if (type->destroy && weft_is_zero_(item, type->size))
        weft_disown_zero_(item);
}

/* Zeroes `source`, so that the sender may destroy it whether or not the send succeeded. */
static inline void item_move(void *destination, void *source, size_t size)
{
    if (size == sizeof(uint64_t)) {
        memcpy(destination, source, sizeof(uint64_t));
        memset(source, 0, sizeof(uint64_t));
    } else {
        memcpy(destination, source, size);
        memset(source, 0, size);
    }
}

/* The destinations are typed handles, so they are written with memcpy. */
static inline void store_handles(void *sender_destination, struct endpoint *sender,
                                 void *receiver_destination, struct endpoint *receiver)
{
    memcpy(sender_destination, (void *)&sender, sizeof(void *));
    memcpy(receiver_destination, (void *)&receiver, sizeof(void *));
}

static inline bool are_channel_arguments_valid(size_t item_size, size_t capacity,
                                               const weft_type *type)
{
    size_t bytes;
    return !ckd_mul(&bytes, item_size, capacity) && bytes && bytes <= WEFT_MAX_CHANNEL_BYTES &&
           (!type || type->size == item_size);
}

#endif
