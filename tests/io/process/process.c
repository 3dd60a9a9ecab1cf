#include "children.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

TEST_RUNTIMES(a_child_gets_its_arguments_environment_and_directory_verbatim)
{
    expect_output(runtime, (weft_command){.argv = ARGV("printf", "[%s]", "a b", "$(c);'", "")},
                  "[a b][$(c);'][]", "", 0);
    expect_output(runtime, (weft_command){.argv = ARGV("env"), .environment = ARGV("ONLY=é")},
                  "ONLY=é\n", "", 0);
    expect_output(runtime, (weft_command){.argv = ARGV("pwd", "-P"), .directory = "/dev"}, "/dev\n",
                  "", 0);
    expect_output(runtime,
                  (weft_command){.argv = ARGV("sh", "-c", "cat; echo o; echo e >&2; exit 3")},
                  "o\n", "e\n", 3);
    expect_output(
        runtime, (weft_command){.argv = ARGV("sh", "-c", "echo o; echo e >&2"), .merges_err = true},
        "o\ne\n", "", 0);
    expect_no_child();
}

TEST(a_child_starts_with_no_signal_blocked_or_ignored)
{
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
    signal(SIGPIPE, SIG_IGN);
    weft_runtime *runtime = new_runtime(1);
    weft_output output;
    ASSERT_OK(BLOCK_ON(weft_process_run(&(weft_command){.argv = ARGV("cat", "/proc/self/status")},
                                        nullptr, 0, 9999),
                       &output));
    /* qemu's own C library reserves 32 and 33, so its guest cannot reset them. */
    const unsigned long long libc_reserved_signals = is_under(QEMU) ? 3ULL << 31 : 0;
    ck_assert_uint_eq(strtoull(strstr(output.out.data, "SigBlk:") + 7, nullptr, 16), 0);
    ck_assert_uint_eq(
        strtoull(strstr(output.out.data, "SigIgn:") + 7, nullptr, 16) & ~libc_reserved_signals, 0);
    weft_output_free(&output);
    weft_runtime_destroy(runtime);
}

TEST_RUNTIMES(large_input_and_output_do_not_deadlock_and_respect_max)
{
    constexpr size_t SIZE = 3000000;
    char *bytes = make_test_data(SIZE);
    weft_output output;
    ASSERT_OK(BLOCK_ON(weft_process_run(&(weft_command){.argv = ARGV("cat")}, bytes, SIZE, SIZE),
                       &output));
    ck_assert(output.out.size == SIZE && !memcmp(output.out.data, bytes, SIZE));
    weft_output_free(&output);
    ASSERT_OK(
        BLOCK_ON(weft_process_run(&(weft_command){.argv = ARGV("true")}, bytes, SIZE, 0), nullptr));
    ASSERT_STATUS(
        BLOCK_ON(weft_process_run(&(weft_command){.argv = ARGV("yes")}, nullptr, 0, 100000),
                 nullptr),
        -EMSGSIZE);
    ASSERT_STATUS(
        BLOCK_ON(weft_timeout(
                     weft_process_run(&(weft_command){.argv = ARGV("sleep", "999")}, nullptr, 0, 0),
                     1000000),
                 nullptr),
        -ETIMEDOUT);
    expect_no_child();
    free(bytes);
}

