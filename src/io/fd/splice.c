#include "io/fd/splice.h"

#include "io/fd/fd_stream.h"
#include "io/fd/sigpipe.h"
#include "io/fd/urgent_mark.h"

#include <fcntl.h>
#include <unistd.h>
#include <weft/timer.h>

constexpr int PIPE_CAPACITY = 1 << 20;

/* Once a user's pipes hold fs.pipe-user-pages-soft, 64 MiB by default, the kernel gives each new
 * one only two pages. So a process has few pipes, and a copy that is idle or stalled closes its
 * own. */
constexpr unsigned MAX_PIPE_COUNT = 16;
constexpr weft_duration IDLE_TIMEOUT = WEFT_MILLISECONDS(50);

static SHARED(unsigned) pipe_count; /* orders nothing */

struct pipe {
    bool is_counted;
    bool is_open;
    int ends[2];
    size_t size;                    /* bytes in the pipe */
    struct buffer *fallback_buffer; /* preallocated, so that move_to_read_buffer needs no memory */
};

static bool is_nonblocking_stream_socket(struct stream *stream)
{
    return is_fd_stream(stream) && is_socket_kind(to_fd_stream(stream)->polled.kind) &&
           to_fd_stream(stream)->polled.kind != FD_KIND_MESSAGE_SOCKET &&
           !to_fd_stream(stream)->needs_probe;
}

/* splice(2) stops at an urgent mark, so a read handles urgent data, EOF and errors. */
static bool has_only_normal_data(struct stream *from)
{
    return !source_has_more_than_data(fd_stream_get_source(from));
}

bool weft__can_splice(struct stream *from, struct stream *to)
{
    return is_nonblocking_stream_socket(from) && to_fd_stream(from)->polled.kind == FD_KIND_TCP &&
           has_only_normal_data(from) && is_nonblocking_stream_socket(to) &&
           !stream_has_write_buffer(to) && shared_load(&pipe_count, relaxed) < MAX_PIPE_COUNT;
}

/* Returns false if MAX_PIPE_COUNT pipes are open. */
static bool pipe_reserve(struct pipe *pipe)
{
    pipe->is_counted = true;
    return shared_add(&pipe_count, 1, relaxed) < MAX_PIPE_COUNT;
}

static bool pipe_open(struct pipe *pipe)
{
    pipe->fallback_buffer = weft__buffer_new(PIPE_CAPACITY);
    pipe->is_open = pipe->fallback_buffer && open_cloexec_pipe(pipe->ends, O_NONBLOCK) == 0;
    return pipe->is_open && fcntl(pipe->ends[0], F_SETPIPE_SZ, PIPE_CAPACITY) >= 0;
}

static void pipe_close(struct pipe *pipe)
{
    weft__buffer_free(pipe->fallback_buffer);
    if (pipe->is_open) {
        close(pipe->ends[0]);
        close(pipe->ends[1]);
    }
    if (pipe->is_counted)
        shared_sub(&pipe_count, 1, relaxed);
}

/* Returns a byte count, an error, -EAGAIN, or 0 if the caller must fall back to a read. */
static ssize_t try_fill_pipe(struct pipe *pipe, struct stream *from)
{
    struct source *source = fd_stream_get_source(from);
    readiness_generation generation = source_get_generation(source, INTEREST_READ);
    if (!has_only_normal_data(from) || stream_check_open(from) < 0)
        return 0;
    if (!generation)
        return -EAGAIN;
    ssize_t result = to_result(
        splice(source->fd, nullptr, pipe->ends[1], nullptr, PIPE_CAPACITY, SPLICE_F_NONBLOCK));
    if (result == -EAGAIN && weft__has_input_at_urgent_mark(source->fd))
        return 0;
    return record_io_result(source, INTEREST_READ, generation, result);
}

static ssize_t try_drain_pipe(struct pipe *pipe, struct stream *to)
{
    struct source *source = fd_stream_get_source(to);
    readiness_generation generation = source_get_generation(source, INTEREST_WRITE);
    if (stream_check_open(to) < 0)
        return -EBADF;
    if (!generation)
        return -EAGAIN;
    struct sigpipe_guard guard;
    weft__sigpipe_block(&guard);
    ssize_t result = to_result(
        splice(pipe->ends[0], nullptr, source->fd, nullptr, pipe->size, SPLICE_F_NONBLOCK));
    weft__sigpipe_restore(&guard, result != (ssize_t)pipe->size && result != -EAGAIN);
    return record_io_result(source, INTEREST_WRITE, generation, result);
}

static int move_to_read_buffer(struct pipe *pipe, struct stream *from)
{
    DEBUG_ASSERT(!buffer_get_size(from->read_buffer));
    struct buffer *buffer = weft_take(pipe->fallback_buffer);
    weft__buffer_free(from->read_buffer);
    from->read_buffer = buffer;
    ssize_t count = TEMP_FAILURE_RETRY(read(pipe->ends[0], buffer->data, pipe->size));
    buffer_commit(buffer, (size_t)MAX(count, 0));
    return buffer_get_size(buffer) == pipe->size ? 0 : -EIO;
}

static weft_future(void) wait_for_socket(struct stream *stream, enum interest interest)
{
    return weft__source_wait(fd_stream_get_source(stream), interest);
}

/* If `future` fails or exceeds IDLE_TIMEOUT, returns to the buffered copy, whose next read or write
 * reports any persistent error. */
#define AWAIT_OR_FALL_BACK(future)                                                                 \
    do {                                                                                           \
        WEFT_AWAIT(my->status, weft_timeout(future, IDLE_TIMEOUT));                                \
        if (my->status < 0)                                                                        \
            WEFT_RETURN(true);                                                                     \
    } while (0)

WEFT_ASYNC(bool, weft__splice, ((struct stream *, from), (struct stream *, to), (uint64_t *, done)),
           ((struct pipe, pipe, pipe_close), (weft_guard, write_guard, weft_guard_release)),
           ssize_t result; int status;)
{
    if (!pipe_reserve(&my->pipe))
        WEFT_RETURN(true);
    if (!pipe_open(&my->pipe))
        WEFT_RETURN(false);
    while ((my->result = try_fill_pipe(&my->pipe, my->from))) {
        if (my->result == -EAGAIN) {
            AWAIT_OR_FALL_BACK(wait_for_socket(my->from, INTEREST_READ));
            continue;
        }
        WEFT_CHECK((int)MIN(my->result, 0));
        my->pipe.size = (size_t)my->result;
        if (weft_try_lock(stream_get_write_mutex(my->to), &my->write_guard) < 0)
            AWAIT_OR_FALL_BACK(weft_lock(stream_get_write_mutex(my->to), &my->write_guard));
        if (my->to->write_buffer)
            break;
        while (my->pipe.size) {
            while ((my->result = try_drain_pipe(&my->pipe, my->to)) == -EAGAIN)
                AWAIT_OR_FALL_BACK(wait_for_socket(my->to, INTEREST_WRITE));
            WEFT_CHECK((int)MIN(my->result, 0));
            DEBUG_ASSERT((size_t)my->result <= my->pipe.size);
            my->pipe.size -= (size_t)my->result;
            if (my->done)
                *my->done += (size_t)my->result;
        }
        weft_guard_release(&my->write_guard);
        WEFT_TRY(weft_yield()); /* the poll budget counts awaits, not the bytes moved */
    }
    WEFT_RETURN(true);
}
WEFT_FINALLY
{
    if (my->pipe.size)
        WEFT_REPORT(move_to_read_buffer(&my->pipe, my->from));
}
WEFT_END
