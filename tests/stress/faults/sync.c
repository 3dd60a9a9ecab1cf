/* Channels, locks and events. */
#include "sweep.h"

constexpr int OVER_RING_CAPACITY = 40;

static WEFT_ASYNC(void, send_all,
                  ((weft_sender(token *), sender, weft_channel_close), (int, count)),
                  ((token *, next, token_free)),
                  int number, status;)
{
    for (; my->number < my->count; my->number++) {
        my->next = token_new(-my->number);
        AWAIT_WITH_RETRY(weft_send(my->sender, &my->next));
        EXPECT(!my->next);
    }
}
WEFT_END

static WEFT_ASYNC(void, receive_all,
                  ((weft_receiver(token *), receiver, weft_channel_close), (int, count)),
                  token *next; int number, status;)
{
    for (; my->number < my->count; my->number++) {
        AWAIT_WITH_RETRY(my->next, weft_recv(my->receiver));
        EXPECT_EQUAL(my->next->id, -my->number);
        token_free(my->next);
    }
}
WEFT_END

#define CHANNEL_ENDS                                                                               \
    (weft_sender(token *), sender, weft_channel_close),                                            \
        (weft_receiver(token *), receiver, weft_channel_close)

static WEFT_ASYNC(void, use_queue_channels, (), (CHANNEL_ENDS))
{
    WEFT_CHECK(weft_channel_bounded(&my->sender, &my->receiver, 1, token_type));
    WEFT_TRY(
        weft_try_join(receive_all(weft_take(my->receiver), 3), send_all(weft_take(my->sender), 3)));
    WEFT_CHECK(weft_channel_oneshot(&my->sender, &my->receiver, token_type));
    WEFT_TRY(
        weft_try_join(receive_all(weft_take(my->receiver), 1), send_all(weft_take(my->sender), 1)));
}
WEFT_END
SWEEP(use_queue_channels, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, grow_unbounded_channel, (), (CHANNEL_ENDS, (token *, next, token_free)),
                  weft_permit(token *) permit; token *batch[OVER_RING_CAPACITY]; size_t count;)
{
    WEFT_CHECK(weft_channel_unbounded(&my->sender, &my->receiver, token_type));
    WEFT_TRY(my->permit, weft_reserve(my->sender));
    my->next = token_new(0);
    EXPECT_OK(weft_send_reserved(my->permit, &my->next));
    for (int number = 1; number < OVER_RING_CAPACITY; number++) {
        my->next = token_new(-number);
        while (recover_from_error(weft_try_send(my->sender, &my->next))) {
        }
    }
    WEFT_TRY(my->count, weft_recv_batch(my->receiver, my->batch, OVER_RING_CAPACITY));
    EXPECT_EQUAL(my->count, OVER_RING_CAPACITY);
    for (int number = 0; number < OVER_RING_CAPACITY; number++) {
        EXPECT_EQUAL(my->batch[number]->id, -number);
        token_free(my->batch[number]);
    }
}
WEFT_END
SWEEP(grow_unbounded_channel, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, use_broadcast_channels, (),
                  (CHANNEL_ENDS, (weft_receiver(token *), other, weft_channel_close),
                   (token *, value, token_free)))
{
    WEFT_CHECK(weft_channel_broadcast(&my->sender, &my->receiver, 2, token_type, token_copy));
    my->other = weft_channel_subscribe(my->sender);
    WEFT_CHECK(my->other ? 0 : -ENOMEM);
    WEFT_TRY(
        weft_try_join(receive_all(weft_take(my->receiver), 2), send_all(weft_take(my->sender), 2)));
    WEFT_TRY(receive_all(weft_take(my->other), 2));

    my->value = token_new(-1);
    WEFT_CHECK(weft_channel_watch(&my->sender, &my->receiver, &my->value, token_type, token_copy));
    my->other = weft_channel_clone(my->receiver);
    WEFT_CHECK(my->other ? 0 : -ENOMEM);
    WEFT_TRY(
        weft_try_join(receive_all(weft_take(my->other), 1), send_all(weft_take(my->sender), 1)));
}
WEFT_END
SWEEP(use_broadcast_channels, NO_SECONDARY_ERRORS)

struct shared_state {
    weft_mutex mutex;
    weft_cond all_arrived;
    int arrival_count;
    weft_rwlock rwlock;
    weft_semaphore semaphore;
    weft_barrier barrier;
    weft_wait_group group;
    weft_once(int) once;
};

static WEFT_ASYNC(void, use_each_primitive, ((struct shared_state *, shared)),
                  ((weft_guard, guard, weft_guard_release)),
                  int *value;)
{
    WEFT_TRY(weft_lock(&my->shared->mutex, &my->guard));
    my->shared->arrival_count++;
    weft_cond_notify_all(&my->shared->all_arrived);
    while (my->shared->arrival_count < 2)
        WEFT_TRY(weft_cond_wait(&my->shared->all_arrived, &my->guard));
    weft_guard_release(&my->guard);
    WEFT_TRY(weft_write_lock(&my->shared->rwlock, &my->guard));
    WEFT_TRY(weft_yield());
    weft_guard_release(&my->guard);
    WEFT_TRY(weft_acquire(&my->shared->semaphore, 1, &my->guard));
    WEFT_TRY(my->value, weft_once_get_or_make(&my->shared->once, return_int(7)));
    EXPECT_EQUAL(*my->value, 7);
    weft_guard_release(&my->guard);
    WEFT_TRY(weft_barrier_wait(&my->shared->barrier));
    EXPECT_OK(weft_wait_group_done(&my->shared->group));
}
WEFT_END

static WEFT_ASYNC(void, contend_for_locks, (),
                  weft_scope scope; struct shared_state shared; weft_guard guards[2];)
{
    EXPECT_OK(weft_semaphore_add(&my->shared.semaphore, 1));
    EXPECT_OK(weft_barrier_init(&my->shared.barrier, 2));
    EXPECT_OK(weft_wait_group_add(&my->shared.group, 2));
    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, use_each_primitive(&my->shared));
    weft_scope_spawn(&my->scope, use_each_primitive(&my->shared));
    WEFT_TRY(weft_wait_group_wait(&my->shared.group));
}
WEFT_FINALLY
{
    EXPECT_OK(weft_try_lock(&my->shared.mutex, &my->guards[0]));
    EXPECT_OK(weft_try_write_lock(&my->shared.rwlock, &my->guards[1]));
    EXPECT_EQUAL(weft_semaphore_available(&my->shared.semaphore), 1);
}
WEFT_END
SWEEP(contend_for_locks, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, signal_events, (),
                  ((weft_token *, parent, weft_token_close),
                   (weft_token *, child, weft_token_close), (weft_future(token *), completed)),
                  weft_notify notify; weft_completion(token *) completion; token *value;)
{
    my->parent = new_cancel_token(nullptr);
    my->child = my->parent ? new_cancel_token(my->parent) : nullptr;
    WEFT_CHECK(my->child ? 0 : -ENOMEM);
    weft_token_cancel(my->parent);
    WEFT_TRY(weft_token_wait(my->child));
    weft_notify_one(&my->notify);
    WEFT_TRY(weft_notify_wait(&my->notify));
    WEFT_CHECK(weft_completion_new(&my->completion, &my->completed, token_type));
    my->value = token_new(0);
    weft_complete(my->completion, &my->value);
    WEFT_TRY(my->completed);
}
WEFT_END
SWEEP(signal_events, NO_SECONDARY_ERRORS)
