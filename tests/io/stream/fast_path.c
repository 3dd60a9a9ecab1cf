/* Fast-path reads and writes, when the stream changes between their construction and first poll. */
#include "streams.h"

static weft_stream *local, *peer;

#define POLL_ONCE(future, result) PROBE(&(struct probe){0}, future, result)

static void open_buffered_pair(const char *buffered)
{
    ASSERT_OK(weft_stream_pair(&local, &peer, 16));
    ASSERT_OK(POLL_ONCE(weft_write_text(peer, buffered), nullptr));
    ASSERT_OK(POLL_ONCE(weft_peek(local, strlen(buffered)), nullptr));
}

static void close_pair(void)
{
    weft_stream_close(local);
    weft_stream_close(peer);
}

TEST(each_kind_of_read_consumes_bytes_only_when_polled)
{
    open_buffered_pair("a\r\nb,cdef");
    char byte = 0, two[3] = "";
    size_t count, done = 9;
    weft_bytes bytes;
    weft_future(weft_bytes) remainder = weft_peek(local, 1);
    weft_future(void) exact = weft_read_exact(local, two, 2, &done);
    weft_future(size_t) plain = weft_read(local, &byte, 1);
    weft_future(weft_bytes) field = weft_read_until(local, ",", 1, 9);
    weft_future(weft_bytes) line = weft_read_line(local, 9);
    weft_discard(weft_read_line(local, 9));
    ck_assert_uint_eq(done, 0);

    ASSERT_OK(POLL_ONCE(line, &bytes));
    ck_assert_str_eq(bytes.data, "a");
    ASSERT_OK(POLL_ONCE(field, &bytes));
    ck_assert_str_eq(bytes.data, "b");
    ASSERT_OK(POLL_ONCE(plain, &count));
    ck_assert(count == 1 && byte == 'c');
    ASSERT_OK(POLL_ONCE(exact, nullptr));
    ck_assert(done == 2 && strcmp(two, "de") == 0);
    ASSERT_OK(POLL_ONCE(remainder, &bytes));
    ck_assert(bytes.size == 1 && *bytes.data == 'f');
    close_pair();
}

TEST(a_read_whose_bytes_were_consumed_waits_and_reports_progress)
{
    open_buffered_pair("abc");
    char three[4] = "";
    size_t done;
    struct probe probe;
    weft_future(void) exact = weft_read_exact(local, three, 3, &done);
    ASSERT_OK(weft_stream_consume(local, 2));
    ASSERT_PENDING(PROBE(&probe, exact, nullptr));
    ASSERT_OK(POLL_ONCE(weft_write_text(peer, "d"), nullptr));
    ASSERT_WOKEN(&probe, nullptr, WEFT_PENDING);
    ASSERT_STATUS(probe_cancel(&probe, nullptr), -ECANCELED);
    ck_assert(done == 2 && strcmp(three, "cd") == 0);
    close_pair();
}

TEST(a_read_fails_with_ebusy_while_another_is_active)
{
    open_buffered_pair("ab");
    char byte;
    struct probe line;
    weft_future(size_t) plain = weft_read(local, &byte, 1);
    ASSERT_PENDING(PROBE(&line, weft_read_line(local, 9), nullptr));
    ASSERT_STATUS(POLL_ONCE(plain, nullptr), -EBUSY);
    ASSERT_OK(POLL_ONCE(weft_write_text(peer, "\n"), nullptr));
    weft_bytes bytes;
    ASSERT_WOKEN(&line, &bytes, 0);
    ck_assert_str_eq(bytes.data, "ab");
    close_pair();
}

TEST(futures_outlive_a_close_and_then_fail)
{
    open_buffered_pair("a\n");
    ASSERT_OK(weft_stream_buffer_writes(local, 8));
    weft_future(weft_bytes) line = weft_read_line(local, 9);
    weft_future(void) write = weft_write_text(local, "b");
    weft_future(void) discarded = weft_write_text(local, "c");
    weft_stream_close(weft_take(local));
    ASSERT_STATUS(POLL_ONCE(line, nullptr), -EBADF);
    ASSERT_STATUS(POLL_ONCE(write, nullptr), -EBADF);
    struct probe end;
    ASSERT_PENDING(PROBE(&end, weft_peek(peer, 1), nullptr));
    weft_discard(discarded);
    weft_bytes bytes;
    ASSERT_WOKEN(&end, &bytes, 0);
    ck_assert_uint_eq(bytes.size, 0);
    close_pair();
}

