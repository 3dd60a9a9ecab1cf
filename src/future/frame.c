#include "future/frame.h"

#include "future/nesting.h"

static_assert(offsetof(weft_frame_, scopes) >= sizeof(struct owner),
              "struct owner may overlay only the `awaited` and `link` fields of a frame");

static void destroy_result(weft_frame_ *frame)
{
    const weft_type *type = &frame->header.vtable->result;
    if (frame->status == 0 && type->destroy)
        type->destroy(get_frame_result(frame));
}

/* Moves the last argument that is an unstarted frame out of `frame`. Returns null if none is. */
static weft_frame_ *take_unstarted_argument(weft_frame_ *frame)
{
    weft_frame_ *last = nullptr;
    const weft_argument *slot = nullptr;
    FOR_EACH_ARGUMENT (argument, &frame->header) {
        weft_frame_ *inner = argument->kind == WEFT_ARGUMENT_FUTURE
                                 ? get_pointer_argument(&frame->header, argument)
                                 : nullptr;
        if (is_unstarted_frame((weft_future_header *)inner)) {
            last = inner;
            slot = argument;
        }
    }
    if (slot)
        clear_argument(&frame->header, slot);
    return last;
}

/* Destroys nested frame arguments innermost first, using `link` as a stack in place of
 * recursion. */
static void discard_unstarted(weft_frame_ *frame)
{
    frame->link = nullptr;
    while (frame) {
        weft_frame_ *next = take_unstarted_argument(frame);
        if (next) {
            next->link = frame;
        } else {
            next = frame->link;
            frame_fail_unstarted(frame, -ECANCELED);
            frame_free(frame);
        }
        frame = next;
    }
}

static void discard_frame(struct owner *owner)
{
    weft_frame_ *frame = (weft_frame_ *)owner;
    if (frame->flags & WEFT_FRAME_ENDED_) {
        destroy_result(frame);
        frame_free(frame);
    } else {
        discard_unstarted(frame);
    }
}

void weft__frame_discard(weft_frame_ *frame)
{
    weft__destroy_with_bounded_depth((struct owner *)frame, discard_frame);
}

void weft_frame_report_(weft_frame_ *frame, int status)
{
    if (status < 0 && (frame->status == 0 || frame->status == -ECANCELED)) {
        destroy_result(frame);
        frame->status = status;
    }
}
