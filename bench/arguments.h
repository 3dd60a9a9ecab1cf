#ifndef BENCH_ARGUMENTS_H
#define BENCH_ARGUMENTS_H

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

static inline bool parse_count(const char *text, uint64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

#endif
