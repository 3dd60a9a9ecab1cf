#include "topics.h"

#include "reply.h"

#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

/* Each of these starts with its name, which is all that the trees compare. */
struct topic {
    struct blob *name;
    LIST_HEAD(, subscription) subscriptions;
};

struct subscription {
    struct blob *name;
    struct topic *topic;
    struct outbox *outbox;
    LIST_ENTRY(subscription) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *topics;

static int compare(const void *a, const void *b)
{
    return blob_compare(*(struct blob *const *)a, *(struct blob *const *)b);
}

static void *find(void *const *tree, struct blob *name)
{
    void **found = (void **)tfind((void *)&name, tree, compare);
    return found ? *found : nullptr;
}

/* Adds a zeroed struct of `size` bytes, or returns NULL. */
static void *add(void **tree, struct blob *name, size_t size)
{
    struct blob **item = (struct blob **)calloc(1, size);
    if (item)
        *item = name;
    if (!item || !tsearch((void *)item, tree, compare)) {
        free((void *)item);
        return nullptr;
    }
    blob_share(name);
    return (void *)item;
}

static void remove_if_unsubscribed(struct topic *topic)
{
    if (topic && LIST_EMPTY(&topic->subscriptions)) {
        tdelete(topic, &topics, compare);
        blob_release(topic->name);
        free(topic);
    }
}

static int join(struct subscriber *subscriber, struct blob *name)
{
    struct topic *topic = find(&topics, name);
    if (!topic)
        topic = add(&topics, name, sizeof *topic);
    struct subscription *subscription =
        topic ? add(&subscriber->subscriptions, name, sizeof *subscription) : nullptr;
    if (!subscription) {
        remove_if_unsubscribed(topic);
        return -ENOMEM;
    }
    subscription->topic = topic;
    subscription->outbox = subscriber->outbox;
    LIST_INSERT_HEAD(&topic->subscriptions, subscription, link);
    subscriber->count++;
    return 0;
}

int topics_subscribe(struct subscriber *subscriber, struct blob *name)
{
    pthread_mutex_lock(&lock);
    int status = find(&subscriber->subscriptions, name) ? 0 : join(subscriber, name);
    if (status == 0) {
        reply_raw(subscriber->outbox, "*3\r\n$9\r\nsubscribe\r\n");
        reply_blob(subscriber->outbox, name);
        reply_integer(subscriber->outbox, subscriber->count);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

static void unsubscribe(void *item)
{
    struct subscription *subscription = item;
    LIST_REMOVE(subscription, link);
    remove_if_unsubscribed(subscription->topic);
    blob_release(subscription->name);
    free(subscription);
}

void topics_leave(struct subscriber *subscriber)
{
    pthread_mutex_lock(&lock);
    tdestroy(weft_take(subscriber->subscriptions), unsubscribe);
    pthread_mutex_unlock(&lock);
}

int64_t topics_publish(struct blob *name, const struct blob *message)
{
    int64_t count = 0;
    pthread_mutex_lock(&lock);
    struct topic *topic = find(&topics, name);
    for (struct subscription *to = topic ? LIST_FIRST(&topic->subscriptions) : nullptr; to;
         to = LIST_NEXT(to, link), count++)
        reply_message(to->outbox, name, message);
    pthread_mutex_unlock(&lock);
    return count;
}
