/* Who has subscribed to what. Any thread may call these. */
#ifndef KV_TOPICS_H
#define KV_TOPICS_H

#include "blob.h"
#include "outbox.h"

struct subscriber {
    struct outbox *outbox;
    void *subscriptions; /* a search tree, by topic */
    int64_t count;
};

/* Sends the confirmation too, so that no message can come before it. Returns 0 or -ENOMEM. */
int topics_subscribe(struct subscriber *subscriber, struct blob *name);

/* Ends all its subscriptions. */
void topics_leave(struct subscriber *subscriber);

/* Returns how many were sent the message. */
int64_t topics_publish(struct blob *name, const struct blob *message);

#endif
