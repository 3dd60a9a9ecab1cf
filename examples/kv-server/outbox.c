#include "outbox.h"

#include <stdlib.h>
#include <string.h>

static bool append(struct backlog *backlog, const struct iovec *parts, size_t count)
{
    if (backlog->size > MAX_BACKLOG)
        return false;
    size_t needed = backlog->size;
    for (size_t i = 0; i < count; i++)
        needed += parts[i].iov_len;
    if (needed > backlog->capacity) {
        char *data = realloc(backlog->data, 2 * needed);
        if (!data)
            return false;
        backlog->data = data;
        backlog->capacity = 2 * needed;
    }
    for (size_t i = 0; i < count; backlog->size += parts[i++].iov_len)
        memcpy(backlog->data + backlog->size, parts[i].iov_base, parts[i].iov_len);
    return true;
}

void outbox_add(struct outbox *outbox, const struct iovec *parts, size_t count)
{
    pthread_mutex_lock(&outbox->lock);
    if (!outbox->backlog.size)
        weft_notify_one(&outbox->has_replies);
    if (!outbox->is_finished && !outbox->is_broken && !append(&outbox->backlog, parts, count)) {
        outbox->is_broken = true;
        weft_notify_one(&outbox->has_overflowed);
    }
    pthread_mutex_unlock(&outbox->lock);
}

bool outbox_is_full(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    bool is_full = outbox->backlog.size > FULL_BACKLOG;
    pthread_mutex_unlock(&outbox->lock);
    return is_full;
}

void outbox_finish(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->is_finished = true;
    pthread_mutex_unlock(&outbox->lock);
    weft_notify_one(&outbox->has_replies);
}

static void backlog_free(struct backlog *backlog)
{
    free(weft_take(*backlog).data);
}

void outbox_free(struct outbox *outbox)
{
    backlog_free(&outbox->backlog);
}

WEFT_ASYNC(void, outbox_send,
           ((struct outbox *, outbox), (weft_stream *, stream), (struct idle *, idle)),
           ((struct backlog, batch, backlog_free)),
           size_t sent, count; bool is_last;)
{
    while (!my->is_last) {
        WEFT_TRY(weft_notify_wait(&my->outbox->has_replies));
        pthread_mutex_lock(&my->outbox->lock);
        my->batch = weft_take(my->outbox->backlog);
        my->is_last = my->outbox->is_finished;
        pthread_mutex_unlock(&my->outbox->lock);
        weft_notify_one(&my->outbox->has_capacity);

        for (my->sent = 0; my->sent < my->batch.size; my->sent += my->count) {
            WEFT_TRY(my->count,
                     weft_write(my->stream, my->batch.data + my->sent, my->batch.size - my->sent));
            idle_restart(my->idle);
        }
        backlog_free(&my->batch);
    }
}
WEFT_END
