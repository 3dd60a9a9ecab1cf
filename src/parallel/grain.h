/* The grain is the maximum number of indices in one range of a loop. */
#ifndef WEFT_PARALLEL_GRAIN_H
#define WEFT_PARALLEL_GRAIN_H

#include "base/compiler.h"

#include <stddef.h>

struct grain_limits {
    size_t default_size; /* adjusted to keep the number of ranges within the next two limits */
    size_t min_range_count;
    size_t max_range_count;
    size_t max_size; /* takes precedence over `max_range_count` */
};

static inline size_t choose_grain(struct grain_limits limits, size_t count)
{
    size_t grain = MIN(count / limits.min_range_count + 1, limits.default_size);
    return MIN(MAX(grain, count / limits.max_range_count), limits.max_size);
}

#endif
