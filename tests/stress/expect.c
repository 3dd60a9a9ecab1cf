#include "expect.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char run_name[256];

void set_run_name(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run_name, sizeof run_name, format, arguments);
    va_end(arguments);
    _mark_point(run_name, 0); /* check prints the last point's file */
}

void fail_run(const char *file, int line, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ck_abort_msg("%s: %s:%d: %s", run_name, file, line, message);
    abort();
}

struct resource_counts get_resource_counts(void)
{
    weft_trim_memory();
    return (struct resource_counts){get_live_block_count(), get_live_token_count(),
                                    count_open_descriptors(), get_live_thread_count()};
}

void expect_resource_counts(struct resource_counts expected)
{
    struct resource_counts now = get_resource_counts();
    EXPECT_EQUAL(now.blocks, expected.blocks);
    EXPECT_EQUAL(now.tokens, expected.tokens);
    EXPECT_EQUAL(now.threads, expected.threads);
    EXPECT_EQUAL(now.descriptors, expected.descriptors);
}
