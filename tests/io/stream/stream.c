/* Behaviour that is common to every kind of stream. */
#include "streams.h"

#include <stdlib.h>

constexpr size_t BULK_SIZE = 3000000;

TEST_LINKS(data_written_before_a_close_is_read_before_eof, LINK_KIND_COUNT)
{
    send_text(link->runtime, link->out, "final data");
    weft_stream_close(weft_take(link->out));
    ASSERT_OK(RUN(weft_hung_up(link->in), nullptr));
    char buffer[64] = "";
    size_t done;
    ASSERT_STATUS(RUN(weft_read_exact(link->in, buffer, sizeof buffer, &done), nullptr), -ENODATA);
    ck_assert(done == 10 && !strcmp(buffer, "final data"));
    expect_eof(link->runtime, link->in);
}

TEST_LINKS(eof_that_arrives_with_the_last_bytes_is_not_missed, LINK_KIND_COUNT)
{
    char buffer[64];
    size_t count;
    ASSERT_STATUS(RUN(weft_timeout(weft_read(link->in, buffer, 64), 0), nullptr), -ETIMEDOUT);
    send_text(link->runtime, link->out, "x");
    weft_stream_close(weft_take(link->out));
    ASSERT_OK(RUN(weft_read(link->in, buffer, sizeof buffer), &count));
    ck_assert_uint_eq(count, 1);
    expect_eof(link->runtime, link->in);
}

TEST_LINKS(writev_all_delivers_more_parts_than_iov_max, LINK_KIND_COUNT)
{
    constexpr int PART_COUNT = 5000;
    char *sent = make_test_data(BULK_SIZE), *received = malloc(BULK_SIZE);
    static struct iovec parts[PART_COUNT];
    uint64_t seed = 1;
    size_t used = 0, written, read;
    for (int i = 0; i < PART_COUNT; used += parts[i++].iov_len)
        parts[i] = (struct iovec){sent + used, i == PART_COUNT - 2 ? BULK_SIZE - used
                                               : i % 3 == 1        ? 0
                                                                   : next_random(&seed) % 999};
    ASSERT_OK(RUN(weft_try_join(weft_writev_all(link->out, parts, PART_COUNT, &written),
                                weft_read_exact(link->in, received, BULK_SIZE, &read)),
                  nullptr));
    ck_assert(used == BULK_SIZE && written == BULK_SIZE && read == BULK_SIZE &&
              !memcmp(sent, received, BULK_SIZE));
    free(sent);
    free(received);
}

TEST_LINKS(single_writes_and_empty_operations, LINK_KIND_COUNT)
{
    size_t count;
    const struct iovec parts[] = {{nullptr, 0}, {"ab", 2}, {"c", 1}};
    ASSERT_OK(RUN(weft_writev(link->out, parts, 3), &count));
    ck_assert_uint_eq(count, 3);
    ASSERT_OK(RUN(weft_write(link->out, "de", 2), &count));
    ck_assert_uint_eq(count, 2);
    ASSERT_OK(RUN(weft_writev(link->out, parts, 1), &count));
    ck_assert_uint_eq(count, 0);
    ASSERT_OK(RUN(weft_write_all(link->out, nullptr, 0), nullptr));
    expect_text(link->runtime, link->in, "abcde");
    ASSERT_OK(RUN(weft_read(link->in, nullptr, 0), &count));
    ASSERT_OK(RUN(weft_read_exact(link->in, nullptr, 0), nullptr));
}

TEST_LINKS(a_half_close_ends_only_one_direction, DUPLEX_KIND_COUNT)
{
    ASSERT_STATUS(RUN(weft_timeout(weft_hung_up(link->in), 0), nullptr), -ETIMEDOUT);
    send_text(link->runtime, link->out, "ask");
    ASSERT_STATUS(RUN(weft_timeout(weft_hung_up(link->in), 1000000), nullptr), -ETIMEDOUT);
    ASSERT_OK(RUN(weft_join(weft_hung_up(link->in), weft_half_close(link->out)), nullptr));
    ASSERT_STATUS(RUN(weft_write_all(link->out, "x", 1), nullptr), -EPIPE);
    expect_text(link->runtime, link->in, "ask");
    expect_eof(link->runtime, link->in);
    send_text(link->runtime, link->in, "answer");
    expect_text(link->runtime, link->out, "answer");
}

