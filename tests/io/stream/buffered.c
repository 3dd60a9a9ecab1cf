/* Lines, delimiters, peeks and buffered writes. */
#include "streams.h"

#include <stdlib.h>

static void expect_line(struct link *link, size_t max, const char *expected)
{
    weft_bytes line;
    ASSERT_OK(RUN(weft_read_line(link->in, max), &line));
    ck_assert_str_eq(line.data, expected);
    ck_assert_uint_eq(line.size, strlen(expected));
}

/* `in` receives `data` in reads of at most `chunk_size` bytes, followed by EOF. */
static struct link open_chunked_link(const char *data, size_t size, size_t chunk_size)
{
    struct link link = {.runtime = new_runtime(0)};
    weft_stream *out;
    ASSERT_OK(weft_stream_pair(&link.in, &out, chunk_size));
    weft_task_detach(weft_spawn_on(link.runtime, write_and_close(out, data, size)));
    return link;
}

TEST_ROUNDS(lines_end_in_lf_crlf_or_eof_for_any_chunk_size, 8)
{
    const char text[] = "one\r\n\n\r\nt\rwo\nfive!\r\nlast";
    struct link opened = open_chunked_link(text, strlen(text), 1 + (size_t)(round * round)),
                *link = &opened;
    expect_line(link, 3, "one");
    expect_line(link, 0, "");
    expect_line(link, 0, "");
    expect_line(link, SIZE_MAX, "t\rwo");
    ASSERT_STATUS(RUN(weft_read_line(link->in, 4), nullptr), -EMSGSIZE);
    expect_line(link, 5, "five!");
    ASSERT_STATUS(RUN(weft_read_line(link->in, 3), nullptr), -EMSGSIZE);
    expect_line(link, 4, "last");
    ASSERT_STATUS(RUN(weft_read_line(link->in, 4), nullptr), -ENODATA);
    link_close(link);
}

TEST_ROUNDS(delimiters_peeks_and_plain_reads_share_one_buffer, 8)
{
    const char text[] = "a\r\n\r\r\n\r\nb\0cdefg";
    struct link opened = open_chunked_link(text, sizeof text - 1, 1 + (size_t)(round * round)),
                *link = &opened;
    weft_bytes bytes;
    ASSERT_STATUS(RUN(weft_read_until(link->in, "", 0, 9), nullptr), -EINVAL);
    ASSERT_STATUS(RUN(weft_read_until(link->in, "\r\n\r\n", 4, 3), nullptr), -EMSGSIZE);
    ASSERT_OK(RUN(weft_read_until(link->in, "\r\n\r\n", 4, 4), &bytes));
    ck_assert_str_eq(bytes.data, "a\r\n\r");
    ASSERT_OK(RUN(weft_read_until(link->in, "", 1, 9), &bytes));
    ck_assert_str_eq(bytes.data, "b");
    ASSERT_OK(RUN(weft_peek(link->in, 2), &bytes));
    ck_assert(bytes.size >= 2 && !memcmp(bytes.data, "cd", 2));
    ASSERT_STATUS(weft_stream_consume(link->in, bytes.size + 1), -EINVAL);
    ASSERT_OK(weft_stream_consume(link->in, 1));
    expect_text(link->runtime, link->in, "de");
    ASSERT_STATUS(RUN(weft_read_until(link->in, "!", 1, 9), nullptr), -ENODATA);
    ASSERT_OK(RUN(weft_peek(link->in, 100), &bytes));
    ck_assert(bytes.size == 2 && !memcmp(bytes.data, "fg", 2));
    link_close(link);
}

TEST_LINKS(a_cancelled_read_line_keeps_the_partial_line, LINK_KIND_COUNT)
{
    send_text(link->runtime, link->out, "half");
    ASSERT_OK(RUN(weft_peek(link->in, 4), nullptr));
    ASSERT_STATUS(RUN(weft_timeout(weft_read_line(link->in, 99), 1000), nullptr), -ETIMEDOUT);
    send_text(link->runtime, link->out, " and half\n");
    expect_line(link, 99, "half and half");
}

TEST(buffer_memory_is_proportional_to_line_size_and_bounded_by_max)
{
    constexpr size_t LINE_SIZE = 20000000;
    char *text = malloc(LINE_SIZE + 2);
    memset(text, 'x', LINE_SIZE);
    text[LINE_SIZE] = text[LINE_SIZE + 1] = '\n';
    struct link opened = open_chunked_link(text, LINE_SIZE + 1, 1000), *link = &opened;
    long baseline = get_live_byte_count();
    ASSERT_STATUS(RUN(weft_read_line(link->in, 1000), nullptr), -EMSGSIZE);
    ck_assert_int_lt(get_live_byte_count() - baseline, 20000);

    weft_bytes line; /* rescanning it after each of 20,000 reads would take minutes */
    ASSERT_OK(RUN(weft_read_line(link->in, LINE_SIZE), &line));
    ck_assert_uint_eq(line.size, LINE_SIZE);
    ck_assert_int_lt(get_live_byte_count() - baseline, 3 * LINE_SIZE);
    ASSERT_STATUS(RUN(weft_read_line(link->in, LINE_SIZE), nullptr), -ENODATA);
    ck_assert_int_lt(get_live_byte_count() - baseline, 100000);
    link_close(link);
    free(text);
}

