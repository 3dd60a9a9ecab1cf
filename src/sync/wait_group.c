#include "sync/wait_queue.h"

#include <stdckdint.h>
#include <weft/event.h>

struct wait_group {
    struct lock lock;
    size_t count;
    struct wait_queue waiters;
};
ASSERT_OPAQUE_SIZE(weft_wait_group, struct wait_group);

struct group_wait {
    struct waiter waiter;
    struct wait_group *group;
};

int weft_wait_group_add(weft_wait_group *group, size_t count)
{
    struct wait_group *self = (struct wait_group *)group;
    lock_acquire(&self->lock);
    size_t sum;
    bool fits = !ckd_add(&sum, self->count, count);
    if (fits)
        self->count = sum;
    lock_release(&self->lock);
    return fits ? 0 : -EOVERFLOW;
}

int weft_wait_group_done(weft_wait_group *group)
{
    struct wait_group *self = (struct wait_group *)group;
    struct wake_list wakes;
    lock_with_wake_list(&self->lock, &wakes);
    bool was_positive = self->count;
    if (was_positive && --self->count == 0)
        wait_queue_wake_all(&self->waiters, WAITER_GRANTED, &wakes);
    unlock_and_wake(&self->lock, &wakes);
    return was_positive ? 0 : -EINVAL;
}

static int check_count_is_zero(struct waiter *waiter, void *, struct wake_list *)
{
    return waiter->state == WAITER_NEW && ((struct group_wait *)waiter)->group->count ? WEFT_PENDING
                                                                                      : 0;
}

static int group_wait_poll(void *self, weft_context *cx, void *result)
{
    struct wait_group *group = ((struct group_wait *)self)->group;
    return waiter_poll(self, &group->lock, &group->waiters, check_count_is_zero, false, cx, result);
}

static void group_wait_destroy(void *self)
{
    struct wait_group *group = ((struct group_wait *)self)->group;
    waiter_deregister(self, &group->lock, &group->waiters, nullptr);
}

weft_future(void) weft_wait_group_wait(weft_wait_group *group)
{
    static const weft_future_vtable vtable = {
        .poll = group_wait_poll,
        .self = WEFT_TYPE(struct group_wait, group_wait_destroy),
        .name = "weft_wait_group_wait",
        .arguments = weft__waiter_arguments,
    };
    return WEFT_TYPED_(void, waiter_new(&vtable, group));
}
