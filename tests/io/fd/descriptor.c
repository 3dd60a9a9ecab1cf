/* Streams over adopted file descriptors, and readinesses. */
#include "streams.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>

static void assert_default_sigpipe_state(void)
{
    struct sigaction action;
    sigset_t blocked, pending;
    sigaction(SIGPIPE, nullptr, &action);
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    sigpending(&pending);
    ck_assert(action.sa_handler == SIG_DFL && !sigismember(&blocked, SIGPIPE) &&
              !sigismember(&pending, SIGPIPE));
}

TEST_LINKS(writing_to_a_closed_peer_fails_without_sigpipe, LINK_PTY)
{
    signal(SIGPIPE, SIG_DFL);
    weft_stream_close(weft_take(link->in));
    int status;
    while ((status = RUN(weft_write_all(link->out, "x", 1), nullptr)) ==
           0) { /* TCP needs the RST first */
    }
    ck_assert(status == -EPIPE || status == -ECONNRESET);
    ASSERT_STATUS(RUN(weft_write(link->out, "x", 1), nullptr), -EPIPE);
    ASSERT_STATUS(RUN(weft_writev(link->out, (struct iovec[]){{"x", 1}, {"y", 1}}, 2), nullptr),
                  -EPIPE);
    assert_default_sigpipe_state();
}

TEST(writing_to_a_broken_pipe_preserves_the_signal_state)
{
    signal(SIGPIPE, SIG_DFL);
    int input[2];
    ASSERT_OK(pipe(input));
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    close(input[0]);
    ck_assert_int_eq(waitpid(child, nullptr, 0), child);
    weft_stream *stream;
    ASSERT_OK(weft_stream_adopt(&stream, input[1]));
    ASSERT_STATUS(weft_wait(weft_write_all(stream, "x", 1), nullptr), -EPIPE);
    ASSERT_STATUS(weft_wait(weft_half_close(stream), nullptr), -ENOTSUP);
    assert_default_sigpipe_state();

    sigset_t sigpipe_set, pending;
    sigemptyset(&sigpipe_set);
    sigaddset(&sigpipe_set, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_set, nullptr);
    for (int is_host_signal_pending = 0; is_host_signal_pending < 2; is_host_signal_pending++) {
        ASSERT_OK(is_host_signal_pending ? raise(SIGPIPE) : 0);
        ASSERT_STATUS(weft_wait(weft_write_all(stream, "x", 1), nullptr), -EPIPE);
        sigpending(&pending);
        ck_assert_int_eq(sigismember(&pending, SIGPIPE), is_host_signal_pending);
    }
    weft_stream_close(stream);
}

TEST_THREADED(a_reused_fd_number_gets_no_events_from_a_duplicate_of_the_closed_socket)
{
    int old_fds[2], new_fds[2];
    weft_stream *stream;
    char byte;
    struct probe waiting;
    ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, old_fds));
    int duplicate = dup(old_fds[0]);
    ASSERT_OK(weft_stream_adopt(&stream, old_fds[0]));
    ASSERT_PENDING(PROBE_ON(runtime, &waiting, weft_read(stream, &byte, 1), nullptr));
    weft_stream_close(stream);
    ASSERT_WOKEN(&waiting, nullptr, -EBADF);

    ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, new_fds));
    ck_assert_int_eq(new_fds[0], old_fds[0]);
    ASSERT_OK(weft_stream_adopt(&stream, new_fds[0]));
    ASSERT_PENDING(PROBE_ON(runtime, &waiting, weft_read_exact(stream, &byte, 1), nullptr));
    ck_assert_int_eq(write(old_fds[1], "o", 1), 1);
    close(old_fds[1]);
    ASSERT_OK(weft_block_on(runtime, weft_sleep(WEFT_MILLISECONDS(10)), nullptr));
    ck_assert(!probe_is_woken(&waiting));
    ck_assert_int_eq(write(new_fds[1], "n", 1), 1);
    ASSERT_OK(probe_finish(&waiting, nullptr));
    ck_assert_int_eq(byte, 'n');
    weft_stream_close(stream);
    close(duplicate);
    close(new_fds[1]);
}

TEST_LINKS(take_fd_fails_unless_the_stream_is_idle, LINK_MEMORY)
{
    weft_stream *clone = weft_stream_clone(link->in);
    ASSERT_STATUS(weft_stream_take_fd(link->in), -EBUSY);
    weft_stream_close(clone);
    ASSERT_STATUS(RUN(weft_timeout(weft_peek(link->in, 1), 0), nullptr), -ETIMEDOUT);
    send_text(link->runtime, link->out, "ab");
    ASSERT_OK(RUN(weft_peek(link->in, 2), nullptr));
    ASSERT_STATUS(weft_stream_take_fd(link->in), -ENOTEMPTY);
    expect_text(link->runtime, link->in, "ab");

    int fd = weft_stream_take_fd(link->in);
    ASSERT_OK(fcntl(fd, F_SETFD, 0) | fcntl(fd, F_SETFL, 0));
    ASSERT_OK(weft_stream_adopt(&link->in, fd));
    ck_assert(fcntl(fd, F_GETFD) & FD_CLOEXEC);
    ASSERT_STATUS(RUN(weft_timeout(weft_peek(link->in, 1), 0), nullptr), -ETIMEDOUT);
    send_text(link->runtime, link->out, "c");
    expect_text(link->runtime, link->in, "c");
    ASSERT_STATUS(weft_stream_adopt(&clone, -1), -EBADF);
    ck_assert_ptr_null(clone);
}

