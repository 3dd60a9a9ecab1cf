#include "streams.h"

#include <fcntl.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int SMALL_BUFFER_SIZE = 32 << 10;

weft_address parse_address(const char *text)
{
    weft_address address;
    ASSERT_OK(weft_address_parse(&address, text));
    return address;
}

weft_address make_unique_unix_address(void)
{
    char text[64];
    snprintf(text, sizeof text, "unix:@weft-test-%d-%lld", getpid(),
             (long long)weft_now().nanoseconds);
    return parse_address(text);
}

weft_listener *open_listener_at(weft_address *address, const weft_socket_options *options)
{
    weft_listener *listener;
    ASSERT_OK(weft_listen(&listener, address, options));
    ASSERT_OK(weft_address_local(address, weft_listener_fd(listener)));
    return listener;
}

int open_blocking_socket(int family)
{
    int fd = socket(family, SOCK_STREAM, 0);
    ck_assert_int_ge(fd, 0);
    return fd;
}

int connect_blocking(const weft_address *address)
{
    int fd = open_blocking_socket(address->any.sa_family);
    ASSERT_OK(connect(fd, &address->any, address->size));
    return fd;
}

static void connect_link(struct link *link, weft_address address)
{
    const weft_socket_options small = {.send_buffer = 4 * SMALL_BUFFER_SIZE,
                                       .receive_buffer = 4 * SMALL_BUFFER_SIZE};
    weft_listener *listener = open_listener_at(&address, &small);
    ASSERT_OK(RUN(weft_connect(&address, &small), &link->out));
    ASSERT_OK(RUN(weft_accept(listener), &link->in));
    weft_listener_close(listener);
}

struct link link_open(enum link_kind kind, unsigned workers)
{
    struct link link = {.runtime = new_runtime(workers)};
    if (kind == LINK_MEMORY) {
        ASSERT_OK(weft_stream_pair(&link.in, &link.out, SMALL_BUFFER_SIZE - 1));
    } else if (kind == LINK_UNIX) {
        connect_link(&link, make_unique_unix_address());
    } else if (kind < LINK_UNIX) {
        connect_link(&link, parse_address(kind == LINK_TCP ? "127.0.0.1:0" : "[::1]:0"));
    } else {
        int ends[2];
        struct termios raw = {0};
        cfmakeraw(&raw);
        ASSERT_OK(kind == LINK_PIPE ? pipe(ends)
                                    : openpty(&ends[0], &ends[1], nullptr, &raw, nullptr));
        ASSERT_OK(weft_stream_adopt(&link.in, ends[0]));
        ASSERT_OK(weft_stream_adopt(&link.out, ends[1]));
    }
    return link;
}

void link_close(struct link *link)
{
    weft_stream_close(link->in);
    ASSERT_OK(weft_runtime_destroy(link->runtime));
    weft_stream_close(link->out); /* a stream may outlive its runtime */
}

void send_text(weft_runtime *runtime, weft_stream *stream, const char *text)
{
    ASSERT_OK(weft_block_on(runtime, weft_write_all(stream, text, strlen(text)), nullptr));
}

void expect_text(weft_runtime *runtime, weft_stream *stream, const char *text)
{
    char received[256] = "";
    ASSERT_OK(weft_block_on(runtime, weft_read_exact(stream, received, strlen(text)), nullptr));
    ck_assert_str_eq(received, text);
}

void expect_eof(weft_runtime *runtime, weft_stream *stream)
{
    char byte;
    size_t count = 1;
    ASSERT_OK(weft_block_on(runtime, weft_read(stream, &byte, 1), &count));
    ck_assert_uint_eq(count, 0);
}

WEFT_ASYNC(void, write_and_close,
           ((weft_stream *, stream, weft_stream_close), (const char *, data),
            (size_t, size)))
{
    WEFT_TRY(weft_write_all(my->stream, my->data, my->size));
}
WEFT_END

char *make_test_data(size_t size)
{
    size_t count = size / sizeof(uint32_t) + 1;
    uint32_t *words = malloc(count * sizeof *words);
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++)
        words[i] = next_random(&seed);
    return (char *)words;
}
