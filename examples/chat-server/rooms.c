#include "rooms.h"

#include <stdio.h>
#include <string.h>

struct room {
    char name[MAX_NAME + 1];
    LIST_HEAD(, member) members;
    size_t congested_count;
    LIST_ENTRY(room) link;
};

static void remove_congested_member(struct room *room)
{
    if (--room->congested_count)
        return;
    struct member *member;
    LIST_FOREACH(member, &room->members, link)
    weft_notify_one(&member->may_send);
}

static void post_message(struct member *member, struct message *message)
{
    struct message *copy = message_clone(message);
    if (weft_try_send(member->outbox, &copy) < 0)
        weft_channel_shut(member->outbox); /* or a later line could get in, and hide the gap */
    message_close(copy);                   /* NULL if it was sent */

    if (++member->backlog >= member->max_backlog && !member->is_congested) {
        member->is_congested = true;
        member->room->congested_count++;
        weft_timer_reset(&member->drain_timer, weft_after(member->drain_timeout));
    }
}

static struct room *find_or_create(struct rooms *rooms, const char *name)
{
    struct room *room;
    LIST_FOREACH(room, &rooms->all, link)
    if (strcmp(room->name, name) == 0)
        return room;

    room = weft_alloc(sizeof *room, alignof(struct room));
    if (room) {
        snprintf(room->name, sizeof room->name, "%s", name);
        LIST_INIT(&room->members);
        room->congested_count = 0;
        LIST_INSERT_HEAD(&rooms->all, room, link);
    }
    return room;
}

static void remove_member(struct member *member)
{
    struct room *room = member->room;
    if (!room)
        return;
    member->room = nullptr;
    LIST_REMOVE(member, link);
    if (member->is_congested)
        remove_congested_member(room);
    if (LIST_EMPTY(&room->members)) {
        LIST_REMOVE(room, link);
        weft_free(room, sizeof *room, alignof(struct room));
    }
}

int rooms_join(struct rooms *rooms, struct member *member, const char *name)
{
    pthread_mutex_lock(&rooms->mutex);
    struct room *room = find_or_create(rooms, name);
    if (room && room != member->room) {
        remove_member(member);
        LIST_INSERT_HEAD(&room->members, member, link);
        member->room = room;
        room->congested_count += member->is_congested;
    }
    pthread_mutex_unlock(&rooms->mutex);
    return room ? 0 : -ENOMEM;
}

void rooms_leave(struct rooms *rooms, struct member *member)
{
    pthread_mutex_lock(&rooms->mutex);
    remove_member(member);
    pthread_mutex_unlock(&rooms->mutex);
}

void rooms_post(struct rooms *rooms, struct member *member, struct message *message)
{
    pthread_mutex_lock(&rooms->mutex);
    post_message(member, message);
    pthread_mutex_unlock(&rooms->mutex);
}

void rooms_broadcast(struct rooms *rooms, struct member *sender, struct message *message)
{
    pthread_mutex_lock(&rooms->mutex);
    struct member *member;
    LIST_FOREACH(member, &sender->room->members, link)
    if (member != sender)
        post_message(member, message);
    pthread_mutex_unlock(&rooms->mutex);
}

static bool is_room_congested(struct rooms *rooms, struct member *member)
{
    pthread_mutex_lock(&rooms->mutex);
    bool is_congested = member->room->congested_count > 0;
    pthread_mutex_unlock(&rooms->mutex);
    return is_congested;
}

WEFT_ASYNC(void, rooms_wait_for_readers, ((struct rooms *, rooms), (struct member *, sender)))
{
    while (is_room_congested(my->rooms, my->sender))
        WEFT_TRY(weft_notify_wait(&my->sender->may_send));
}
WEFT_END

void rooms_mark_written(struct rooms *rooms, struct member *member, size_t line_count)
{
    pthread_mutex_lock(&rooms->mutex);
    member->backlog -= line_count;
    if (member->is_congested && member->backlog == 0) {
        member->is_congested = false;
        weft_timer_reset(&member->drain_timer, weft_never());
        if (member->room)
            remove_congested_member(member->room);
    }
    pthread_mutex_unlock(&rooms->mutex);
}
