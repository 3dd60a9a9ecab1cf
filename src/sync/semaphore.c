#include "sync/semaphore.h"

ASSERT_OPAQUE_SIZE(weft_mutex, struct semaphore);
ASSERT_OPAQUE_SIZE(weft_rwlock, struct semaphore);
ASSERT_OPAQUE_SIZE(weft_semaphore, struct semaphore);

/* A reader acquires one permit, and a writer all of them. */
constexpr size_t RWLOCK_PERMITS = WEFT_MAX_PERMITS;

static ALWAYS_INLINE int try_acquire_locked(struct waiter *waiter, void *, struct wake_list *wakes)
{
    struct acquire *acquire = (struct acquire *)waiter;
    struct semaphore *semaphore = acquire->semaphore;
    ASSERT_LOCK_HELD(&semaphore->lock);
    DEBUG_ASSERT(permit_queue_get_available(&semaphore->permits) <= semaphore->total);
    if (unlikely(!semaphore->total)) {
        semaphore->total = acquire->initial_total;
        permit_queue_set_available(&semaphore->permits, semaphore->total);
    }
    if (unlikely(semaphore->is_closed)) {
        weft__permit_queue_forward_wake(&semaphore->permits, waiter, wakes);
        return -EPIPE;
    }
    if (!permit_queue_try_acquire_for(&semaphore->permits, waiter, wakes))
        return WEFT_PENDING;
    *acquire->guard = (weft_guard){semaphore, waiter->requested};
    return 0;
}

static int check_request(const struct acquire *acquire)
{
    if (unlikely(acquire->guard->source_))
        return -EDEADLK;
    return likely(acquire->waiter.requested - 1 < WEFT_MAX_PERMITS) ? 0 : -EINVAL;
}

int weft__acquire_poll(void *self, weft_context *cx, void *result)
{
    struct semaphore *semaphore = ((struct acquire *)self)->semaphore;
    int status = check_request(self);
    return status < 0 ? status
                      : waiter_poll(self, &semaphore->lock, &semaphore->permits.waiters,
                                    try_acquire_locked, false, cx, result);
}

static void forward_wake(struct waiter *waiter, struct wake_list *wakes)
{
    weft__permit_queue_forward_wake(&((struct acquire *)waiter)->semaphore->permits, waiter, wakes);
}

void weft__acquire_destroy(void *self)
{
    struct acquire *acquire = self;
    waiter_deregister(self, &acquire->semaphore->lock, &acquire->semaphore->permits.waiters,
                      forward_wake);
}

static NOINLINE int enter_slow_path(void *self, weft_context *cx, void *result)
{
#define SLOW_PATH_VTABLE(function)                                                                 \
    {                                                                                              \
        .poll = weft__acquire_poll, .self = WEFT_TYPE(struct acquire, weft__acquire_destroy),      \
        .name = #function                                                                          \
    }
    static const weft_future_vtable acquire_vtable = SLOW_PATH_VTABLE(weft_acquire),
                                    lock_vtable = SLOW_PATH_VTABLE(weft_lock),
                                    read_vtable = SLOW_PATH_VTABLE(weft_read_lock),
                                    write_vtable = SLOW_PATH_VTABLE(weft_write_lock);
    const struct acquire *acquire = self;
    if (acquire->initial_total == RWLOCK_PERMITS)
        waiter_init(self, acquire->waiter.requested == 1 ? &read_vtable : &write_vtable);
    else
        waiter_init(self, acquire->initial_total ? &lock_vtable : &acquire_vtable);
    return weft__acquire_poll(self, cx, result);
}

/* Fails on any contention or error. If `requested` is 0, the subtraction wraps, so that fails
 * too. */
static ALWAYS_INLINE bool try_acquire_uncontended(struct semaphore *semaphore, size_t requested,
                                                  weft_guard *guard)
{
    if (unlikely(guard->source_ ||
                 requested - 1 >= permit_queue_get_available(&semaphore->permits) ||
                 !lock_try_acquire_fast(&semaphore->lock)))
        return false;
    bool is_acquired =
        likely(!semaphore->is_closed) && permit_queue_try_acquire(&semaphore->permits, requested);
    lock_release(&semaphore->lock);
    if (likely(is_acquired))
        *guard = (weft_guard){semaphore, requested};
    return is_acquired;
}

static int poll_fast_path(void *self, weft_context *cx, void *result)
{
    struct acquire *acquire = self;
    if (likely(
            try_acquire_uncontended(acquire->semaphore, acquire->waiter.requested, acquire->guard)))
        return leaf_succeed(acquire, sizeof *acquire);
    return enter_slow_path(self, cx, result);
}

static ALWAYS_INLINE weft_future_header *acquire_init(struct acquire *acquire, void *semaphore,
                                                      size_t requested, size_t initial_total,
                                                      weft_guard *guard)
{
    static const weft_argument arguments[] = {
        {"lock", offsetof(struct acquire, semaphore), WEFT_ARGUMENT_POINTER},
        {"guard", offsetof(struct acquire, guard), WEFT_ARGUMENT_POINTER},
        {0},
    };
    static const weft_future_vtable vtable = {
        .poll = poll_fast_path,
        .self = WEFT_TYPE(struct acquire, nullptr),
        .name = "a lock or weft_acquire",
        .arguments = arguments,
    };

    acquire->waiter.header.vtable = &vtable;
    acquire->waiter.requested = requested;
    acquire->semaphore = semaphore;
    acquire->guard = guard;
    acquire->initial_total = initial_total;
    return check_new_future(&acquire->waiter.header,
                            weft_is_near_stack_(semaphore) || weft_is_near_stack_(guard));
}

