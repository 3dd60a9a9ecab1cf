/*
 * The states of an async function's frame:
 *
 * An unstarted frame owns its arguments. A started frame must be driven to its end, at which the
 * body releases them. An ended frame holds only a status and, on success, a result, until it is
 * delivered.
 */
#ifndef WEFT_FUTURE_FRAME_H
#define WEFT_FUTURE_FRAME_H

#include "future/future.h"

#include <weft/detail/frame.h>

static inline const weft_function_ *get_frame_function(const weft_frame_ *frame)
{
    return (const weft_function_ *)frame->header.vtable;
}

static inline bool frame_has_started(const weft_frame_ *frame)
{
    return frame->resume != 0;
}

/* `future` may be null. */
static inline bool is_unstarted_frame(const weft_future_header *future)
{
    return future && future_is_frame(future) && !frame_has_started((const weft_frame_ *)future);
}

/* Aborts if `future`, which may be null, has started: `caller` may have to discard it. */
static inline void check_unstarted(const weft_future_header *future, const char *caller)
{
    if (unlikely(future && future_is_frame(future) &&
                 frame_has_started((const weft_frame_ *)future)))
        weft_panic_("%s: passed to %s after it started", future->vtable->name, caller);
}

/* `root` must have been driven, and no thread may be driving it. */
static inline bool frame_has_ended(const weft_frame_ *root)
{
    return root->link->awaited == &root->header;
}

static inline void *get_frame_result(weft_frame_ *frame)
{
    return (char *)frame + get_frame_function(frame)->result_offset;
}

static inline void frame_free(weft_frame_ *frame)
{
    block_free(frame, frame->header.vtable->self.size, frame->header.vtable->self.align);
}

/* Ends an unstarted frame with `error`, and destroys its arguments without running its body. */
static inline void frame_fail_unstarted(weft_frame_ *frame, int error)
{
    DEBUG_ASSERT(!frame_has_started(frame) && error < 0);
    frame->status = error;
    frame->header.vtable->self.destroy(frame);
}

/* Frees an unstarted or WEFT_FRAME_ENDED_ frame, and all that it owns, in bounded stack. */
[[gnu::nonnull]] void weft__frame_discard(weft_frame_ *frame);

/* Frees an ended frame and returns its status. If `result` is null, the result is destroyed. */
static inline int frame_deliver(weft_frame_ *frame, void *result)
{
    int status = frame->status;
    DEBUG_ASSERT(status <= 0);
    const weft_type *type = &frame->header.vtable->result;
    if (status == 0 && result) {
        result_copy(result, get_frame_result(frame), type->size);
    } else if (status == 0 && type->destroy) {
        frame->flags |= WEFT_FRAME_ENDED_;
        weft__frame_discard(frame);
        return 0;
    }
    frame_free(frame);
    return status;
}

#endif
