/* Constructing groups, and initializing and clearing their slots. */
#include "future/combinator/child_wakers.h"
#include "future/combinator/group.h"
#include "future/driver.h"

#include <stdckdint.h>

/* Up to this many arms, polling them all costs less than a child waker for each. */
constexpr size_t MAX_ARMS_WITHOUT_CHILD_WAKERS = 16;

static ALWAYS_INLINE struct group *group_new(enum weft_group_kind_ kind, size_t count,
                                             size_t extra_size)
{
    size_t size;
    if (unlikely(ckd_mul(&size, count, sizeof(struct arm)) ||
                 ckd_add(&size, size, sizeof(struct group) + extra_size)))
        return nullptr;
    struct group *group = block_alloc(size, alignof(struct group));
    if (unlikely(!group))
        return nullptr;
    *group = (struct group){
        .owner.header.vtable = &weft__group_vtable.base,
        .size = size,
        .count = count,
        .pending_count = count,
        .kind = (uint8_t)kind,
    };
    return group;
}

/* Resets `destination`, which is null, a slot or, if `value_offset` is 0, a bare result. */
static ALWAYS_INLINE struct arm arm_new(weft_future_header *future, void *destination, size_t size,
                                        size_t value_offset)
{
    disown(future);
    check_unstarted(future, "a join or select");
    struct arm arm = {.future = future};
    if (!destination || !size)
        return arm;

    weft_type type = future ? get_future_result_type(future) : (weft_type){0};
    arm.value = (char *)destination + value_offset;
    if (size - value_offset == sizeof(uint64_t))
        memset(arm.value, 0, sizeof(uint64_t));
    else
        memset(arm.value, 0, size - value_offset);
    if (value_offset) {
        arm.slot = destination;
        *arm.slot = (struct slot_head){-ECANCELED, false,       false, (uint16_t)value_offset,
                                       type.size,  type.destroy};
    } else {
        arm.destroy = type.destroy;
    }
    return arm;
}

weft_future_header *weft_into_(void *slot, size_t slot_size, size_t value_offset,
                               weft_future_header *future)
{
    struct arm arm = arm_new(future, slot, slot_size, value_offset);
    struct group *group = likely(future) ? group_new(WEFT_TRY_JOIN_, 1, 0) : nullptr;
    if (unlikely(!group)) {
        weft_discard_(future);
        return nullptr;
    }
    group->is_into = true;
    group->arms[0] = arm;
    return check_new_future(&group->owner.header, weft_is_near_stack_(slot));
}

/* Copies word by word: a wider load would stall on the stores that have just written `source`. */
static ALWAYS_INLINE void copy_arm(struct arm *destination, const volatile struct arm *source)
{
    *destination = (struct arm){source->future, source->value, source->slot, source->destroy};
}

/* If `future` is an unstarted weft_into, moves its only arm to `arm`, frees it and returns true. */
static ALWAYS_INLINE bool absorb_into(struct arm *arm, weft_future_header *future)
{
    struct group *into = (struct group *)future;
    if (!future || future->vtable != &weft__group_vtable.base || !into->is_into ||
        into->has_started)
        return false;
    disown(future);
    DEBUG_ASSERT(into->count == 1);
    copy_arm(arm, &into->arms[0]);
    block_free(into, sizeof *into + sizeof *arm, alignof(struct group));
    return true;
}

static weft_future_header *take_future(void *futures, size_t index)
{
    void *element = (char *)futures + index * sizeof(void *);
    weft_future_header *future = weft_load_pointer_(element, sizeof(void *));
    memset(element, 0, sizeof(void *));
    return future;
}

/* All arms of a first_ok have one result type. Prefers a description of it that has a
 * destructor. */
static NOINLINE weft_type get_first_result_type(void *futures, size_t count)
{
    weft_type type = {0};
    for (size_t i = 0; i < count && !type.destroy; i++) {
        const weft_future_header *future = weft_load_pointer_((void **)futures + i, sizeof(void *));
        if (future)
            type = get_future_result_type(future);
    }
    return type;
}

weft_future_header *weft_group_(enum weft_group_kind_ kind, void *futures, size_t count,
                                void *destinations, size_t stride, size_t value_offset)
{
    bool has_first_result = kind == WEFT_FIRST_OK_;
    weft_type result =
        has_first_result ? get_first_result_type(futures, count) : (weft_type){.size = stride};
    struct group *group =
        group_new(kind, count, has_first_result ? result.size + result.align + 1 : 0);

    bool is_complete = group;
    bool is_near_stack = false;
    for (size_t i = 0; i < count; i++) {
        struct arm unused_arm;
        struct arm *arm = likely(group) ? &group->arms[i] : &unused_arm;
        weft_future_header *future = take_future(futures, i);
        if (destinations || has_first_result || !absorb_into(arm, future))
            *arm = arm_new(future, destinations ? (char *)destinations + i * stride : nullptr,
                           stride, value_offset);
        is_complete &= future != nullptr;
        is_near_stack |= weft_is_near_stack_(arm->value);
        if (unlikely(!group))
            weft_discard_(arm->future);
    }
    if (is_complete && count > MAX_ARMS_WITHOUT_CHILD_WAKERS && kind != WEFT_SELECT_BIASED_)
        is_complete = (group->child_wakers = weft__child_wakers_new(count));
    if (unlikely(!is_complete)) {
        weft_discard_((weft_future_header *)group);
        return nullptr;
    }

    group->result.size = result.size;
    if (has_first_result) {
        group->result = result;
        group->first_result = align_up(&group->arms[count], MAX(result.align, 1));
    }
    if (!count && kind != WEFT_JOIN_ && kind != WEFT_TRY_JOIN_)
        group->error = -EINVAL;
    return check_new_future(&group->owner.header, is_near_stack);
}

void weft_slot_clear(void *slot)
{
    struct slot_head *head = slot;
    void *value = (char *)slot + head->value_offset_;
    if (head->ok && head->destroy_ && !weft_is_zero_(value, head->value_size_))
        head->destroy_(value);
    memset(value, 0, head->value_size_);
}