TEST(a_small_write_waits_for_a_write_in_progress)
{
    open_buffered_pair("a");
    ASSERT_OK(weft_stream_buffer_writes(local, 4));
    struct probe large, small;
    size_t count;
    weft_future(size_t) write = weft_write(local, "!", 1);
    ASSERT_PENDING(PROBE(&large, weft_write_text(local, "more than both can hold"), nullptr));
    ASSERT_PENDING(PROBE(&small, write, &count));
    ASSERT_OK(POLL_ONCE(weft_read_exact(peer, (char[16]){0}, 16), nullptr));
    ASSERT_WOKEN(&large, nullptr, 0);
    ASSERT_WOKEN(&small, &count, 0);
    ck_assert_uint_eq(count, 1);
    ASSERT_OK(POLL_ONCE(weft_flush(local), nullptr));
    weft_bytes bytes;
    ASSERT_OK(POLL_ONCE(weft_read_until(peer, "!", 1, 9), &bytes));
    ck_assert_str_eq(bytes.data, "an hold");
    close_pair();
}

TEST(allocation_failure_in_the_fallback_consumes_nothing)
{
    open_buffered_pair("ab");
    weft_future(weft_bytes) line = weft_read_line(local, 9);
    weft_trim_memory();
    limit_allocations(0);
    ASSERT_STATUS(POLL_ONCE(line, nullptr), -ENOMEM);
    limit_allocations(NO_LIMIT);
    weft_bytes bytes;
    ASSERT_OK(POLL_ONCE(weft_peek(local, 1), &bytes));
    ck_assert_uint_eq(bytes.size, 2);
    close_pair();
}

static WEFT_ASYNC(char, read_with_manual_poll, ())
{
    char byte = 0;
    weft_context cx = {.waker = weft_waker_noop()};
    weft_future(void) exact = weft_read_exact(local, &byte, 1);
    WEFT_CHECK(weft_stream_consume(local, 1));
    WEFT_CHECK(weft_poll(exact, &cx, nullptr));
    WEFT_RETURN(byte);
}
WEFT_END

TEST(a_manual_poller_may_pass_a_local_to_the_slow_path)
{
    open_buffered_pair("a");
    ASSERT_OK(POLL_ONCE(weft_write_text(peer, "b"), nullptr));
    char byte;
    ASSERT_OK(POLL_ONCE(read_with_manual_poll(), &byte));
    ck_assert_int_eq(byte, 'b');
    close_pair();
}

static WEFT_ASYNC(void, read_into_a_local, ())
{
    WEFT_TRY(weft_read_exact(local, (char[1]){0}, 1));
}
WEFT_END

TEST_ABORTS(awaiting_a_read_into_a_local_aborts, "weft_read_exact: argument `buffer`")
{
    open_buffered_pair("a");
    POLL_ONCE(read_into_a_local(), nullptr);
}

TEST_LINKS(a_future_created_before_the_buffers_keeps_its_reference, LINK_MEMORY)
{
    char byte;
    weft_future(size_t) early_read = weft_read(link->in, &byte, 1);
    weft_future(void) early_write = weft_write_text(link->in, "x");
    weft_future(void) late_write = weft_write_text(link->in, "y");
    ASSERT_OK(weft_stream_buffer_writes(link->in, 8));
    send_text(link->runtime, link->out, "a");
    ASSERT_OK(RUN(weft_peek(link->in, 1), nullptr));
    ASSERT_OK(RUN(early_read, nullptr));
    weft_discard(early_write);
    ASSERT_STATUS(weft_stream_take_fd(link->in), -EBUSY);
    weft_stream_close(weft_take(link->in));
    ASSERT_STATUS(RUN(late_write, nullptr), -EBADF);
    expect_eof(link->runtime, link->out);
}