static WEFT_ASYNC(void, read_with_random_operations,
                  ((weft_stream *, in), (const char *, expected), (size_t, size), (uint64_t, seed)),
                  weft_bytes bytes; size_t offset, requested_size, skipped_size; int status;
                  char buffer[3000];)
{
    while (my->size - my->offset > 100000) {
        my->requested_size =
            1 + next_random(&my->seed) % (next_random(&my->seed) % 4 ? 10 : sizeof my->buffer);
        my->bytes = (weft_bytes){my->buffer, my->requested_size};
        my->skipped_size = 0;
        switch (next_random(&my->seed) % 4) {
        case 0:
            WEFT_TRY(my->bytes.size, weft_read(my->in, my->buffer, my->requested_size));
            break;
        case 1:
            WEFT_TRY(weft_read_exact(my->in, my->buffer, my->requested_size));
            break;
        case 2:
            WEFT_TRY(my->bytes, weft_peek(my->in, 30 * my->requested_size));
            WEFT_CHECK(weft_stream_consume(my->in, my->bytes.size = my->requested_size));
            break;
        default:
            WEFT_AWAIT(my->status, my->bytes, weft_read_until(my->in, "x", 1, my->requested_size));
            my->skipped_size = my->status == 0;
        }
        if (my->bytes.size &&
            memcmp(my->bytes.data, my->expected + my->offset, my->bytes.size) != 0)
            WEFT_FAIL(-EPROTO);
        my->offset += my->bytes.size + my->skipped_size;
    }
}
WEFT_END

TEST_ROUNDS(any_mix_of_reads_returns_each_byte_once, 6)
{
    constexpr size_t SIZE = 1000000;
    char *bytes = make_test_data(SIZE);
    struct link opened = open_chunked_link(bytes, SIZE, (size_t)7 << 3 * round), *link = &opened;
    ASSERT_OK(RUN(read_with_random_operations(link->in, bytes, SIZE, (uint64_t)round), nullptr));
    link_close(link);
    free(bytes);
}

/* ---- Writes ---- */

TEST_LINKS(writes_are_buffered_until_the_buffer_is_full_or_flushed, DUPLEX_KIND_COUNT)
{
    ASSERT_STATUS(weft_stream_buffer_writes(link->out, 0), -EINVAL);
    ASSERT_OK(weft_stream_buffer_writes(link->out, 4));
    ASSERT_STATUS(weft_stream_buffer_writes(link->out, 4), -EBUSY);
    send_text(link->runtime, link->out, "ab");
    send_text(link->runtime, link->out, "c");
    ASSERT_STATUS(RUN(weft_timeout(weft_peek(link->in, 1), 1000000), nullptr), -ETIMEDOUT);
    send_text(link->runtime, link->out, "de");
    expect_text(link->runtime, link->in, "abc");
    send_text(link->runtime, link->out, "too long");
    expect_text(link->runtime, link->in, "detoo long");
    send_text(link->runtime, link->out, "f");
    ASSERT_OK(RUN(weft_flush(link->out), nullptr));
    expect_text(link->runtime, link->in, "f");
    send_text(link->runtime, link->out, "g");
    ASSERT_OK(RUN(weft_half_close(link->out), nullptr));
    expect_text(link->runtime, link->in, "g");
    expect_eof(link->runtime, link->in);
}

TEST_LINKS(neither_a_cancelled_flush_nor_a_close_loses_bytes, DUPLEX_KIND_COUNT)
{
    constexpr size_t SIZE = 2000000;
    char *sent = make_test_data(SIZE), *received = malloc(SIZE);
    ASSERT_OK(weft_stream_buffer_writes(link->out, SIZE));
    ASSERT_OK(RUN(weft_write_all(link->out, sent, SIZE), nullptr));
    ASSERT_STATUS(RUN(weft_timeout(weft_flush(link->out), 1000000), nullptr), -ETIMEDOUT);
    ASSERT_OK(RUN(write_and_close(weft_take(link->out), nullptr, 0), nullptr));
    ASSERT_OK(RUN(weft_read_exact(link->in, received, SIZE), nullptr));
    expect_eof(link->runtime, link->in);
    ck_assert(!memcmp(sent, received, SIZE));
    free(sent);
    free(received);
}