static NOINLINE weft_future_header *acquire_new_uncached(void *semaphore, size_t requested,
                                                         size_t initial_total, weft_guard *guard)
{
    struct acquire *acquire = block_alloc(sizeof *acquire, alignof(struct acquire));
    return acquire ? acquire_init(acquire, semaphore, requested, initial_total, guard) : nullptr;
}

static ALWAYS_INLINE weft_future(void) acquire_new(void *semaphore, size_t requested,
                                                   size_t initial_total, weft_guard *guard)
{
    struct acquire *acquire = block_cache_take(sizeof *acquire);
    if (unlikely(!acquire))
        return WEFT_TYPED_(void, acquire_new_uncached(semaphore, requested, initial_total, guard));
    return WEFT_TYPED_(void, acquire_init(acquire, semaphore, requested, initial_total, guard));
}

static ALWAYS_INLINE int try_acquire_permits(void *semaphore, size_t requested,
                                             size_t initial_total, weft_guard *guard)
{
    if (try_acquire_uncontended(semaphore, requested, guard))
        return 0;
    struct acquire acquire = {{.requested = requested}, semaphore, guard, initial_total};
    int status = check_request(&acquire);
    if (status < 0)
        return status;
    struct wake_list wakes;
    lock_with_wake_list(&acquire.semaphore->lock, &wakes);
    status = try_acquire_locked(&acquire.waiter, nullptr, &wakes);
    unlock_and_wake(&acquire.semaphore->lock, &wakes);
    return status == WEFT_PENDING ? -EAGAIN : status;
}

/* Releases `permits`, of which `new_permits` add to the total. Returns false, and changes nothing,
 * if the total would exceed WEFT_MAX_PERMITS. */
static NOINLINE bool release_permits(struct semaphore *semaphore, size_t permits,
                                     size_t new_permits)
{
    struct wake_list wakes;
    lock_with_wake_list(&semaphore->lock, &wakes);
    bool fits = new_permits <= WEFT_MAX_PERMITS - semaphore->total;
    if (fits) {
        semaphore->total += new_permits;
        permit_queue_release(&semaphore->permits, permits, &wakes);
    }
    unlock_and_wake(&semaphore->lock, &wakes);
    return fits;
}

void weft_guard_release(weft_guard *guard)
{
    struct semaphore *semaphore = guard->source_;
    size_t permits = guard->permits_;
    if (!semaphore)
        return;
    *guard = (weft_guard){0};
    if (unlikely(!lock_try_acquire_fast(&semaphore->lock)))
        release_permits(semaphore, permits, 0);
    else if (unlikely(!permit_queue_release_and_try_unlock(&semaphore->permits, permits,
                                                           &semaphore->lock)))
        weft__permit_queue_wake_and_unlock(&semaphore->permits, &semaphore->lock);
}

weft_future(void) weft_lock(weft_mutex *mutex, weft_guard *guard)
{
    return acquire_new(mutex, 1, 1, guard);
}

int weft_try_lock(weft_mutex *mutex, weft_guard *guard)
{
    return try_acquire_permits(mutex, 1, 1, guard);
}

weft_future(void) weft_read_lock(weft_rwlock *rwlock, weft_guard *guard)
{
    return acquire_new(rwlock, 1, RWLOCK_PERMITS, guard);
}

int weft_try_read_lock(weft_rwlock *rwlock, weft_guard *guard)
{
    return try_acquire_permits(rwlock, 1, RWLOCK_PERMITS, guard);
}

weft_future(void) weft_write_lock(weft_rwlock *rwlock, weft_guard *guard)
{
    return acquire_new(rwlock, RWLOCK_PERMITS, RWLOCK_PERMITS, guard);
}

int weft_try_write_lock(weft_rwlock *rwlock, weft_guard *guard)
{
    return try_acquire_permits(rwlock, RWLOCK_PERMITS, RWLOCK_PERMITS, guard);
}

weft_future(void) weft_acquire(weft_semaphore *semaphore, size_t permits, weft_guard *guard)
{
    return acquire_new(semaphore, permits, 0, guard);
}

int weft_try_acquire(weft_semaphore *semaphore, size_t permits, weft_guard *guard)
{
    return try_acquire_permits(semaphore, permits, 0, guard);
}

int weft_semaphore_add(weft_semaphore *semaphore, size_t permits)
{
    return release_permits((struct semaphore *)semaphore, permits, permits) ? 0 : -EOVERFLOW;
}

void weft_semaphore_forget(weft_semaphore *semaphore, weft_guard *guard)
{
    struct semaphore *self = (struct semaphore *)semaphore;
    if (!guard->source_)
        return;
    if (guard->source_ != self)
        weft_panic_("weft_semaphore_forget: `guard` holds permits of %p, expected `semaphore` (%p)",
                    guard->source_, (void *)semaphore);
    lock_acquire(&self->lock);
    DEBUG_ASSERT(self->total >= guard->permits_);
    self->total -= guard->permits_;
    lock_release(&self->lock);
    *guard = (weft_guard){0};
}

size_t weft_semaphore_available(weft_semaphore *semaphore)
{
    /* Locking waits out a concurrent release, so a caller that sees every permit available may free
     * the semaphore. */
    struct semaphore *self = (struct semaphore *)semaphore;
    lock_acquire(&self->lock);
    size_t available = permit_queue_get_available(&self->permits);
    lock_release(&self->lock);
    return available;
}

void weft_semaphore_shut(weft_semaphore *semaphore)
{
    struct semaphore *self = (struct semaphore *)semaphore;
    struct wake_list wakes;
    lock_with_wake_list(&self->lock, &wakes);
    self->is_closed = true;
    weft__permit_queue_wake_all(&self->permits, &wakes);
    unlock_and_wake(&self->lock, &wakes);
}
