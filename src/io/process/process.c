/* Starting a child, signalling it, and releasing its handle. */
#include "base/settings.h"
#include "io/process/child.h"
#include "io/process/reaper.h"
#include "io/process/redirect.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static void close_streams(struct child *child)
{
    pthread_mutex_lock(&child->lock);
    weft_stream *in = weft_take(child->public.in);
    pthread_mutex_unlock(&child->lock);
    weft_stream_close(in);
    weft_stream_close(weft_take(child->public.out));
    weft_stream_close(weft_take(child->public.err));
}

int weft__start_child(weft_process **process, const weft_command *command,
                      struct exec_cancellation *cancellation)
{
    if (!command->argv || !command->argv[0])
        return -EINVAL;
    struct child *child = weft__descriptor_alloc(sizeof *child);
    if (!child)
        return -ENOMEM;
    child->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    child->status = -EAGAIN;
    child->parent_pid = getpid();

    struct exec_result result;
    int status = weft__exec_redirected(&child->public, command, cancellation, &result);
    if (status < 0) {
        close_streams(child);
        weft__descriptor_free(&child->descriptor);
        return status;
    }
    weft__reaper_remove_stale_pid(result.pid);
    child->public.pid = result.pid;
    child->has_pidfd = result.is_pidfd;
    weft__descriptor_open(&child->descriptor, result.fd, FD_KIND_OTHER);
    *process = &child->public;
    return 0;
}

int weft_process_start_(weft_process **process, const weft_command *command, size_t command_size)
{
    *process = nullptr;
    weft_command copy;
    struct exec_cancellation cancellation = EXEC_CANCELLATION_INITIALIZER;
    int status = copy_settings(&copy, sizeof copy, command, command_size);
    return status < 0 ? status : weft__start_child(process, &copy, &cancellation);
}

/* Requires the lock. */
static int send_signal(struct child *child, int signal)
{
    DEBUG_ASSERT(child->status == -EAGAIN);
    if (child->has_pidfd) {
        int status = weft_status_of(syscall(
            SYS_pidfd_send_signal, descriptor_get_fd(&child->descriptor), signal, nullptr, 0));
        if (status != -EPERM && status != -ENOSYS) /* either may come from a seccomp filter */
            return status;
    }
    /* The pid is the child's only until the child is reaped, which the host may have done. */
    return weft__child_try_reap(child) == -EAGAIN ? weft_status_of(kill(child->public.pid, signal))
                                                  : -ESRCH;
}

int weft_process_kill(weft_process *process, int signal)
{
    struct child *child = to_child(process);
    pthread_mutex_lock(&child->lock);
    /* A child that the kernel auto-reaps briefly accepts signals after a wait has ended. */
    int status = child->status == -EAGAIN ? send_signal(child, signal) : -ESRCH;
    pthread_mutex_unlock(&child->lock);
    return status;
}

static int release_child(weft_process *process, bool should_kill)
{
    struct child *child = to_child(process);
    pthread_mutex_lock(&child->lock);
    int status = 0;
    if (weft__child_try_reap(child) == -EAGAIN && should_kill)
        send_signal(child, SIGKILL);
    if (child->status == -EAGAIN) {
        status = weft__reap_in_background(process->pid);
        if (status == 0 || should_kill)
            child->status = -EBADF;
    }
    pthread_mutex_unlock(&child->lock);
    if (status < 0 && !should_kill)
        return status;
    close_streams(child); /* first: a child that could not be killed may be reading its input */
    if (status < 0)
        weft__reap_blocking(process->pid);
    weft__descriptor_close(&child->descriptor);
    return 0;
}

void weft_process_close(weft_process *process)
{
    if (process)
        release_child(process, true);
}

int weft_process_detach(weft_process *process)
{
    return release_child(process, false);
}
