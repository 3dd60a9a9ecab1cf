/*
 * A file descriptor with its reactor source, and the protocol for non-blocking calls on it: load
 * the readiness generation, make the call, and on -EAGAIN clear that generation and wait.
 *
 * It has no reference count. struct descriptor and struct fd_stream each combine it with one.
 */
#ifndef WEFT_IO_FD_POLLED_FD_H
#define WEFT_IO_FD_POLLED_FD_H

#include "base/syscall.h"
#include "io/fd/kind.h"
#include "reactor/io/source.h"

#include <weft/async.h>

/* One thread often opens descriptors that other threads serve, so each has its own cache lines. */
constexpr size_t FD_OBJECT_ALIGN = 64;

struct polled_fd {
    struct source source;
    enum fd_kind kind;
    bool is_borrowed; /* weft__polled_fd_close leaves the file descriptor open */
};

static inline void polled_fd_init(struct polled_fd *polled, int fd, enum fd_kind kind)
{
    DEBUG_ASSERT(fd >= 0);
    weft__source_init(&polled->source, fd, kind == FD_KIND_TCP);
    polled->kind = kind;
    polled->is_borrowed = false;
}

/* Deregisters the source, and closes the file descriptor unless it is borrowed. */
[[gnu::nonnull]] void weft__polled_fd_close(struct polled_fd *polled);

/* Sets O_NONBLOCK, and FD_CLOEXEC unless `fd` is a standard stream, which children must inherit.
 * Returns 0 or a negative errno. */
int weft__set_nonblocking_cloexec(int fd);

/* Level-triggered: returns 0 if `interest` is ready now, -EAGAIN if not, or another error. */
[[gnu::nonnull]] int weft__check_ready(struct source *source, enum interest interest);

/* Waits until weft__check_ready succeeds. Borrows `source`. */
WEFT_MUST_USE weft_future(void) weft__wait_until_ready(struct source *source,
                                                       enum interest interest);

/* Returns `result`, and clears the readiness if it is -EAGAIN. `generation` must have been loaded
 * before the call that produced `result`. -EINTR becomes -EAGAIN with the readiness intact, so the
 * caller's wait completes at once, and the retry counts against the poll budget. */
static inline ssize_t record_io_result(struct source *source, enum interest interest,
                                       readiness_generation generation, ssize_t result)
{
    if (result == -EAGAIN)
        source_mark_drained(source, interest, generation);
    return unlikely(result == -EINTR) ? -EAGAIN : result;
}

/* In an async body: stores `operation` in the field `result`, waiting for `interest` and evaluating
 * it again while it is -EAGAIN. Any other error fails the body. */
#define RETRY_WHEN_READY(result, source, interest, operation)                                      \
    do {                                                                                           \
        while (((result) = (operation)) == -EAGAIN)                                                \
            WEFT_TRY(weft__source_wait(source, interest));                                         \
        WEFT_CHECK((int)MIN(result, 0));                                                           \
    } while (0)

#endif
