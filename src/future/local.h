#ifndef WEFT_FUTURE_LOCAL_H
#define WEFT_FUTURE_LOCAL_H

#include "future/future.h"

/* One task-local value, in the list that starts at a context's `locals`. It is immutable once
 * another future can reach it. */
struct weft_binding_ {
    const struct weft_binding_ *outer;
    const void *key;
    void *value;
};

/* Consumes `future`, and runs it with `locals`, which must outlive it. */
weft_future_header *weft__inherit_locals(const struct weft_binding_ *locals,
                                         weft_future_header *future);

#endif