TEST_RUNTIMES(a_child_supports_piped_io_kill_and_repeated_waits)
{
    weft_process *cat;
    weft_exit exit;
    ASSERT_OK(weft_process_start(&cat, &(weft_command){.argv = ARGV("cat"),
                                                       .in = WEFT_STDIO_PIPE,
                                                       .out = WEFT_STDIO_PIPE,
                                                       .err = WEFT_STDIO_NULL}));
    weft_stream *in = weft_take(cat->in);
    send_text(runtime, in, "hello");
    expect_text(runtime, cat->out, "hello");
    ASSERT_STATUS(BLOCK_ON(weft_timeout(weft_process_wait(cat), 1000000), nullptr), -ETIMEDOUT);
    weft_future(weft_exit) other_wait = weft_spawn_on(runtime, weft_process_wait(cat));
    ASSERT_OK(weft_process_kill(cat, SIGTERM));
    ASSERT_OK(BLOCK_ON(weft_process_wait(cat), &exit));
    ck_assert(exit.signal == SIGTERM && exit.code == 0);
    ASSERT_OK(BLOCK_ON(other_wait, &exit));
    ck_assert_int_eq(exit.signal, SIGTERM);
    ASSERT_STATUS(weft_process_kill(cat, SIGTERM), -ESRCH);
    ASSERT_STATUS(BLOCK_ON(weft_write_all(in, "x", 1), nullptr), -EPIPE);
    weft_stream_close(in);
    weft_process_close(cat);
    expect_no_child();
}

TEST_ROUNDS(close_kills_a_child_detach_does_not_and_both_reap_it, 2)
{
    int to[2], from[2];
    ASSERT_OK(pipe2(to, O_CLOEXEC) | pipe2(from, O_CLOEXEC));
    weft_process *cat;
    ASSERT_OK(weft_process_start(&cat, &(weft_command){.argv = ARGV("cat"),
                                                       .in = WEFT_STDIO_FD(to[0]),
                                                       .out = WEFT_STDIO_FD(from[1])}));
    close(from[1]);
    weft_future(weft_exit) unstarted = weft_process_wait(cat);
    limit_thread_creations(0);
    if (round) {
        ASSERT_STATUS(weft_process_detach(cat), -EAGAIN);
        limit_thread_creations(NO_LIMIT);
        ASSERT_OK(weft_process_detach(cat));
    } else {
        weft_process_close(cat);
    }
    ASSERT_STATUS(weft_wait(unstarted, nullptr), -EBADF);
    char byte;
    if (round)
        ck_assert_int_eq(write(to[1], "x", 1), 1);
    ck_assert_int_eq(read(from[0], &byte, 1), round);
    close(to[1]);
    expect_no_child();
    close(to[0]);
    close(from[0]);
}

static void expect_failed_start(weft_command command, int error)
{
    weft_process *process;
    ASSERT_STATUS(weft_process_start(&process, &command), error);
    ck_assert_ptr_null(process);
    expect_no_child();
}

TEST(an_exec_failure_is_reported_and_leaves_no_child)
{
    skip_under(QEMU | VALGRIND, "vfork becomes fork, so the parent cannot learn of the failure");
    expect_failed_start((weft_command){.argv = ARGV("weft-no-such-program"),
                                       .in = WEFT_STDIO_PIPE,
                                       .out = WEFT_STDIO_PIPE},
                        -ENOENT);
    expect_failed_start((weft_command){.argv = ARGV("/dev/null")}, -EACCES);
    expect_failed_start((weft_command){.argv = ARGV("true"), .directory = "/dev/null"}, -ENOTDIR);
}

TEST(an_invalid_command_is_reported_and_leaves_no_child)
{
    expect_failed_start(
        (weft_command){.argv = ARGV("true"), .in = WEFT_STDIO_PIPE, .out = WEFT_STDIO_FD(999)},
        -EBADF);
    expect_failed_start((weft_command){.argv = ARGV("true"), .err = WEFT_STDIO_FD(-1)}, -EBADF);
    expect_failed_start((weft_command){.argv = (const char *[]){nullptr}}, -EINVAL);
    expect_failed_start((weft_command){0}, -EINVAL);
}

TEST(emfile_for_the_pidfd_leaves_no_child)
{
    skip_under(VALGRIND, "it aborts if clone returns a pidfd above its emulated RLIMIT_NOFILE");
    int lowest_free_fd = dup(STDERR_FILENO);
    close(lowest_free_fd);
    struct rlimit previous_limit;
    getrlimit(RLIMIT_NOFILE, &previous_limit);
    ASSERT_OK(setrlimit(RLIMIT_NOFILE,
                        &(struct rlimit){(rlim_t)lowest_free_fd, previous_limit.rlim_max}));
    weft_process *process;
    int status = weft_process_start(&process, &(weft_command){.argv = ARGV("sleep", "999")});
    setrlimit(RLIMIT_NOFILE, &previous_limit);
    ASSERT_STATUS(status, -EMFILE);
    ck_assert(waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD);
}

