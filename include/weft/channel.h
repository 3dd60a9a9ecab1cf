/*
 * Typed channels. Every kind has the same handles and verbs. A plain thread blocks with
 * `weft_wait(weft_send(...), NULL)`, or uses the try forms.
 *
 * A future borrows its handle, so close a handle only after the futures made from it have ended.
 *
 * Ownership: borrows the handle.
 * Threads: any, in any runtime or none.
 */
#ifndef WEFT_CHANNEL_H
#define WEFT_CHANNEL_H

#include <weft/future.h>

/** An owned handle that sends. It must be given to weft_channel_close, which can be its destructor.
 */
#define weft_sender(T) WEFT_HANDLE_(T, weft_sender_)

/** An owned handle that receives. It must be given to weft_channel_close. */
#define weft_receiver(T) WEFT_HANDLE_(T, weft_receiver_)

/** Owned capacity for one item. It must be given to weft_send_reserved or weft_channel_close. */
#define weft_permit(T) WEFT_HANDLE_(T, weft_permit_)

/** The maximum of a channel's capacity times its item's size. */
#define WEFT_MAX_CHANNEL_BYTES ((size_t)1 << 40)

/*
 * Each constructor stores a sender and a receiver, or NULL in both if it fails.
 *
 * `type` is NULL for plain data. Otherwise it is from WEFT_DEFINE_TYPE, and its destructor runs on
 * each item that is sent and never received.
 *
 * Errors: -ENOMEM, or -EINVAL for a `type` of another size than T.
 * Ownership: the caller closes both handles. `type` is copied.
 */

/**
 * int weft_channel_bounded(weft_sender(T) *, weft_receiver(T) *, size_t capacity,
 *                          const weft_type *type)
 *
 * A queue for any number of senders and receivers. A send waits while it is full.
 *
 * Errors: also -EINVAL for a capacity of 0, or past WEFT_MAX_CHANNEL_BYTES.
 */
#define weft_channel_bounded(sender, receiver, capacity, type)                                     \
    weft_queue_new_(WEFT_ENDS_(sender, receiver), false, capacity, type)

/**
 * int weft_channel_unbounded(weft_sender(T) *, weft_receiver(T) *, const weft_type *type)
 *
 * A queue that grows, so a send never waits, but may fail with -ENOMEM.
 */
#define weft_channel_unbounded(sender, receiver, type)                                             \
    weft_queue_new_(WEFT_ENDS_(sender, receiver), true, 0, type)

/**
 * int weft_channel_oneshot(weft_sender(T) *, weft_receiver(T) *, const weft_type *type)
 *
 * Carries one item, and then shuts. A send never waits.
 */
#define weft_channel_oneshot(sender, receiver, type)                                               \
    weft_oneshot_new_(WEFT_ENDS_(sender, receiver), type)

/** Makes `*copy` an independent copy of `*item`. Returns 0 or a negative errno. Threads: any. */
typedef int weft_copy_function(void *copy, const void *item);

/**
 * int weft_channel_broadcast(weft_sender(T) *, weft_receiver(T) *, size_t capacity,
 *                            const weft_type *type, weft_copy_function *copy)
 *
 * Every receiver gets a copy of every item. A send never waits, and overwrites the oldest of the
 * last `capacity`. A receiver that has missed some fails once with -EOVERFLOW, and goes on from the
 * oldest that is left. `copy` is needed with a `type`, and may be NULL without. Each receiver
 * serves one receive at a time.
 *
 * Errors: also -EINVAL for a capacity of 0 or past WEFT_MAX_CHANNEL_BYTES, or a `type` with no
 * `copy`.
 */
#define weft_channel_broadcast(sender, receiver, capacity, type, copy)                             \
    weft_broadcast_new_(WEFT_ENDS_(sender, receiver), capacity, NULL, type, copy)

/**
 * int weft_channel_watch(weft_sender(T) *, weft_receiver(T) *, T *initial, const weft_type *type,
 *                        weft_copy_function *copy)
 *
 * Holds one value, which a send replaces. A receive waits until it has changed since that receiver
 * last looked, and gives a copy of the latest.
 *
 * Errors: also -EINVAL for a `type` with no `copy`.
 * Ownership: also, `*initial` is moved in, as by a send.
 */
#define weft_channel_watch(sender, receiver, initial, type, copy)                                  \
    weft_broadcast_new_(WEFT_ENDS_(sender, receiver), 1,                                           \
                        WEFT_ITEM_(*(sender), weft_sender_, initial), type, copy)

/* ---- Every kind ---- */

/**
 * weft_future(void) weft_send(weft_sender(T) sender, T *item)
 *
 * Sends an item, waiting while the channel is full.
 *
 * Errors: -EPIPE if the channel is shut or has no receiver.
 * Ownership: borrows the sender. It moves `*item` into the channel and zeroes it, so destroying it
 * afterwards is always right. On any error the item stays with the caller.
 * Cancellation: the item stays with the caller.
 */
#define weft_send(sender, item)                                                                    \
    WEFT_TYPED_(void, weft_transfer_(sender, WEFT_ITEM_(sender, weft_sender_, item)))

