/* Bounded, unbounded and oneshot channels. */
#include "harness.h"

static weft_context noop_context;
static weft_sender(token *) tx;
static weft_receiver(token *) rx;

static void close_both(void)
{
    weft_channel_close(weft_take(tx));
    weft_channel_close(weft_take(rx));
}

static void send_id(int id)
{
    token *item = token_new(id);
    ASSERT_OK(weft_try_send(tx, &item));
    ck_assert_ptr_null(item);
}

TEST(creation_fails_on_invalid_arguments_or_allocation_failure)
{
    weft_sender(char) small_tx;
    weft_receiver(char) small_rx;
    ASSERT_STATUS(weft_channel_bounded(&tx, &rx, 0, nullptr), -EINVAL);
    ASSERT_STATUS(weft_channel_bounded(&tx, &rx, SIZE_MAX / 4, nullptr), -EINVAL);
    ASSERT_STATUS(weft_channel_unbounded(&small_tx, &small_rx, token_type), -EINVAL);
    limit_allocations(0);
    ASSERT_STATUS(weft_channel_oneshot(&tx, &rx, nullptr), -ENOMEM);
    ck_assert(!tx && !rx && !small_tx && !small_rx);
}

TEST(a_full_channel_applies_backpressure_and_a_cancelled_send_keeps_its_item)
{
    ASSERT_OK(weft_channel_bounded(&tx, &rx, 2, token_type));
    send_id(1);
    send_id(2);
    token *items[] = {token_new(3), token_new(4)}, *received;
    struct probe first, second;
    ASSERT_STATUS(weft_try_send(tx, &items[0]), -EAGAIN);
    ASSERT_PENDING(PROBE(&first, weft_send(tx, &items[0]), nullptr));
    ASSERT_PENDING(PROBE(&second, weft_send(tx, &items[1]), nullptr));
    assert_swaps_wakers(&first, nullptr);

    ASSERT_OK(weft_poll(weft_recv(rx), &noop_context, &received));
    token_free(received);
    ck_assert(probe_is_woken(&first) && !probe_is_woken(&second));
    ASSERT_STATUS(probe_cancel(&first, nullptr), -ECANCELED);
    ASSERT_WOKEN(&second, nullptr, 0);
    ck_assert(items[0] && !items[1]);
    token_free(items[0]);
    close_both();
    ASSERT_EVENT_LOG("~1 ~3 ~2 ~4");
}

TEST(a_cancelled_receive_takes_nothing_and_forwards_its_wake)
{
    ASSERT_OK(weft_channel_unbounded(&tx, &rx, token_type));
    struct probe first, second;
    token *received;
    ASSERT_STATUS(weft_try_recv(rx, &received), -EAGAIN);
    ASSERT_PENDING(PROBE(&first, weft_recv(rx), nullptr));
    ASSERT_PENDING(PROBE(&second, weft_recv(rx), nullptr));
    assert_swaps_wakers(&first, nullptr);
    send_id(1);
    ck_assert(probe_is_woken(&first) && !probe_is_woken(&second));
    ASSERT_STATUS(probe_cancel(&first, nullptr), -ECANCELED);
    ASSERT_EVENT_LOG("");
    ASSERT_WOKEN(&second, nullptr, 0);
    ASSERT_EVENT_LOG("~1");
    close_both();
}

TEST(a_closed_channel_is_not_finished_while_an_item_is_reserved)
{
    ASSERT_OK(weft_channel_bounded(&tx, &rx, 4, token_type));
    struct probe overtaken, other;
    ASSERT_PENDING(PROBE(&overtaken, weft_recv(rx), nullptr));
    send_id(1);
    ASSERT_OK(weft_poll(weft_recv(rx), &noop_context, nullptr));
    ASSERT_WOKEN(&overtaken, nullptr, WEFT_PENDING);
    send_id(2);
    weft_channel_close(weft_take(tx));
    ASSERT_PENDING(PROBE(&other, weft_recv(rx), nullptr));
    ASSERT_STATUS(probe_cancel(&overtaken, nullptr), -ECANCELED);
    ASSERT_WOKEN(&other, nullptr, 0);
    ASSERT_STATUS(weft_poll(weft_recv(rx), &noop_context, nullptr), -EPIPE);
    close_both();
}

TEST(closing_the_last_sender_ends_the_receivers_after_the_items)
{
    ASSERT_OK(weft_channel_bounded(&tx, &rx, 1, token_type));
    weft_sender(token *) other = weft_channel_clone(tx);
    struct probe first, second;
    ASSERT_PENDING(PROBE(&first, weft_recv(rx), nullptr));
    ASSERT_PENDING(PROBE(&second, weft_recv(rx), nullptr));
    weft_channel_close(other);
    ck_assert(!probe_is_woken(&first));
    send_id(1);
    weft_channel_close(weft_take(tx));
    ASSERT_WOKEN(&first, nullptr, 0);
    ASSERT_WOKEN(&second, nullptr, -EPIPE);
    close_both();
}

