/* What happens between the creation of a child and its exec. */
#include "children.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

#define VFORK_IS_EMULATED "the child does not share its parent's memory"

static char directory[] = P_tmpdir "/weft-exec-XXXXXX";

static void enter_temporary_directory(void)
{
    ck_assert_ptr_nonnull(mkdtemp(directory));
    ASSERT_OK(chdir(directory));
}

static void write_program(const char *path, const char *text, mode_t mode)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    ck_assert_int_eq(write(fd, text, strlen(text)), (ssize_t)strlen(text));
    ASSERT_OK(close(fd));
}

/* Opening a file blocks while another process has a write lease on it. Returns the descriptor. */
static int create_leased_program(const char *path)
{
    write_program(path, "#!/bin/true\n", 0700);
    signal(SIGIO, SIG_IGN);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ASSERT_OK(fcntl(fd, F_SETLEASE, F_WRLCK));
    return fd;
}

static void wait_for_lease_break(int fd)
{
    WAIT_UNTIL(fcntl(fd, F_GETLEASE) != F_WRLCK);
}

TEST_ROUNDS(a_blocked_exec_blocks_no_worker_and_can_be_cancelled, 2)
{
    skip_under(QEMU | VALGRIND, VFORK_IS_EMULATED);
    enter_temporary_directory();
    int lease_fd = create_leased_program("leased");
    weft_runtime *runtime = new_runtime(1);
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);

    const weft_command command = {.argv = ARGV("./leased")};
    weft_future(void) start =
        weft_spawn_on(runtime, round ? weft_ignore(weft_process_run(&command, nullptr, 0, 0))
                                     : weft_ignore(weft_process_spawn(&command)));
    wait_for_lease_break(lease_fd);

    /* The child has not executed its program, and yet has no copy of the listener. */
    weft_listener_close(listener);
    weft_listener_close(open_listener_at(&address, nullptr));
    ASSERT_OK(weft_wait(weft_spawn_on(runtime, weft_yield()), nullptr));
    expect_output(runtime, (weft_command){.argv = ARGV("true")}, "", "", 0);

    ASSERT_STATUS(BLOCK_ON(weft_timeout(start, 1), nullptr), -ETIMEDOUT);
    ck_assert(waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD);
    ASSERT_OK(weft_runtime_destroy(runtime));
    ASSERT_OK(close(lease_fd) | unlink("leased") | rmdir(directory));
}

TEST_RUNTIMES(a_start_that_is_cancelled_at_any_point_leaves_no_child)
{
    const weft_command command = {.argv = ARGV("sleep", "999"), .out = WEFT_STDIO_PIPE};
    for (int i = 0; i < scale_count(40); i++) {
        int status = BLOCK_ON(weft_timeout(weft_process_spawn(&command), WEFT_MICROSECONDS(20) * i),
                              nullptr);
        ck_assert(status == 0 || status == -ETIMEDOUT);
    }
    expect_no_child();
}

static atomic_bool should_stop;

static void *start_children_repeatedly(void *)
{
    weft_runtime *runtime = new_runtime(0);
    while (!should_stop)
        expect_output(runtime, (weft_command){.argv = ARGV("/bin/true")}, "", "", 0);
    ASSERT_OK(weft_runtime_destroy(runtime));
    return nullptr;
}

static void stop_starting_children(pthread_t thread)
{
    should_stop = true;
    pthread_join(thread, nullptr);
}

TEST(a_just_written_program_runs_while_other_children_start)
{
    skip_under(QEMU | VALGRIND, VFORK_IS_EMULATED);
    enter_temporary_directory();
    weft_runtime *runtime = new_runtime(0);
    write_program("program", "", 0700);
    pthread_t thread = start_thread(start_children_repeatedly, nullptr);
    for (int i = 0; i < 100; i++) {
        ASSERT_OK(BLOCK_ON(weft_write_file("program", "#!/bin/true\n", 12), nullptr));
        expect_output(runtime, (weft_command){.argv = ARGV("./program")}, "", "", 0);
    }
    stop_starting_children(thread);
    ASSERT_OK(weft_runtime_destroy(runtime));
    ASSERT_OK(unlink("program") | rmdir(directory));
}

