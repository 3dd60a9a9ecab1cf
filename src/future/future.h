/* Internal operations on any future. A future is either a frame, which the driver runs, or a leaf,
 * which has its own `poll` function. */
#ifndef WEFT_FUTURE_FUTURE_H
#define WEFT_FUTURE_FUTURE_H

#include "base/compiler.h"
#include "base/memory.h"
#include "base/panic.h"

#include <string.h>
#include <weft/detail/frame.h>
#include <weft/future.h>

/* The values of a context's `cancellation`. A shield blocks CANCEL_REQUESTED only. */
enum cancellation : uint8_t { CANCEL_NONE, CANCEL_REQUESTED, CANCEL_FORCED };

static inline bool future_is_frame(const weft_future_header *future)
{
    return !future->vtable->poll;
}

static inline weft_type get_future_result_type(const weft_future_header *future)
{
    const weft_future_vtable *vtable = future->vtable;
    return vtable->result_of ? vtable->result_of(future) : vtable->result;
}

#define FOR_EACH_ARGUMENT(argument, future)                                                        \
    for (const weft_argument *argument = (future)->vtable->arguments;                              \
         (argument) && (argument)->name; (argument)++)

/* The value of a pointer or future argument. */
static inline void *get_pointer_argument(const weft_future_header *future,
                                         const weft_argument *argument)
{
    return weft_load_pointer_((const char *)future + argument->offset, sizeof(void *));
}

static inline void clear_argument(weft_future_header *future, const weft_argument *argument)
{
    memset((char *)future + argument->offset, 0, sizeof(void *));
}

static inline const char *get_future_name(const weft_future_header *future)
{
    return future->vtable->name ? future->vtable->name : "a future";
}

static inline void result_copy(void *destination, const void *source, size_t size)
{
    if (size == sizeof(uint64_t)) /* the most common size: avoid a call */
        memcpy(destination, source, sizeof(uint64_t));
    else if (size)
        memcpy(destination, source, size);
}

/* Allocates a buffer for a value of `type` on the calling function's stack. */
#define RESULT_BUFFER(type)                                                                        \
    align_up(__builtin_alloca((type).size + (type).align + 1), MAX((type).align, 1))

static inline void *align_up(void *address, size_t align)
{
    return (void *)round_up((uintptr_t)address, align);
}

/* weft_future_new, inlined. */
static inline void *leaf_new(const weft_future_vtable *vtable)
{
    weft_future_header *leaf = block_alloc(vtable->self.size, vtable->self.align);
    if (likely(leaf)) {
        memset(leaf, 0, vtable->self.size);
        leaf->vtable = vtable;
    }
    return leaf;
}

static inline void leaf_destroy(weft_future_header *leaf)
{
    const weft_type *type = &leaf->vtable->self;
    if (type->destroy)
        type->destroy(leaf);
    if (type->size)
        block_free(leaf, type->size, type->align);
}

/* The status of a successful poll that has freed its own leaf, which is faster with a constant
 * size. */
constexpr int LEAF_FREED_ITSELF = INT32_MAX;

[[gnu::nonnull]] int weft__leaf_free_uncached(void *leaf, size_t size);

/* Frees `leaf`, and returns LEAF_FREED_ITSELF. It makes only tail calls, so a poll that ends with
 * it needs no stack frame. */
static ALWAYS_INLINE int leaf_succeed(void *leaf, size_t size)
{
    return likely(block_cache_put(leaf, size)) ? LEAF_FREED_ITSELF
                                               : weft__leaf_free_uncached(leaf, size);
}

/* Validates the `status` that a leaf's poll returned, and destroys the leaf if it has ended. */
static ALWAYS_INLINE int leaf_finish_poll(weft_future_header *leaf, int status)
{
    if (status == LEAF_FREED_ITSELF)
        return 0;
    if (status <= 0)
        leaf_destroy(leaf);
    else if (unlikely(status != WEFT_PENDING))
        weft_panic_("%s: poll returned %d, expected 0, WEFT_PENDING or a negative errno",
                    get_future_name(leaf), status);
    return status;
}

/* Polls or cancels a leaf, and destroys it if it has ended. `result` must not be null. */
static ALWAYS_INLINE int leaf_poll(weft_future_header *leaf, weft_context *cx, void *result)
{
    const weft_future_vtable *vtable = leaf->vtable;
    if (likely(cx->private_.cancellation == CANCEL_NONE))
        return leaf_finish_poll(leaf, vtable->poll(leaf, cx, result));
    return leaf_finish_poll(leaf, vtable->cancel ? vtable->cancel(leaf, cx, result) : -ECANCELED);
}

/* Polls `future`, which may be null. If `result` is null, the result is destroyed. */
[[gnu::nonnull(2)]] int weft__future_poll(weft_future_header *future, weft_context *cx,
                                          void *result);

/* weft__future_poll, with the leaf case inlined. */
static ALWAYS_INLINE int future_poll(weft_future_header *future, weft_context *cx, void *result)
{
    return future && result && !future_is_frame(future) ? leaf_poll(future, cx, result)
                                                        : weft__future_poll(future, cx, result);
}

#endif