TEST_RUNTIMES(one_childs_output_can_be_the_next_ones_input)
{
    weft_process *first, *second;
    ASSERT_OK(weft_process_start(
        &first,
        &(weft_command){.argv = ARGV("cat"), .in = WEFT_STDIO_PIPE, .out = WEFT_STDIO_PIPE}));
    ASSERT_OK(
        weft_process_start(&second, &(weft_command){.argv = ARGV("cat"),
                                                    .in = WEFT_STDIO_FD(weft_stream_fd(first->out)),
                                                    .out = WEFT_STDIO_PIPE}));
    ck_assert(fcntl(weft_stream_fd(first->out), F_GETFL) & O_NONBLOCK);
    for (int i = 0; i < 100; i++) {
        send_text(runtime, first->in, "through");
        expect_text(runtime, second->out, "through");
    }
    weft_process_close(first);
    weft_process_close(second);
    expect_no_child();
}

TEST(pipes_work_when_the_host_has_closed_its_own_input)
{
    weft_runtime *runtime = new_runtime(1);
    int saved = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    weft_output output;
    ASSERT_OK(BLOCK_ON(weft_process_run(&(weft_command){.argv = ARGV("cat")}, "x", 1, 1), &output));
    ck_assert_str_eq(output.out.data, "x");
    weft_output_free(&output);
    weft_runtime_destroy(runtime);
    ck_assert(saved >= 0 && dup2(saved, STDIN_FILENO) == 0 && close(saved) == 0);
}

TEST_THREADED(many_children_run_concurrently)
{
    constexpr int CHILD_COUNT = 40;
    weft_future(weft_output) runs[CHILD_COUNT];
    const weft_command cat = {.argv = ARGV("cat")};
    for (int i = 0; i < CHILD_COUNT; i++)
        runs[i] = weft_spawn_on(runtime, weft_process_run(&cat, "x", 1, 1));
    ASSERT_OK(weft_wait(weft_try_join_all(runs, CHILD_COUNT, nullptr), nullptr));
    ck_assert(waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD);
}

TEST_RUNTIMES(a_wait_flushes_and_ends_the_input_that_is_in_the_handle)
{
    weft_process *cat = start_cat();
    ASSERT_OK(weft_stream_buffer_writes(cat->in, 100));
    send_text(runtime, cat->in, "buffered");
    weft_exit exit;
    ASSERT_OK(BLOCK_ON(weft_process_wait(cat), &exit));
    ck_assert(exit.code == 0 && exit.signal == 0);
    expect_text(runtime, cat->out, "buffered");
    expect_eof(runtime, cat->out);
    weft_process_close(cat);
}

TEST(input_that_a_wait_cannot_flush_is_reported_as_lost)
{
    weft_runtime *runtime = new_runtime(1);
    weft_process *shell;
    weft_command command = {.argv = ARGV("sh", "-c", "exec <&-; echo; exec sleep 1000"),
                            .in = WEFT_STDIO_PIPE,
                            .out = WEFT_STDIO_PIPE};
    ASSERT_OK(weft_process_start(&shell, &command));
    expect_text(runtime, shell->out, "\n");
    ASSERT_OK(weft_stream_buffer_writes(shell->in, 100));
    send_text(runtime, shell->in, "lost");
    ASSERT_STATUS(BLOCK_ON(weft_timeout(weft_process_wait(shell), WEFT_MILLISECONDS(5)), nullptr),
                  -ETIMEDOUT);
    ASSERT_OK(BLOCK_ON(write_and_close(weft_take(shell->in), nullptr, 0), nullptr));
    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_never()), -EIO);
    ck_assert_uint_eq(weft_runtime_get_lost_writes(runtime).byte_count, 4);
    weft_process_close(shell);
    expect_no_child();
    ASSERT_OK(weft_runtime_destroy(runtime));
}

