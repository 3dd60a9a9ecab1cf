/* Every kind of descriptor, adopted or shared, with every way of writing and reading it. */
#include "streams.h"

#include <fcntl.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

constexpr size_t LINE_SIZE = 1000;          /* exceeds a new read buffer */
constexpr size_t TEXT_SIZE = 3 * LINE_SIZE; /* fits in a terminal's queue */

static char text[TEXT_SIZE];
static weft_runtime *runtime;

#define AWAIT_OK(future, result) ASSERT_OK(weft_block_on(runtime, future, result))

/* ---- Kinds: each opens ends[0] for reading what is written to ends[1] ---- */

static void open_tcp(int ends[static 2], int)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    ends[1] = connect_blocking(&address);
    WAIT_UNTIL((ends[0] = accept(weft_listener_fd(listener), nullptr, nullptr)) >= 0);
    weft_listener_close(listener);
}

static void open_unix(int ends[static 2], int type)
{
    ASSERT_OK(socketpair(AF_UNIX, type, 0, ends));
}

static void open_pipe(int ends[static 2], int)
{
    ASSERT_OK(pipe(ends));
}

/* Removes the path, once both ends are open. `flags` applies to both. */
static void open_path(int ends[static 2], mode_t type, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/var/tmp/weft-kinds-%d", getpid());
    ASSERT_OK(mknod(path, type | 0600, 0));
    ends[0] = open(path, O_RDONLY | O_NONBLOCK | flags);
    ends[1] = open(path, O_WRONLY | flags);
    bool is_unsupported = ends[1] < 0 && errno == EINVAL && flags == O_DIRECT;
    ASSERT_OK(unlink(path));
    if (is_unsupported)
        ck_abort_msg("# SKIP the file system of /var/tmp lacks O_DIRECT");
    ASSERT_OK(fcntl(ends[0], F_SETFL, flags));
}

static void open_fifo(int ends[static 2], int)
{
    open_path(ends, S_IFIFO, 0);
}

static void open_file(int ends[static 2], int flags)
{
    open_path(ends, S_IFREG, flags);
}

