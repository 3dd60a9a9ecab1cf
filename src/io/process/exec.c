/*
 * This uses clone(CLONE_VM | CLONE_VFORK), as posix_spawn does. posix_spawn itself cannot return a
 * pidfd atomically, be interrupted, or release the spawn gate, and it leaves glibc's two internal
 * signals ignored.
 *
 * The child runs in the parent's memory, with the thread-local storage of the suspended caller. It
 * takes no lock and does not allocate. It changes descriptors and signals with syscall(), since a
 * sanitizer's wrappers would record the changes as the parent's.
 */
#include "io/process/exec.h"

#include "base/compiler.h"
#include "base/syscall.h"
#include "io/fd/spawn_gate.h"
#include "io/process/reaper.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* glibc's alias of clone. TSan intercepts the usual name, and treats the call as a fork. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int(__clone)(int (*run)(void *), void *stack, int flags, void *argument, ...);

/* For a function that does not return, and so would unbalance a sanitizer's shadow state. */
#if __has_attribute(disable_sanitizer_instrumentation)
#define UNINSTRUMENTED [[clang::disable_sanitizer_instrumentation]]
#else
#define UNINSTRUMENTED [[gnu::no_sanitize("address", "thread")]]
#endif

constexpr size_t CHILD_STACK_SIZE = 48 << 10;
constexpr size_t KERNEL_SIGSET_SIZE = 8;
constexpr int EXEC_FAILED_EXIT_CODE = 127;
/* Without procfs, descriptors from this number up stay open until the exec. */
constexpr int DEFAULT_FD_TABLE_SIZE = 4096;

enum : pid_t { EXEC_NOT_STARTED = 0, EXEC_CANCELLED = -1, EXEC_FINISHED = -2 };

struct child_context {
    alignas(16) char stack[CHILD_STACK_SIZE];
    const struct exec_request *request;
    const char *search_path; /* the directories that remain to be tried; null after the last */
    uint32_t gate_generation;
    int status;
    char program_path[PATH_MAX];
};

/* ---- In the child ---- */

static void reset_signals(void)
{
    static const uint64_t zeros[4]; /* the kernel's sigaction for SIG_DFL, and its empty set */
    for (int number = 1; number < NSIG; number++) {
        if (number != SIGKILL && number != SIGSTOP)
            syscall(SYS_rt_sigaction, number, zeros, nullptr, KERNEL_SIGSET_SIZE);
    }
}

static void unblock_signals(void)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(uint64_t){0}, nullptr, KERNEL_SIGSET_SIZE);
}

static int redirect_stdio(const struct exec_request *request)
{
    for (int target_fd = 0; target_fd < STDIO_COUNT; target_fd++) {
        bool is_merged = target_fd == STDERR_FILENO && request->command->merges_err;
        int fd = is_merged ? STDOUT_FILENO : request->stdio_fds[target_fd];
        if (fd >= 0 && syscall(SYS_dup3, fd, target_fd, 0) < 0)
            return -errno;
    }
    return 0;
}

/* Returns a bound on the open descriptors. RLIMIT_NOFILE is one too, but can be a billion. */
static int get_fd_table_size(void)
{
    static const char label[] = "\nFDSize:";
    char text[512] = "";
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        syscall(SYS_read, fd, text, sizeof text - 1);
        syscall(SYS_close, fd);
    }
    const char *field = strstr(text, label);
    return field ? (int)strtol(field + strlen(label), nullptr, 10) : DEFAULT_FD_TABLE_SIZE;
}

/* Returns N if `path` goes through /proc/self/fd/N or an alias, as that of a memfd does, or -1. */
static int parse_fd_in_path(const char *path)
{
    static const char marker[] = "/fd/";
    const char *match = path ? strstr(path, marker) : nullptr;
    return match ? (int)strtol(match + strlen(marker), nullptr, 10) : -1;
}

static void close_cloexec_fds(const weft_command *command)
{
    int program_fd = parse_fd_in_path(command->argv[0]);
    int directory_fd = parse_fd_in_path(command->directory);
    for (int fd = get_fd_table_size(); fd--;) {
        if (fd != program_fd && fd != directory_fd && fcntl(fd, F_GETFD) == FD_CLOEXEC)
            syscall(SYS_close, fd);
    }
}

/* Returns false if the start has been cancelled. */
static bool publish_pid(struct exec_cancellation *cancellation)
{
    /* In a new pid namespace the parent's pid is 0, and the child's names some other process. */
    pid_t pid = getppid() ? getpid() : EXEC_NOT_STARTED;
    return shared_cas(&cancellation->state, &(pid_t){EXEC_NOT_STARTED}, pid, relaxed, relaxed);
}

static int prepare_child(const struct child_context *context)
{
    const struct exec_request *request = context->request;
    int status = redirect_stdio(request);
    close_cloexec_fds(request->command);
    weft__spawn_gate_release(context->gate_generation);
    if (status < 0)
        return status;
    reset_signals();
    unblock_signals();
    if (!publish_pid(request->cancellation))
        return -ECANCELED;
    return request->command->directory ? weft_status_of(chdir(request->command->directory)) : 0;
}

