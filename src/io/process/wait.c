/* Waiting for a child to exit, and ending its piped input so that it can. */
#include "io/fd/fd_stream.h"
#include "io/process/child.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/combine.h>
#include <weft/timer.h>

constexpr long EXIT_POLL_INTERVAL_NS = 2'000'000;
/* No event reports that a stream's last future has ended, so the input is checked at intervals. */
constexpr weft_duration MIN_INPUT_POLL_INTERVAL = WEFT_MILLISECONDS(1);
constexpr weft_duration MAX_INPUT_POLL_INTERVAL = WEFT_MILLISECONDS(100);

/* ---- The exit status ---- */

/* The first version of Linux's struct pidfd_info, which older kernel headers lack. */
struct pidfd_exit_info {
    uint64_t mask;
    uint64_t cgroup_id;
    uint32_t ids[11];
    int32_t wait_status;
};

constexpr unsigned long GET_PIDFD_INFO = _IOWR(0xFF, 11, struct pidfd_exit_info);
constexpr uint64_t INFO_HAS_EXIT = 1 << 3;

/* For a child that the host reaped, or the kernel because SIGCHLD is ignored. Since Linux 6.15 the
 * pidfd keeps its status. */
static int recover_exit_status(struct child *child)
{
    if (!child->has_pidfd || child->parent_pid != getpid())
        return -ECHILD;
    /* A call that races with the release of the process can fail once. */
    for (int attempt = 0; attempt < 2; attempt++) {
        struct pidfd_exit_info info = {.mask = INFO_HAS_EXIT};
        if (ioctl(descriptor_get_fd(&child->descriptor), GET_PIDFD_INFO, &info) < 0)
            continue;
        if (!(info.mask & INFO_HAS_EXIT))
            return -EAGAIN; /* the release is in progress, and will make the pidfd ready again */
        child->exit = WIFEXITED(info.wait_status)
                          ? (weft_exit){.code = WEXITSTATUS(info.wait_status)}
                          : (weft_exit){.signal = WTERMSIG(info.wait_status)};
        return 0;
    }
    return -ECHILD;
}

/* Waits by pidfd, since the pid can be reused if the host reaps every child. */
int weft__child_try_reap(struct child *child)
{
    if (child->status != -EAGAIN)
        return child->status;
    siginfo_t info = {0};
    id_t id = (id_t)(child->has_pidfd ? descriptor_get_fd(&child->descriptor) : child->public.pid);
    if (waitid(child->has_pidfd ? P_PIDFD : P_PID, id, &info, WEXITED | WNOHANG) < 0) {
        child->status = errno == ECHILD ? recover_exit_status(child) : -errno;
    } else if (info.si_pid) {
        child->status = 0;
        *(info.si_code == CLD_EXITED ? &child->exit.code : &child->exit.signal) = info.si_status;
    }
    return child->status;
}

static int try_wait(struct child *child)
{
    struct source *source = descriptor_get_source(&child->descriptor);
    readiness_generation generation = source_get_generation(source, INTEREST_READ);
    pthread_mutex_lock(&child->lock);
    int status = weft__child_try_reap(child);
    pthread_mutex_unlock(&child->lock);
    if (!child->has_pidfd && status == -EAGAIN)
        timerfd_settime(source->fd, 0,
                        &(struct itimerspec){.it_value.tv_nsec = EXIT_POLL_INTERVAL_NS}, nullptr);
    return generation ? (int)record_io_result(source, INTEREST_READ, generation, status) : status;
}

static WEFT_ASYNC(void, wait_for_exit, ((struct descriptor *, child)), int status;)
{
    RETRY_WHEN_READY(my->status, descriptor_get_source(my->child), INTEREST_READ,
                     try_wait((struct child *)my->child));
}
WEFT_END

/* ---- The input ---- */

/* Closes the pipe of the idle stream `in`, by replacing it with one that has no reader. The user
 * may have a pointer to `in`, so the stream must stay valid. */
static int disconnect_pipe(weft_stream *in)
{
    int ends[] = {-1, -1};
    int status = open_cloexec_pipe(ends, O_NONBLOCK);
    if (status < 0)
        return status;
    close(ends[0]);
    weft__source_deregister(fd_stream_get_source(in));
    status = weft_status_of(dup3(ends[1], fd_stream_get_fd(in), O_CLOEXEC));
    close(ends[1]);
    return status;
}

/* Returns 0 if there is no more input to end. Returns -EAGAIN, and sets `*step` to a future to
 * await before the next call, if the input is in use or has buffered bytes. */
static int try_end_input(struct child *child, weft_duration poll_interval, weft_future(void) *step)
{
    pthread_mutex_lock(&child->lock);
    weft_stream *in = child->public.in;
    int status = 0;
    /* The user may have replaced `in` with a stream of another kind. */
    if (in && is_fd_stream(in) && !child->has_input_ended &&
        weft__child_try_reap(child) == -EAGAIN) {
        status = weft__stream_check_idle(to_stream(in));
        if (status < 0) {
            *step = status == -ENOTEMPTY ? weft__flush_unreported(in) : weft_sleep(poll_interval);
            status = -EAGAIN;
        } else {
            status = disconnect_pipe(in);
            child->has_input_ended = status == 0;
        }
    }
    pthread_mutex_unlock(&child->lock);
    return status;
}

static WEFT_ASYNC(void, end_input, ((struct descriptor *, child)), weft_duration poll_interval;
                  weft_future(void) step; int status;)
{
    my->poll_interval = MIN_INPUT_POLL_INTERVAL;
    while ((my->status = try_end_input((struct child *)my->child, my->poll_interval, &my->step)) ==
           -EAGAIN) {
        WEFT_AWAIT(my->status, weft_select(weft_take(my->step), wait_for_exit(my->child)));
        if (my->status < 0)
            break;
        my->poll_interval = MIN(2 * my->poll_interval, MAX_INPUT_POLL_INTERVAL);
    }
    /* After these two errors of the flush, one end of the pipe is already closed. */
    WEFT_CHECK(my->status == -EPIPE || my->status == -EBADF ? 0 : my->status);
}
WEFT_END

static WEFT_ASYNC(weft_exit, process_wait, (DESCRIPTOR_REFERENCE(child)))
{
    WEFT_TRY(end_input(my->child));
    WEFT_TRY(wait_for_exit(my->child));
    WEFT_RETURN(((struct child *)my->child)->exit);
}
WEFT_END

weft_future(weft_exit) weft_process_wait(weft_process *process)
{
    return process_wait(descriptor_retain(&to_child(process)->descriptor));
}