static void open_memory_file(int ends[static 2], int)
{
    char path[64];
    ends[1] = memfd_create("kinds", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    ends[0] = open(path, O_RDONLY);
}

static void open_pty_slave(int ends[static 2], int min_count)
{
    struct termios mode = {};
    cfmakeraw(&mode);
    mode.c_cc[VMIN] = (cc_t)min_count;
    ASSERT_OK(openpty(&ends[1], &ends[0], nullptr, &mode, nullptr));
}

static void open_pty_master(int ends[static 2], int)
{
    int reversed[2];
    open_pty_slave(reversed, 1);
    ends[0] = reversed[1];
    ends[1] = reversed[0];
}

static const struct kind {
    void (*open)(int ends[static 2], int argument);
    int argument;
    bool is_file; /* a read never waits for the writer */
    bool lacks_eof;
    bool drops_input_at_eof;
} kinds[] = {
    {.open = open_tcp},
    {.open = open_unix, SOCK_STREAM},
    {.open = open_unix, SOCK_SEQPACKET},
    {.open = open_unix, SOCK_DGRAM, .lacks_eof = true},
    {.open = open_pipe},
    {.open = open_fifo},
    {.open = open_pty_master},
    {.open = open_pty_slave, 1, .drops_input_at_eof = true},
    {.open = open_pty_slave, 0, .drops_input_at_eof = true},
    {.open = open_file, .is_file = true},
    {.open = open_file, O_APPEND, .is_file = true},
    {.open = open_file, O_DIRECT, .is_file = true},
    {.open = open_memory_file, .is_file = true},
};

/* ---- Writers of `text` ---- */

static void write_whole(weft_stream *out)
{
    AWAIT_OK(weft_write_all(out, text, TEXT_SIZE), nullptr);
}

static void write_vectored(weft_stream *out)
{
    const struct iovec parts[] = {{text, 1}, {text, 0}, {text + 1, TEXT_SIZE - 1}};
    AWAIT_OK(weft_writev_all(out, parts, 3), nullptr);
}

static void write_buffered(weft_stream *out)
{
    ASSERT_OK(weft_stream_buffer_writes(out, 700));
    for (size_t offset = 0; offset < TEXT_SIZE; offset += 100)
        AWAIT_OK(weft_write_all(out, text + offset, 100), nullptr);
    AWAIT_OK(weft_flush(out), nullptr);
}

static void write_by_copy(weft_stream *out)
{
    weft_stream *source, *feeder;
    ASSERT_OK(weft_stream_pair(&source, &feeder, TEXT_SIZE));
    AWAIT_OK(write_and_close(feeder, text, TEXT_SIZE), nullptr);
    AWAIT_OK(weft_copy(source, out), nullptr);
    weft_stream_close(source);
}

static void (*const writers[])(weft_stream *) = {write_whole, write_vectored, write_buffered,
                                                 write_by_copy};

/* ---- Readers: each asserts that it gets `text` ---- */

static void read_pieces(weft_stream *in)
{
    char piece[77];
    for (size_t offset = 0, count; offset < TEXT_SIZE; offset += count) {
        AWAIT_OK(weft_read(in, piece, sizeof piece), &count);
        ck_assert(count > 0 && count <= TEXT_SIZE - offset && !memcmp(piece, text + offset, count));
    }
}

static void read_exactly(weft_stream *in)
{
    char received[TEXT_SIZE];
    AWAIT_OK(weft_read_exact(in, received, TEXT_SIZE), nullptr);
    ck_assert(!memcmp(received, text, TEXT_SIZE));
}

static void read_lines(weft_stream *in)
{
    for (size_t offset = 0; offset < TEXT_SIZE; offset += LINE_SIZE) {
        weft_bytes line;
        AWAIT_OK(weft_read_line(in, LINE_SIZE), &line);
        ck_assert(line.size == LINE_SIZE - 1 && !memcmp(line.data, text + offset, line.size));
    }
}

static void read_by_peek(weft_stream *in)
{
    weft_bytes bytes;
    AWAIT_OK(weft_peek(in, TEXT_SIZE), &bytes);
    ck_assert(bytes.size == TEXT_SIZE && !memcmp(bytes.data, text, TEXT_SIZE));
    ASSERT_OK(weft_stream_consume(in, TEXT_SIZE));
}

static void read_to_end(weft_stream *in)
{
    weft_contents contents;
    AWAIT_OK(weft_read_to_end(in, TEXT_SIZE), &contents);
    ck_assert(contents.size == TEXT_SIZE && !memcmp(contents.data, text, TEXT_SIZE));
    weft_contents_free(&contents);
}

static void read_by_copy(weft_stream *in)
{
    weft_stream *destination, *sink;
    ASSERT_OK(weft_stream_pair(&destination, &sink, 2 * TEXT_SIZE));
    AWAIT_OK(weft_copy(in, destination), nullptr);
    weft_stream_close(destination);
    read_to_end(sink);
    weft_stream_close(sink);
}

static const struct reader {
    void (*read)(weft_stream *in);
    bool needs_eof;
} readers[] = {
    {.read = read_pieces},  {.read = read_exactly}, {.read = read_lines},
    {.read = read_by_peek}, {read_to_end, true},    {read_by_copy, true},
};

/* ---- The matrix ---- */

enum mode : uint8_t { MODE_ADOPT, MODE_SHARE, MODE_SHARE_WITHOUT_REOPEN, MODE_COUNT };

static int refuse_open(enum fallible call)
{
    return call == FALLIBLE_open ? EACCES : 0;
}

/* Consumes `fd`. */
static weft_stream *open_stream(int fd, enum mode mode)
{
    weft_stream *stream;
    if (mode == MODE_ADOPT) {
        ASSERT_OK(weft_stream_adopt(&stream, fd));
        return stream;
    }
    int flags = fcntl(fd, F_GETFL);
    set_fault_policy(mode == MODE_SHARE ? nullptr : refuse_open);
    ASSERT_OK(weft_stream_share(&stream, fd));
    ck_assert_int_eq(fcntl(fd, F_GETFL), flags);
    ASSERT_OK(close(fd));
    return stream;
}

static void check_transfer(const struct kind *kind, enum mode mode, void (*writer)(weft_stream *),
                           const struct reader *reader)
{
    int ends[2];
    kind->open(ends, kind->argument);
    weft_stream *in = open_stream(ends[0], mode), *out = open_stream(ends[1], mode);
    char byte;
    if (!kind->is_file)
        ASSERT_STATUS(weft_block_on(runtime, weft_timeout(weft_read(in, &byte, 1), 0), nullptr),
                      -ETIMEDOUT);
    writer(out);
    if (reader->needs_eof)
        weft_stream_close(weft_take(out));
    reader->read(in);
    weft_stream_close(out);
    if (!kind->lacks_eof)
        expect_eof(runtime, in);
    weft_stream_close(in);
}

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

TEST_ROUNDS(every_kind_transfers_every_byte, LENGTH_OF(kinds))
{
    const struct kind *kind = &kinds[round];
    for (size_t i = 0; i < TEXT_SIZE; i++)
        text[i] = (char)((i + 1) % LINE_SIZE ? 'a' + i % 23 : '\n');
    runtime = new_runtime(0);
    for (const struct reader *reader = readers; reader < readers + LENGTH_OF(readers); reader++) {
        if (reader->needs_eof && (kind->lacks_eof || kind->drops_input_at_eof))
            continue;
        for (size_t i = 0; i < LENGTH_OF(writers) * MODE_COUNT; i++)
            check_transfer(kind, (enum mode)(i % MODE_COUNT), writers[i / MODE_COUNT], reader);
    }
    ASSERT_OK(weft_runtime_destroy(runtime));
}

/* ---- Special cases ---- */

TEST_ROUNDS(an_empty_message_is_not_eof, 2)
{
    int ends[2];
    open_unix(ends, round ? SOCK_DGRAM : SOCK_SEQPACKET);
    runtime = new_runtime(0);
    weft_stream *in = open_stream(ends[0], MODE_ADOPT);
    ck_assert_int_eq(send(ends[1], "", 0, 0), 0);
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(weft_read(in, text, 1), 0), nullptr),
                  -ETIMEDOUT);
    ck_assert_int_eq(send(ends[1], "", 0, 0), 0);
    ck_assert_int_eq(send(ends[1], "abc", 3, 0), 3);
    ASSERT_OK(close(ends[1]));
    expect_text(runtime, in, "a");
    ASSERT_STATUS(weft_stream_take_fd(in), -ENOTEMPTY);
    weft_stream_close(in);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

