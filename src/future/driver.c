#include "future/driver.h"

#include "base/lock.h"
#include "future/interrupt.h"
#include "future/nesting.h"

/* Aborts if the step left a stack borrow, and moves `next` out of the frame's owned slots. */
static NOINLINE weft_future_header *check_step(struct drive *drive, weft_future_header *next)
{
    if (drive->borrowed_argument)
        weft__panic_stack_borrow(drive);
    weft_disown_(next);
    return next;
}

/* Runs the body of `frame`, the current frame, until its next await or its end. */
static ALWAYS_INLINE weft_future_header *run_step(struct drive *drive, weft_frame_ *frame,
                                                  int status, void *value)
{
    DEBUG_ASSERT(frame == drive->frame && status <= 0);
    const weft_function_ *function = get_frame_function(frame);
    bool cancelled =
        unlikely(status < 0) && (frame->flags & WEFT_FRAME_INTERRUPTED_ ||
                                 frame_is_cancelled(frame, drive->cx->private_.cancellation));
    weft_future_header *next = function->body(frame, status, value, cancelled).next;
    return unlikely((uintptr_t)drive->borrowed_argument | function->owns_futures)
               ? check_step(drive, next)
               : next;
}

static ALWAYS_INLINE weft_future_header *start_frame(struct drive *drive, weft_frame_ *frame)
{
    DEBUG_ASSERT(!frame_has_started(frame));
    drive->frame = frame;
    if (unlikely(frame_is_cancelled(frame, drive->cx->private_.cancellation)) &&
        !get_frame_function(frame)->starts_cancelled) {
        frame_fail_unstarted(frame, -ECANCELED);
        return &frame->header;
    }
    return run_step(drive, frame, 0, nullptr);
}

/* Passes the status and result of the ended `callee` to the frame that awaits it, and frees it. */
static ALWAYS_INLINE weft_future_header *resume_caller(struct drive *drive, weft_frame_ *callee)
{
    weft_frame_ *caller = drive->frame = callee->link;
    if (unlikely(caller->resume & WEFT_RESUME_DISCARDED_))
        return run_step(drive, caller, frame_deliver(callee, nullptr), nullptr);
    weft_future_header *next = run_step(drive, caller, callee->status, get_frame_result(callee));
    frame_free(callee);
    return next;
}

/* Returns whether a scope has interrupted the current await. The flag persists until that ends. */
static bool update_interrupted_flag(weft_frame_ *frame)
{
    for (struct frame_scope *scope = (struct frame_scope *)frame->scopes; scope;
         scope = (struct frame_scope *)scope->outer) {
        if (shared_load(&scope->is_interrupt_requested, relaxed))
            frame->flags |= WEFT_FRAME_INTERRUPTED_;
    }
    return frame->flags & WEFT_FRAME_INTERRUPTED_;
}

/* A scope cancels only the futures that its frame awaits, so they run in a nested driver. */
static int poll_interruptibly(weft_frame_ *frame, weft_future_header *awaited, weft_context *cx,
                              void *result)
{
    if (is_at_nesting_limit(cx) && is_unstarted_frame(awaited)) {
        weft__frame_discard((weft_frame_ *)awaited);
        return -ELOOP;
    }
    bool was_interrupted = update_interrupted_flag(frame);
    int status = was_interrupted ? weft__cancel_nested(awaited, cx, result)
                                 : poll_nested(awaited, cx, result);
    if (status != WEFT_PENDING || was_interrupted)
        return status;

    for (struct frame_scope *scope = (struct frame_scope *)frame->scopes; scope;
         scope = (struct frame_scope *)scope->outer)
        scope->watch(scope, cx->waker);
    if (update_interrupted_flag(frame))
        weft_waker_wake_by_ref(cx->waker);
    return status;
}

/*
 * Polls an await that is cancelled, interruptible or null, a frame that was started elsewhere, or a
 * leaf whose result is discarded or exceeds the buffer. Returns false if it is pending; otherwise
 * resumes `frame`, and stores its next await in `*awaited`.
 */
