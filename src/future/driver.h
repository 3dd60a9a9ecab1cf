/* The driver runs a chain of async functions from its innermost frame, in constant stack. */
#ifndef WEFT_FUTURE_DRIVER_H
#define WEFT_FUTURE_DRIVER_H

#include "future/frame.h"

/* The state of one call of weft__frame_drive. It is on the stack, above every local of the bodies
 * that the call runs. */
struct drive {
    weft_frame_ *frame; /* whose body is running, or whose await is being polled */
    weft_frame_ *root;  /* where the chain of `link`s from `frame` ends */
    weft_context *cx;
    struct drive *outer; /* the enclosing call, whose await is polling this one */
    /* A future that was passed a pointer to a C local. That is an error unless it ends within the
     * current step. `borrowed_argument`, the argument's name, is null if there is none. */
    const weft_future_header *borrower; /* only compared: it may have been freed */
    const char *borrower_name;
    const char *borrowed_argument;
};

/* Returns true if `root` has ended, in which case the caller must deliver or discard it. */
[[gnu::nonnull]] bool weft__frame_drive(weft_frame_ *root, weft_context *cx);

/* Whether the level `cancellation` overrides any shield on `frame`. */
static inline bool frame_is_cancelled(const weft_frame_ *frame, unsigned cancellation)
{
    return cancellation > (frame->flags & WEFT_FRAME_SHIELDED_ ? CANCEL_REQUESTED : CANCEL_NONE);
}

/* Whether `inner` may be nested in `future`. Returns true where the search cannot decide. */
[[gnu::nonnull(1)]] bool weft__future_may_own(const weft_future_header *future,
                                              const weft_future_header *inner, int depth);

/* A caller that polls or discards `future` directly is responsible for the locals that it
 * borrows. */
static inline void allow_stack_borrows(const weft_future_header *future)
{
    struct drive *drive = get_thread_context()->drive;
    if (drive && unlikely(drive->borrowed_argument) && future &&
        weft__future_may_own(future, drive->borrower, 0))
        drive->borrowed_argument = nullptr;
}

/* weft_disown_, with its fast path inlined. */
static inline void disown(const weft_future_header *future)
{
    struct drive *drive = get_thread_context()->drive;
    if (drive && unlikely(get_frame_function(drive->frame)->owns_futures))
        weft_disown_(future);
}

[[gnu::nonnull, gnu::returns_nonnull]] weft_future_header *
weft__check_new_future(weft_future_header *future);

/* Returns the newly constructed `future`, after checking its pointer arguments if `is_near_stack`.
 * A hot constructor makes only tail calls, here and on a cache miss, so it needs no stack frame. */
static ALWAYS_INLINE weft_future_header *check_new_future(weft_future_header *future,
                                                          bool is_near_stack)
{
    return unlikely(is_near_stack) ? weft__check_new_future(future) : future;
}

[[noreturn, gnu::nonnull]] void weft__panic_stack_borrow(const struct drive *drive);

/* Aborts if `future`, which may outlive the running frame, borrows from that frame or its
 * locals. */
[[gnu::nonnull]] void weft__check_no_borrows(const struct drive *drive,
                                             const weft_future_header *future);

/* Must be called before `future` is passed to an owner that may outlive the running frame. */
static inline void check_no_borrows(const weft_future_header *future)
{
    struct drive *drive = get_thread_context()->drive;
    if (drive && future->vtable->arguments)
        weft__check_no_borrows(drive, future);
}

#endif
