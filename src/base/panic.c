#include "base/panic.h"

#include "base/thread_context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void weft_panic_(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "weft: %s\n", message);
    const struct panic_context *context = get_thread_context()->panic_context;
    if (context)
        dprintf(STDERR_FILENO, "weft: that was %s\n", context->text);
    abort();
}
