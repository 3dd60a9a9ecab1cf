/* Buffered streams, in memory and over pipes and terminals. */
#include "descriptors.h"
#include "sweep.h"

#include <fcntl.h>
#include <pty.h>

constexpr int LONG_LINE_SIZE = 1500;
constexpr weft_duration SHORT_DELAY = WEFT_MICROSECONDS(50);

static WEFT_ASYNC(void, write_lines, ((weft_stream *, out)), char line[LONG_LINE_SIZE];)
{
    memset(my->line, 'x', LONG_LINE_SIZE);
    WEFT_CHECK(weft_stream_buffer_writes(my->out, 64));
    WEFT_TRY(weft_write_all(my->out, "one\r\n", 5));
    WEFT_TRY(weft_write_all(my->out, my->line, LONG_LINE_SIZE));
    WEFT_TRY(weft_write_all(my->out, "--rest", 6));
    WEFT_TRY(weft_half_close(my->out));
}
WEFT_END

static WEFT_ASYNC(void, read_lines, ((weft_stream *, in)), weft_bytes actual; int status;)
{
    AWAIT_WITH_RETRY(my->actual, weft_read_line(my->in, LONG_LINE_SIZE));
    EXPECT(strcmp(my->actual.data, "one") == 0);
    AWAIT_WITH_RETRY(my->actual, weft_read_until(my->in, "--", 2, LONG_LINE_SIZE));
    EXPECT_EQUAL(strspn(my->actual.data, "x"), LONG_LINE_SIZE);
    AWAIT_WITH_RETRY(my->actual, weft_peek(my->in, 5));
    EXPECT(my->actual.size == 4 && memcmp(my->actual.data, "rest", 4) == 0);
}
WEFT_END

static WEFT_ASYNC(void, transfer_buffered_lines, (), (OWNED_STREAM(in), OWNED_STREAM(out)))
{
    WEFT_CHECK(weft_stream_pair(&my->in, &my->out, 1024));
    WEFT_TRY(weft_try_join(read_lines(my->in), write_lines(my->out)));
}
WEFT_END
SWEEP(transfer_buffered_lines, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, exchange_byte, ((weft_stream *, stream), (char, sent), (char, expected)),
                  char received;)
{
    WEFT_TRY(weft_write_all(my->stream, &my->sent, 1));
    WEFT_TRY(weft_half_close(my->stream));
    WEFT_TRY(weft_read_exact(my->stream, &my->received, 1));
    EXPECT_EQUAL(my->received, my->expected);
}
WEFT_END

static WEFT_ASYNC(void, copy_both_directions, (),
                  (OWNED_STREAM(a), OWNED_STREAM(proxy_a), OWNED_STREAM(proxy_b), OWNED_STREAM(b)),
                  weft_copied done;)
{
    WEFT_CHECK(weft_stream_pair(&my->a, &my->proxy_a, 16));
    WEFT_CHECK(weft_stream_pair(&my->b, &my->proxy_b, 16));
    WEFT_TRY(weft_try_join(weft_copy_both(my->proxy_a, my->proxy_b, &my->done),
                           exchange_byte(my->a, 'a', 'b'), exchange_byte(my->b, 'b', 'a')));
    EXPECT(my->done.a_to_b == 1 && my->done.b_to_a == 1);
}
WEFT_END
SWEEP(copy_both_directions, NO_SECONDARY_ERRORS)

static int adopt_pipe_ends(const int ends[2], weft_stream **in, weft_stream **out)
{
    int first = close_on_error(ends[0], weft_stream_adopt(in, ends[0]));
    int second = close_on_error(ends[1], weft_stream_adopt(out, ends[1]));
    return first < 0 ? first : second;
}

/* Only an explicit flush reports errors, so data flushed by a close may be lost. The stream must
 * still close. */
static WEFT_ASYNC(void, flush_on_close, (),
                  (OWNED_STREAM(in), OWNED_STREAM(out), (weft_contents, actual, weft_contents_free)),
                  int ends[2];)
{
    EXPECT_OK(pipe(my->ends));
    WEFT_CHECK(adopt_pipe_ends(my->ends, &my->in, &my->out));
    WEFT_CHECK(weft_stream_buffer_writes(my->out, 64));
    WEFT_TRY(weft_write_all(my->out, "last", 4));
    weft_stream_close(weft_take(my->out));
    WEFT_TRY(my->actual, weft_read_to_end(my->in, 100));
    WEFT_CHECK(my->actual.size ? 0 : -ENODATA);
    EXPECT(strcmp(my->actual.data, "last") == 0);
}
WEFT_END
SWEEP(flush_on_close, SECONDARY_ERRORS(ENODATA))