TEST_LINKS(one_task_reads_while_another_writes, DUPLEX_KIND_COUNT)
{
    char *sent = make_test_data(BULK_SIZE), *received = malloc(BULK_SIZE);
    weft_future(void) echo = weft_spawn_on(link->runtime, weft_copy(link->in, link->in));
    weft_future(void) writer = weft_spawn_on(
        link->runtime, write_and_close(weft_stream_clone(link->out), sent, BULK_SIZE));
    ASSERT_OK(RUN(weft_read_exact(link->out, received, BULK_SIZE), nullptr));
    ck_assert(!memcmp(sent, received, BULK_SIZE));
    ASSERT_OK(RUN(weft_try_join(writer, echo, weft_half_close(link->out)), nullptr));
    free(sent);
    free(received);
}

TEST_LINKS(concurrent_writes_are_not_interleaved, LINK_KIND_COUNT)
{
    char *sent = make_test_data(BULK_SIZE), *received = malloc(2 * BULK_SIZE);
    weft_future(void) writers[2];
    for (int i = 0; i < 2; i++)
        writers[i] = weft_spawn_on(link->runtime, weft_write_all(link->out, sent, BULK_SIZE));
    ASSERT_OK(RUN(
        weft_try_join(writers[0], writers[1], weft_read_exact(link->in, received, 2 * BULK_SIZE)),
        nullptr));
    ck_assert(!memcmp(sent, received, BULK_SIZE) && !memcmp(sent, received + BULK_SIZE, BULK_SIZE));
    free(sent);
    free(received);
}

TEST_LINKS(a_second_reader_is_rejected_and_closing_fails_the_first, LINK_KIND_COUNT)
{
    char byte;
    struct probe waiting, hang_up;
    ASSERT_PENDING(PROBE_ON(link->runtime, &waiting, weft_read(link->in, &byte, 1), nullptr));
    ASSERT_PENDING(PROBE_ON(link->runtime, &hang_up, weft_hung_up(link->in), nullptr));
    ASSERT_STATUS(RUN(weft_read(link->in, &byte, 1), nullptr), -EBUSY);
    ASSERT_STATUS(RUN(weft_read_line(link->in, 1), nullptr), -EBUSY);

    weft_future(void) unstarted = weft_write_all(link->in, "x", 1);
    weft_stream *clone = weft_stream_clone(link->in);
    weft_stream_close(weft_take(link->in));
    ASSERT_PENDING(probe_poll(&waiting, nullptr));
    weft_stream_close(clone);
    ASSERT_STATUS(probe_finish(&waiting, nullptr), -EBADF);
    ASSERT_STATUS(probe_finish(&hang_up, nullptr), -EBADF);
    ASSERT_STATUS(RUN(unstarted, nullptr), -EBADF);
}

TEST_LINKS(closing_fails_a_pending_write, LINK_KIND_COUNT)
{
    char *sent = make_test_data(BULK_SIZE);
    size_t done;
    struct probe waiting;
    ASSERT_PENDING(PROBE_ON(link->runtime, &waiting,
                            weft_write_all(link->out, sent, BULK_SIZE, &done), nullptr));
    weft_stream_close(weft_take(link->out));
    ASSERT_STATUS(probe_finish(&waiting, nullptr), -EBADF);
    ck_assert(done > 0 && done < BULK_SIZE);
    free(sent);
}

TEST_LINKS(copy_both_forwards_bytes_and_half_closes, DUPLEX_KIND_COUNT)
{
    weft_stream *upstream, *downstream;
    weft_copied copied;
    ASSERT_OK(weft_stream_pair(&upstream, &downstream, 2));
    ASSERT_OK(weft_stream_buffer_writes(upstream, 100)); /* which the copy must flush */
    weft_future(void) proxy =
        weft_spawn_on(link->runtime, weft_copy_both(link->in, upstream, &copied));
    send_text(link->runtime, link->out, "question");
    expect_text(link->runtime, downstream, "question");
    ASSERT_OK(RUN(weft_half_close(link->out), nullptr));
    expect_eof(link->runtime, downstream);
    send_text(link->runtime, downstream, "reply");
    weft_stream_close(downstream);
    expect_text(link->runtime, link->out, "reply");
    expect_eof(link->runtime, link->out);
    ASSERT_OK(RUN(proxy, nullptr));
    ck_assert(copied.a_to_b == 8 && copied.b_to_a == 5);
    weft_stream_close(upstream);
}