static weft_metrics get_metrics(weft_runtime *runtime)
{
    weft_metrics metrics;
    weft_runtime_metrics(runtime, &metrics);
    return metrics;
}

TEST(the_thread_that_started_a_child_outlives_its_idle_timeout)
{
    weft_runtime *runtime = new_runtime_with((weft_config){.workers = 1, .blocking_keep_alive = 1});
    expect_output(runtime, (weft_command){.argv = ARGV("true")}, "", "", 0);
    WAIT_UNTIL(get_metrics(runtime).files.running == 0);
    /* A thread of another pool becomes idle later, and exits. */
    ASSERT_OK(BLOCK_ON(weft_run_blocking(weft_yield()), nullptr));
    WAIT_UNTIL(get_metrics(runtime).blocking.threads == 0);
    ck_assert_uint_eq(get_metrics(runtime).files.threads, 1);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

TEST_RUNTIMES(a_wait_lets_a_pending_write_finish_and_fails_later_ones)
{
    constexpr size_t SIZE = 1'000'000;
    char *bytes = make_test_data(SIZE);
    weft_process *cat = start_cat();
    weft_slot(weft_contents) output;
    ASSERT_OK(BLOCK_ON(weft_try_join(weft_ignore(weft_process_wait(cat)),
                                     weft_write_all(cat->in, bytes, SIZE),
                                     weft_into(&output, weft_read_to_end(cat->out, SIZE))),
                       nullptr));
    ck_assert(output.value.size == SIZE && !memcmp(output.value.data, bytes, SIZE));
    ASSERT_STATUS(BLOCK_ON(weft_write_all(cat->in, "x", 1), nullptr), -EPIPE);
    weft_slot_clear(&output);
    weft_process_close(cat);
    free(bytes);
}

TEST_RUNTIMES(a_wait_leaves_a_cloned_input_open_until_the_clone_is_closed)
{
    weft_process *cat = start_cat();
    weft_stream *clone = weft_stream_clone(cat->in);
    ASSERT_STATUS(BLOCK_ON(weft_timeout(weft_process_wait(cat), WEFT_MILLISECONDS(5)), nullptr),
                  -ETIMEDOUT);
    weft_future(weft_exit) wait = weft_spawn_on(runtime, weft_process_wait(cat));
    send_text(runtime, clone, "open");
    expect_text(runtime, cat->out, "open");
    weft_stream_close(clone);
    ASSERT_OK(BLOCK_ON(wait, nullptr));
    weft_process_close(cat);
}

TEST(a_plain_standard_descriptor_means_that_descriptor)
{
    weft_runtime *runtime = new_runtime(0);
    int ends[2], saved_fd = dup(STDERR_FILENO);
    ck_assert_int_ge(saved_fd, 0);
    ASSERT_OK(pipe2(ends, O_CLOEXEC));
    dup2(ends[1], STDERR_FILENO);
    weft_process *echo;
    int status =
        weft_process_start(&echo, &(weft_command){.argv = ARGV("echo"), .out = STDERR_FILENO});
    dup2(saved_fd, STDERR_FILENO);
    ASSERT_OK(status);
    ASSERT_OK(close(saved_fd) | close(ends[1]));
    ASSERT_OK(BLOCK_ON(weft_process_wait(echo), nullptr));
    ck_assert_int_eq(read(ends[0], (char[2]){}, 2), 1);
    close(ends[0]);
    weft_process_close(echo);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

TEST(stdio_fd_evaluates_its_argument_once_and_is_a_constant_expression)
{
    static_assert(WEFT_STDIO_FD(STDIN_FILENO) != WEFT_STDIO_INHERIT);
    int fd = 5;
    ck_assert_int_eq(WEFT_STDIO_FD(fd++), WEFT_STDIO_FD(5));
    ck_assert_int_eq(fd, 6);
}
