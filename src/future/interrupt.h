/* The driver's interface to a scope: a future that closes it, and a flag that cancels an await. */
#ifndef WEFT_FUTURE_INTERRUPT_H
#define WEFT_FUTURE_INTERRUPT_H

#include "base/atomic.h"
#include "future/future.h"

struct frame_scope {
    /* The frame awaits this when its body has ended. It unlinks the scope on completion. */
    weft_future_header close_future;
    weft_future_header *outer; /* the frame's previous scope */
    /* Requests cancellation of the frame's await. Accesses are relaxed: it publishes no data, and
     * `watch` orders it before the wake. */
    SHARED(bool) is_interrupt_requested;
    /* Registers `waker` to be woken when `is_interrupt_requested` is set. */
    void (*watch)(struct frame_scope *scope, weft_waker waker);
};

#endif
