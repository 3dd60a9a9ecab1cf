/* The replies that a client has yet to be sent. Adding one never waits, so a slow subscriber holds
 * up no publisher. */
#ifndef KV_OUTBOX_H
#define KV_OUTBOX_H

#include "idle.h"

#include <pthread.h>

constexpr int FULL_BACKLOG = 1 << 20;
constexpr int MAX_BACKLOG = 32 << 20;

struct backlog {
    char *data;
    size_t size;
    size_t capacity;
};

/* A zeroed one is empty. Any thread may add to it. */
struct outbox {
    weft_notify has_replies;
    weft_notify has_capacity;
    weft_notify has_overflowed;
    pthread_mutex_t lock; /* guards the rest, and is never held across an await */
    struct backlog backlog;
    bool is_finished;
    bool is_broken;
};

/* Adds the parts as one. If it is past MAX_BACKLOG already, or out of memory, it breaks the outbox
 * instead. */
void outbox_add(struct outbox *outbox, const struct iovec *parts, size_t count);

bool outbox_is_full(struct outbox *outbox);

/* Takes no more. */
void outbox_finish(struct outbox *outbox);

/* Writes what is added, until the outbox is finished and empty. */
weft_future(void) outbox_send(struct outbox *outbox, weft_stream *stream, struct idle *idle);

void outbox_free(struct outbox *outbox);

#endif
