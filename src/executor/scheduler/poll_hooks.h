/*
 * Callbacks around each poll, which the directories above the scheduler register. With none
 * enabled, a poll pays two loads of one word.
 *
 * Hooks are nested: the first registered runs first before a poll, and last after it.
 */
#ifndef WEFT_EXECUTOR_SCHEDULER_POLL_HOOKS_H
#define WEFT_EXECUTOR_SCHEDULER_POLL_HOOKS_H

#include "base/fence.h"
#include "executor/task/task.h"

#include <weft/time.h>

constexpr unsigned MAX_POLL_HOOKS = 4;

struct poll_event {
    struct scheduler_context *context;
    struct task *task;       /* the calling thread owns its scheduled bit */
    int64_t start_time;      /* 0 unless a hook has called poll_event_record_start */
    unsigned hooks_at_start; /* the bits that were enabled before the poll */
};

/* Any of these may be null. `state` is what the hook was registered with. */
struct poll_hook {
    void (*before_poll)(void *state, struct poll_event *event);
    /* It runs if the hook was enabled before the poll, or is enabled now. */
    void (*after_poll)(void *state, struct poll_event *event);
    /* On the thread that is about to queue a woken task. */
    void (*on_wake)(void *state, struct task *task);
    /* On a worker that has left its park, before it takes any task. */
    void (*on_unpark)(void *state, struct scheduler_context *context);
};

/* A zeroed one has no hooks. */
struct poll_hooks {
    SHARED(unsigned) enabled; /* a bit for each hook */
    unsigned wake_mask;       /* the hooks that have `on_wake` */
    unsigned count;
    struct registered_hook {
        const struct poll_hook *callbacks;
        void *state;
    } entries[MAX_POLL_HOOKS];
};

/* Before any thread uses the scheduler. Returns the hook's bit, which starts disabled. */
static inline unsigned poll_hooks_register(struct poll_hooks *hooks,
                                           const struct poll_hook *callbacks, void *state)
{
    DEBUG_ASSERT(hooks->count < MAX_POLL_HOOKS);
    unsigned bit = 1U << hooks->count;
    hooks->entries[hooks->count++] = (struct registered_hook){callbacks, state};
    hooks->wake_mask |= callbacks->on_wake ? bit : 0;
    return bit;
}

/* seq_cst in these three pairs with a hook's own seq_cst operations, as in a safepoint. */

static inline void poll_hooks_enable(struct poll_hooks *hooks, unsigned bit)
{
    shared_or(&hooks->enabled, bit, seq_cst);
}

static inline void poll_hooks_disable(struct poll_hooks *hooks, unsigned bit)
{
    shared_and(&hooks->enabled, ~bit, seq_cst);
}

static inline bool poll_hooks_is_enabled(struct poll_hooks *hooks, unsigned bit)
{
    compiler_fence(); /* as in poll_hooks_load */
    return shared_load(&hooks->enabled, seq_cst) & bit;
}

/* A thread that enables a hook and then calls membarrier sees every store that precedes this load,
 * unless the load sees the hook. */
static inline unsigned poll_hooks_load(struct poll_hooks *hooks)
{
    compiler_fence();
    return shared_load(&hooks->enabled, acquire); /* pairs with poll_hooks_disable */
}

/* For `before_poll`. Hooks share one reading of the clock, which excludes the hooks outside them.
 */
static inline int64_t poll_event_record_start(struct poll_event *event)
{
    if (!event->start_time)
        event->start_time = weft_now().nanoseconds;
    return event->start_time;
}

/* ---- For the scheduler ---- */

/* In the body, `hook` is each registered hook that has `callback` and is in `mask`. */
#define FOR_EACH_POLL_HOOK(hook, hooks, mask, callback)                                            \
    for (const struct registered_hook *hook = (hooks)->entries;                                    \
         hook < (hooks)->entries + (hooks)->count; hook++)                                         \
        if (hook->callbacks->callback && (mask) >> (hook - (hooks)->entries) & 1)

#endif
