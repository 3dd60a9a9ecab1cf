#include "io/fs/blocking_io.h"

#include "base/syscall.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#ifndef RWF_NOAPPEND
#define RWF_NOAPPEND 0x20 /* Linux 6.9 */
#endif

struct transfer {
    int fd;
    const struct iovec *parts;
    int count;
    off_t offset;
    int flags;
    bool is_write;
};

static ssize_t call_kernel(struct transfer call)
{
    return to_result(TEMP_FAILURE_RETRY(
        call.is_write ? pwritev2(call.fd, call.parts, call.count, call.offset, call.flags)
                      : preadv2(call.fd, call.parts, call.count, call.offset, call.flags)));
}

/* Held while any file's O_DIRECT is cleared. */
static pthread_mutex_t direct_flag_mutex = PTHREAD_MUTEX_INITIALIZER;

static void reset_direct_flag_mutex(void)
{
    direct_flag_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

[[gnu::constructor]] static void register_fork_handler(void)
{
    pthread_atfork(nullptr, nullptr, reset_direct_flag_mutex);
}

/* O_DIRECT rejects an unaligned transfer with EINVAL, so that is repeated without the flag. */
static ssize_t run_transfer(struct transfer call)
{
    ssize_t result = call_kernel(call);
    if (result != -EINVAL)
        return result;
    pthread_mutex_lock(&direct_flag_mutex);
    int flags = fcntl(call.fd, F_GETFL);
    if (flags >= 0 && flags & O_DIRECT && fcntl(call.fd, F_SETFL, flags & ~O_DIRECT) == 0) {
        result = call_kernel(call);
        fcntl(call.fd, F_SETFL, flags);
    }
    pthread_mutex_unlock(&direct_flag_mutex);
    return result;
}

ssize_t weft__read_blocking(int fd, void *buffer, size_t size, off_t offset)
{
    return run_transfer((struct transfer){fd, &(struct iovec){buffer, size}, 1, offset, 0, false});
}

ssize_t weft__write_blocking(int fd, const struct iovec *parts, size_t count, off_t offset)
{
    /* Without RWF_NOAPPEND, Linux ignores the offset of a write to an O_APPEND file. */
    int flags = offset != CURRENT_POSITION && fcntl(fd, F_GETFL) & O_APPEND ? RWF_NOAPPEND : 0;
    sigset_t size_signal, previous_mask;
    sigemptyset(&size_signal);
    sigaddset(&size_signal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &size_signal, &previous_mask);
    ssize_t result = run_transfer((struct transfer){fd, parts, (int)count, offset, flags, true});
    if (result == -EFBIG)
        TEMP_FAILURE_RETRY(sigtimedwait(&size_signal, nullptr, &(struct timespec){}));
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    return result;
}

int weft__write_all_blocking(int fd, struct iovec *remainder, off_t offset)
{
    while (remainder->iov_len) {
        ssize_t written = weft__write_blocking(fd, remainder, 1, offset);
        if (written <= 0)
            return written ? (int)written : -EIO;
        remainder->iov_base = (char *)remainder->iov_base + written;
        remainder->iov_len -= (size_t)written;
        if (offset != CURRENT_POSITION)
            offset += written;
    }
    return 0;
}
