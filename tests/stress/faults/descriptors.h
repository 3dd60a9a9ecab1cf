#ifndef STRESS_DESCRIPTORS_H
#define STRESS_DESCRIPTORS_H

#include "expect.h"

#define OWNED_STREAM(name) (weft_stream *, name, weft_stream_close)

/* After a failed adoption, the caller still owns `fd`. */
static inline int close_on_error(int fd, int status)
{
    if (status < 0)
        EXPECT_OK(close(fd));
    return status;
}

#endif
