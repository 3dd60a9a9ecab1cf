/* Aborting: weft_panic_ for a user's programming error, and DEBUG_ASSERT for one of Weft's own. */
#ifndef WEFT_BASE_PANIC_H
#define WEFT_BASE_PANIC_H

#include "base/compiler.h"

#include <weft/detail/api.h>

/* What the thread was doing, which weft_panic_ appends to its message. */
struct panic_context {
    char text[96];
};

/* `condition` is always compiled, but evaluated only where the build defines WEFT_ASSERTIONS as 1.
 * It must have no side effects. */
#define DEBUG_ASSERT(condition)                                                                    \
    (WEFT_ASSERTIONS && unlikely(!(condition))                                                     \
         ? weft_panic_("%s:%d: %s: assertion failed: %s", __FILE__, __LINE__, __func__,            \
                       #condition)                                                                 \
         : (void)0)

#endif
