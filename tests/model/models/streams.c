/* A stream's handles, its futures and its single reader, on the two ends of a pair. */
#include "model.h"

#include "io/stream/stream.h"

static weft_stream *local, *peer;

static void open_pair(void)
{
    CHECK(weft_stream_pair(&local, &peer, 4) == 0);
    CHECK(run_to_completion(weft_write_all(peer, "a\nb\n", 4), nullptr) == 0);
}

static void close_local(void)
{
    weft_stream_close(local);
}

static void close_peer(void)
{
    weft_stream_close(peer);
}

/* Reading a line goes through the stream's buffer, which only `is_reading` guards. */
static void read_line_and_close(void)
{
    weft_bytes line;
    int status = run_to_completion(weft_read_line(local, 1), &line);
    CHECK(status == 0 ? line.size == 1 : status == -EBUSY);
    close_local();
}

MODEL(stream_has_one_reader_at_a_time, .runs = 2000)
{
    open_pair();
    CHECK(weft_stream_clone(local) == local);
    IN_PARALLEL(read_line_and_close, read_line_and_close, close_peer);
}

/* With bytes in its buffer, reads take the fast path, or fall back from it. */
static void open_pair_maybe_buffered(void)
{
    open_pair();
    if (model_choose(2))
        CHECK(run_to_completion(weft_peek(local, 1), nullptr) == 0);
}

static weft_future(weft_bytes) pending_read;

static void finish_read(void)
{
    weft_bytes line;
    int status = run_to_completion(pending_read, &line);
    CHECK(status == 0 || status == -EBADF);
}

static void close_when_idle(void)
{
    int status;
    while ((status = weft__stream_check_idle(to_stream(local))) == -EBUSY)
        model_yield();
    CHECK(status == -ENOTEMPTY);
    close_local();
}

MODEL(stream_outlives_its_futures, .runs = 2000)
{
    open_pair_maybe_buffered();
    pending_read = weft_read_line(local, 1);
    IN_PARALLEL(finish_read, model_choose(2) ? close_local : close_when_idle);
    close_peer();
}

static void write_and_close(void)
{
    CHECK(run_to_completion(weft_write_all(local, "c", 1), nullptr) == 0);
    close_local();
}

static void write_and_flush(void)
{
    CHECK(run_to_completion(weft_write_all(local, "dd", 2), nullptr) == 0);
    CHECK(run_to_completion(weft_flush(local), nullptr) == 0);
}

MODEL(stream_fast_path_writes_race_with_flushes, .runs = 2000)
{
    open_pair();
    CHECK(weft_stream_buffer_writes(local, 2) == 0 && weft_stream_clone(local) == local);
    IN_PARALLEL(write_and_close, write_and_flush);
    CHECK(run_to_completion(weft_flush(local), nullptr) == 0);
    weft_bytes bytes;
    CHECK(run_to_completion(weft_peek(peer, 1), &bytes) == 0 && bytes.size == 3);
    close_local();
    close_peer();
}

static weft_future(weft_contents) pending_read_to_end;

static void finish_oversized_read(void)
{
    CHECK(run_to_completion(pending_read_to_end, nullptr) == -EMSGSIZE);
}

MODEL(stream_is_idle_only_after_its_last_reference_is_released, .runs = 500)
{
    open_pair();
    pending_read_to_end = weft_read_to_end(local, 1);
    IN_PARALLEL(finish_oversized_read, close_when_idle);
    close_peer();
}