/* Returns the next path to try, or null. An empty directory in the search path adds no prefix. */
static const char *get_next_program_path(struct child_context *context)
{
    const char *name = context->request->command->argv[0];
    while (context->search_path) {
        const char *directory = context->search_path;
        size_t length = strcspn(directory, ":");
        context->search_path = directory[length] ? directory + length + 1 : nullptr;
        if (!length)
            return name;
        if (length + 1 + strlen(name) < sizeof context->program_path) {
            memcpy(context->program_path, directory, length);
            context->program_path[length] = '/';
            stpcpy(context->program_path + length + 1, name);
            return context->program_path;
        }
    }
    return nullptr;
}

/* As in execvp, the search continues after these errors. */
static bool should_try_next_path(int error)
{
    return error == ENOENT || error == EACCES || error == ENOTDIR || error == ESTALE ||
           error == ENODEV || error == ETIMEDOUT;
}

UNINSTRUMENTED static int run_child(void *argument)
{
    struct child_context *context = argument;
    const weft_command *command = context->request->command;
    int status = prepare_child(context);
    if (status == 0) {
        status = -ENAMETOOLONG;
        for (const char *path; (path = get_next_program_path(context));) {
            execve(path, (char *const *)command->argv,
                   command->environment ? (char *const *)command->environment : environ);
            int error = errno;
            bool should_continue = should_try_next_path(error);
            if (status != -EACCES || !should_continue)
                status = -error;
            if (!should_continue)
                break;
        }
    }
    context->status = status;
    return EXEC_FAILED_EXIT_CODE;
}

/* ---- In the parent ---- */

/* Returns the pid, or a negative errno. `pidfd` may be null. */
static pid_t clone_child(struct child_context *context, int *pidfd)
{
    sigset_t all_signals, previous_mask;
    sigfillset(&all_signals);
    /* No handler may run in the child, or wait for the gate on the thread that holds it. */
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    context->gate_generation = weft__spawn_gate_acquire();
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD | (pidfd ? CLONE_PIDFD : 0);
    pid_t pid = (pid_t)to_result(
        __clone(run_child, context->stack + sizeof context->stack, flags, context, pidfd));
    weft__spawn_gate_release(context->gate_generation);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    return pid;
}

static int create_child(struct child_context *context, struct exec_result *result)
{
    *result = (struct exec_result){.fd = -1, .is_pidfd = true};
    result->pid = clone_child(context, &result->fd);
    if (result->pid != -EINVAL && result->pid != -EPERM && result->pid != -ENOSYS)
        return MIN(result->pid, 0);

    /* An emulator or a seccomp filter has refused CLONE_PIDFD. */
    result->is_pidfd = false;
    result->fd = avoid_standard_fd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (result->fd < 0)
        return -errno;
    result->pid = clone_child(context, nullptr);
    if (result->pid < 0)
        close(result->fd);
    return MIN(result->pid, 0);
}

static const char *get_search_path(const char *program)
{
    if (!*program || strchr(program, '/'))
        return "";
    const char *search_path = getenv("PATH");
    return search_path ? search_path : "/bin:/usr/bin";
}

/* Returns whether weft__cancel_exec has killed the child, or made it exit. */
static bool finish_exec(struct exec_cancellation *cancellation)
{
    pthread_mutex_lock(&cancellation->lock);
    pid_t state = shared_swap(&cancellation->state, EXEC_FINISHED, relaxed);
    pthread_mutex_unlock(&cancellation->lock);
    return state == EXEC_CANCELLED;
}

int weft__exec_child(const struct exec_request *request, struct exec_result *result)
{
    struct child_context *context = malloc(sizeof *context);
    if (!context)
        return -ENOMEM;
    context->request = request;
    context->search_path = get_search_path(request->command->argv[0]);
    context->status = 0;
    int status = create_child(context, result);
    int child_status = finish_exec(request->cancellation) ? -ECANCELED : context->status;
    free(context);
    if (status < 0)
        return status;
    if (child_status < 0)
        close(result->fd);
    else if ((result->fd = avoid_standard_fd(result->fd)) < 0)
        child_status = -errno;
    else
        return 0;
    kill(result->pid, SIGKILL);
    weft__reap_blocking(result->pid);
    return child_status;
}

void weft__cancel_exec(struct exec_cancellation *cancellation)
{
    pthread_mutex_lock(&cancellation->lock);
    pid_t state = EXEC_NOT_STARTED;
    if (!shared_cas(&cancellation->state, &state, EXEC_CANCELLED, relaxed, relaxed) && state > 0 &&
        kill(state, SIGKILL) == 0)
        shared_store(&cancellation->state, EXEC_CANCELLED, relaxed);
    pthread_mutex_unlock(&cancellation->lock);
}
