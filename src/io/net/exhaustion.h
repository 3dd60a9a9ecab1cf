#ifndef WEFT_IO_NET_EXHAUSTION_H
#define WEFT_IO_NET_EXHAUSTION_H

#include <errno.h>

/* Whether `status` means that the system is out of file descriptors or memory. */
static inline bool is_resource_exhaustion(int status)
{
    return status == -EMFILE || status == -ENFILE || status == -ENOBUFS || status == -ENOMEM;
}

#endif
