/* A status is 0 or a negative errno. Threads: any. */
#ifndef WEFT_STATUS_H
#define WEFT_STATUS_H

#include <errno.h>
#include <stdint.h>

/**
 * Turns what a system call has just returned into a status, as in
 * WEFT_CHECK(weft_status_of(listen(fd, 8))). Its bare -1 would read as -EPERM.
 *
 * Errors: -errno if `returned` is negative.
 * Ownership: nothing to own.
 */
static inline int weft_status_of(int64_t returned)
{
    return returned < 0 ? -errno : 0;
}

#endif
