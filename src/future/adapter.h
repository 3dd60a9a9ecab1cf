/* An adapter frame awaits one future of any type, and ends with its status and result. */
#ifndef WEFT_FUTURE_ADAPTER_H
#define WEFT_FUTURE_ADAPTER_H

#include "future/frame.h"

/* At the adapter's first poll, `start` converts the wrapped future into the one to await. */
struct adapter_launch {
    weft_future_header *(*start)(weft_future_header *future, const char *site);
    const char *site;
};

/* Each consumes `future`, and returns null when out of memory. */
[[gnu::nonnull]] weft_frame_ *weft__adapter_new(weft_future_header *future);
[[gnu::nonnull]] weft_frame_ *weft__adapter_new_launching(weft_frame_ *future,
                                                          struct adapter_launch launch);
[[gnu::nonnull]] weft_frame_ *weft__adapter_new_named(weft_frame_ *future, const char *name);

[[gnu::nonnull]] bool weft__is_adapter(const weft_frame_ *frame);

/* Returns a name that outlives the frame: for weft_named, that of the wrapped function. */
[[gnu::nonnull]] const char *weft__get_static_name(const weft_frame_ *frame);

/* Consumes an unstarted future, which may be null, and returns it as a frame. Aborts, naming
 * `caller`, if it has started. */
static inline weft_frame_ *future_into_frame(weft_future_header *future, const char *caller)
{
    if (unlikely(!future))
        return nullptr;
    if (unlikely(!future_is_frame(future)))
        return weft__adapter_new(future);
    check_unstarted(future, caller);
    return (weft_frame_ *)future;
}

#endif