TEST_ROUNDS(a_fifo_ends_only_after_it_has_had_a_writer, MODE_COUNT)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/weft-fifo-%d", getpid());
    ASSERT_OK(mkfifo(path, 0600));
    int early_fd = open(path, O_RDONLY | O_NONBLOCK), late_fd = open(path, O_RDONLY | O_NONBLOCK);
    runtime = new_runtime(0);
    weft_stream *early = open_stream(early_fd, (enum mode)round);
    int status = weft_block_on(runtime, weft_timeout(weft_peek(early, 1), 0), nullptr);
    int writer = open(path, O_WRONLY);
    ASSERT_OK(unlink(path));
    ASSERT_STATUS(status, -ETIMEDOUT);
    ck_assert_int_eq(write(writer, "x", 1), 1);
    ASSERT_OK(close(writer));

    weft_stream *late = open_stream(late_fd, (enum mode)round);
    expect_text(runtime, early, "x");
    expect_eof(runtime, early);
    expect_eof(runtime, late);
    weft_stream_close(early);
    weft_stream_close(late);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

/* The kernel gives a numeric sysctl only to a read at offset 0. */
TEST_ROUNDS(a_procfs_value_can_be_read_in_pieces, MODE_COUNT)
{
    static const char path[] = "/proc/sys/kernel/pid_max";
    char expected[32] = "";
    int fd = open(path, O_RDONLY);
    ck_assert_int_ge(fd, 0);
    ck_assert_int_gt(pread(fd, expected, sizeof expected - 1, 0), 2);
    runtime = new_runtime(0);
    weft_stream *in = open_stream(fd, (enum mode)round);
    for (const char *byte = expected; *byte; byte++)
        expect_text(runtime, in, (char[]){*byte, '\0'});
    expect_eof(runtime, in);
    weft_stream_close(in);
    ASSERT_OK(weft_runtime_destroy(runtime));
}

TEST(a_path_descriptor_is_refused)
{
    int fd = open("/dev/null", O_PATH);
    weft_stream *stream;
    ASSERT_STATUS(weft_stream_adopt(&stream, fd), -EBADF);
    ASSERT_STATUS(weft_stream_share(&stream, fd), -EBADF);
    ASSERT_OK(close(fd));
}