static void *close_stream(void *stream)
{
    weft_stream_close(stream);
    return nullptr;
}

TEST_LINKS(a_close_that_interrupts_a_reader_still_flushes_every_byte, DUPLEX_KIND_COUNT)
{
    constexpr size_t SIZE = 2000000;
    char *sent = make_test_data(SIZE), *received = malloc(SIZE);
    ASSERT_OK(weft_stream_buffer_writes(link->out, SIZE));
    ASSERT_OK(RUN(weft_write_all(link->out, sent, SIZE), nullptr));
    weft_future(weft_bytes) reader = weft_spawn_on(link->runtime, weft_peek(link->out, 1));
    ASSERT_OK(RUN(weft_sleep(WEFT_MILLISECONDS(1)), nullptr));
    pthread_t closer = start_thread(close_stream, weft_take(link->out));
    ASSERT_OK(RUN(weft_read_exact(link->in, received, SIZE), nullptr));
    ASSERT_STATUS(RUN(reader, nullptr), -EBADF);
    ck_assert(!memcmp(sent, received, SIZE));

    pthread_join(closer, nullptr);
    free(sent);
    free(received);
}

static WEFT_ASYNC(void, own_until_cancelled,
                  ((weft_stream *, stream, weft_stream_close), (atomic_int *, started)))
{
    ++*my->started;
    WEFT_TRY(wait_forever());
}
WEFT_END

static void close_in_hook(void *stream)
{
    weft_stream_close(stream);
}

TEST_ROUNDS(a_close_flushes_during_shutdown_without_a_runtime_and_in_a_stop_hook, 3)
{
    constexpr size_t SIZE = 2000000;
    char *sent = make_test_data(SIZE), *received = malloc(SIZE);
    struct link link = link_open(LINK_TCP, 1);
    weft_future(void) reader =
        weft_spawn_on(link.runtime, weft_read_exact(link.in, received, SIZE));
    ASSERT_OK(weft_stream_buffer_writes(link.out, SIZE));
    ASSERT_OK(weft_wait(weft_write_all(link.out, sent, SIZE), nullptr));
    if (round == 2) {
        weft_runtime_destroy(new_runtime_with((weft_config){
            .workers = 1, .on_thread_stop = close_in_hook, .user = weft_take(link.out)}));
    } else if (round) {
        weft_stream_close(weft_take(link.out));
    } else {
        atomic_int started = 0;
        weft_runtime *short_lived = new_runtime(2);
        weft_task_detach(
            weft_spawn_on(short_lived, own_until_cancelled(weft_take(link.out), &started)));
        WAIT_UNTIL(started);
        weft_runtime_destroy(short_lived);
    }
    ASSERT_OK(weft_wait(reader, nullptr));
    ck_assert(!memcmp(sent, received, SIZE));
    expect_eof(link.runtime, link.in);
    link_close(&link);
    free(sent);
    free(received);
}

TEST_LINKS(a_close_flushes_to_a_writable_socket_without_allocating, LINK_MEMORY)
{
    ASSERT_OK(weft_stream_buffer_writes(link->out, 16));
    ASSERT_OK(RUN(weft_write_text(link->out, "final data"), nullptr));
    weft_trim_memory();
    limit_allocations(0);
    weft_stream_close(weft_take(link->out));
    limit_allocations(NO_LIMIT);
    expect_text(link->runtime, link->in, "final data");
    expect_eof(link->runtime, link->in);
}

static WEFT_ASYNC(void, write_then_read,
                  ((weft_stream *, stream), (char *, data), (size_t, size)), weft_bytes remainder;)
{
    WEFT_TRY(weft_write_all(my->stream, my->data, my->size));
    memset(my->data, 0, my->size);
    WEFT_TRY(weft_read_exact(my->stream, my->data, my->size));
    WEFT_TRY(my->remainder, weft_peek(my->stream, 1));
    WEFT_CHECK(my->remainder.size ? -EPROTO : 0);
    WEFT_TRY(weft_half_close(my->stream));
}
WEFT_END

TEST_LINKS(lingering_delivers_everything_to_a_peer_that_writes_before_it_reads, DUPLEX_KIND_COUNT)
{
    constexpr size_t SIZE = 500000;
    char *sent = make_test_data(SIZE), *received = make_test_data(SIZE);
    ASSERT_OK(weft_stream_buffer_writes(link->out, SIZE));
    ASSERT_OK(RUN(weft_write_all(link->out, sent, SIZE), nullptr));
    ASSERT_OK(RUN(weft_try_join(weft_linger(link->out), write_then_read(link->in, received, SIZE)),
                  nullptr));
    ck_assert(!memcmp(sent, received, SIZE));
    expect_eof(link->runtime, link->out);
    free(sent);
    free(received);
}
