#include "future/combinator/child_wakers.h"

#include "base/lock.h"

#include <ck_queue.h>
#include <stdckdint.h>

struct child_waker {
    struct child_wakers *wakers;
    CK_STAILQ_ENTRY(child_waker) link;
    /* Whether it is in `woken` or `collected`. */
    SHARED(bool) is_queued;
};

CK_STAILQ_HEAD(child_waker_list, child_waker);

struct child_wakers {
    SHARED(size_t) reference_count;
    size_t count;
    struct child_waker_list collected; /* accessed only by the group */

    struct lock lock; /* guards `woken` and `parent` */
    struct child_waker_list woken;
    weft_waker parent;

    struct child_waker children[] __attribute__((counted_by(count)));
};

static void release_reference(struct child_wakers *wakers)
{
    /* acq_rel pairs with itself: the last decrement acquires every earlier one. */
    size_t previous = shared_sub(&wakers->reference_count, 1, acq_rel);
    DEBUG_ASSERT(previous > 0);
    if (previous == 1)
        block_free(wakers, sizeof *wakers + wakers->count * sizeof *wakers->children,
                   alignof(struct child_wakers));
}

static weft_waker replace_parent(struct child_wakers *wakers, weft_waker parent)
{
    ASSERT_LOCK_HELD(&wakers->lock);
    weft_waker previous = wakers->parent;
    wakers->parent = parent;
    return previous;
}

static void *child_waker_clone(void *child)
{
    /* Relaxed: the caller already holds a reference. */
    shared_add(&((struct child_waker *)child)->wakers->reference_count, 1, relaxed);
    return child;
}

static void child_waker_wake_by_ref(void *data)
{
    struct child_waker *child = data;
    struct child_wakers *wakers = child->wakers;
    /* acq_rel pairs with weft__child_wakers_pop, so a redundant wake also precedes the poll. */
    if (shared_swap(&child->is_queued, true, acq_rel))
        return;
    lock_acquire(&wakers->lock);
    CK_STAILQ_INSERT_TAIL(&wakers->woken, child, link);
    weft_waker parent = replace_parent(wakers, weft_waker_noop());
    lock_release(&wakers->lock);
    weft_waker_wake(parent);
}

static void child_waker_drop(void *child)
{
    release_reference(((struct child_waker *)child)->wakers);
}

static void child_waker_wake(void *child)
{
    child_waker_wake_by_ref(child);
    child_waker_drop(child);
}

struct child_wakers *weft__child_wakers_new(size_t count)
{
    size_t size;
    if (ckd_mul(&size, count, sizeof(struct child_waker)) ||
        ckd_add(&size, size, sizeof(struct child_wakers)))
        return nullptr;
    struct child_wakers *wakers = block_alloc(size, alignof(struct child_wakers));
    if (!wakers)
        return nullptr;
    *wakers = (struct child_wakers){.reference_count = 1, .count = count};
    CK_STAILQ_INIT(&wakers->collected);
    CK_STAILQ_INIT(&wakers->woken);
    for (size_t i = 0; i < count; i++)
        wakers->children[i] = (struct child_waker){.wakers = wakers};
    return wakers;
}

void weft__child_wakers_close(struct child_wakers *wakers)
{
    weft__child_wakers_collect(wakers, weft_waker_noop());
    release_reference(wakers);
}

weft_waker weft__child_wakers_get(struct child_wakers *wakers, size_t index)
{
    DEBUG_ASSERT(index < wakers->count);
    static const weft_waker_vtable vtable = {child_waker_clone, child_waker_wake,
                                             child_waker_wake_by_ref, child_waker_drop};
    return (weft_waker){&wakers->children[index], &vtable};
}

void weft__child_wakers_collect(struct child_wakers *wakers, weft_waker parent)
{
    parent = weft_waker_clone(parent);
    lock_acquire(&wakers->lock);
    parent = replace_parent(wakers, parent);
    CK_STAILQ_CONCAT(&wakers->collected, &wakers->woken);
    lock_release(&wakers->lock);
    weft_waker_drop(parent);
}

bool weft__child_wakers_pop(struct child_wakers *wakers, size_t *index)
{
    struct child_waker *child = CK_STAILQ_FIRST(&wakers->collected);
    if (!child)
        return false;
    CK_STAILQ_REMOVE_HEAD(&wakers->collected, link);
    /* acq_rel pairs with child_waker_wake_by_ref. */
    [[maybe_unused]] bool was_queued = shared_swap(&child->is_queued, false, acq_rel);
    DEBUG_ASSERT(was_queued);
    *index = (size_t)(child - wakers->children);
    return true;
}
