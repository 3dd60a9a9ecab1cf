/* Cheap random numbers, for breaking ties. They are easy to predict. */
#ifndef WEFT_BASE_RANDOM_H
#define WEFT_BASE_RANDOM_H

#include "base/compiler.h"
#include "base/thread_context.h"

#include <stdint.h>
#include <weft/time.h>

static inline uint64_t random_below(uint64_t limit)
{
    uint64_t *state = &get_thread_context()->random_state;
    if (unlikely(!*state))
        *state = (uint64_t)weft_now().nanoseconds;
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint64_t)(__extension__(unsigned __int128) * state * limit >> 64);
}

#endif
