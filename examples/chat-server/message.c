#include "message.h"

#include <stdarg.h>
#include <stdio.h>
#include <weft/weft.h>

static size_t block_size(size_t text_size)
{
    return sizeof(struct message) + text_size + 1;
}

struct message *message_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments);
    va_end(arguments);

    /* Not malloc, so that the test runtime can fail this, and see it leak. */
    struct message *message = weft_alloc(block_size(size), alignof(struct message));
    if (!message)
        return nullptr;
    atomic_init(&message->references, 1);
    message->size = size;
    va_start(arguments, format);
    vsnprintf(message->text, size + 1, format, arguments);
    va_end(arguments);
    return message;
}

struct message *message_clone(struct message *message)
{
    atomic_fetch_add(&message->references, 1);
    return message;
}

void message_close(struct message *message)
{
    if (message && atomic_fetch_sub(&message->references, 1) == 1)
        weft_free(message, block_size(message->size), alignof(struct message));
}
