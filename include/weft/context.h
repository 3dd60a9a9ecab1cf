/* The context that every poll receives. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <stdint.h>
#include <weft/waker.h>

/** Workers, timers, a reactor and pools of threads. runtime.h builds one. */
typedef struct weft_runtime weft_runtime;

/**
 * Make one by zeroing it and setting the public fields: `weft_context cx = {.waker = waker};`.
 * Such a context has no poll budget. To poll an inner future with another waker, copy the context
 * that you were given and replace the waker.
 */
typedef struct weft_context {
    /** Borrowed for this poll: clone it to keep it. */
    weft_waker waker;
    /** Where the polled code spawns its work, and waits for timers and I/O. May be NULL. */
    weft_runtime *runtime;

    struct {
        int64_t *budget;
        unsigned cancellation;
        unsigned nesting;
        const struct weft_binding_ *locals;
        void *wheel;
        void *reserved[2];
    } private_;
} weft_context;

#endif