TEST(a_closed_listeners_port_is_free_while_children_start)
{
    skip_under(QEMU | VALGRIND, VFORK_IS_EMULATED);
    weft_address address = parse_address("127.0.0.1:0");
    pthread_t thread = start_thread(start_children_repeatedly, nullptr);
    weft_listener *listener = open_listener_at(&address, nullptr);
    for (int i = 0; i < 1000; i++) {
        usleep(50); /* lets a child copy the descriptor */
        weft_listener_close(listener);
        listener = open_listener_at(&address, nullptr);
    }
    weft_listener_close(listener);
    stop_starting_children(thread);
}

TEST(a_closed_files_lock_is_free_while_children_start)
{
    skip_under(QEMU | VALGRIND, VFORK_IS_EMULATED);
    enter_temporary_directory();
    pthread_t thread = start_thread(start_children_repeatedly, nullptr);
    for (int i = 0; i < 1000; i++) {
        int fd = open("locked", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        ASSERT_OK(flock(fd, LOCK_EX | LOCK_NB));
        weft_stream *file;
        ASSERT_OK(weft_stream_adopt(&file, fd));
        usleep(50); /* lets a child copy the descriptor */
        weft_stream_close(file);
    }
    stop_starting_children(thread);
    ASSERT_OK(unlink("locked") | rmdir(directory));
}

static int try_start(const char *program)
{
    weft_process *process;
    int status = weft_process_start(&process, &(weft_command){.argv = ARGV(program)});
    weft_process_close(process);
    expect_no_child();
    return status;
}

TEST(the_path_search_skips_unusable_entries_and_runs_no_shell)
{
    skip_under(QEMU | VALGRIND, VFORK_IS_EMULATED);
    enter_temporary_directory();
    write_program("true", "#!/bin/true\n", 0600);
    write_program("local", "#!/bin/true\n", 0700);
    write_program("text", "exit 0\n", 0700);
    setenv("PATH", "/dev/null:.:/nonexistent", true);
    ASSERT_STATUS(try_start("true"), -EACCES);
    ASSERT_STATUS(try_start("text"), -ENOEXEC);
    ASSERT_STATUS(try_start(""), -ENOENT);
    setenv("PATH", ".:/bin", true);
    ASSERT_OK(try_start("true"));
    setenv("PATH", "/bin:", true);
    ASSERT_OK(try_start("local"));
    unsetenv("PATH");
    ASSERT_OK(try_start("true"));
    ASSERT_STATUS(try_start("local"), -ENOENT);
    ASSERT_OK(unlink("true") | unlink("local") | unlink("text") | rmdir(directory));
}

TEST(a_program_can_be_named_by_a_close_on_exec_descriptor)
{
    skip_under(QEMU | VALGRIND, VFORK_IS_EMULATED);
    int fd = open("/bin/true", O_RDONLY | O_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    ASSERT_OK(try_start(path));
    close(fd);
}

TEST(a_child_inherits_exactly_the_descriptors_that_are_not_close_on_exec)
{
    ck_assert_int_eq(dup3(STDERR_FILENO, 200, 0), 200);
    ck_assert_int_eq(dup3(STDERR_FILENO, 201, O_CLOEXEC), 201);
    weft_runtime *runtime = new_runtime(0);
    const char *script = "test -e /proc/$$/fd/200 && ! test -e /proc/$$/fd/201";
    expect_output(runtime, (weft_command){.argv = ARGV("sh", "-c", script)}, "", "", 0);
    ASSERT_OK(weft_runtime_destroy(runtime));
    ASSERT_OK(close(200) | close(201));
}

TEST_ROUNDS(a_failed_start_leaves_a_lent_descriptor_non_blocking, 2)
{
    skip_under(QEMU | VALGRIND, VFORK_IS_EMULATED);
    int ends[2];
    ASSERT_OK(round ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends)
                    : pipe2(ends, O_NONBLOCK));
    weft_process *process;
    const weft_command command = {.argv = ARGV("/nonexistent"), .in = WEFT_STDIO_FD(ends[0])};
    ASSERT_STATUS(weft_process_start(&process, &command), -ENOENT);
    ck_assert(fcntl(ends[0], F_GETFL) & O_NONBLOCK);
    ASSERT_OK(close(ends[0]) | close(ends[1]));
}
