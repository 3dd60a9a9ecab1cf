/* Opening and closing a scope, and starting and ending its children. */
#include "executor/scope/scope.h"

#include "executor/scheduler/context.h"
#include "executor/scheduler/spawn.h"
#include "future/local.h"

ASSERT_OPAQUE_SIZE(weft_scope, struct scope);

/* ---- Under the lock ---- */

static void wake_owner(struct scope *scope, struct wake_list *wakes)
{
    ASSERT_LOCK_HELD(&scope->lock);
    wake_list_add(wakes, scope->owner_waker);
    scope->owner_waker = weft_waker_noop();
}

/* For a task, this only queues it. */
static void cancel_children(struct scope *scope)
{
    ASSERT_LOCK_HELD(&scope->lock);
    if (scope->is_cancelled)
        return;
    scope->is_cancelled = true;
    struct child *child;
    CK_LIST_FOREACH (child, &scope->live_children, live_link)
        weft__task_request_cancel(child->task);
}

static void record_error(struct scope *scope, int error, struct wake_list *wakes)
{
    if (scope->options.supervise || (scope->error && scope->error != -ECANCELED))
        return;
    scope->error = error;
    cancel_children(scope);
    shared_store(&scope->link.is_interrupt_requested, true, relaxed);
    wake_owner(scope, wakes);
}

/* ---- A child's end ---- */

static void free_child(struct child *child)
{
    task_drop_handle(child->task);
    block_free(child, sizeof *child, alignof(struct child));
}

int weft__deliver_child_result(struct child *child, void *result)
{
    weft_frame_ *frame = child->task->frame;
    free_child(child);
    return frame_deliver(frame, result);
}

static void report_error(struct scope *scope, int error)
{
    if (scope->options.on_error)
        scope->options.on_error(scope->options.user, error);
}

/* Returns the child that may start now that there is capacity, if any. */
static struct child *remove_child(struct child *child)
{
    struct scope *scope = child->scope;
    bool is_kept = scope->options.keep_results;
    int status = child->task->frame->status;
    bool has_failed = status < 0 && !(status == -ECANCELED &&
                                      task_state_load(&child->task->state) & TASK_CANCELLED);
    if (has_failed)
        report_error(scope, status);
    if (!is_kept)
        frame_deliver(child->task->frame, nullptr);

    struct wake_list wakes;
    lock_with_wake_list(&scope->lock, &wakes);
    CK_LIST_REMOVE(child, live_link);
    DEBUG_ASSERT(scope->child_count > 0);
    scope->child_count--;
    if (is_kept)
        CK_STAILQ_INSERT_TAIL(&scope->finished, child, queue_link);
    if (has_failed)
        record_error(scope, status, &wakes);
    wait_queue_wake_all(&scope->waiters[SCOPE_RESULT], WAITER_NOTIFIED, &wakes);
    if (scope_has_capacity(scope))
        wait_queue_wake_all(&scope->waiters[SCOPE_CAPACITY], WAITER_NOTIFIED, &wakes);
    if (!scope->child_count)
        wait_queue_wake_all(&scope->waiters[SCOPE_EMPTY], WAITER_NOTIFIED, &wakes);
    if (!scope->child_count && scope->is_closing)
        wake_owner(scope, &wakes);
    struct child *next_child = pop_child(&scope->unstarted);
    unlock_and_wake(&scope->lock, &wakes);

    if (!is_kept)
        free_child(child);
    return next_child;
}

/* Starts a child, or null. If it is refused, so are those queued after it, in constant stack. */
static int start_child(struct child *child)
{
    int first_status = 0;
    for (int status;
         child && (status = weft__task_submit(child->scope->runtime, child->task)) < 0;) {
        first_status = first_status ? first_status : status;
        (void)task_state_reclaim_waker(&child->task->state);
        weft__task_fail(child->task, status);
        child = remove_child(child);
    }
    return first_status;
}

static void handle_child_end(void *child)
{
    start_child(remove_child(child));
}

/* Only the task holds this waker, and it only wakes it. */
static const weft_waker_vtable child_waker_vtable = {.wake = handle_child_end};

/* ---- Work that outlives a child ---- */

struct scope *weft__pin_current_scope(void)
{
    struct scheduler_context *context = get_current_context();
    struct task *task = context ? context_get_task(context) : nullptr;
    if (!task || !(task_state_load(&task->state) & TASK_SCOPED))
        return nullptr;
    struct scope *scope = ((struct child *)task->join_waker.data)->scope;
    lock_acquire(&scope->lock);
    scope->pin_count++;
    lock_release(&scope->lock);
    return scope;
}

void weft__unpin_scope(struct scope *scope)
{
    struct wake_list wakes;
    lock_with_wake_list(&scope->lock, &wakes);
    DEBUG_ASSERT(scope->pin_count > 0);
    if (!--scope->pin_count && scope->is_closing)
        wake_owner(scope, &wakes);
    unlock_and_wake(&scope->lock, &wakes);
}

/* ---- Spawning ---- */

static struct child *create_child(struct scope *scope, weft_future_header *future)
{
    disown(future);
    struct drive *drive = get_thread_context()->drive;
    if (future && drive && (drive->frame != scope->owner || drive->borrowed_argument))
        check_no_borrows(future);
    if (scope->locals)
        future = weft__inherit_locals(scope->locals, future);

