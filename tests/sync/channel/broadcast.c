/* Broadcast and watch channels. */
#include "harness.h"

static weft_context noop_context;
static weft_sender(token *) tx;
static weft_receiver(token *) rx;

/* The token's id is negated, so that freeing it logs nothing. */
static int send_id(int id)
{
    token *item = token_new(-id);
    int status = weft_poll(weft_send(tx, &item), &noop_context, nullptr);
    ck_assert((status == 0) == !item);
    if (item)
        token_free(item);
    return status;
}

static int consume_id(int status, token **item)
{
    if (status < 0)
        return status;
    int id = -(*item)->id;
    token_free(*item);
    return id;
}

static int receive_id(weft_receiver(token *) receiver)
{
    token *item;
    return consume_id(weft_try_recv(receiver, &item), &item);
}

TEST(every_receiver_gets_every_item_sent_after_its_creation)
{
    ASSERT_OK(weft_channel_broadcast(&tx, &rx, 4, token_type, token_copy));
    struct probe waiter;
    ASSERT_PENDING(PROBE(&waiter, weft_recv(rx), nullptr));
    assert_swaps_wakers(&waiter, nullptr);
    ASSERT_OK(send_id(1));
    ck_assert(probe_is_woken(&waiter));
    ASSERT_STATUS(probe_cancel(&waiter, nullptr), -ECANCELED);
    weft_receiver(token *) clone = weft_channel_clone(rx), subscriber = weft_channel_subscribe(tx);
    ASSERT_OK(send_id(2));
    ck_assert(receive_id(rx) == 1 && receive_id(clone) == 1 && receive_id(subscriber) == 2);

    ASSERT_PENDING(PROBE(&waiter, weft_recv(subscriber), nullptr));
    weft_channel_close(tx);
    ASSERT_WOKEN(&waiter, nullptr, -EPIPE);
    ASSERT_STATUS(receive_id(rx), 2);
    ASSERT_STATUS(receive_id(rx), -EPIPE);
    weft_channel_close(rx);
    weft_channel_close(clone);
    weft_channel_close(subscriber);
}

TEST(a_lagging_receiver_gets_eoverflow)
{
    ASSERT_OK(weft_channel_broadcast(&tx, &rx, 3, token_type, token_copy));
    for (int id = 1; id <= 10; id++)
        ASSERT_OK(send_id(id));
    ck_assert_int_eq(get_live_token_count(), 3);
    ASSERT_STATUS(weft_poll(weft_recv(rx), &noop_context, nullptr), -EOVERFLOW);
    ck_assert_uint_eq(weft_channel_missed(rx), 7);
    for (int id = 8; id <= 10; id++)
        ASSERT_STATUS(receive_id(rx), id);
    ASSERT_STATUS(receive_id(rx), -EAGAIN);

    weft_channel_close(rx);
    ASSERT_STATUS(send_id(11), -EPIPE);
    rx = weft_channel_subscribe(tx);
    ASSERT_OK(send_id(12));
    weft_channel_shut(rx);
    ASSERT_STATUS(send_id(13), -EPIPE);
    ASSERT_STATUS(receive_id(rx), 12);
    weft_channel_close(rx);
    weft_channel_close(tx);
}

TEST(a_watch_delivers_only_the_latest_value)
{
    token *item = token_new(-1);
    ASSERT_OK(weft_channel_watch(&tx, &rx, &item, token_type, token_copy));
    ck_assert_ptr_null(item);
    ASSERT_STATUS(receive_id(rx), -EAGAIN);
    ASSERT_STATUS(consume_id(weft_channel_latest(rx, &item), &item), 1);

    struct probe waiter;
    ASSERT_PENDING(PROBE(&waiter, weft_recv(rx), (void *)&item));
    ASSERT_OK(send_id(2));
    ASSERT_OK(send_id(3));
    ASSERT_WOKEN(&waiter, (void *)&item, 0);
    ASSERT_STATUS(consume_id(0, &item), 3);
    ASSERT_OK(send_id(4));
    ASSERT_STATUS(consume_id(weft_channel_latest(rx, &item), &item), 4);
    weft_channel_close(tx);
    ASSERT_STATUS(receive_id(rx), -EPIPE);
    ASSERT_STATUS(consume_id(weft_channel_latest(rx, &item), &item), 4);
    weft_channel_close(rx);
}

static bool should_copy_fail;

/* It acquires the channel's lock, so it would deadlock if called under that lock. */
static int fallible_copy(void *copy, const void *item)
{
    weft_channel_close(weft_channel_clone(tx));
    return should_copy_fail ? -ENOMEM : token_copy(copy, item);
}

TEST(misuse_and_failures_are_errors_that_lose_nothing)
{
    ASSERT_STATUS(weft_channel_broadcast(&tx, &rx, 0, nullptr, nullptr), -EINVAL);
    ASSERT_STATUS(weft_channel_broadcast(&tx, &rx, 1, token_type, nullptr), -EINVAL);
    token *item = token_new(-1);
    int status = -ENOMEM;
    for (long allocation_limit = 0; status == -ENOMEM; allocation_limit++) {
        ck_assert_ptr_nonnull(item);
        weft_trim_memory();
        limit_allocations(allocation_limit);
        status = weft_channel_watch(&tx, &rx, &item, token_type, fallible_copy);
    }
    limit_allocations(NO_LIMIT);
    size_t transferred_count;
    ASSERT_STATUS(weft_poll(weft_reserve(tx), &noop_context, nullptr), -ENOTSUP);
    ASSERT_STATUS(weft_poll(weft_recv_batch(rx, &item, 1), &noop_context, nullptr), -ENOTSUP);
    ASSERT_STATUS(weft_try_send_batch(tx, &item, 1, &transferred_count), -ENOTSUP);

    ASSERT_OK(send_id(2));
    should_copy_fail = true;
    ASSERT_STATUS(receive_id(rx), -ENOMEM);
    should_copy_fail = false;
    ASSERT_STATUS(receive_id(rx), 2);
    weft_channel_close(rx);
    weft_channel_close(tx);
}

constexpr int ITEM_COUNT = 20000;
constexpr int RECEIVER_COUNT = 6;

static WEFT_ASYNC(void, receive_until_closed, ((weft_receiver(token *), in, weft_channel_close)),
                  token *item; int status; uint64_t received;)
{
    for (;;) {
        WEFT_AWAIT(my->status, my->item, weft_recv(my->in));
        if (my->status == -EPIPE)
            break;
        if (my->status != -EOVERFLOW)
            ASSERT_STATUS(consume_id(my->status, &my->item),
                          (int)(++my->received + weft_channel_missed(my->in)));
    }
    ck_assert_uint_eq(my->received + weft_channel_missed(my->in), ITEM_COUNT);
}
WEFT_END

TEST_THREADED(each_item_is_received_or_counted_as_missed)
{
    ASSERT_OK(weft_channel_broadcast(&tx, &rx, 16, token_type, token_copy));
    weft_future(void) receivers[RECEIVER_COUNT];
    for (int i = 0; i < RECEIVER_COUNT; i++)
        receivers[i] = weft_spawn_on(runtime, receive_until_closed(weft_channel_clone(rx)));
    for (int id = 1; id <= ITEM_COUNT; id++)
        ASSERT_OK(send_id(id));
    weft_channel_close(tx);
    weft_channel_close(rx);
    ASSERT_OK(weft_wait(weft_try_join_all(receivers, RECEIVER_COUNT, nullptr), nullptr));
}
