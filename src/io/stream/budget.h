/* Transfers count against the poll budget by size, so a run that never waits still yields. */
#ifndef WEFT_IO_STREAM_BUDGET_H
#define WEFT_IO_STREAM_BUDGET_H

#include "future/driver.h"

/* A transfer of this size costs as much as one await. */
constexpr size_t BYTES_PER_BUDGET_UNIT = 16 << 10;

/* In an async body: returns false if the budget is spent, in which case the next await yields. */
static inline bool spend_budget(size_t unit_count)
{
    int64_t *budget = get_thread_context()->drive->cx->private_.budget;
    return !budget || (*budget -= (int64_t)unit_count) > 0;
}

/* In an async body: charges a transfer of `size` bytes. */
static ALWAYS_INLINE void charge_transfer(size_t size)
{
    if (unlikely(size >= BYTES_PER_BUDGET_UNIT))
        spend_budget(size / BYTES_PER_BUDGET_UNIT);
}

#endif