/**
 * int weft_try_send(weft_sender(T) sender, T *item)
 *
 * Sends an item unless the channel is full.
 *
 * Errors: as weft_send, or -EAGAIN if the channel is full, or -ENOMEM.
 * Ownership: as weft_send.
 */
#define weft_try_send(sender, item)                                                                \
    weft_try_transfer_(sender, WEFT_ITEM_(sender, weft_sender_, item))

/**
 * weft_future(T) weft_recv(weft_receiver(T) receiver)
 *
 * Receives the next item, waiting while the channel is empty.
 *
 * Errors: -EPIPE once the channel is shut, or has no sender, and is drained; -EOVERFLOW if a
 * broadcast receiver has missed items; or the copy function's, which takes no item.
 * Ownership: borrows the receiver. The item is the caller's.
 * Cancellation: takes no item.
 */
#define weft_recv(receiver)                                                                        \
    WEFT_TYPED_(WEFT_ITEM_OF_(receiver, weft_receiver_), weft_transfer_(receiver, NULL))

/**
 * int weft_try_recv(weft_receiver(T) receiver, T *item)
 *
 * Receives the next item if there is one.
 *
 * Errors: as weft_recv, or -EAGAIN if the channel is empty.
 * Ownership: as weft_recv.
 */
#define weft_try_recv(receiver, item)                                                              \
    weft_try_transfer_(receiver, WEFT_ITEM_(receiver, weft_receiver_, item))

/**
 * H weft_channel_clone(H handle)
 *
 * Makes another sender or receiver. A broadcast or watch receiver starts where this one is. Aborts
 * on a permit.
 *
 * Errors: NULL for lack of memory, but only for a broadcast or watch receiver.
 * Ownership: the caller closes both handles.
 */
#define weft_channel_clone(handle) ((__typeof__(&*(handle)))weft_channel_clone_(handle))

/**
 * Releases a handle, or NULL. The last sender shuts the channel, and so does the last receiver of a
 * queue or oneshot.
 *
 * Ownership: consumes the handle.
 */
WEFT_API void weft_channel_close(void *handle);

/** Shuts the channel for every sender, and keeps the handle, or NULL. Receivers can drain it. */
WEFT_API void weft_channel_shut(void *handle);

/* ---- Queues only ---- */

/* Errors: -ENOTSUP on a oneshot, broadcast or watch channel. */

/**
 * weft_future(size_t) weft_send_batch(weft_sender(T) sender, T *items, size_t count)
 *
 * As weft_send, for as many of the first `count` as fit, and at least one. Gives their number.
 *
 * Errors: also -EINVAL if `count` is 0, or as weft_send.
 * Ownership: as weft_send, for each item.
 * Cancellation: sends nothing.
 */
#define weft_send_batch(sender, items, count)                                                      \
    weft_send_batch_(sender, WEFT_ITEM_(sender, weft_sender_, items), count)

/**
 * int weft_try_send_batch(weft_sender(T) sender, T *items, size_t count, size_t *sent)
 *
 * As weft_send_batch, without waiting.
 *
 * Errors: also -EINVAL if `count` is 0, or as weft_try_send.
 * Ownership: as weft_send, for each item.
 */
#define weft_try_send_batch(sender, items, count, sent)                                            \
    weft_try_transfer_batch_(sender, WEFT_ITEM_(sender, weft_sender_, items), count, sent)

/**
 * weft_future(size_t) weft_recv_batch(weft_receiver(T) receiver, T *items, size_t count)
 *
 * As weft_recv, for up to `count` items, and at least one. Gives their number.
 *
 * Errors: also -EINVAL if `count` is 0, or as weft_recv.
 * Ownership: borrows the receiver and the array. The items are the caller's.
 * Cancellation: takes no item.
 */
#define weft_recv_batch(receiver, items, count)                                                    \
    weft_recv_batch_(receiver, WEFT_ITEM_(receiver, weft_receiver_, items), count)

/**
 * int weft_try_recv_batch(weft_receiver(T) receiver, T *items, size_t count, size_t *received)
 *
 * As weft_recv_batch, without waiting.
 *
 * Errors: also -EINVAL if `count` is 0, or as weft_try_recv.
 * Ownership: as weft_recv_batch.
 */
#define weft_try_recv_batch(receiver, items, count, received)                                      \
    weft_try_transfer_batch_(receiver, WEFT_ITEM_(receiver, weft_receiver_, items), count, received)

/**
 * weft_future(weft_permit(T)) weft_reserve(weft_sender(T) sender)
 *
 * Reserves capacity for one item.
 *
 * Errors: also as weft_send.
 * Ownership: borrows the sender. The permit is the caller's, and closing it frees the capacity.
 * Cancellation: reserves nothing.
 */
#define weft_reserve(sender)                                                                       \
    WEFT_TYPED_(weft_permit(WEFT_ITEM_OF_(sender, weft_sender_)), weft_reserve_(sender))

/**
 * int weft_try_reserve(weft_sender(T) sender, weft_permit(T) *permit)
 *
 * As weft_reserve, without waiting.
 *
 * Errors: also as weft_try_send.
 * Ownership: as weft_reserve.
 */
