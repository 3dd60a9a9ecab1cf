/* Bounds the stack depth of futures that poll or destroy other futures. */
#ifndef WEFT_FUTURE_NESTING_H
#define WEFT_FUTURE_NESTING_H

#include "future/future.h"

#include <weft/combine.h>

/* The prefix of an object that may own futures. A frame is cast to it too. */
struct __attribute__((may_alias)) owner {
    weft_future_header header;
    struct owner *next_deferred;
    void (*destroy)(struct owner *self);
};

/* Calls `destroy(owner)`. At the nesting limit, defers the call until the enclosing one returns. */
[[gnu::nonnull]] void weft__destroy_with_bounded_depth(struct owner *owner,
                                                       void (*destroy)(struct owner *self));

/* Returns the context for a wrapper's inner futures. */
static inline weft_context make_nested_context(const weft_context *cx)
{
    weft_context inner = *cx;
    inner.private_.nesting++;
    return inner;
}

/* Polls `inner` one level deeper. It modifies `cx` in place: a copy would stall on recent
 * stores. */
static ALWAYS_INLINE int poll_nested(weft_future_header *inner, weft_context *cx, void *result)
{
    cx->private_.nesting++;
    int status = future_poll(inner, cx, result);
    cx->private_.nesting--;
    return status;
}

/* As poll_nested, with cancellation requested. */
[[gnu::nonnull(2)]] int weft__cancel_nested(weft_future_header *inner, const weft_context *cx,
                                            void *result);

/* A wrapper checks this before it starts an inner future, and fails with -ELOOP if it is true. */
static inline bool is_at_nesting_limit(const weft_context *cx)
{
    return cx->private_.nesting >= WEFT_MAX_NESTING;
}

#endif