TEST_ROUNDS(a_send_after_the_receiving_half_closes_keeps_its_item, 2)
{
    ASSERT_OK(weft_channel_bounded(&tx, &rx, 1, token_type));
    send_id(1);
    token *item = token_new(2);
    struct probe sender;
    ASSERT_PENDING(PROBE(&sender, weft_send(tx, &item), nullptr));
    if (round) {
        weft_channel_shut(rx);
        ASSERT_OK(weft_poll(weft_recv(rx), &noop_context, nullptr));
        ASSERT_STATUS(weft_poll(weft_recv(rx), &noop_context, nullptr), -EPIPE);
    } else {
        weft_channel_close(weft_take(rx));
    }
    ASSERT_EVENT_LOG("~1");
    ASSERT_WOKEN(&sender, nullptr, -EPIPE);
    ASSERT_STATUS(weft_poll(weft_send(tx, &item), &noop_context, nullptr), -EPIPE);
    ASSERT_STATUS(weft_try_send(tx, &item), -EPIPE);
    token_free(item);
    close_both();
}

struct request {
    weft_sender(struct request *) reply_to;
};

static void request_free(struct request *request)
{
    weft_channel_close(request->reply_to);
}

WEFT_DEFINE_TYPE(request_type, struct request *, request_free);

TEST(an_undelivered_item_may_hold_a_sender_of_its_own_channel)
{
    struct request request, *item = &request;
    weft_receiver(struct request *) receiver;
    ASSERT_OK(weft_channel_unbounded(&request.reply_to, &receiver, &request_type));
    ASSERT_OK(weft_try_send(request.reply_to, &item));
    weft_channel_close(receiver);
}

TEST(a_oneshot_delivers_one_item_or_epipe)
{
    struct probe receiver;
    token *extra = token_new(2);
    ASSERT_OK(weft_channel_oneshot(&tx, &rx, token_type));
    ASSERT_PENDING(PROBE(&receiver, weft_recv(rx), nullptr));
    assert_swaps_wakers(&receiver, nullptr);
    send_id(1);
    ASSERT_STATUS(weft_poll(weft_send(tx, &extra), &noop_context, nullptr), -EPIPE);
    ASSERT_WOKEN(&receiver, nullptr, 0);
    ASSERT_STATUS(weft_poll(weft_recv(rx), &noop_context, nullptr), -EPIPE);
    close_both();

    ASSERT_OK(weft_channel_oneshot(&tx, &rx, token_type));
    ASSERT_PENDING(PROBE(&receiver, weft_recv(rx), nullptr));
    weft_channel_close(weft_take(tx));
    ASSERT_WOKEN(&receiver, nullptr, -EPIPE);
    close_both();

    ASSERT_OK(weft_channel_oneshot(&tx, &rx, token_type));
    ASSERT_OK(weft_poll(weft_send(tx, &extra), &noop_context, nullptr));
    close_both();
    ASSERT_EVENT_LOG("~1 ~2");
}

TEST(a_permit_reserves_a_slot_and_keeps_the_channel_open)
{
    ASSERT_OK(weft_channel_bounded(&tx, &rx, 2, token_type));
    weft_permit(token *) used, returned, third;
    token *item = token_new(1);
    ASSERT_OK(weft_poll(weft_reserve(tx), &noop_context, nullptr));
    ASSERT_OK(weft_poll(weft_reserve(tx), &noop_context, &used));
    ASSERT_OK(weft_try_reserve(tx, &returned));
    ASSERT_STATUS(weft_try_send(tx, &item), -EAGAIN);
    struct probe reserver, receiver;
    ASSERT_PENDING(PROBE(&reserver, weft_reserve(tx), (void *)&third));
    weft_channel_close(returned);
    ASSERT_WOKEN(&reserver, (void *)&third, 0);

    weft_channel_close(weft_take(tx));
    ASSERT_PENDING(PROBE(&receiver, weft_recv(rx), nullptr));
    ASSERT_OK(weft_send_reserved(used, &item));
    ASSERT_WOKEN(&receiver, nullptr, 0);
    close_both();
    item = token_new(2);
    ASSERT_STATUS(weft_send_reserved(third, &item), -EPIPE);
    token_free(item);
}

struct aligned_item {
    alignas(32) int number;
    char padding[70];
};

