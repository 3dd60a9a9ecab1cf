#ifndef WEFT_BASE_TEXT_H
#define WEFT_BASE_TEXT_H

#include <string.h>

static inline bool is_utf8_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Copies as much as fits with a terminator, and never part of a UTF-8 character. */
static inline void copy_text(char *destination, size_t size, const char *source)
{
    size_t length = strnlen(source, size - 1);
    for (int removed_count = 0; removed_count < 3 && length && is_utf8_continuation(source[length]);
         removed_count++)
        length--;
    memcpy(destination, source, length);
    destination[length] = '\0';
}

#endif
