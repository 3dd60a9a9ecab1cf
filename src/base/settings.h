#ifndef WEFT_BASE_SETTINGS_H
#define WEFT_BASE_SETTINGS_H

#include "base/compiler.h"

#include <string.h>
#include <weft/detail/frame.h>

/* Copies a struct of settings, or null, that the caller may have compiled as shorter or longer.
 * Fails with -E2BIG if it uses a newer field. */
static inline int copy_settings(void *destination, size_t size, const void *source,
                                size_t source_size)
{
    memset(destination, 0, size);
    if (!source)
        return 0;
    size_t common = MIN(source_size, size);
    memcpy(destination, source, common);
    return weft_is_zero_((const char *)source + common, source_size - common) ? 0 : -E2BIG;
}

#endif
