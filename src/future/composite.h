/*
 * A composite is a leaf future with a variable number of children, which a static `arguments` list
 * cannot describe. Borrow checks and backtraces enumerate the children through this interface.
 */
#ifndef WEFT_FUTURE_COMPOSITE_H
#define WEFT_FUTURE_COMPOSITE_H

#include "future/future.h"

struct composite_child {
    const weft_future_header *future; /* null once it has ended */
    const void *destination;          /* of its result; may be null */
};

struct composite_vtable {
    weft_future_vtable base; /* its `arguments` must be weft__composite_arguments */
    const char *(*get_name)(const weft_future_header *self);
    /* Returns false if `index` is past the last child. */
    bool (*get_child)(const weft_future_header *self, size_t index, struct composite_child *child);
};

/* An empty list, whose address marks a vtable as the `base` of a composite_vtable. */
extern const weft_argument weft__composite_arguments[];

/* Returns null if `future` is not a composite. */
static inline const struct composite_vtable *get_composite_vtable(const weft_future_header *future)
{
    return future->vtable->arguments == weft__composite_arguments
               ? (const struct composite_vtable *)future->vtable
               : nullptr;
}

#endif