TEST_ROUNDS(batches_keep_their_order_around_the_ring_and_as_it_grows, 2)
{
    weft_sender(struct aligned_item) out;
    weft_receiver(struct aligned_item) in;
    ASSERT_OK(round ? weft_channel_unbounded(&out, &in, nullptr)
                    : weft_channel_bounded(&out, &in, 13, nullptr));
    struct aligned_item items[20];
    size_t transferred_count;
    ASSERT_STATUS(weft_poll(weft_send_batch(out, items, 0), &noop_context, &transferred_count),
                  -EINVAL);
    ASSERT_STATUS(weft_try_recv_batch(in, items, 0, &transferred_count), -EINVAL);

    uint64_t seed = 5;
    int sent = 0, received = 0;
    for (int iteration = 0; iteration < 2000; iteration++) {
        size_t count = 1 + next_random(&seed) % 20;
        for (size_t i = 0; i < count; i++)
            items[i].number = sent + (int)i + 1;
        ASSERT_OK(iteration % 2 ? weft_try_send_batch(out, items, count, &transferred_count)
                                : weft_poll(weft_send_batch(out, items, count), &noop_context,
                                            &transferred_count));
        size_t free_slots = round ? count : (size_t)(13 - sent + received);
        ck_assert(transferred_count == (count < free_slots ? count : free_slots) &&
                  !items[transferred_count - 1].number);
        sent += (int)transferred_count;

        count = 1 + next_random(&seed) % 18;
        ASSERT_OK(iteration % 3 ? weft_try_recv_batch(in, items, count, &transferred_count)
                                : weft_poll(weft_recv_batch(in, items, count), &noop_context,
                                            &transferred_count));
        ck_assert(transferred_count == count || received + (int)transferred_count == sent);
        for (size_t i = 0; i < transferred_count; i++)
            ASSERT_STATUS(items[i].number, ++received);
    }
    weft_channel_close(out);
    weft_channel_close(in);
}

TEST(an_unbounded_channel_reports_enomem_and_shrinks_when_empty)
{
    weft_sender(long) out;
    weft_receiver(long) in;
    ASSERT_OK(weft_channel_unbounded(&out, &in, nullptr));
    long baseline = get_live_byte_count(), sent = 0, item;
    for (; sent < 1000000; sent++)
        ASSERT_OK(weft_try_send(out, &(long){sent}));
    limit_allocations(0);
    for (item = sent; weft_try_send(out, &item) == 0;)
        item = ++sent;
    ASSERT_STATUS(weft_try_send(out, &item), -ENOMEM);
    ck_assert_int_eq(item, sent);
    for (long i = 0; i < sent; i++)
        ASSERT_OK(weft_try_recv(in, &item) || item != i);
    ASSERT_STATUS(weft_try_recv(in, &item), -EAGAIN);
    weft_trim_memory();
    ck_assert_int_eq(get_live_byte_count(), baseline);
    weft_channel_close(out);
    weft_channel_close(in);
}

static int closed_id_count;

static void close_id(long)
{
    closed_id_count++;
}

WEFT_DEFINE_TYPE(id_type, long, close_id);

static WEFT_ASYNC(void, send_argument,
                  ((weft_sender(long), out, weft_channel_close), (long, id, close_id)))
{
    WEFT_TRY(weft_send(my->out, &my->id));
}
WEFT_END

TEST_ROUNDS(an_argument_of_zero_that_is_sent_is_destroyed_once, 2)
{
    weft_sender(long) out;
    weft_receiver(long) in;
    ASSERT_OK(round ? weft_channel_oneshot(&out, &in, &id_type)
                    : weft_channel_bounded(&out, &in, 1, &id_type));
    ASSERT_OK(weft_wait(send_argument(out, 0), nullptr));
    weft_channel_close(in);
    ck_assert_int_eq(closed_id_count, 1);
}

WEFT_DEFINE_TYPE(handle_type, void *, weft_channel_close);

static void close_a_chain(void)
{
    void *head = nullptr;
    for (int i = 0; i < scale_count(100000); i++) {
        weft_sender(void *) out;
        weft_receiver(void *) in;
        ASSERT_OK(i % 2 ? weft_channel_oneshot(&out, &in, &handle_type)
                        : weft_channel_bounded(&out, &in, 1, &handle_type));
        ASSERT_OK(weft_try_send(out, &head));
        weft_channel_close(out);
        head = (void *)in;
    }
    weft_channel_close(head);
}

TEST(a_long_chain_of_undelivered_receivers_closes_on_a_small_stack)
{
    run_on_small_stack(close_a_chain);
}

/* ---- Races ---- */

static WEFT_ASYNC(void, send_reply, ((weft_sender(token *), out, weft_channel_close)),
                  ((token *, item, token_free)))
{
    my->item = token_new(0);
    WEFT_TRY(weft_send(my->out, &my->item));
}
WEFT_END

