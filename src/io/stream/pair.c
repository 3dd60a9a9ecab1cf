/* Two streams that are connected in memory, by a ring buffer in each direction. */
#include "io/stream/stream.h"
#include "sync/wait_queue.h"

#include <stdckdint.h>

struct pair_end {
    weft_stream stream;
    struct stream_pair *pair;
    struct pair_end *peer;

    /* Guarded by the pair's lock. */
    char *ring; /* the bytes that this end has yet to read */
    size_t ring_start;
    size_t ring_size;
    struct wait_queue readers; /* includes waits for a hang-up */
    struct wait_queue writers;
    bool is_write_closed;
    bool is_interrupted;
    bool is_destroyed;
};

struct stream_pair {
    size_t capacity; /* of each ring */
    struct lock lock;
    struct pair_end ends[2];
    size_t storage_size;
    char storage[] __attribute__((counted_by(storage_size)));
};

/* Returns a byte count, an error, or -EAGAIN to wait for a state change. */
typedef ssize_t try_function(struct pair_end *end, const struct iovec *parts, size_t count);

static size_t wrap_index(const struct stream_pair *pair, size_t index)
{
    DEBUG_ASSERT(index < 2 * pair->capacity);
    return index - (index >= pair->capacity ? pair->capacity : 0);
}

static ssize_t try_read(struct pair_end *end, const struct iovec *parts, size_t)
{
    ASSERT_LOCK_HELD(&end->pair->lock);
    if (!end->ring_size)
        return end->peer->is_write_closed ? 0 : -EAGAIN;
    size_t size = MIN(MIN(parts->iov_len, end->ring_size), MAX_LOCKED_COPY_SIZE);
    size_t before_wrap = MIN(size, end->pair->capacity - end->ring_start);
    memcpy(parts->iov_base, end->ring + end->ring_start, before_wrap);
    if (size > before_wrap)
        memcpy((char *)parts->iov_base + before_wrap, end->ring, size - before_wrap);
    end->ring_size -= size;
    /* An empty ring restarts at index 0, which is likely to be in the CPU cache. */
    end->ring_start = end->ring_size ? wrap_index(end->pair, end->ring_start + size) : 0;
    return (ssize_t)size;
}

static ssize_t try_write(struct pair_end *end, const struct iovec *parts, size_t count)
{
    ASSERT_LOCK_HELD(&end->pair->lock);
    struct pair_end *peer = end->peer;
    size_t capacity = end->pair->capacity;
    if (end->is_write_closed || peer->is_destroyed)
        return -EPIPE;
    size_t previous_size = peer->ring_size;
    size_t max_size = MIN(capacity, previous_size + MAX_LOCKED_COPY_SIZE);
    for (size_t i = 0; i < count; i++) {
        size_t size = MIN(parts[i].iov_len, max_size - peer->ring_size);
        if (!size)
            continue;
        size_t tail = wrap_index(end->pair, peer->ring_start + peer->ring_size);
        size_t before_wrap = MIN(size, capacity - tail);
        memcpy(peer->ring + tail, parts[i].iov_base, before_wrap);
        if (size > before_wrap)
            memcpy(peer->ring, (char *)parts[i].iov_base + before_wrap, size - before_wrap);
        peer->ring_size += size;
    }
    DEBUG_ASSERT(peer->ring_size <= capacity);
    return peer->ring_size > previous_size ? (ssize_t)(peer->ring_size - previous_size) : -EAGAIN;
}

static ssize_t check_hang_up(struct pair_end *end, const struct iovec *, size_t)
{
    ASSERT_LOCK_HELD(&end->pair->lock);
    return end->peer->is_write_closed ? 0 : -EAGAIN;
}

struct operation {
    struct waiter waiter;
    struct pair_end *end;
    try_function *function;
    const struct iovec *parts;
    size_t count;
    struct iovec read_part;
};

static struct wait_queue *get_wait_queue(const struct operation *operation)
{
    return operation->function == try_write ? &operation->end->writers : &operation->end->readers;
}

static ALWAYS_INLINE int try_operation(struct waiter *waiter, void *result, struct wake_list *wakes)
{
    struct operation *operation = (struct operation *)waiter;
    struct pair_end *end = operation->end;
    ssize_t size = operation->function(end, operation->parts, operation->count);
    if (size == -EAGAIN)
        return end->is_interrupted ? -EBADF : WEFT_PENDING;
    if (size > 0)
        wait_queue_wake_all(operation->function == try_write ? &end->peer->readers
                                                             : &end->peer->writers,
                            WAITER_NOTIFIED, wakes);
    if (size >= 0 && operation->function != check_hang_up)
        *(size_t *)result = (size_t)size;
    return (int)MIN(size, 0);
}

static int operation_poll(void *self, weft_context *cx, void *result)
{
    struct operation *operation = self;
    int status = waiter_poll(self, &operation->end->pair->lock, get_wait_queue(operation),
                             try_operation, operation->function == try_write, cx, result);
    return status == 0 ? leaf_succeed(operation, sizeof *operation) : status;
}

