/* Reads and splices of input that lies behind an urgent mark. */
#include "streams.h"

#include "base/memory.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>

/* Queues "ab", the mark and "cd", and clears POLLPRI before the reactor can see it. */
static void send_across_mark(struct link *link)
{
    int out = weft_stream_fd(link->out);
    struct pollfd in = {.fd = weft_stream_fd(link->in), .events = POLLPRI};
    ck_assert_int_eq(send(out, "ab!", 3, MSG_OOB), 3);
    ck_assert_int_eq(send(out, "cd", 2, 0), 2);
    char urgent_byte;
    ck_assert_int_eq(poll(&in, 1, -1), 1);
    ck_assert_int_eq(recv(in.fd, &urgent_byte, 1, MSG_OOB), 1);
    ck_assert_int_eq(urgent_byte, '!');
}

TEST_ROUNDS(reads_continue_past_a_mark_whose_byte_the_user_took, LINK_MEMORY)
{
    struct link opened = link_open((enum link_kind)round, 0), *link = &opened;
    if (round == LINK_UNIX) { /* a kernel may be built without MSG_OOB for Unix sockets */
        int fd = weft_stream_fd(link->in);
        if (recv(fd, &(char){0}, 1, MSG_OOB | MSG_DONTWAIT) < 0 && errno == EOPNOTSUPP) {
            ASSERT_STATUS(weft_status_of(send(fd, "!", 1, MSG_OOB)), -EOPNOTSUPP);
            link_close(link);
            return;
        }
    }
    for (int i = 0; i < 3; i++) {
        send_text(link->runtime, link->out, "x");
        ASSERT_OK(RUN(weft_peek(link->in, 1), nullptr));
        expect_text(link->runtime, link->in, "x");
        ASSERT_STATUS(RUN(weft_timeout(weft_peek(link->in, 1), 0), nullptr), -ETIMEDOUT);
        send_across_mark(link);
        expect_text(link->runtime, link->in, "abcd");
    }
    link_close(link);
}

TEST(a_spliced_copy_continues_past_a_mark_whose_byte_the_user_took)
{
    constexpr size_t BULK_SIZE = 1000000;
    struct link upstream = link_open(LINK_TCP, 0), downstream = link_open(LINK_TCP, 0);
    weft_runtime *runtime = upstream.runtime;
    char *sent = make_test_data(BULK_SIZE), *received = malloc(BULK_SIZE);
    weft_future(void) copy = weft_spawn_on(runtime, weft_copy(upstream.in, downstream.out));
    ASSERT_OK(weft_block_on(runtime,
                            weft_try_join(weft_write_all(upstream.out, sent, BULK_SIZE),
                                          weft_read_exact(downstream.in, received, BULK_SIZE)),
                            nullptr));
    send_across_mark(&upstream);
    expect_text(runtime, downstream.in, "abcd");
    weft_task_abandon(copy);
    link_close(&upstream);
    link_close(&downstream);
    free(sent);
    free(received);
}

static atomic_int receive_count;

static int fail_first_receive(enum fallible call)
{
    bool is_receive =
        call == FALLIBLE_recv || call == FALLIBLE_SYS_recvfrom || call == FALLIBLE_SYS_recvmsg;
    return is_receive && receive_count++ == 0 ? EAGAIN : 0;
}

/* The kernel gives EAGAIN at the mark if a signal is pending. */
TEST(a_read_at_the_mark_is_retried_after_eagain)
{
    struct link opened = link_open(LINK_TCP, 0), *link = &opened;
    ASSERT_STATUS(RUN(weft_timeout(weft_peek(link->in, 1), 0), nullptr), -ETIMEDOUT);
    send_across_mark(link);
    expect_text(link->runtime, link->in, "ab");
    set_fault_policy(fail_first_receive);
    expect_text(link->runtime, link->in, "cd");
    ck_assert_int_ge(receive_count, 2);
    link_close(link);
}

static int count_receives(enum fallible call)
{
    fail_first_receive(call);
    return 0;
}

TEST(an_exposed_tcp_socket_needs_one_receive_for_each_message)
{
    constexpr int MESSAGE_COUNT = 20;
    skip_under(QEMU | VALGRIND, "the optimization needs raw system calls and TCP_INQ");
    struct link opened = link_open(LINK_TCP, 0), *link = &opened;
    ck_assert_int_ge(weft_stream_fd(link->in), 0);
    set_fault_policy(count_receives);
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        ASSERT_STATUS(RUN(weft_timeout(weft_peek(link->in, 1), 0), nullptr), -ETIMEDOUT);
        send_text(link->runtime, link->out, "x");
        expect_text(link->runtime, link->in, "x");
    }
    ck_assert_int_le(receive_count,
                     weft__is_instrumented() ? 2 * MESSAGE_COUNT : MESSAGE_COUNT + 2);

    int fd = weft_stream_take_fd(weft_take(link->in)), is_enabled;
    ASSERT_OK(getsockopt(fd, IPPROTO_TCP, TCP_INQ, &is_enabled, &(socklen_t){sizeof is_enabled}));
    ck_assert_int_eq(is_enabled, 0);
    ASSERT_OK(close(fd));
    link_close(link);
}
