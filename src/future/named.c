#include "base/text.h"
#include "future/adapter.h"
#include "future/driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <weft/task.h>

weft_future_header *weft_named_(weft_future_header *future, const char *format, ...)
{
    /* The extra byte lets copy_text detect truncation. */
    char formatted[WEFT_MAX_NAME + 2] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted, sizeof formatted, format, arguments);
    va_end(arguments);
    char name[WEFT_MAX_NAME + 1];
    copy_text(name, sizeof name, formatted);

    disown(future);
    weft_frame_ *frame = future_into_frame(future, "weft_named");
    return frame ? (weft_future_header *)weft__adapter_new_named(frame, name) : nullptr;
}
