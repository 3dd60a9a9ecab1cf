/*
 * Waiting for a file descriptor that the user owns, reads and writes.
 *
 * A readiness watches a duplicate. Its owner may close the original at any time, and the number may
 * then be another file's, so neither epoll nor the descriptor table can be keyed on it.
 */
#include "io/fd/descriptor.h"

#include <weft/readiness.h>

struct weft_readiness {
    struct descriptor descriptor;
};

int weft_readiness_open(weft_readiness **readiness, int fd)
{
    *readiness = nullptr;
    weft_readiness *allocated = weft__descriptor_alloc(sizeof *allocated);
    if (!allocated)
        return -ENOMEM;
    int duplicate = (int)to_result(duplicate_above_stderr(fd));
    if (duplicate < 0) {
        weft__descriptor_free(&allocated->descriptor);
        return duplicate;
    }
    weft__descriptor_open(&allocated->descriptor, duplicate, FD_KIND_OTHER);
    allocated->descriptor.polled.is_borrowed = true; /* weft_readiness_close closes it */
    *readiness = allocated;
    return 0;
}

/* The duplicate keeps the user's connection open, so closing it cannot wait for the last future. A
 * concurrent wait can at most probe the stale number, and then fails. */
void weft_readiness_close(weft_readiness *readiness)
{
    if (!readiness)
        return;
    struct descriptor *descriptor = descriptor_retain(&readiness->descriptor);
    weft__descriptor_close(descriptor); /* the extra reference makes it interrupt the source */
    weft__source_deregister(descriptor_get_source(descriptor));
    close(descriptor_get_fd(descriptor));
    weft__descriptor_release(descriptor);
}

static WEFT_ASYNC(void, readiness_wait,
                  (DESCRIPTOR_REFERENCE(readiness), (enum interest, interest)), int status;)
{
    RETRY_WHILE_OPEN(my->status, my->readiness, my->interest,
                     weft__check_ready(descriptor_get_source(my->readiness), my->interest));
    WEFT_CHECK(descriptor_is_open(my->readiness) ? 0 : -EBADF);
}
WEFT_END

weft_future(void) weft_readable(weft_readiness *readiness)
{
    return readiness_wait(descriptor_retain(&readiness->descriptor), INTEREST_READ);
}

weft_future(void) weft_writable(weft_readiness *readiness)
{
    return readiness_wait(descriptor_retain(&readiness->descriptor), INTEREST_WRITE);
}
