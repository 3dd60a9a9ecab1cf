/* A copy between sockets that is large enough to splice. It resumes after an error and must lose no
 * data. The peers are plain descriptors, so faults affect only the copy. */
#include "descriptors.h"
#include "streams.h"
#include "sweep.h"

#include <poll.h>

/* Fits in the socket buffers, so all data is readable when the copy starts. */
constexpr int TOTAL_SIZE = 256 << 10;

static char bytes[TOTAL_SIZE];

__attribute__((constructor)) static void init_test_data(void)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < TOTAL_SIZE; i++)
        bytes[i] = (char)next_random(&seed);
}

/* Opens a stream whose peer has sent TOTAL_SIZE bytes and closed. */
static void open_source(weft_stream **source)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener =
        open_listener_at(&address, &(weft_socket_options){.receive_buffer = TOTAL_SIZE});
    int peer_fd = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(peer_fd >= 0);
    EXPECT_OK(setsockopt(peer_fd, SOL_SOCKET, SO_SNDBUF, &(int){TOTAL_SIZE}, sizeof(int)));
    EXPECT_OK(connect(peer_fd, &address.any, address.size));
    EXPECT_EQUAL(write(peer_fd, bytes, TOTAL_SIZE), TOTAL_SIZE);
    struct pollfd queue = {.fd = weft_listener_fd(listener), .events = POLLIN};
    EXPECT_EQUAL(poll(&queue, 1, -1), 1);
    EXPECT_OK(weft_stream_adopt(source, accept(queue.fd, nullptr, nullptr)));
    weft_listener_close(listener);
    EXPECT_OK(close(peer_fd));
}

struct sink {
    int fd;
    size_t total;
    pthread_t thread;
};

static void *drain_sink(void *state)
{
    static char received[TOTAL_SIZE + 1];
    struct sink *sink = state;
    for (ssize_t count;
         (count = read(sink->fd, received + sink->total, sizeof received - sink->total)) > 0;)
        sink->total += (size_t)count;
    EXPECT_OK(close(sink->fd));
    EXPECT(memcmp(received, bytes, sink->total) == 0);
    return nullptr;
}

static WEFT_ASYNC(void, splice_sockets, (), (OWNED_STREAM(from), OWNED_STREAM(to)),
                  int ends[2], status; struct sink sink; uint64_t copied_size, total;)
{
    suspend_faults();
    open_source(&my->from);
    EXPECT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, my->ends));
    EXPECT_OK(weft_stream_adopt(&my->to, my->ends[0]));
    my->sink.fd = my->ends[1];
    my->sink.thread = start_thread(drain_sink, &my->sink);
    resume_faults();
    do {
        WEFT_AWAIT(my->status, weft_copy(my->from, my->to, &my->copied_size));
        my->total += my->copied_size;
    } while (recover_from_error(my->status));

    weft_stream_close(weft_take(my->to));
    pthread_join(my->sink.thread, nullptr);
    EXPECT_EQUAL(my->sink.total, my->total);
    if (!was_injected(-EIO)) /* data in an unreadable pipe is lost */
        EXPECT_EQUAL(my->total, TOTAL_SIZE);
}
WEFT_END
SWEEP(splice_sockets, NO_SECONDARY_ERRORS)