/* No fault may cause SIGPIPE to be delivered. */
static WEFT_ASYNC(void, write_to_broken_pipe, (), (OWNED_STREAM(in), OWNED_STREAM(out)),
                  int ends[2], status;)
{
    EXPECT_OK(pipe(my->ends));
    WEFT_CHECK(adopt_pipe_ends(my->ends, &my->in, &my->out));
    weft_stream_close(weft_take(my->in));
    WEFT_AWAIT(my->status, weft_write(my->out, "x", 1));
    EXPECT(my->status < 0);
    WEFT_CHECK(my->status == -EPIPE ? 0 : my->status);
}
WEFT_END
SWEEP(write_to_broken_pipe, NO_SECONDARY_ERRORS)

static void close_descriptor_pair(int (*ends)[2])
{
    close((*ends)[0]);
    close((*ends)[1]);
}

/* Succeeds if `future` is pending after SHORT_DELAY. Hangs if `future` blocks its thread. */
static WEFT_ASYNC(void, expect_timeout, ((weft_future(size_t), future)), bool expired; int status;)
{
    WEFT_AWAIT(my->status, weft_timeout(my->future, SHORT_DELAY, &my->expired));
    EXPECT(my->status < 0);
    WEFT_CHECK(my->expired ? 0 : my->status);
}
WEFT_END

/* A message that exceeds the read's buffer needs an allocation, and must survive its failure. */
static WEFT_ASYNC(void, read_message_in_pieces, (), (OWNED_STREAM(in), OWNED_STREAM(out)),
                  int ends[2], status; char byte; size_t index;)
{
    EXPECT_OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, my->ends));
    EXPECT_EQUAL(write(my->ends[1], "abc", 3), 3);
    WEFT_CHECK(adopt_pipe_ends(my->ends, &my->in, &my->out));
    for (; my->index < 3; my->index++) {
        AWAIT_WITH_RETRY(weft_read_exact(my->in, &my->byte, 1));
        EXPECT_EQUAL(my->byte, "abc"[my->index]);
    }
}
WEFT_END
SWEEP(read_message_in_pieces, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, share_pipe, (), (OWNED_STREAM(in), OWNED_STREAM(out)),
                  int ends[2], capacity; char byte;)
{
    static const char padding[64 << 10];
    EXPECT_OK(pipe(my->ends));
    my->capacity = fcntl(my->ends[1], F_SETPIPE_SZ, 1);
    WEFT_CHECK(weft_stream_share(&my->in, my->ends[0]));
    WEFT_CHECK(weft_stream_share(&my->out, my->ends[1]));
    WEFT_TRY(expect_timeout(weft_read(my->in, &my->byte, 1)));
    EXPECT_EQUAL(write(my->ends[1], padding, (size_t)my->capacity), my->capacity);
    WEFT_TRY(expect_timeout(weft_write(my->out, "x", 1)));
}
WEFT_FINALLY
{
    close_descriptor_pair(&my->ends);
}
WEFT_END
SWEEP(share_pipe, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, share_terminal, (),
                  (OWNED_STREAM(terminal), (weft_readiness *, master, weft_readiness_close)),
                  int ends[2]; char byte;)
{
    EXPECT_OK(openpty(&my->ends[0], &my->ends[1], nullptr, nullptr, nullptr));
    WEFT_CHECK(weft_readiness_open(&my->master, my->ends[0]));
    WEFT_CHECK(weft_stream_share(&my->terminal, my->ends[1]));
    WEFT_TRY(weft_try_join(weft_readable(my->master), weft_write_all(my->terminal, "x", 1)));
    EXPECT(read(my->ends[0], &my->byte, 1) == 1 && my->byte == 'x');
}
WEFT_FINALLY
{
    weft_readiness_close(weft_take(my->master));
    close_descriptor_pair(&my->ends);
}
WEFT_END
SWEEP(share_terminal, NO_SECONDARY_ERRORS)