TEST_RUNTIMES(a_regular_file_is_a_stream_that_never_waits)
{
    int fd = memfd_create("lines", 0);
    ck_assert_int_eq(pwrite(fd, "file", 4, 0), 4);
    weft_stream *stream;
    ASSERT_OK(weft_stream_adopt(&stream, fd));
    expect_text(runtime, stream, "file");
    expect_eof(runtime, stream);
    ASSERT_STATUS(weft_block_on(runtime, weft_hung_up(stream), nullptr), -ENOTSUP);
    weft_stream_close(stream);
}

TEST_THREADED(readiness_is_level_triggered_and_leaves_its_descriptor_open)
{
    int fd = eventfd(0, EFD_NONBLOCK);
    weft_readiness *readiness, *duplicate_readiness;
    ASSERT_STATUS(weft_readiness_open(&readiness, -1), -EBADF);
    ASSERT_OK(weft_readiness_open(&readiness, fd));
    ASSERT_OK(weft_block_on(runtime, weft_writable(readiness), nullptr));
    struct probe first, second;
    for (int i = 0; i < 3; i++) {
        ASSERT_PENDING(PROBE_ON(runtime, &first, weft_readable(readiness), nullptr));
        ASSERT_PENDING(PROBE_ON(runtime, &second, weft_readable(readiness), nullptr));
        ASSERT_OK(eventfd_write(fd, UINT64_MAX - 1));
        ASSERT_OK(probe_finish(&first, nullptr));
        ASSERT_OK(probe_finish(&second, nullptr));
        ASSERT_OK(weft_block_on(runtime, weft_readable(readiness), nullptr)); /* with no new edge */
        ASSERT_PENDING(PROBE_ON(runtime, &first, weft_writable(readiness), nullptr));
        ASSERT_OK(eventfd_read(fd, &(eventfd_t){0}));
        ASSERT_OK(probe_finish(&first, nullptr));
    }

    ASSERT_OK(weft_readiness_open(&duplicate_readiness, fd));
    ASSERT_PENDING(PROBE_ON(runtime, &first, weft_readable(readiness), nullptr));
    ASSERT_PENDING(PROBE_ON(runtime, &second, weft_readable(duplicate_readiness), nullptr));
    weft_readiness_close(readiness);
    ASSERT_STATUS(probe_finish(&first, nullptr), -EBADF);
    ASSERT_OK(eventfd_write(fd, 1));
    ASSERT_OK(probe_finish(&second, nullptr));
    weft_readiness_close(duplicate_readiness);
    ASSERT_OK(close(fd));
}

TEST_THREADED(a_readiness_is_independent_of_a_stream_that_reuses_its_closed_number)
{
    int old_fds[2], new_fds[2];
    weft_readiness *readiness;
    weft_stream *stream;
    struct probe old_wait, new_wait;
    char byte;
    ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, old_fds));
    ASSERT_OK(weft_readiness_open(&readiness, old_fds[0]));
    ASSERT_PENDING(PROBE_ON(runtime, &old_wait, weft_readable(readiness), nullptr));
    ASSERT_OK(close(old_fds[0]));

    ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, new_fds));
    ck_assert_int_eq(new_fds[0], old_fds[0]);
    ASSERT_OK(weft_stream_adopt(&stream, new_fds[0]));
    ASSERT_PENDING(PROBE_ON(runtime, &new_wait, weft_read_exact(stream, &byte, 1), nullptr));
    weft_readiness_close(readiness);
    ck_assert_int_eq(recv(old_fds[1], &byte, 1, MSG_DONTWAIT), 0); /* despite the pending wait */
    ASSERT_STATUS(probe_finish(&old_wait, nullptr), -EBADF);
    ck_assert_int_eq(write(new_fds[1], "n", 1), 1);
    ASSERT_OK(probe_finish(&new_wait, nullptr));
    weft_stream_close(stream);
    ASSERT_OK(close(old_fds[1]) | close(new_fds[1]));
}

TEST_LINKS(half_close_and_linger_can_be_repeated, DUPLEX_KIND_COUNT)
{
    ASSERT_OK(RUN(weft_try_join(weft_linger(link->in), weft_linger(link->out)), nullptr));
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(RUN(weft_half_close(link->in), nullptr));
        ASSERT_OK(RUN(weft_linger(link->out), nullptr));
    }
}

TEST_LINKS(half_close_and_linger_succeed_after_a_reset, DUPLEX_KIND_COUNT)
{
    send_text(link->runtime, link->out, "unread");
    weft_stream_close(weft_take(link->in));
    ASSERT_OK(RUN(weft_hung_up(link->out), nullptr));
    ASSERT_OK(RUN(weft_half_close(link->out), nullptr));
    ASSERT_OK(RUN(weft_linger(link->out), nullptr));
}

TEST_THREADED(a_high_descriptor_number_works)
{
    int ends[2];
    ASSERT_OK(pipe(ends));
    weft_stream *in;
    ASSERT_OK(weft_stream_adopt(&in, fcntl(ends[0], F_DUPFD, 1000)));
    struct probe waiting;
    ASSERT_PENDING(PROBE_ON(runtime, &waiting, weft_hung_up(in), nullptr));
    close(ends[1]);
    ASSERT_OK(probe_finish(&waiting, nullptr));
    weft_stream_close(in);
    close(ends[0]);
}