static void operation_destroy(void *self)
{
    struct operation *operation = self;
    waiter_deregister(self, &operation->end->pair->lock, get_wait_queue(operation), nullptr);
}

#define OPERATION_VTABLE(...)                                                                      \
    {.poll = operation_poll,                                                                       \
     .self = WEFT_TYPE(struct operation, operation_destroy),                                       \
     .name = "a wait for a stream pair",                                                           \
     __VA_ARGS__}
static const weft_future_vtable transfer_vtable =
    OPERATION_VTABLE(.result = WEFT_TYPE(size_t, nullptr));
static const weft_future_vtable hang_up_vtable = OPERATION_VTABLE();

static struct operation *operation_new(weft_stream *end, try_function *function,
                                       const struct iovec *parts, size_t count)
{
    struct operation *operation =
        waiter_new(function == check_hang_up ? &hang_up_vtable : &transfer_vtable, end);
    if (likely(operation)) {
        operation->function = function;
        operation->parts = parts ? parts : &operation->read_part;
        operation->count = count;
    }
    return operation;
}

static weft_future(size_t) pair_read(weft_stream *self, void *buffer, size_t size)
{
    struct operation *operation = operation_new(self, try_read, nullptr, 1);
    if (likely(operation))
        operation->read_part = (struct iovec){buffer, size};
    return WEFT_TYPED_(size_t, operation);
}

static weft_future(size_t) pair_write(weft_stream *self, const struct iovec *parts, size_t count)
{
    return WEFT_TYPED_(size_t, operation_new(self, try_write, parts, count));
}

static weft_future(void) pair_hung_up(weft_stream *self)
{
    return WEFT_TYPED_(void, operation_new(self, check_hang_up, nullptr, 0));
}

/* Sets one of the flags of `end`, and wakes every waiter. Returns true if both ends are destroyed.
 * After destroying only one, the caller must not access the pair: the peer may free it. */
static bool set_flag_and_wake(struct pair_end *end, bool *flag, bool value)
{
    struct stream_pair *pair = end->pair;
    struct wake_list wakes;
    lock_with_wake_list(&pair->lock, &wakes);
    DEBUG_ASSERT(!end->is_destroyed);
    *flag = value;
    end->is_write_closed |= end->is_destroyed;
    for (size_t i = 0; i < 2; i++) {
        wait_queue_wake_all(&pair->ends[i].readers, WAITER_NOTIFIED, &wakes);
        wait_queue_wake_all(&pair->ends[i].writers, WAITER_NOTIFIED, &wakes);
    }
    bool are_both_destroyed = end->is_destroyed && end->peer->is_destroyed;
    unlock_and_wake(&pair->lock, &wakes);
    return are_both_destroyed;
}

static WEFT_ASYNC(void, pair_half_close, ((weft_stream *, self)))
{
    struct pair_end *end = (struct pair_end *)my->self;
    set_flag_and_wake(end, &end->is_write_closed, true);
}
WEFT_END

static void pair_set_interrupted(weft_stream *self, bool is_interrupted)
{
    struct pair_end *end = (struct pair_end *)self;
    set_flag_and_wake(end, &end->is_interrupted, is_interrupted);
}

static void pair_destroy(weft_stream *self)
{
    struct pair_end *end = (struct pair_end *)self;
    struct stream_pair *pair = end->pair;
    if (set_flag_and_wake(end, &end->is_destroyed, true))
        block_free(pair, sizeof *pair + pair->storage_size, alignof(struct stream_pair));
}

int weft_stream_pair(weft_stream **a, weft_stream **b, size_t capacity)
{
    static const weft_stream_vtable vtable = {
        .read = pair_read,
        .write = pair_write,
        .half_close = pair_half_close,
        .hung_up = pair_hung_up,
        .set_interrupted = pair_set_interrupted,
        .destroy = pair_destroy,
    };
    *a = *b = nullptr;
    if (!capacity)
        return -EINVAL;
    size_t storage_size;
    ptrdiff_t block_size;
    if (ckd_mul(&storage_size, capacity, 2) ||
        ckd_add(&block_size, storage_size, sizeof(struct stream_pair)))
        return -ENOMEM;
    struct stream_pair *pair = block_alloc((size_t)block_size, alignof(struct stream_pair));
    if (!pair)
        return -ENOMEM;
    *pair = (struct stream_pair){.capacity = capacity, .storage_size = storage_size};
    for (size_t i = 0; i < 2; i++)
        pair->ends[i] = (struct pair_end){
            .pair = pair, .peer = &pair->ends[!i], .ring = pair->storage + i * capacity};
    *a = weft__stream_init_counting(&pair->ends[0].stream, &vtable);
    *b = weft__stream_init_counting(&pair->ends[1].stream, &vtable);
    return 0;
}
