#include "reactor/io/source.h"

#include "base/clock.h"
#include "base/random.h"
#include "future/runtime_handle.h"

#include <unistd.h>

constexpr unsigned ALL_INTERESTS = (1U << INTEREST_COUNT) - 1;
/* The interval is random, or both ends of a local connection could swap shards for ever. */
constexpr unsigned MIN_WAITS_TO_REBALANCE = 4;
constexpr unsigned MAX_WAITS_TO_REBALANCE = 64;

void weft__source_init(struct source *source, int fd, bool is_tcp)
{
    *source = (struct source){.fd = fd, .is_tcp = is_tcp};
    for (int interest = 0; interest < INTEREST_COUNT; interest++)
        shared_init(&source->readiness[interest].generation, 1);
}

/* Without the lock, this is a hint. */
static struct io_reactor *get_reactor(struct source *source)
{
    return shared_load(&source->reactor, relaxed);
}

/* ---- Under the source's lock ---- */

static ALWAYS_INLINE void mark_ready(struct source *source, unsigned interests,
                                     struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&source->lock);
    for (; interests; interests &= interests - 1) {
        struct readiness *readiness = &source->readiness[__builtin_ctz(interests)];
        /* Release pairs with source_get_generation. */
        shared_store(&readiness->generation, shared_load(&readiness->generation, relaxed) + 1,
                     release);
        wait_queue_wake_all(&readiness->waiters, WAITER_NOTIFIED, wakes);
    }
}

static void schedule_rebalance(struct source *source)
{
    source->waits_until_rebalance =
        (uint16_t)(MIN_WAITS_TO_REBALANCE +
                   random_below(MAX_WAITS_TO_REBALANCE - MIN_WAITS_TO_REBALANCE));
}

static NOINLINE void rebalance_shard(struct source *source)
{
    struct shards *shards = &get_reactor(source)->shards;
    schedule_rebalance(source);
    unsigned best_shard = weft__shards_reselect(shards, source->fd, source->shard);
    if (best_shard != source->shard &&
        weft__shards_update(shards, best_shard, source->fd, 0, source->interests) == 0) {
        weft__shards_update(shards, source->shard, source->fd, source->interests, 0);
        source->shard = (uint8_t)best_shard;
    }
}

/* `target` has an entry for the source. */
static int register_source(struct source *source, struct io_reactor *target)
{
    DEBUG_ASSERT(!get_reactor(source) && !source->interests);
    int status = weft__descriptor_table_add(&target->table, source->fd, source);
    if (status == 0) {
        shared_store(&source->reactor, target, relaxed);
        source->process = getpid();
        source->shard = (uint8_t)weft__shards_select(&target->shards, source->fd, source->is_tcp);
        schedule_rebalance(source);
    }
    return status;
}

/* An interest is added only when it is first awaited, since a socket that can be written produces
 * an event at every poll. */
static int add_interest(struct source *source, enum interest interest)
{
    unsigned interests = source->interests | 1U << interest;
    int status = weft__shards_update(&get_reactor(source)->shards, source->shard, source->fd,
                                     source->interests, interests);
    if (status == 0)
        source->interests = (uint8_t)interests;
    return status == -EPERM ? -ENOTSUP : status; /* such as a regular file */
}

static void clear_registration(struct source *source, struct wake_list *wakes)
{
    shared_store(&source->reactor, nullptr, relaxed);
    source->interests = 0;
    mark_ready(source, ALL_INTERESTS, wakes);
}

static void deregister_and_unlock(struct source *source, struct wake_list *wakes)
{
    /* A forked child shares its parent's epoll sets, and must not change them. */
    struct io_reactor *reactor = get_reactor(source);
    bool is_registered = reactor && source->process == getpid();
    if (is_registered) {
        if (source->interests) /* closing would not do this while there is a duplicate */
            weft__shards_update(&reactor->shards, source->shard, source->fd, source->interests, 0);
        weft__descriptor_table_begin_remove(&reactor->table, source->fd);
    }
    clear_registration(source, wakes);
    unlock_and_wake(&source->lock, wakes);
    if (is_registered)
        weft__descriptor_table_finish_remove(&reactor->table, source->fd);
}

static bool has_other_waiters(struct source *source, const struct waiter *waiter)
{
    for (int interest = 0; interest < INTEREST_COUNT; interest++) {
        struct waiter *first = wait_queue_get_first(&source->readiness[interest].waiters);
        if (first && (first != waiter || first->link.cle_next))
            return true;
    }
    return false;
}

/* ---- Waiting ---- */

struct wait {
    struct waiter waiter;
    struct source *source;
    enum interest interest;
    bool is_foreign;
    int target_status;         /* of finding `target` */
    struct io_reactor *target; /* for a source that was not in it as this poll began */
};

static NOINLINE int register_interest(struct wait *wait, struct wake_list *wakes)
{
    struct source *source = wait->source;
    int status = 0;
    if (!get_reactor(source))
        status = wait->target ? register_source(source, wait->target) : wait->target_status;
    if (get_reactor(source) && (status = add_interest(source, wait->interest)) == 0)
        return WEFT_PENDING;
    mark_ready(source, 1U << wait->interest, wakes); /* since no event will */
    return status;
}

static ALWAYS_INLINE int try_complete_wait(struct waiter *waiter, void *, struct wake_list *wakes)
{
    struct wait *wait = (struct wait *)waiter;
    struct source *source = wait->source;
    if (unlikely(source->is_interrupted))
        return -EBADF;
    if (source_get_generation(source, wait->interest))
        return 0;
    if (unlikely(!(source->interests >> wait->interest & 1)))
        return register_interest(wait, wakes);
    if (source->is_tcp && unlikely(!--source->waits_until_rebalance))
        rebalance_shard(source);
    return WEFT_PENDING;
}

