/* Connected streams of every kind, on loopback. */
#ifndef TESTS_STREAMS_H
#define TESTS_STREAMS_H

#include "harness.h"

/* The first four are full duplex. */
enum link_kind : uint8_t {
    LINK_TCP,
    LINK_TCP6,
    LINK_UNIX,
    LINK_MEMORY,
    LINK_PIPE,
    LINK_PTY,
    LINK_KIND_COUNT
};
constexpr int DUPLEX_KIND_COUNT = LINK_PIPE;

/* What is written to `out` can be read from `in`. Its buffers are small. */
struct link {
    weft_runtime *runtime;
    weft_stream *in;
    weft_stream *out;
};

struct link link_open(enum link_kind kind, unsigned workers);
void link_close(struct link *link);

/* Runs on the first `kinds` of link, each single-threaded and with 2 workers. */
#define TEST_LINKS(name, kinds)                                                                    \
    static void name##_on(struct link *link);                                                      \
    TEST_ROUNDS(name, 2 * (kinds))                                                                 \
    {                                                                                              \
        struct link link = link_open((enum link_kind)(round / 2), round % 2 ? 2 : 0);              \
        name##_on(&link);                                                                          \
        link_close(&link);                                                                         \
    }                                                                                              \
    static void name##_on(struct link *link)

#define RUN(future, result) weft_block_on(link->runtime, future, result)

weft_address parse_address(const char *text);
/* An abstract Unix address that no other test uses. */
weft_address make_unique_unix_address(void);
/* Listens on `*address`, and stores the bound port in it. */
weft_listener *open_listener_at(weft_address *address, const weft_socket_options *options);

/* Blocking stream sockets, which Weft does not manage. */
int open_blocking_socket(int family);
int connect_blocking(const weft_address *address);

/* send_text writes all of `text`. expect_text reads its length, and asserts that the bytes match.
 */
void send_text(weft_runtime *runtime, weft_stream *stream, const char *text);
void expect_text(weft_runtime *runtime, weft_stream *stream, const char *text);
void expect_eof(weft_runtime *runtime, weft_stream *stream);

/* Writes all of `data`, and closes `stream` however it ends. */
weft_future(void) write_and_close(weft_stream *stream, const char *data, size_t size);

/* Returns deterministic pseudorandom bytes, which reveal loss or duplication. The caller frees
 * them. */
char *make_test_data(size_t size);

#endif