    weft_frame_ *frame = future_into_frame(future, "weft_scope_spawn");
    struct child *child = frame ? block_alloc(sizeof *child, alignof(struct child)) : nullptr;
    if (unlikely(!child)) {
        weft_discard_((weft_future_header *)frame);
        return nullptr;
    }
    child->scope = scope;
    child->task = weft__task_new(scope->runtime, frame,
                                 TASK_SCOPED | TASK_JOIN_WAKER |
                                     (scope->propagates_shutdown ? TASK_BORROWING : 0));
    if (unlikely(!child->task)) {
        block_free(child, sizeof *child, alignof(struct child));
        return nullptr;
    }
    child->task->join_waker = (weft_waker){child, &child_waker_vtable};
    return child;
}

static COLD int record_failed_spawn(struct scope *scope)
{
    report_error(scope, -ENOMEM);
    struct wake_list wakes;
    lock_with_wake_list(&scope->lock, &wakes);
    record_error(scope, -ENOMEM, &wakes);
    scope->failed_spawn_count++;
    wait_queue_wake_all(&scope->waiters[SCOPE_RESULT], WAITER_NOTIFIED, &wakes);
    unlock_and_wake(&scope->lock, &wakes);
    return -ENOMEM;
}

int weft_scope_spawn_(weft_scope *scope, weft_future_header *future, const char *site)
{
    struct scope *self = get_open_scope(scope, "weft_scope_spawn");
    struct child *child = create_child(self, future);
    if (unlikely(!child))
        return record_failed_spawn(self);
    child->task->unregistered.site = site;

    lock_acquire(&self->lock);
    bool starts_now = scope_has_capacity(self);
    self->child_count++;
    if (!self->destroy_result)
        self->destroy_result = child->task->frame->header.vtable->result.destroy;
    CK_LIST_INSERT_HEAD(&self->live_children, child, live_link);
    if (!starts_now)
        CK_STAILQ_INSERT_TAIL(&self->unstarted, child, queue_link);
    if (unlikely(self->is_cancelled))
        weft__task_request_cancel(child->task);
    lock_release(&self->lock);
    return starts_now ? start_child(child) : 0;
}

void weft_scope_cancel(weft_scope *scope)
{
    struct scope *self = get_open_scope(scope, "weft_scope_cancel");
    lock_acquire(&self->lock);
    cancel_children(self);
    lock_release(&self->lock);
}

/* ---- The owner's side ---- */

/* Leaves `waker` for wake_owner, and acquires the lock. Returns the previous one, to be dropped. */
static weft_waker lock_with_owner_waker(struct scope *scope, weft_waker waker)
{
    waker = weft_waker_clone(waker);
    lock_acquire(&scope->lock);
    weft_waker previous_waker = scope->owner_waker;
    scope->owner_waker = waker;
    return previous_waker;
}

static void set_owner_waker(struct frame_scope *link, weft_waker waker)
{
    struct scope *scope = (struct scope *)link;
    if (scope->options.supervise)
        return;
    weft_waker previous_waker = lock_with_owner_waker(scope, waker);
    lock_release(&scope->lock);
    weft_waker_drop(previous_waker);
}

static int poll_closing(void *self, weft_context *cx, void *)
{
    struct scope *scope = self;
    weft_waker previous_waker = lock_with_owner_waker(scope, cx->waker);
    scope->is_closing = true;
    cancel_children(scope);
    bool is_empty = !scope->child_count && !scope->pin_count;
    lock_release(&scope->lock);
    weft_waker_drop(previous_waker);
    if (!is_empty)
        return WEFT_PENDING;

    weft_waker_drop(scope->owner_waker);
    for (struct child *child; (child = pop_child(&scope->finished));)
        weft__deliver_child_result(child, nullptr);
    weft_frame_ *owner = scope->owner;
    scope->owner = nullptr;
    owner->scopes = scope->link.outer;
    weft_frame_report_(owner, scope->error);
    /* A join deep in the interrupted await took the error, and was unwound before it could act. */
    if (owner->flags & WEFT_FRAME_INTERRUPTED_ && owner->status == -ECANCELED)
        weft_frame_report_(owner, scope->returned_error);
    if (!owner->scopes)
        owner->flags &= (uint16_t)~(WEFT_FRAME_INTERRUPTIBLE_ | WEFT_FRAME_INTERRUPTED_);
    return 0;
}

void weft_scope_open_(weft_scope *scope, weft_frame_ *owner, const weft_scope_options *options,
                      size_t options_size)
{
    static const weft_future_vtable close_future = {
        .poll = poll_closing, .cancel = poll_closing, .name = "a scope"};
    struct scope *self = (struct scope *)scope;
    const char *name = get_future_name(&owner->header);
    if ((uintptr_t)scope - (uintptr_t)owner >= owner->header.vtable->self.size)
        weft_panic_("%s: the scope of WEFT_SCOPE must be a field of `my`", name);
    if (self->owner)
        weft_panic_("%s: WEFT_SCOPE on a scope that is open already", name);

    weft_zero_(self, sizeof *self);
    self->link = (struct frame_scope){{&close_future}, owner->scopes, false, set_owner_waker};
    self->owner = owner;
    self->runtime = get_thread_context()->runtime;
    self->propagates_shutdown = self->runtime && get_task_context(self->runtime->scheduler);
    self->locals = get_thread_context()->drive->cx->private_.locals;
    memcpy(&self->options, options, MIN(options_size, sizeof self->options));
    CK_STAILQ_INIT(&self->unstarted);
    CK_STAILQ_INIT(&self->finished);
    owner->scopes = &self->link.close_future;
    if (!self->options.supervise)
        owner->flags |= WEFT_FRAME_INTERRUPTIBLE_;
}