/* For a source that is not in the context's reactor. The one that it is in may never run again. */
static NOINLINE void prepare_registration(struct wait *wait, struct io_reactor *reactor)
{
    struct source *source = wait->source;
    if (get_reactor(source)) {
        struct wake_list wakes;
        lock_with_wake_list(&source->lock, &wakes);
        if (has_other_waiters(source, &wait->waiter)) {
            wait->is_foreign = true;
            shared_store(&source->has_foreign_waiters, true, relaxed);
            lock_release(&source->lock);
        } else {
            deregister_and_unlock(source, &wakes);
        }
    }
    /* This may call a weft_allocator, so it must not run under the lock that registering needs. */
    if (reactor && weft__descriptor_table_reserve(&reactor->table, source->fd))
        wait->target = reactor;
    else
        wait->target_status = reactor ? -ENOMEM : -ENXIO;
}

/* Only this wait may have kept its reactor running, so waiters from other runtimes try again. */
static void wake_foreign_waiters(struct wait *wait)
{
    struct source *source = wait->source;
    if (likely(!shared_load(&source->has_foreign_waiters, relaxed)) || wait->is_foreign)
        return;
    struct wake_list wakes;
    lock_with_wake_list(&source->lock, &wakes);
    shared_store(&source->has_foreign_waiters, false, relaxed);
    mark_ready(source, ALL_INTERESTS, &wakes);
    unlock_and_wake(&source->lock, &wakes);
}

static int poll_wait(void *self, weft_context *cx, void *result)
{
    struct wait *wait = self;
    struct source *source = wait->source;
    wait->target = nullptr;
    wait->target_status = 0;
    wait->is_foreign = false;
    struct io_reactor *reactor = likely(cx->runtime) ? cx->runtime->io_reactor : nullptr;
    if (unlikely(!reactor || get_reactor(source) != reactor))
        prepare_registration(wait, reactor);
    int status = waiter_poll(self, &source->lock, &source->readiness[wait->interest].waiters,
                             try_complete_wait, false, cx, result);
    if (status != 0)
        return status;
    wake_foreign_waiters(wait);
    return leaf_succeed(wait, sizeof *wait);
}

static void destroy_wait(void *self)
{
    struct wait *wait = self;
    waiter_deregister(self, &wait->source->lock, &wait->source->readiness[wait->interest].waiters,
                      nullptr);
    wake_foreign_waiters(wait);
}

weft_future(void) weft__source_wait(struct source *source, enum interest interest)
{
    static const weft_future_vtable vtable = {
        .poll = poll_wait,
        .self = WEFT_TYPE(struct wait, destroy_wait),
        .name = "a wait for a descriptor",
    };
    clock_count_external_wait();
    struct wait *wait = waiter_new(&vtable, source);
    if (likely(wait)) {
        wait->interest = interest;
        wait->is_foreign = false;
    }
    return WEFT_TYPED_(void, wait);
}

/* ---- Events and deregistration ---- */

static void dispatch_event(struct table_entry *entry, const struct io_event *event)
{
    lock_acquire(&entry->lock);
    struct source *source =
        shared_load(&entry->source, acquire); /* pairs with weft__descriptor_table_add */
    if (unlikely(!source)) {
        lock_release(&entry->lock);
        return;
    }
    struct wake_list wakes;
    lock_with_wake_list(&source->lock, &wakes);
    if (unlikely(event->has_more_than_data))
        shared_store(&source->has_more_than_data, true, relaxed);
    mark_ready(source, event->interests, &wakes);
    lock_release(&source->lock);
    unlock_and_wake(&entry->lock, &wakes);
}

void weft__dispatch_events(struct io_reactor *reactor, const struct io_event *events, int count)
{
    /* The kernel has pushed these out of the cache, and each lock would wait for its own miss. */
    struct table_entry *entries[MAX_IO_EVENTS];
    for (int i = 0; i < count; i++) {
        entries[i] = weft__descriptor_table_find(&reactor->table, events[i].fd);
        __builtin_prefetch(shared_load(&entries[i]->source, relaxed), 1);
    }
    for (int i = 0; i < count; i++)
        dispatch_event(entries[i], &events[i]);
}

void weft__source_set_interrupted(struct source *source, bool is_interrupted)
{
    struct wake_list wakes;
    lock_with_wake_list(&source->lock, &wakes);
    source->is_interrupted = is_interrupted;
    mark_ready(source, ALL_INTERESTS, &wakes);
    unlock_and_wake(&source->lock, &wakes);
}

void weft__source_deregister(struct source *source)
{
    struct wake_list wakes;
    lock_with_wake_list(&source->lock, &wakes);
    deregister_and_unlock(source, &wakes);
}

struct eviction {
    struct io_reactor *reactor;
    struct wake_list wakes;
};

static bool evict_source(struct source *source, void *state)
{
    struct eviction *eviction = state;
    lock_acquire(&source->lock);
    bool is_registered = get_reactor(source) == eviction->reactor;
    if (is_registered)
        clear_registration(source, &eviction->wakes);
    lock_release(&source->lock);
    return is_registered;
}

void weft__evict_sources(struct io_reactor *reactor)
{
    struct eviction eviction = {.reactor = reactor};
    weft__descriptor_table_close(&reactor->table, evict_source, &eviction);
    weft__wake_list_wake_all(&eviction.wakes);
}
