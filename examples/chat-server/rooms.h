/*
 * Who is in which room, and the flow control among them. Any thread may call these.
 *
 * A member is congested from when its backlog reaches `max_backlog` until that is empty. Meanwhile
 * the room's senders wait, which bounds the backlog without dropping a client that reads promptly.
 */
#ifndef ROOMS_H
#define ROOMS_H

#include <pthread.h>
#include <sys/queue.h>
#include <weft/weft.h>

#include "message.h"

constexpr int MAX_NAME = 32;

struct rooms {
    pthread_mutex_t mutex; /* never held across an await, so it need not be a weft_mutex */
    LIST_HEAD(, room) all;
};

#define ROOMS_INIT {.mutex = PTHREAD_MUTEX_INITIALIZER}

struct member {
    weft_sender(struct message *) outbox; /* unbounded; shut if it runs out of memory */
    size_t max_backlog;
    weft_duration drain_timeout;
    weft_timer drain_timer; /* due once the member has been congested for `drain_timeout` */

    /* Private to rooms.c. */
    weft_notify may_send;
    size_t backlog; /* lines that are posted and not yet written */
    bool is_congested;
    struct room *room;
    LIST_ENTRY(member) link;
};

/* Moves the member, making the room if need be. After -ENOMEM, it is where it was. */
int rooms_join(struct rooms *rooms, struct member *member, const char *name);
void rooms_leave(struct rooms *rooms, struct member *member);

/* These post to a member of a room, and to everyone else in the sender's room. */
void rooms_post(struct rooms *rooms, struct member *member, struct message *message);
void rooms_broadcast(struct rooms *rooms, struct member *sender, struct message *message);

/* Waits until nobody in the sender's room is congested. Await it before each post. */
weft_future(void) rooms_wait_for_readers(struct rooms *rooms, struct member *sender);

/* Subtracts `line_count` from the member's backlog. */
void rooms_mark_written(struct rooms *rooms, struct member *member, size_t line_count);

#endif
