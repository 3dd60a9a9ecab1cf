/*
 * Expands the forms of the public macros that null_pointers.c does not. It is written in C11, so
 * that it can be compiled in each dialect, and is never run.
 */
#include <stdlib.h>
#include <weft/weft.h>

typedef struct {
    const int id;
    char bytes[100];
} record;

typedef struct {
    char *text;
} owner;

typedef weft_slot(int) number_slot;

static void free_owner(owner *value)
{
    free(value->text);
}

WEFT_DEFINE_TYPE(owner_type, owner, free_owner);
WEFT_DEFINE_TYPE(future_type, weft_future(int));

WEFT_FORKABLE(void, run_nothing, ());
WEFT_FORKABLE(record, copy_record, ((record, source), (const int, count), (int[2], pair)));

int use_forks(int *pair)
{
    record source = {.id = 1};
    WEFT_FORK(nothing, run_nothing);
    WEFT_FORK(copy, copy_record, source, 1, pair);
    WEFT_FORKS(copies, copy_record, 2);
    WEFT_FORK_AT(copies, 1, source, 1, pair);
    WEFT_JOIN(nothing);
    int id = WEFT_JOIN(copies, 1).id;
    return id + WEFT_JOIN(copy).id;
}

static WEFT_ASYNC(int, get_number, (void))
{
    WEFT_RETURN(1);
}
WEFT_END

WEFT_ASYNC((owner, free_owner), use_ownership,
           ((owner, value, free_owner), (const int, count), (weft_future(int), inner),
            (weft_compare_function *, callback), (weft_stream *, stream, weft_stream_close)),
           ((weft_guard, guard, weft_guard_release), (number_slot, slot, weft_slot_clear)),
           int status, number; weft_retry retry; char buffer[4];)
{
    WEFT_CHECK(my->count);
    WEFT_AWAIT(weft_yield());
    WEFT_AWAIT(my->status, weft_ignore(get_number()));
    WEFT_AWAIT(my->status, my->number, weft_shield(my->inner));
    WEFT_RETRY(&my->retry, weft_read_exact(my->stream, my->buffer, sizeof my->buffer));
    WEFT_RETRY(&my->retry, my->number, weft_timeout(get_number(), WEFT_SECONDS(0.5)));
    WEFT_TRY(weft_select(weft_into(&my->slot, get_number()), weft_pending(void)));
    if (my->status)
        WEFT_FAIL(-EIO);
    WEFT_RETURN(weft_take(my->value));
}
WEFT_FINALLY
{
    WEFT_AWAIT(my->status, weft_write_all(my->stream, "end", 3));
    WEFT_REPORT(WEFT_EXIT_STATUS ? 0 : my->status);
}
WEFT_END

WEFT_ASYNC(weft_future(int), use_tasks, (), ((weft_future(int), task)),
           weft_scope scope; weft_once(int) cell; weft_future(int) futures[2];
           weft_slot(int) slots[2]; int number, *pointer;)
{
    WEFT_SCOPE(&my->scope);
    weft_scope_spawn(&my->scope, get_number());
    WEFT_TRY(my->number, weft_scope_next(int, &my->scope));
    my->task = weft_spawn(weft_named(get_number(), "task %d", 1));
    if (!weft_task_is_done(my->task))
        weft_task_cancel(my->task);
    WEFT_TRY(weft_task_wait(my->task));
    WEFT_CHECK(weft_task_detach(weft_spawn_pinned(weft_ready(void))));
    weft_task_abandon(weft_spawn_blocking(weft_failed(int, -EIO)));
    WEFT_TRY(weft_run_blocking(get_number()));
    WEFT_TRY(weft_compute(run_nothing));
    WEFT_TRY(my->pointer, weft_once_get_or_make(&my->cell, get_number()));
    my->pointer = weft_once_get(&my->cell);
    WEFT_TRY(weft_join_all(my->futures, 2, my->slots));
    WEFT_TRY(weft_select_all(my->futures, 2, my->slots));
    WEFT_TRY(my->number, weft_first_ok_all(my->futures, 2));
    WEFT_RETURN(my->task);
}
WEFT_END

WEFT_ASYNC(void, use_channels, (),
           ((weft_sender(owner), sender, weft_channel_close),
            (weft_receiver(owner), receiver, weft_channel_close)),
           weft_permit(owner) permit; owner items[2]; size_t count;)
{
    WEFT_CHECK(weft_channel_bounded(&my->sender, &my->receiver, 1, &owner_type));
    WEFT_TRY(weft_send(my->sender, my->items));
    WEFT_TRY(my->items[0], weft_recv(my->receiver));
    WEFT_TRY(my->count, weft_recv_batch(my->receiver, my->items, 2));
    WEFT_TRY(my->permit, weft_reserve(my->sender));
    WEFT_CHECK(weft_try_reserve(my->sender, &my->permit));
    WEFT_CHECK(weft_send_reserved(my->permit, my->items));
    WEFT_CHECK(weft_try_send(my->sender, my->items));
    WEFT_CHECK(weft_try_recv(my->receiver, my->items));
    WEFT_CHECK(weft_try_send_batch(my->sender, my->items, 2, &my->count));
    WEFT_CHECK(weft_try_recv_batch(my->receiver, my->items, 2, &my->count));
    WEFT_CHECK(weft_channel_latest(my->receiver, my->items));
    weft_channel_close(weft_channel_clone(my->sender));
    weft_channel_close(weft_channel_subscribe(my->sender));
    if (weft_expect(weft_channel_missed(my->receiver) < future_type.size))
        WEFT_RETURN();
}
WEFT_END

WEFT_MAIN(get_number())
