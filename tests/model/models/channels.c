/* Each item is received, kept by its sender or destroyed exactly once, and the last handle frees
 * the channel. */
#include "model.h"

#include "base/atomic.h"

static weft_sender(box) sender;
static weft_receiver(box) receiver;
static SHARED(int) balance; /* the sum of the sent values minus that of the received ones */

static void send_value(int value)
{
    box item = box_new(value);
    int status = model_choose(2) ? weft_try_send(sender, &item) : -EAGAIN;
    if (status == -EAGAIN)
        status = run_to_completion(weft_send(sender, &item), nullptr);
    CHECK(status == 0 ? !item : status == -EPIPE && box_take(item) == value);
    shared_add(&balance, status == 0 ? value : 0, relaxed);
}

/* Consumes a received item. Returns its value, or `status` if that is an error. */
static int record_receive(int status, box *item)
{
    int value = status == 0 ? box_take(*item) : status;
    shared_sub(&balance, status == 0 ? value : 0, relaxed);
    return value;
}

static int receive_value(void)
{
    box item;
    int status = model_choose(2) ? weft_try_recv(receiver, &item) : -EAGAIN;
    return record_receive(
        status == -EAGAIN ? run_to_completion(weft_recv(receiver), &item) : status, &item);
}

static void close_sender(void)
{
    weft_channel_close(sender);
}

static void close_receiver(void)
{
    weft_channel_close(receiver);
}

static void send_one(void)
{
    send_value(1);
    close_sender();
}

static void send_three(void)
{
    for (int value = 1; value <= 3; value++)
        send_value(value);
    close_sender();
}

static void receive_in_order(void)
{
    for (int value = 1; value <= 3; value++)
        CHECK(receive_value() == value);
    CHECK(receive_value() == -EPIPE);
    close_receiver();
}

static void receive_all(void)
{
    while (receive_value() != -EPIPE) {
    }
    close_receiver();
}

static void receive_then_cancel(void)
{
    box item;
    record_receive(poll_then_cancel(weft_recv(receiver), &item), &item);
    close_receiver();
}

/* ---- Queues ---- */

static void make_queue(void)
{
    unsigned capacity = model_choose(3);
    CHECK((capacity ? weft_channel_bounded(&sender, &receiver, capacity, &box_type)
                    : weft_channel_unbounded(&sender, &receiver, &box_type)) == 0);
}

MODEL(queue_keeps_order, .runs = 4000, .preemptions = 1)
{
    make_queue();
    IN_PARALLEL(send_three, receive_in_order);
}

MODEL(queue_loses_nothing_to_a_cancellation, .runs = 4000)
{
    make_queue();
    CHECK(weft_channel_clone(sender) == sender && weft_channel_clone(receiver) == receiver);
    IN_PARALLEL(send_three, send_one, receive_then_cancel, receive_all);
    CHECK(shared_load(&balance, relaxed) == 0);
}

MODEL(queue_send_races_with_closing_the_last_receiver, .runs = 3000)
{
    make_queue();
    CHECK(weft_channel_clone(sender) == sender);
    IN_PARALLEL(send_three, send_one, receive_then_cancel);
}

/* ---- Oneshots ---- */

static void make_oneshot(void)
{
    CHECK(weft_channel_oneshot(&sender, &receiver, &box_type) == 0);
}

MODEL(oneshot_delivers, .runs = 3000, .preemptions = 2)
{
    make_oneshot();
    IN_PARALLEL(send_one, receive_all);
    CHECK(shared_load(&balance, relaxed) == 0);
}

MODEL(oneshot_is_freed_by_its_last_handle, .runs = 8000, .preemptions = 1)
{
    make_oneshot();
    CHECK(weft_channel_clone(receiver) == receiver);
    IN_PARALLEL(model_choose(2) ? send_one : close_sender,
                model_choose(2) ? receive_then_cancel : close_receiver, close_receiver);
}

/* ---- Broadcasts ---- */

static int copy_box(void *copy, const void *item)
{
    model_step();
    *(box *)copy = box_new(**(const box *)item);
    return 0;
}

MODEL(broadcast_item_outlives_a_concurrent_copy, .runs = 3000)
{
    CHECK(weft_channel_broadcast(&sender, &receiver, 1, &box_type, copy_box) == 0);
    IN_PARALLEL(send_three, receive_all);
}
