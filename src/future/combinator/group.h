/*
 * A group is the future behind join, select and first_ok. Its children are called arms, and its
 * kind determines which result decides the group and cancels the remaining arms.
 *
 * A sweep polls every arm. A small group sweeps on each poll. A large one sweeps on its first poll
 * and on cancellation, and otherwise polls only the arms whose child wakers were woken.
 */
#ifndef WEFT_FUTURE_COMBINATOR_GROUP_H
#define WEFT_FUTURE_COMBINATOR_GROUP_H

#include "future/composite.h"
#include "future/nesting.h"

struct __attribute__((may_alias)) slot_head {
    WEFT_SLOT_HEAD_
};

struct arm {
    weft_future_header *future; /* null once it has ended */
    void *value;                /* the destination of its result, or null */
    struct slot_head *slot;
    void (*destroy)(void *value); /* for a result with no slot, while the group owns it */
};

struct group {
    struct owner owner;
    size_t size; /* of the allocation */
    size_t count;
    size_t pending_count;
    struct child_wakers *child_wakers; /* null if every poll is a sweep */
    size_t sweep_remaining;            /* arms left in the current sweep */
    size_t sweep_index;
    weft_type result;   /* for other kinds than first_ok, only the size of an arm's bare result */
    void *first_result; /* first_ok's result, until the other arms have ended */
    int error;
    uint8_t kind;                   /* an enum weft_group_kind_ */
    enum cancellation cancellation; /* passed to the arms; it never decreases */
    bool is_into;                   /* created by weft_into, so an enclosing group may absorb it */
    bool has_started;
    bool is_decided;
    bool has_cancelled_arm;
    struct arm arms[] __attribute__((counted_by(count)));
};

extern const struct composite_vtable weft__group_vtable;
extern const char *const weft__group_names[]; /* indexed by kind */

#endif
