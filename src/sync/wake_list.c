#include "sync/wake_list.h"

#include <stdlib.h>
#include <string.h>

/* The overflow array's capacity is its length rounded up to a power of two. It comes from malloc,
 * because a weft_allocator is user code and the caller holds a lock. */
COLD void weft__wake_list_add_overflow(struct wake_list *wakes, weft_waker waker)
{
    DEBUG_ASSERT(wakes->count >= INLINE_WAKER_COUNT);
    size_t length = wakes->count - INLINE_WAKER_COUNT;
    if ((length & (length - 1)) == 0) {
        size_t capacity = length ? 2 * length : 1;
        weft_waker *grown = malloc(capacity * sizeof *grown);
        if (!grown) {
            weft_waker_wake(waker); /* under the lock, since the wake must not be lost */
            return;
        }
        if (length) {
            memcpy(grown, wakes->overflow, length * sizeof *grown);
            free(wakes->overflow);
        }
        wakes->overflow = grown;
    }
    wakes->overflow[length] = waker;
    wakes->count++;
}

void weft__wake_list_wake_all(struct wake_list *wakes)
{
    for (size_t i = 0; i < wakes->count; i++)
        weft_waker_wake(i < INLINE_WAKER_COUNT ? wakes->inline_wakers[i]
                                               : wakes->overflow[i - INLINE_WAKER_COUNT]);
    if (wakes->count > INLINE_WAKER_COUNT)
        free(wakes->overflow);
}