TEST_THREADED(a_oneshots_send_races_with_its_receive_and_close)
{
    for (int i = 0; i < scale_count(30000); i++) {
        ASSERT_OK(weft_channel_oneshot(&tx, &rx, token_type));
        weft_task_detach(weft_spawn_on(runtime, send_reply(tx)));
        token *item;
        if (i % 3 == 0)
            ASSERT_OK(weft_wait(weft_recv(rx), nullptr));
        else if (i % 3 == 1 && weft_try_recv(rx, &item) == 0)
            token_free(item);
        weft_channel_close(rx);
    }
}

constexpr int PRODUCER_COUNT = 4;
constexpr int CONSUMER_COUNT = 3;
static atomic_long sent_count, received_count, destroyed_count;

struct message {
    int producer, number;
    token *content;
};

static void message_destroy(struct message message)
{
    destroyed_count++;
    token_free(message.content);
}

WEFT_DEFINE_TYPE(message_type, struct message, message_destroy);

static WEFT_ASYNC(void, produce,
                  ((weft_sender(struct message), out, weft_channel_close), (int, id), (int, count)),
                  struct message message; int i;)
{
    while (my->i < my->count) {
        my->message = (struct message){my->id, ++my->i, token_new(0)};
        WEFT_TRY(weft_send(my->out, &my->message));
        sent_count++;
    }
}
WEFT_FINALLY
{
    if (my->message.content)
        token_free(my->message.content);
}
WEFT_END

static WEFT_ASYNC(void, consume,
                  ((weft_receiver(struct message), in, weft_channel_close), (int, receive_limit)),
                  weft_slot(struct message) slot; int latest[PRODUCER_COUNT];)
{
    while (my->receive_limit--) {
        if (my->receive_limit % 2)
            WEFT_TRY(weft_into(&my->slot, weft_recv(my->in)));
        else
            WEFT_TRY(weft_select(weft_into(&my->slot, weft_recv(my->in)), weft_yield()));
        if (my->slot.ok) {
            received_count++;
            token_free(my->slot.value.content);
            ASSERT_OK(my->slot.value.number <= my->latest[my->slot.value.producer]);
            my->latest[my->slot.value.producer] = my->slot.value.number;
        }
    }
}
WEFT_END

static void *wait_on_thread(void *future)
{
    int status = weft_wait((weft_future(void))future, nullptr);
    ck_assert(status == 0 || status == -EPIPE);
    return nullptr;
}

/* Distributes producers and consumers over two runtimes and non-worker threads. A negative
 * `receive_limit` means no limit. */
static void run_producers_and_consumers(weft_runtime *runtimes[2], size_t capacity, int count,
                                        int receive_limit)
{
    weft_sender(struct message) out;
    weft_receiver(struct message) in;
    ASSERT_OK(capacity ? weft_channel_bounded(&out, &in, capacity, &message_type)
                       : weft_channel_unbounded(&out, &in, &message_type));
    weft_future(void) futures[PRODUCER_COUNT + CONSUMER_COUNT];
    pthread_t threads[PRODUCER_COUNT + CONSUMER_COUNT];
    for (int i = 0; i < PRODUCER_COUNT + CONSUMER_COUNT; i++) {
        weft_future(void) future = i < PRODUCER_COUNT
                                       ? produce(weft_channel_clone(out), i, count)
                                       : consume(weft_channel_clone(in), receive_limit);
        futures[i] = i % 3 ? weft_spawn_on(runtimes[i % 2], future) : future;
    }
    weft_channel_close(out);
    weft_channel_close(in);
    for (int i = 0; i < PRODUCER_COUNT + CONSUMER_COUNT; i++)
        threads[i] = start_thread(wait_on_thread, (void *)futures[i]);
    for (int i = 0; i < PRODUCER_COUNT + CONSUMER_COUNT; i++)
        pthread_join(threads[i], nullptr);
}

TEST_ROUNDS(each_item_is_received_kept_or_destroyed_exactly_once, 4)
{
    size_t capacity = (size_t[]){0, 1, 3, 64}[round];
    weft_runtime *runtimes[] = {new_runtime(1), new_runtime(3)};
    run_producers_and_consumers(runtimes, capacity, 10000, -1);
    ck_assert(received_count == PRODUCER_COUNT * 10000L && destroyed_count == 0);
    for (int receive_limit = 0; receive_limit < 100; receive_limit++) {
        run_producers_and_consumers(runtimes, capacity, 50, receive_limit);
        ck_assert(sent_count == received_count + destroyed_count && get_live_token_count() == 0);
    }
    weft_runtime_destroy(runtimes[0]);
    weft_runtime_destroy(runtimes[1]);
}
