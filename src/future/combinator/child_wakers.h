/* One waker for each arm of a large group, so that a poll visits only the arms that were woken. The
 * set is reference-counted, since a cloned waker may outlive the group. */
#ifndef WEFT_FUTURE_COMBINATOR_CHILD_WAKERS_H
#define WEFT_FUTURE_COMBINATOR_CHILD_WAKERS_H

#include "future/future.h"

struct child_wakers;

/* Returns null when out of memory. */
struct child_wakers *weft__child_wakers_new(size_t count);

/* Only the group may call the following functions. */

/* Drops the parent waker and the group's reference. */
[[gnu::nonnull]] void weft__child_wakers_close(struct child_wakers *wakers);

/* The returned waker is borrowed, and is valid until `wakers` is closed. */
[[gnu::nonnull]] weft_waker weft__child_wakers_get(struct child_wakers *wakers, size_t index);

/* Begins a poll: collects the indices woken so far, and registers `parent` for later wakes. */
[[gnu::nonnull]] void weft__child_wakers_collect(struct child_wakers *wakers, weft_waker parent);

/* Pops the next collected index, in wake order, or returns false. The caller must poll that arm. */
[[gnu::nonnull]] ACCESS(write_only, 2) bool weft__child_wakers_pop(struct child_wakers *wakers,
                                                                   size_t *index);

#endif