static NOINLINE bool poll_slow_path(struct drive *drive, weft_frame_ *frame,
                                    weft_future_header **awaited)
{
    weft_context *cx = drive->cx, shielded_cx;
    if (cx->private_.cancellation && !frame_is_cancelled(frame, cx->private_.cancellation)) {
        shielded_cx = *cx;
        shielded_cx.private_.cancellation = CANCEL_NONE;
        cx = &shielded_cx;
    }

    alignas(WEFT_BUFFER_ALIGN_) char buffer[WEFT_BUFFER_SIZE_];
    void *result = frame->resume & WEFT_RESUME_DISCARDED_ ? nullptr : buffer;
    if (*awaited && result && frame->resume & WEFT_RESUME_LARGE_) {
        weft_type type = get_future_result_type(*awaited);
        result = RESULT_BUFFER(type);
    }
    bool is_interruptible =
        frame->flags & WEFT_FRAME_INTERRUPTIBLE_ && frame->resume != WEFT_RESUME_CLOSING_;
    int status = is_interruptible ? poll_interruptibly(frame, *awaited, cx, result)
                                  : weft__future_poll(*awaited, cx, result);
    if (status == WEFT_PENDING)
        return false;
    *awaited = run_step(drive, frame, status, result);
    if (frame->resume != WEFT_RESUME_CLOSING_)
        frame->flags &= (uint16_t)~WEFT_FRAME_INTERRUPTED_;
    return true;
}

static ALWAYS_INLINE bool is_fast_path_leaf(const weft_frame_ *frame,
                                            const weft_future_header *awaited)
{
    return awaited && !future_is_frame(awaited) &&
           !((frame->resume & (WEFT_RESUME_DISCARDED_ | WEFT_RESUME_LARGE_)) |
             (frame->flags & WEFT_FRAME_INTERRUPTIBLE_));
}

static ALWAYS_INLINE bool is_fast_path_call(const weft_frame_ *frame,
                                            const weft_future_header *awaited)
{
    return is_unstarted_frame(awaited) && !(frame->flags & WEFT_FRAME_INTERRUPTIBLE_);
}

bool weft__frame_drive(weft_frame_ *root, weft_context *cx)
{
    ASSERT_NO_LOCK_HELD();
    DEBUG_ASSERT(!(root->flags & WEFT_FRAME_ENDED_));
    alignas(WEFT_BUFFER_ALIGN_) char buffer[WEFT_BUFFER_SIZE_];
    int64_t unlimited_budget = INT64_MAX / 2; /* halved, so the refund cannot overflow */
    int64_t *budget = cx->private_.budget ? cx->private_.budget : &unlimited_budget;
    struct thread_context *thread = get_thread_context();
    struct drive drive;
    drive.root = root;
    drive.cx = cx;
    drive.outer = thread->drive;
    drive.borrowed_argument = nullptr;
    thread->drive = &drive;

    weft_frame_ *frame = root;
    weft_future_header *next;
    if (frame_has_started(root)) {
        drive.frame = frame = root->link;
        next = frame->awaited;
        /* Refund the resumed await, so that a poll with an exhausted budget still progresses. */
        *budget = MAX(*budget, 0) + 1;
    } else {
        next = start_frame(&drive, root);
    }

    for (;;) {
        if (next == &frame->header) {
            if (frame == root)
                break;
            weft_frame_ *callee = frame;
            frame = callee->link;
            next = resume_caller(&drive, callee);
        } else if (unlikely(--*budget < 0)) {
            weft_waker_wake_by_ref(cx->waker);
            break;
        } else if (is_fast_path_leaf(frame, next) && likely(!cx->private_.cancellation)) {
            int status = leaf_finish_poll(next, next->vtable->poll(next, cx, buffer));
            if (likely(status == 0))
                next = run_step(&drive, frame, 0, buffer);
            else if (status != WEFT_PENDING)
                next = run_step(&drive, frame, status, nullptr);
            else
                break;
        } else if (likely(is_fast_path_call(frame, next))) {
            weft_frame_ *callee = (weft_frame_ *)next;
            callee->link = frame;
            if (unlikely(frame->flags & WEFT_FRAME_SHIELDED_))
                callee->flags |= WEFT_FRAME_SHIELDED_;
            frame = callee;
            next = start_frame(&drive, callee);
        } else {
            weft_future_header *awaited = next;
            if (!poll_slow_path(&drive, frame, &awaited))
                break;
            next = awaited;
        }
    }

    DEBUG_ASSERT(thread->drive == &drive);
    thread->drive = drive.outer;
    frame->awaited = next;
    root->link = frame;
    return next == &frame->header;
}

/* Called immediately before a body, at the same stack depth, so it overwrites the body's locals. */
NOINLINE __attribute__((no_sanitize_address)) void weft_scrub_stack_(void)
{
    char stack[16 << 10];
    memset(stack, 0xa5, sizeof stack);
    __asm__ volatile("" : : "r"(stack) : "memory");
}
