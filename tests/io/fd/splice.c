/* Copies between sockets, which splice through a pipe. */
#include "streams.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

constexpr size_t BULK_SIZE = 3000000;

/* Two TCP links, for a copy from `upstream.in` to `downstream.out`. Enough data is queued that it
 * splices. */
struct relay {
    struct link upstream, downstream;
    char *sent, *received;
    weft_future(void) writer;
};

static struct relay open_relay(void)
{
    struct relay relay = {link_open(LINK_TCP, 2), link_open(LINK_TCP, 1), make_test_data(BULK_SIZE),
                          malloc(BULK_SIZE), nullptr};
    relay.writer =
        weft_spawn_on(relay.upstream.runtime, write_and_close(weft_stream_clone(relay.upstream.out),
                                                              relay.sent, BULK_SIZE));
    ASSERT_OK(weft_block_on(relay.upstream.runtime, weft_peek(relay.upstream.in, 200000), nullptr));
    return relay;
}

static void close_relay(struct relay *relay)
{
    weft_discard(relay->writer);
    link_close(&relay->upstream);
    link_close(&relay->downstream);
    free(relay->sent);
    free(relay->received);
}

TEST(a_spliced_copy_loses_nothing_on_cancellation_or_at_an_urgent_mark)
{
    struct relay relay = open_relay();
    weft_runtime *runtime = relay.upstream.runtime;
    for (uint64_t total = 0, done; total < BULK_SIZE; total += done) {
        ASSERT_STATUS(
            weft_block_on(runtime,
                          weft_timeout(weft_copy(relay.upstream.in, relay.downstream.out, &done),
                                       WEFT_MILLISECONDS(3)),
                          nullptr),
            -ETIMEDOUT);
        ASSERT_OK(weft_block_on(
            runtime, weft_read_exact(relay.downstream.in, relay.received + total, done), nullptr));
    }
    ck_assert(!memcmp(relay.sent, relay.received, BULK_SIZE));

    weft_future(void) copy =
        weft_spawn_on(runtime, weft_copy(relay.upstream.in, relay.downstream.out));
    ASSERT_OK(weft_block_on(
        runtime,
        weft_try_join(weft_write_all(relay.upstream.out, relay.sent, BULK_SIZE),
                      weft_read_exact(relay.downstream.in, relay.received, BULK_SIZE)),
        nullptr));
    ck_assert_int_eq(send(weft_stream_fd(relay.upstream.out), "ab!", 3, MSG_OOB), 3);
    send_text(runtime, relay.upstream.out, "cd");
    expect_text(runtime, relay.downstream.in, "abcd");
    weft_task_abandon(copy);
    close_relay(&relay);
}

TEST(a_spliced_copy_to_a_shut_down_socket_fails_without_sigpipe)
{
    signal(SIGPIPE, SIG_DFL);
    struct relay relay = open_relay();
    weft_future(void) copy =
        weft_spawn_on(relay.upstream.runtime, weft_copy(relay.upstream.in, relay.downstream.out));
    ASSERT_OK(weft_block_on(relay.downstream.runtime,
                            weft_read_exact(relay.downstream.in, relay.received, BULK_SIZE / 2),
                            nullptr));
    ASSERT_OK(shutdown(weft_stream_fd(relay.downstream.out), SHUT_WR));
    ASSERT_STATUS(weft_wait(copy, nullptr), -EPIPE);
    close_relay(&relay);
}

static atomic_int splice_count;

static int interrupt_alternate_splices(enum fallible call)
{
    return call == FALLIBLE_splice && splice_count++ % 2 == 0 ? EINTR : 0;
}

static void expect_bulk(struct relay *relay)
{
    ASSERT_OK(weft_block_on(relay->downstream.runtime,
                            weft_read_exact(relay->downstream.in, relay->received, BULK_SIZE),
                            nullptr));
    ck_assert(!memcmp(relay->sent, relay->received, BULK_SIZE));
}

TEST(an_interrupted_splice_is_retried)
{
    struct relay relay = open_relay();
    set_fault_policy(interrupt_alternate_splices);
    weft_future(void) copy =
        weft_spawn_on(relay.upstream.runtime, weft_copy(relay.upstream.in, relay.downstream.out));
    expect_bulk(&relay);
    ck_assert_int_ge(splice_count, 4);
    weft_task_abandon(copy);
    close_relay(&relay);
}

static int count_pipe_fds(void)
{
    int count = 0;
    struct stat metadata;
    for (int fd = 0; fd < 256; fd++)
        count += fstat(fd, &metadata) == 0 && S_ISFIFO(metadata.st_mode);
    return count;
}

/* A copy that is polled manually, from a socket with enough input to splice, to one that fills. */
struct stalled_copy {
    weft_stream *from, *to;
    int producer_fd, sink_fd;
    struct probe probe;
};

constexpr size_t STALLED_SIZE = 200000;

static void start_stalled_copy(struct stalled_copy *copy, weft_runtime *runtime, const char *data)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener =
        open_listener_at(&address, &(weft_socket_options){.receive_buffer = STALLED_SIZE});
    int producer = connect_blocking(&address);
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener), &copy->from));
    weft_listener_close(listener);
    ASSERT_OK(setsockopt(producer, SOL_SOCKET, SO_SNDBUF, &(int){STALLED_SIZE}, sizeof(int)));
    ck_assert_int_eq(write(producer, data, STALLED_SIZE), STALLED_SIZE);
    copy->producer_fd = producer;

    int ends[2];
    ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    ASSERT_OK(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){64 << 10}, sizeof(int)));
    ASSERT_OK(weft_stream_adopt(&copy->to, ends[0]));
    copy->sink_fd = ends[1];
    ASSERT_PENDING(PROBE_ON(runtime, &copy->probe, weft_copy(copy->from, copy->to), nullptr));
}

TEST(stalled_copies_hold_a_bounded_number_of_pipes_and_then_none)
{
    constexpr int MAX_PIPE_COUNT = 16;
    constexpr int COPY_COUNT = MAX_PIPE_COUNT + 4;
    static struct stalled_copy copies[COPY_COUNT];
    weft_runtime *runtime = new_runtime(1);
    char *sent = make_test_data(STALLED_SIZE), *received = malloc(STALLED_SIZE);
    int initial_count = count_pipe_fds();
    for (int i = 0; i < COPY_COUNT; i++)
        start_stalled_copy(&copies[i], runtime, sent);
    ck_assert_int_eq((count_pipe_fds() - initial_count) / 2, MAX_PIPE_COUNT);

    while (count_pipe_fds() > initial_count) {
        for (int i = 0; i < COPY_COUNT; i++)
            ASSERT_PENDING(probe_poll(&copies[i].probe, nullptr));
        usleep(1000);
    }
    for (struct stalled_copy *copy = copies; copy < copies + COPY_COUNT; copy++) {
        weft_stream *sink;
        ASSERT_OK(close(copy->producer_fd) | weft_stream_adopt(&sink, copy->sink_fd));
        weft_future(void) reader =
            weft_spawn_on(runtime, weft_read_exact(sink, received, STALLED_SIZE));
        ASSERT_OK(probe_finish(&copy->probe, nullptr));
        ASSERT_OK(weft_wait(reader, nullptr));
        ck_assert(!memcmp(sent, received, STALLED_SIZE));
        weft_stream_close(sink);
        weft_stream_close(copy->from);
        weft_stream_close(copy->to);
    }
    ASSERT_OK(weft_runtime_destroy(runtime));
    free(sent);
    free(received);
}