#define weft_try_reserve(sender, permit)                                                           \
    weft_try_reserve_(sender,                                                                      \
                      WEFT_POINTER_TO_(weft_permit(WEFT_ITEM_OF_(sender, weft_sender_)), permit))

/**
 * int weft_send_reserved(weft_permit(T) permit, T *item)
 *
 * Sends at once, even if the channel has been shut since.
 *
 * Errors: -EPIPE if there is no receiver.
 * Ownership: always consumes the permit. It moves `*item` as weft_send does, unless it fails.
 */
#define weft_send_reserved(permit, item)                                                           \
    weft_send_reserved_(permit, WEFT_ITEM_(permit, weft_permit_, item))

/* ---- Broadcast and watch only: the others abort ---- */

/**
 * weft_receiver(T) weft_channel_subscribe(weft_sender(T) sender)
 *
 * Makes a receiver of what is sent from now on.
 *
 * Errors: NULL for lack of memory.
 * Ownership: borrows the sender. The caller closes the receiver.
 */
#define weft_channel_subscribe(sender)                                                             \
    ((weft_receiver(WEFT_ITEM_OF_(sender, weft_sender_)))weft_channel_subscribe_(sender))

/**
 * int weft_channel_latest(weft_receiver(T) receiver, T *item)
 *
 * Copies the newest item, even one that it has seen, and moves the receiver past it.
 *
 * Errors: -EAGAIN if nothing has ever been sent, or -EPIPE if the channel is shut as well; or the
 * copy function's.
 * Ownership: borrows the receiver. The copy is the caller's.
 */
#define weft_channel_latest(receiver, item)                                                        \
    weft_channel_latest_(receiver, WEFT_ITEM_(receiver, weft_receiver_, item))

/**
 * uint64_t weft_channel_missed(weft_receiver(T) receiver)
 *
 * How many items were overwritten before this receiver got to them, in all.
 */
#define weft_channel_missed(receiver) weft_channel_missed_(WEFT_CHECKED_(receiver, weft_receiver_))

/* ---- Behind the macros ---- */

/* The roles are passed by value, so that a handle in the wrong one is an error, not a warning. */
struct weft_sender_ {
    char unused;
};
struct weft_receiver_ {
    char unused;
};
struct weft_permit_ {
    char unused;
};

#define WEFT_HANDLE_(T, role) __typeof__(__typeof__(T)(**)(struct role))
#define WEFT_ITEM_OF_(handle, role) __typeof__((*(handle))(*(struct role *)0))
#define WEFT_CHECKED_(handle, role) ((void)sizeof(WEFT_ITEM_OF_(handle, role)), (handle))
#define WEFT_ITEM_(handle, role, item) WEFT_POINTER_TO_(WEFT_ITEM_OF_(handle, role), item)
#define WEFT_ENDS_(sender, receiver)                                                               \
    (void *)(sender),                                                                              \
        WEFT_POINTER_TO_(weft_receiver(WEFT_ITEM_OF_(*(sender), weft_sender_)), receiver),         \
        sizeof(WEFT_ITEM_OF_(*(sender), weft_sender_)),                                            \
        __alignof__(WEFT_ITEM_OF_(*(sender), weft_sender_))

WEFT_API WEFT_MUST_USE int weft_oneshot_new_(void *sender, void *receiver, size_t size,
                                             size_t align, const weft_type *type);

WEFT_API WEFT_MUST_USE int weft_queue_new_(void *sender, void *receiver, size_t size, size_t align,
                                           bool is_unbounded, size_t capacity,
                                           const weft_type *type);
WEFT_API WEFT_MUST_USE int weft_broadcast_new_(void *sender, void *receiver, size_t size,
                                               size_t align, size_t capacity, void *initial,
                                               const weft_type *type, weft_copy_function *copy);
WEFT_API WEFT_MUST_USE weft_future_header *weft_transfer_(void *handle, void *item);
WEFT_API WEFT_MUST_USE int weft_try_transfer_(void *handle, void *item);
WEFT_API WEFT_MUST_USE void *weft_channel_clone_(void *handle);
WEFT_API WEFT_MUST_USE weft_future(size_t) weft_send_batch_(void *sender, void *items,
                                                            size_t count);
WEFT_API WEFT_MUST_USE weft_future(size_t) weft_recv_batch_(void *receiver, void *items,
                                                            size_t count);
WEFT_API WEFT_MUST_USE int weft_try_transfer_batch_(void *handle, void *items, size_t count,
                                                    size_t *moved);
WEFT_API WEFT_MUST_USE weft_future_header *weft_reserve_(void *sender);
WEFT_API WEFT_MUST_USE int weft_try_reserve_(void *sender, void *permit);
WEFT_API WEFT_MUST_USE int weft_send_reserved_(void *permit, void *item);
WEFT_API WEFT_MUST_USE void *weft_channel_subscribe_(void *sender);
WEFT_API WEFT_MUST_USE int weft_channel_latest_(void *receiver, void *item);
WEFT_API uint64_t weft_channel_missed_(void *receiver);

#endif
