/* Polling a group. */
#include "future/combinator/group.h"

#include "base/random.h"
#include "future/combinator/child_wakers.h"

static bool is_select(const struct group *group)
{
    return group->kind == WEFT_SELECT_ || group->kind == WEFT_SELECT_BIASED_;
}

/* The first arm of a sweep can exhaust the budget, so the starting index varies between polls. */
static void begin_sweep(struct group *group)
{
    group->sweep_remaining = group->count;
    if (group->kind == WEFT_SELECT_)
        group->sweep_index = random_below(group->count);
    else if (group->kind == WEFT_SELECT_BIASED_)
        group->sweep_index = 0;
    else if (group->has_started && ++group->sweep_index >= group->count)
        group->sweep_index = 0;
}

static void raise_cancellation(struct group *group, enum cancellation level)
{
    if (level > group->cancellation) {
        group->cancellation = level;
        group->sweep_remaining = group->count;
    }
}

static void record_arm_status(struct group *group, struct arm *arm, int status)
{
    DEBUG_ASSERT(arm->future && group->pending_count > 0 && status <= 0);
    bool is_done = status != -ECANCELED || !group->cancellation;
    arm->future = nullptr;
    group->pending_count--;
    group->has_cancelled_arm |= !is_done;
    if (arm->slot) {
        arm->slot->status = status;
        arm->slot->done = is_done;
        arm->slot->ok = status == 0;
    }
    if (status < 0)
        arm->destroy = nullptr;
    if (!is_done)
        return;

    bool is_first_error = !group->error || group->error == -ECANCELED;
    if (status < 0 && (group->kind == WEFT_FIRST_OK_ ||
                       (is_first_error && (!arm->slot || group->kind == WEFT_TRY_JOIN_))))
        group->error = status;
    if (is_select(group) || group->kind == (status < 0 ? WEFT_TRY_JOIN_ : WEFT_FIRST_OK_)) {
        group->is_decided = true;
        raise_cancellation(group, CANCEL_REQUESTED);
    }
}

static void poll_arm(struct group *group, size_t index, weft_context *cx)
{
    struct arm *arm = &group->arms[index];
    if (!arm->future)
        return;
    if (group->child_wakers)
        cx->waker = weft__child_wakers_get(group->child_wakers, index);
    cx->private_.cancellation = group->cancellation;
    void *value = group->first_result && !group->is_decided ? group->first_result : arm->value;

    int status = future_poll(arm->future, cx, value);
    if (status != WEFT_PENDING)
        record_arm_status(group, arm, status);
}

static bool pop_next_arm(struct group *group, size_t *index)
{
    if (!group->sweep_remaining)
        return group->child_wakers && weft__child_wakers_pop(group->child_wakers, index);
    group->sweep_remaining--;
    *index = group->sweep_index;
    group->sweep_index = *index + 1 < group->count ? *index + 1 : 0;
    return true;
}

/* A failed try_join over an array delivers no results. */
static void destroy_arm_results(struct group *group)
{
    for (struct arm *arm = group->arms; arm < group->arms + group->count; arm++) {
        if (arm->destroy)
            arm->destroy(arm->value);
        if (arm->value && !arm->slot)
            memset(arm->value, 0, group->result.size);
    }
}

static int finish_group(struct group *group, void *result)
{
    DEBUG_ASSERT(group->has_started && group->pending_count == 0);
    if (group->kind == WEFT_FIRST_OK_) {
        if (!group->is_decided)
            return group->has_cancelled_arm ? -ECANCELED : group->error;
        result_copy(result, group->first_result, group->result.size);
        return 0;
    }
    if (is_select(group) && group->is_decided)
        return group->error;
    if (!group->error && !group->has_cancelled_arm)
        return 0;
    destroy_arm_results(group);
    return group->error ? group->error : -ECANCELED;
}

static int group_poll(void *self, weft_context *cx, void *result)
{
    struct group *group = self;
    if (unlikely(!group->has_started && is_at_nesting_limit(cx)))
        return -ELOOP;
    if (group->child_wakers)
        weft__child_wakers_collect(group->child_wakers, cx->waker);
    if (!group->child_wakers || !group->has_started)
        begin_sweep(group);
    group->has_started = true;
    raise_cancellation(group, cx->private_.cancellation);

    weft_context nested_cx = make_nested_context(cx);
    int64_t *budget = group->child_wakers ? cx->private_.budget : nullptr;
    for (size_t index; group->pending_count && pop_next_arm(group, &index);) {
        poll_arm(group, index, &nested_cx);
        if (budget && group->pending_count && --*budget < 0) {
            weft_waker_wake_by_ref(cx->waker);
            break;
        }
    }
    return group->pending_count ? WEFT_PENDING : finish_group(group, result);
}

static void free_group(struct owner *self)
{
    struct group *group = (struct group *)self;
    if (group->pending_count && group->has_started)
        weft_panic_("a join or select was discarded after it started: end it with weft_cancel");
    for (size_t i = 0; group->pending_count && i < group->count; i++)
        weft_discard_(group->arms[i].future);
    if (group->child_wakers)
        weft__child_wakers_close(group->child_wakers);
    block_free(group, group->size, alignof(struct group));
}

static void group_destroy(void *self)
{
    if (((struct group *)self)->pending_count)
        weft__destroy_with_bounded_depth(self, free_group);
    else
        free_group(self);
}

static weft_type group_get_result_type(const void *self)
{
    const struct group *group = self;
    return group->kind == WEFT_FIRST_OK_ ? group->result : (weft_type){0};
}

static const char *group_get_name(const weft_future_header *self)
{
    return weft__group_names[((const struct group *)self)->kind];
}

static bool group_get_child(const weft_future_header *self, size_t index,
                            struct composite_child *child)
{
    const struct group *group = (const struct group *)self;
    if (index >= group->count)
        return false;
    *child = (struct composite_child){group->arms[index].future, group->arms[index].value};
    return true;
}

const struct composite_vtable weft__group_vtable = {
    .base.poll = group_poll,
    .base.cancel = group_poll,
    .base.self.destroy = group_destroy,
    .base.result_of = group_get_result_type,
    .base.name = "a join or select",
    .base.arguments = weft__composite_arguments,
    .get_name = group_get_name,
    .get_child = group_get_child,
};

const char *const weft__group_names[] = {
    [WEFT_JOIN_] = "weft_join",         [WEFT_TRY_JOIN_] = "weft_try_join",
    [WEFT_SELECT_] = "weft_select",     [WEFT_SELECT_BIASED_] = "weft_select_biased",
    [WEFT_FIRST_OK_] = "weft_first_ok",
};
