/* Transfers that never wait, and reads that are restarted. */
#include "io/stream/stream.h"
#include "streams.h"

#include <limits.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/mman.h>

constexpr size_t SIZE = 12 << 20;

static WEFT_ASYNC(void, count_turns, ((int *, turn_count)))
{
    for (;; ++*my->turn_count)
        WEFT_TRY(weft_yield());
}
WEFT_END

static weft_future(void) make_transfer(int index, weft_stream *stream, char *data)
{
    switch (index) {
    case 0:
        return weft_read_exact(stream, data, SIZE);
    case 1:
        return weft_ignore(weft_peek(stream, SIZE));
    case 2:
        return weft_ignore(weft_read_line(stream, SIZE - 1));
    case 3:
        return weft_ignore(weft_read_until(stream, "ab", 2, SIZE - 2));
    case 4:
        return weft_ignore(weft_read_to_end(stream, SIZE - 1));
    case 5:
        return weft_ignore(weft_read_at(stream, data, SIZE, 0));
    default:
        /* Each system call takes IOV_MAX of these. */
        static struct iovec parts[12 * IOV_MAX];
        constexpr size_t PART_COUNT = sizeof parts / sizeof *parts;
        for (size_t i = 0; i < PART_COUNT; i++)
            parts[i] = (struct iovec){data, SIZE / PART_COUNT};
        return weft_writev_all(stream, parts, PART_COUNT);
    }
}

/* Each read is of a file in memory, and then of a device. A positional read of a device and a write
 * of a file are left out: they are jobs, which may end before the worker has to wait for them. */
TEST_ROUNDS(a_transfer_that_never_waits_yields_to_other_tasks, 12)
{
    int index = round == 11 ? 6 : round / 2, turn_count = 0;
    bool is_file = round % 2 == 0;
    int fd = is_file ? memfd_create("test", 0) : open("/dev/zero", O_RDWR);
    if (is_file)
        ASSERT_OK(ftruncate(fd, 2 * SIZE));
    weft_stream *stream;
    ASSERT_OK(weft_stream_adopt(&stream, fd));
    weft_runtime *runtime = new_runtime(0);
    char *data = calloc(1, SIZE);
    weft_task_detach(weft_spawn_on(runtime, count_turns(&turn_count)));
    ASSERT_STATUS(weft_block_on(runtime, make_transfer(index, stream, data), nullptr),
                  index >= 2 && index <= 4 ? -EMSGSIZE : 0);
    ck_assert_int_ge(turn_count, 2);
    weft_stream_close(stream);
    ASSERT_OK(weft_runtime_destroy(runtime));
    free(data);
}

static void start_and_cancel(weft_future(weft_bytes) read)
{
    struct probe probe;
    ASSERT_PENDING(PROBE(&probe, read, nullptr));
    ASSERT_STATUS(probe_cancel(&probe, nullptr), -ECANCELED);
}

TEST(a_restarted_search_resumes_only_for_the_same_delimiter_and_bytes)
{
    constexpr size_t TEXT_SIZE = 100000; /* too much for a fast path */
    static char text[TEXT_SIZE];
    memset(text, 'x', TEXT_SIZE);
    text[10] = ';';
    weft_stream *in, *out;
    weft_bytes bytes;
    ASSERT_OK(weft_stream_pair(&in, &out, TEXT_SIZE));
    ASSERT_OK(weft_wait(weft_write_all(out, text, TEXT_SIZE), nullptr));
    start_and_cancel(weft_read_line(in, SIZE_MAX));

    /* A search that started again from the first byte would find this. */
    buffer_get_head(to_stream(in)->read_buffer)[20] = '\n';
    start_and_cancel(weft_read_line(in, SIZE_MAX));

    ASSERT_OK(weft_wait(weft_read_until(in, ";", 1, SIZE_MAX), &bytes));
    ck_assert_uint_eq(bytes.size, 10);
    start_and_cancel(weft_read_until(in, "--", 2, SIZE_MAX));
    ASSERT_OK(weft_wait(weft_peek(in, 1), &bytes));
    bytes.data[3] = bytes.data[4] = '-';
    ASSERT_OK(weft_wait(weft_read_until(in, "--", 2, SIZE_MAX), &bytes));
    ck_assert_uint_eq(bytes.size, 3);
    weft_stream_close(in);
    weft_stream_close(out);
}

TEST(the_eof_that_ends_the_last_line_of_a_terminal_is_reported_once)
{
    int master, slave;
    weft_stream *in;
    weft_bytes line;
    weft_runtime *runtime = new_runtime(0);
    ASSERT_OK(openpty(&master, &slave, nullptr, nullptr, nullptr));
    ASSERT_OK(weft_stream_adopt(&in, slave));
    ck_assert_int_eq(write(master, "last\4\4more\n", 11), 11);
    ASSERT_OK(weft_block_on(runtime, weft_read_line(in, 9), &line));
    ck_assert_str_eq(line.data, "last");
    ASSERT_STATUS(weft_block_on(runtime, weft_read_line(in, 9), nullptr), -ENODATA);
    expect_text(runtime, in, "more\n");
    weft_stream_close(in);
    ASSERT_OK(weft_runtime_destroy(runtime) | close(master));
}
