/* Children of a host that forks, ignores SIGCHLD, filters system calls or limits resources. */
#include "children.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

/* Fails the system call `number` with EPERM if its first argument has any bit of `mask`. */
static void deny_system_call(unsigned number, unsigned mask)
{
    skip_under(QEMU | VALGRIND, "a seccomp filter would apply to the tool");
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, mask, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    ASSERT_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    ASSERT_OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                    &(struct sock_fprog){sizeof rules / sizeof *rules, rules}));
}

TEST_ROUNDS(children_work_where_seccomp_denies_pidfds, 2)
{
    deny_system_call(SYS_pidfd_open, ~0U);
    deny_system_call(SYS_pidfd_send_signal, ~0U);
    if (round)
        deny_system_call(SYS_clone, CLONE_PIDFD);
    weft_runtime *runtime = new_runtime(1);
    expect_output(runtime, (weft_command){.argv = ARGV("sh", "-c", "echo o; exit 3")}, "o\n", "",
                  3);
    weft_process *cat = start_cat();
    weft_exit exit;
    ASSERT_OK(weft_process_kill(cat, SIGTERM));
    ASSERT_OK(BLOCK_ON(weft_process_wait(cat), &exit));
    ck_assert_int_eq(exit.signal, SIGTERM);
    weft_process_close(cat);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

static bool does_pidfd_keep_exit_status(void)
{
    struct utsname system;
    ASSERT_OK(uname(&system));
    return !is_under(QEMU) && strverscmp(system.release, "6.15") >= 0;
}

TEST_ROUNDS(ignoring_sigchld_loses_no_output_and_no_status_that_the_kernel_keeps, 2)
{
    signal(SIGCHLD, SIG_IGN);
    if (round)
        deny_system_call(SYS_clone, CLONE_PIDFD);
    bool has_status = !round && does_pidfd_keep_exit_status();
    weft_runtime *runtime = new_runtime(0);
    for (int i = 0; i < scale_count(50); i++) {
        expect_output(runtime, (weft_command){.argv = ARGV("sh", "-c", "echo o; exit 3")}, "o\n",
                      "", has_status ? 3 : WEFT_EXIT_UNKNOWN);
        weft_process *cat = start_cat();
        weft_exit exit = {};
        ASSERT_OK(weft_process_kill(cat, SIGKILL));
        ASSERT_STATUS(BLOCK_ON(weft_process_wait(cat), &exit), has_status ? 0 : -ECHILD);
        ck_assert_int_eq(exit.signal, has_status ? SIGKILL : 0);
        ASSERT_STATUS(weft_process_kill(cat, SIGTERM), -ESRCH);
        weft_process_close(cat);
    }
    ASSERT_OK(weft_runtime_destroy(runtime));
    ck_assert(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
}

/* The child exits when the pipe that it reads from `input_fd` is closed. */
static int start_detached_reader(int input_fd)
{
    weft_process *cat;
    int status = weft_process_start(
        &cat, &(weft_command){.argv = ARGV("cat"), .in = WEFT_STDIO_FD(input_fd)});
    return status < 0 ? status : weft_process_detach(cat);
}

TEST(detached_children_share_one_thread_and_hold_no_descriptor)
{
    int ends[2];
    ASSERT_OK(pipe2(ends, O_CLOEXEC));
    int descriptor_count = count_open_descriptors();
    for (int i = 0; i < 20; i++)
        ASSERT_OK(start_detached_reader(ends[0]));
    ck_assert_int_eq(get_live_thread_count(), 1);
    ck_assert_int_eq(count_open_descriptors(), descriptor_count);
    ASSERT_OK(close(ends[0]) | close(ends[1]));
    expect_no_child();
    WAIT_UNTIL(get_live_thread_count() == 0);
}

TEST(the_reaper_leaves_a_zombie_of_the_hosts_alone)
{
    pid_t host_child = fork();
    if (host_child == 0)
        execlp("false", "false", nullptr);
    ASSERT_OK(waitid(P_PID, (id_t)host_child, &(siginfo_t){0}, WEXITED | WNOWAIT));
    int ends[2];
    ASSERT_OK(pipe2(ends, O_CLOEXEC));
    ASSERT_OK(start_detached_reader(ends[0]));
    ASSERT_OK(close(ends[0]) | close(ends[1]));
    WAIT_UNTIL(get_live_thread_count() == 0);
    ck_assert_int_eq(wait_for_fork(host_child), W_EXITCODE(1, 0));
    ck_assert(waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD);
}

TEST(a_forked_child_that_closes_an_inherited_handle_kills_nothing)
{
    weft_process *cat = start_cat();
    pid_t pid = fork();
    if (pid == 0) {
        weft_process_close(cat);
        execlp("true", "true", nullptr);
    }
    ck_assert_int_eq(wait_for_fork(pid), 0);
    weft_runtime *runtime = new_runtime(0);
    weft_exit exit;
    ASSERT_OK(BLOCK_ON(weft_process_wait(cat), &exit));
    ck_assert(exit.code == 0 && exit.signal == 0);
    weft_process_close(cat);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

static WEFT_ASYNC(void, run_child_in_cleanup,
                  ((atomic_bool *, has_started), (atomic_int *, cleanup_status)), int status;)
{
    *my->has_started = true;
    WEFT_TRY(weft_pending(void));
}
WEFT_FINALLY
{
    static const char *const argv[] = {"true", nullptr};
    WEFT_AWAIT(my->status,
               weft_ignore(weft_process_run(&(weft_command){.argv = argv}, nullptr, 0, 0)));
    *my->cleanup_status = my->status;
}
WEFT_END

TEST(a_task_can_run_a_child_while_its_runtime_shuts_down)
{
    weft_runtime *runtime = new_runtime(1);
    atomic_bool has_started = false;
    atomic_int cleanup_status = 1;
    weft_task_detach(weft_spawn_on(runtime, run_child_in_cleanup(&has_started, &cleanup_status)));
    WAIT_UNTIL(has_started);
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_OK(cleanup_status);
    ASSERT_OK(weft_runtime_destroy(runtime));
}
