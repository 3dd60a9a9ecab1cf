/*
 * A task is a frame, a state word and a join handle. Who may access each field, and when:
 *
 * handle      never written after the spawn.
 * state       any thread, through state.h.
 * frame       the frame belongs to the owner of the scheduled bit, and once complete to the handle,
 *             or to the completing thread if there is no handle. The result stays in it, so that
 *             its memory returns to the joiner, which is usually the thread that allocated it. The
 *             handle sets the pointer to null when it has taken the result.
 * scheduler   the owner of the scheduled bit. It shares a word with the link of whichever queue
 *             holds the task, so the thread that takes a task from the injector sets it again.
 * origin      the owner of the scheduled bit, until it registers the task.
 * owned_link  the holder of the owned-task list's lock. Until then its words are the spawner's.
 * join_waker  the handle while JOIN_WAKER is clear. While it is set any thread may read it, and it
 *             belongs to the completing thread.
 */
#ifndef WEFT_EXECUTOR_TASK_TASK_H
#define WEFT_EXECUTOR_TASK_TASK_H

#include "executor/task/spawn_site.h"
#include "executor/task/state.h"
#include "future/frame.h"

#include <ck_queue.h>

/* An enumerator, since tools/weft_gdb.py reads it from the debugging information. */
enum : unsigned { SPAWN_TIME_SHIFT = 20 };

/* What a dump reports of a task's start, in one word, since another would add 16 bytes to a task.
 */
struct task_origin {
    uint64_t spawn_time : 40;        /* in units of 1 << SPAWN_TIME_SHIFT nanoseconds */
    uint64_t owner_id : 11;          /* of its owned-task list, or 0 until its first suspension */
    uint64_t site : SPAWN_SITE_BITS; /* set with `owner_id` */
};

struct task {
    weft_future_header handle;
    task_state state;
    weft_frame_ *frame;
    union {
        struct scheduler *scheduler;    /* once it is registered */
        struct task *next;              /* in the injector */
        CK_STAILQ_ENTRY(task) next_job; /* in a blocking pool */
    };
    struct task_origin origin;
    union {
        CK_LIST_ENTRY(task) owned_link;
        struct {
            const char *site;
            const char *job_name; /* since a cancellation can free a queued job's frame */
        } unregistered;
    };
    weft_waker join_waker;
};

static inline void task_set_spawn_time(struct task *task, int64_t now)
{
    task->origin = (struct task_origin){.spawn_time = (uint64_t)now >> SPAWN_TIME_SHIFT};
}

static inline bool task_is_registered(const struct task *task)
{
    return task->origin.owner_id;
}

static inline const char *task_get_name(const struct task *task)
{
    return task->frame->header.vtable->name;
}

static inline void task_free(struct task *task)
{
    block_free(task, sizeof *task, alignof(struct task));
}

static inline void task_release(struct task *task)
{
    if (task_state_release(&task->state))
        task_free(task);
}

/* For a complete task. */
static inline void task_drop_handle(struct task *task)
{
    if (task_state_drop_handle(&task->state))
        task_free(task);
}

/* The cancellation that a poll applies, given the task's state and its runtime's shutdown level. */
static inline enum cancellation get_task_cancellation(uint64_t state,
                                                      enum cancellation shutdown_level)
{
    if (likely(shutdown_level == CANCEL_NONE) ||
        (shutdown_level == CANCEL_REQUESTED && state & TASK_BORROWING))
        return state & TASK_CANCELLED ? CANCEL_REQUESTED : CANCEL_NONE;
    return shutdown_level;
}

#endif