TEST(a_cancelled_copy_leaves_unwritten_bytes_in_the_source)
{
    struct link link = link_open(LINK_MEMORY, 0);
    weft_stream *small_writer, *small_reader;
    ASSERT_OK(weft_stream_pair(&small_writer, &small_reader, 3));
    send_text(link.runtime, link.out, "abcdefgh");
    uint64_t done;
    struct probe copy;
    ASSERT_PENDING(PROBE(&copy, weft_copy(link.in, small_writer, &done), nullptr));
    ASSERT_STATUS(probe_cancel(&copy, nullptr), -ECANCELED);
    ck_assert_uint_eq(done, 3);
    expect_text(link.runtime, small_reader, "abc");
    expect_text(link.runtime, link.in, "defgh");
    weft_stream_close(small_writer);
    weft_stream_close(small_reader);
    link_close(&link);
}

/* ---- Custom streams ---- */

static WEFT_ASYNC(size_t, read_one_letter,
                  ((weft_stream *, self), (void *, buffer), (size_t, size)))
{
    WEFT_TRY(weft_yield());
    *(char *)my->buffer = "a\n"[strlen(get_event_log()) % 2];
    log_event("r");
    WEFT_RETURN(1);
}
WEFT_END

static WEFT_ASYNC(size_t, write_nothing,
                  ((weft_stream *, self), (const struct iovec *, parts), (size_t, count)))
{
    WEFT_RETURN(0);
}
WEFT_END

static WEFT_ASYNC(void, note_flush, ((weft_stream *, self)))
{
    log_event("flush");
}
WEFT_END

static void note_destroy(weft_stream *)
{
    log_event("destroy");
}

TEST(a_custom_stream_is_buffered_and_outlives_its_futures)
{
    static const weft_stream_vtable vtable = {.read = read_one_letter,
                                              .write = write_nothing,
                                              .flush = note_flush,
                                              .destroy = note_destroy};
    weft_stream storage;
    weft_stream *stream = weft_stream_init(&storage, &vtable);
    weft_bytes line;
    ASSERT_OK(weft_wait(weft_read_line(stream, 10), &line));
    ck_assert_str_eq(line.data, "a");
    ASSERT_STATUS(weft_wait(weft_write_all(stream, "x", 1), nullptr), -EIO);
    ASSERT_STATUS(weft_wait(weft_half_close(stream), nullptr), -ENOTSUP);
    ASSERT_STATUS(weft_wait(weft_hung_up(stream), nullptr), -ENOTSUP);
    ASSERT_STATUS(weft_stream_take_fd(stream), -ENOTSUP);

    struct probe peek;
    ASSERT_PENDING(PROBE(&peek, weft_peek(stream, 1), nullptr));
    weft_stream_close(stream);
    ASSERT_OK(probe_poll(&peek, nullptr));
    ASSERT_EVENT_LOG("r r flush r destroy");

    stream = weft_stream_init(&storage, &(weft_stream_vtable){.destroy = note_destroy});
    ASSERT_STATUS(weft_wait(weft_peek(stream, 1), nullptr), -ENOTSUP);
    ASSERT_STATUS(weft_wait(weft_write(stream, "x", 1), nullptr), -ENOTSUP);
    weft_stream_close(stream);
}

TEST(a_pair_rejects_invalid_capacities)
{
    weft_stream *a, *b;
    ASSERT_STATUS(weft_stream_pair(&a, &b, 0), -EINVAL);
    ASSERT_STATUS(weft_stream_pair(&a, &b, SIZE_MAX), -ENOMEM);
    ASSERT_STATUS(weft_stream_pair(&a, &b, SIZE_MAX / 2), -ENOMEM);
    ck_assert(!a && !b);
}
