/*
 * A scope holds the handle of each of its children, and lends each a join waker of its own. So a
 * child is accounted for by the thread that completes it, and a finished one takes no memory unless
 * its result is kept.
 *
 * A scope is part of its owner's frame, and can be freed as soon as it has no children. So a child
 * accesses it last under the lock in which it is removed.
 */
#ifndef WEFT_EXECUTOR_SCOPE_SCOPE_H
#define WEFT_EXECUTOR_SCOPE_SCOPE_H

#include "executor/task/task.h"
#include "future/interrupt.h"
#include "sync/wait_queue.h"

#include <weft/scope.h>

struct child {
    struct scope *scope;
    struct task *task;
    CK_LIST_ENTRY(child) live_link;
    CK_STAILQ_ENTRY(child) queue_link; /* to start, and later to be received */
};

CK_STAILQ_HEAD(child_queue, child);

/* What a future may wait for. */
enum scope_event : uint8_t { SCOPE_EMPTY, SCOPE_RESULT, SCOPE_CAPACITY, SCOPE_EVENT_COUNT };

struct scope {
    /* Fixed while it is open. */
    struct frame_scope link;
    weft_frame_ *owner; /* null when it is not */
    weft_runtime *runtime;
    bool propagates_shutdown; /* the owner is on that runtime, so a shutdown cancels it */
    const struct weft_binding_ *locals;
    weft_scope_options options;

    struct lock lock; /* guards the rest */
    bool is_cancelled;
    bool is_closing;
    int error; /* the first, until a join returns it */
    int returned_error;
    size_t failed_spawn_count; /* for lack of memory, that weft_scope_next has yet to report */
    size_t child_count;        /* that have not ended, started or not */
    size_t pin_count;
    CK_LIST_HEAD(, child) live_children;
    struct child_queue unstarted;
    struct child_queue finished;
    void (*destroy_result)(void *value);
    weft_waker owner_waker;
    struct wait_queue waiters[SCOPE_EVENT_COUNT];
};

static inline struct scope *get_open_scope(weft_scope *scope, const char *function)
{
    if (unlikely(!((struct scope *)scope)->owner))
        weft_panic_("%s: the scope is not open: use WEFT_SCOPE first", function);
    return (struct scope *)scope;
}

static inline struct child *pop_child(struct child_queue *queue)
{
    struct child *child = CK_STAILQ_FIRST(queue);
    if (child)
        CK_STAILQ_REMOVE_HEAD(queue, queue_link);
    return child;
}

static inline bool scope_has_capacity(const struct scope *scope)
{
    return !scope->options.limit || scope->child_count < scope->options.limit;
}

/* Frees a child that has ended, and returns its status. A null `result` has it destroyed. */
int weft__deliver_child_result(struct child *child, void *result);

/* If the running task is a scope's child, keeps that scope from closing, and so keeps alive every
 * frame that the task may borrow from, until weft__unpin_scope. Otherwise returns null. */
struct scope *weft__pin_current_scope(void);
void weft__unpin_scope(struct scope *scope);

#endif
