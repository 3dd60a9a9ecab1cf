#include "io/fd/polled_fd.h"

#include <sys/ioctl.h>
#include <unistd.h>

void weft__polled_fd_close(struct polled_fd *polled)
{
    weft__source_deregister(&polled->source);
    if (!polled->is_borrowed)
        close(polled->source.fd);
}

int weft__set_nonblocking_cloexec(int fd)
{
    if (ioctl(fd, FIONBIO, &(int){1}) < 0)
        return -errno;
    return is_standard_fd(fd) ? 0 : weft_status_of(ioctl(fd, FIOCLEX));
}

int weft__check_ready(struct source *source, enum interest interest)
{
    readiness_generation generation = source_get_generation(source, interest);
    if (!generation)
        return -EAGAIN;
    int result = weft__probe_readiness(source->fd, interest);
    if (result)
        return MIN(result, 0);
    source_mark_drained(source, interest, generation);
    return -EAGAIN;
}

WEFT_ASYNC(void, weft__wait_until_ready, ((struct source *, source), (enum interest, interest)),
           int status;)
{
    RETRY_WHEN_READY(my->status, my->source, my->interest,
                     weft__check_ready(my->source, my->interest));
}
WEFT_END
