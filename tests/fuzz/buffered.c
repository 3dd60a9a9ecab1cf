/*
 * Buffered reads return the same data as reads from a flat array, for any chunking, and lose no
 * data on cancellation or a stream error.
 *
 * The input is a list of reads, a list of stream events, and then the stream's bytes.
 */
#include "input.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <weft/weft.h>

/* Any other event is a chunk. */
constexpr int EVENT_STALL = 0;
constexpr int EVENT_FAILURE = 1;

struct scripted_stream {
    weft_stream stream;
    struct input events;
    weft_bytes unsent;
};

static void skip_bytes(weft_bytes *bytes, size_t size)
{
    bytes->data += size;
    bytes->size -= size;
}

static weft_future(size_t) read_scripted(weft_stream *self, void *buffer, size_t size)
{
    struct scripted_stream *stream = (struct scripted_stream *)self;
    if (stream->events.size && *stream->events.data <= EVENT_FAILURE)
        return take_byte(&stream->events) == EVENT_STALL ? weft_pending(size_t)
                                                         : weft_failed(size_t, -EIO);
    size_t chunk = take_chunk_size(&stream->events);
    size_t count = MIN(MIN(size, chunk), stream->unsent.size);
    memcpy(buffer, stream->unsent.data, count);
    skip_bytes(&stream->unsent, count);
    return weft_ready(size_t, count);
}

static void destroy_nothing(weft_stream *)
{
}

/* Polls once, and cancels what is then pending. */
#define POLL_OR_CANCEL(future, result) poll_or_cancel((weft_future(void))(future), result)

static int poll_or_cancel(weft_future(void) future, void *result)
{
    weft_context cx = {.waker = weft_waker_noop()};
    int status = weft_poll(future, &cx, result);
    return status == WEFT_PENDING ? weft_cancel(future, &cx, result) : status;
}

static bool was_interrupted(int status)
{
    return status == -ECANCELED || status == -EIO;
}

static bool starts_with(weft_bytes unread, const void *data, size_t size)
{
    return size <= unread.size && memcmp(unread.data, data, size) == 0;
}

/* The expected result of a read that returns a string. */
struct expected_read {
    int status;
    size_t size;
    size_t consumed;
};

static void check_string_read(weft_bytes *unread, int status, weft_bytes actual,
                              struct expected_read expected)
{
    if (was_interrupted(status))
        return;
    REQUIRE(status == expected.status);
    if (status < 0)
        return;
    REQUIRE(actual.size == expected.size && starts_with(*unread, actual.data, actual.size));
    REQUIRE(actual.data[actual.size] == '\0');
    skip_bytes(unread, expected.consumed);
}

static void check_line(weft_stream *stream, weft_bytes *unread, size_t max)
{
    struct expected_read line = {0, unread->size, unread->size};
    const char *lf = memchr(unread->data, '\n', unread->size);
    if (lf) {
        line.consumed = (size_t)(lf - unread->data) + 1;
        line.size = line.consumed - (line.consumed > 1 && lf[-1] == '\r' ? 2 : 1);
    }
    line.status = !unread->size ? -ENODATA : line.size > max ? -EMSGSIZE : 0;
    weft_bytes actual = {0};
    int status = POLL_OR_CANCEL(weft_read_line(stream, max), &actual);
    check_string_read(unread, status, actual, line);
}

static void check_until(weft_stream *stream, weft_bytes *unread, size_t max, const char *delimiter)
{
    size_t length = strlen(delimiter);
    const char *at = memmem(unread->data, unread->size, delimiter, length);
    struct expected_read expected_read = {
        .status = unread->size >= length && unread->size - length >= max ? -EMSGSIZE : -ENODATA};
    if (at) {
        size_t size = (size_t)(at - unread->data);
        expected_read = (struct expected_read){size > max ? -EMSGSIZE : 0, size, size + length};
    }
    weft_bytes actual = {0};
    int status = POLL_OR_CANCEL(weft_read_until(stream, delimiter, length, max), &actual);
    check_string_read(unread, status, actual, expected_read);
}

static void check_all(weft_stream *stream, weft_bytes *unread, size_t max)
{
    weft_contents actual = {0};
    int status = POLL_OR_CANCEL(weft_read_to_end(stream, max), &actual);
    check_string_read(
        unread, status, (weft_bytes){actual.data, actual.size},
        (struct expected_read){unread->size > max ? -EMSGSIZE : 0, unread->size, unread->size});
    weft_contents_free(&actual);
}

static void check_peek(weft_stream *stream, weft_bytes *unread, size_t min_size)
{
    weft_bytes actual;
    int status = POLL_OR_CANCEL(weft_peek(stream, min_size), &actual);
    if (was_interrupted(status))
        return;
    REQUIRE(status == 0 && starts_with(*unread, actual.data, actual.size));
    REQUIRE(actual.size >= MIN(min_size, unread->size));
    REQUIRE(weft_stream_consume(stream, actual.size + 1) == -EINVAL);
    size_t consumed = MIN(min_size / 2, actual.size);
    REQUIRE(weft_stream_consume(stream, consumed) == 0);
    skip_bytes(unread, consumed);
}

static void check_copy(weft_stream *stream, weft_bytes *unread, size_t size, bool is_exact)
{
    char *buffer = malloc(size + 1);
    REQUIRE(buffer);
    size_t count = 0;
    int status = is_exact
                     ? POLL_OR_CANCEL(weft_read_exact(stream, buffer + 1, size, &count), nullptr)
                     : POLL_OR_CANCEL(weft_read(stream, buffer + 1, size), &count);
    REQUIRE(count <= size && starts_with(*unread, buffer + 1, count));
    size_t max_value = MIN(size, unread->size);
    if (!was_interrupted(status))
        REQUIRE(is_exact ? count == max_value && status == (max_value < size ? -ENODATA : 0)
                         : !count == !max_value && status == 0);
    skip_bytes(unread, count);
    free(buffer);
}

static void check_read(weft_stream *stream, weft_bytes *unread, struct input *reads)
{
    static const char *const delimiters[] = {"\n", "\r\n", "\r\n\r\n", "aab", "11a"};
    enum read_kind { LINE, UNTIL, PEEK, SOME, EXACT, ALL, KIND_COUNT };
    uint8_t choice = take_byte(reads);
    size_t size = take_chunk_size(reads) - 1;
    switch (choice % KIND_COUNT) {
    case LINE:
        check_line(stream, unread, size);
        break;
    case UNTIL:
        check_until(stream, unread, size,
                    delimiters[choice / KIND_COUNT % (sizeof delimiters / sizeof *delimiters)]);
        break;
    case PEEK:
        check_peek(stream, unread, size);
        break;
    case ALL:
        check_all(stream, unread, size);
        break;
    default:
        check_copy(stream, unread, MIN(size, 1 << 17), choice % KIND_COUNT == EXACT);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const weft_stream_vtable vtable = {.read = read_scripted, .destroy = destroy_nothing};
    struct input input = {data, size};
    struct input reads = take_part(&input);
    struct scripted_stream scripted = {.events = take_part(&input)};
    char *bytes = expand_long_runs(input, &scripted.unsent.size);
    scripted.unsent.data = bytes;
    weft_bytes unread = scripted.unsent;

    weft_stream *stream = weft_stream_init(&scripted.stream, &vtable);
    while (reads.size)
        check_read(stream, &unread, &reads);
    scripted.events.size = 0;
    check_all(stream, &unread, SIZE_MAX);
    REQUIRE(unread.size == 0);
    weft_stream_close(stream);
    free(bytes);
    return 0;
}
