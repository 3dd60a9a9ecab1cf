/* Reads that return bytes in the stream's read buffer: delimited tokens, lines and peeks. */
#include "io/stream/read.h"

#include <stdlib.h>
#include <string.h>

struct search {
    const char *delimiter;
    size_t delimiter_size;
    size_t max;
    size_t scanned_size; /* no delimiter starts before this offset */
};

/* Returns the offset of the delimiter, -EAGAIN if it needs more bytes, or -EMSGSIZE. */
static ALWAYS_INLINE ssize_t find_delimiter(struct buffer *buffer, struct search *search)
{
    size_t size = buffer_get_size(buffer);
    if (size < search->delimiter_size)
        return -EAGAIN;
    char *from = buffer_get_head(buffer) + search->scanned_size;
    size_t length = size - search->scanned_size;
    char *found = search->delimiter_size == 1
                      ? memchr(from, *search->delimiter, length)
                      : memmem(from, length, search->delimiter, search->delimiter_size);
    size_t offset =
        found ? (size_t)(found - buffer_get_head(buffer)) : size - search->delimiter_size + 1;
    search->scanned_size = offset;
    if (offset > search->max)
        return -EMSGSIZE;
    return found ? (ssize_t)offset : -EAGAIN;
}

/* FNV-1a. */
static uint64_t hash_delimiter(const struct search *search)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < search->delimiter_size; i++)
        hash = (hash ^ (unsigned char)search->delimiter[i]) * 0x100000001b3;
    return hash;
}

/* Continues from where an earlier search for the same delimiter waited. `buffer` may be null. */
static void restore_search(const struct buffer *buffer, struct search *search)
{
    if (buffer && buffer->searched_size && buffer->delimiter_hash == hash_delimiter(search))
        search->scanned_size = buffer->searched_size;
}

static void save_search(struct buffer *buffer, const struct search *search)
{
    if (search->scanned_size) {
        buffer->searched_size = search->scanned_size;
        buffer->delimiter_hash = hash_delimiter(search);
    }
}

/* One vector store: the receiver uses one load, which cannot be forwarded from two stores. */
static ALWAYS_INLINE void store_result(weft_bytes *result, weft_bytes bytes)
{
    uintptr_t vector
        __attribute__((vector_size(sizeof bytes))) = {(uintptr_t)bytes.data, bytes.size};
    memcpy(result, &vector, sizeof vector);
}

static weft_bytes consume_token(struct buffer *buffer, size_t size, size_t consumed_size)
{
    weft_bytes token = {buffer_get_head(buffer), size};
    token.data[size] = '\0';
    buffer_consume(buffer, consumed_size);
    return token;
}

/* Returns 0, or an error from find_delimiter. */
static ALWAYS_INLINE int consume_delimited(struct buffer *buffer, struct search *search,
                                           weft_bytes *token)
{
    ssize_t size = find_delimiter(buffer, search);
    if (size < 0)
        return (int)size;
    store_result(token, consume_token(buffer, (size_t)size, (size_t)size + search->delimiter_size));
    return 0;
}

static WEFT_ASYNC(weft_bytes, stream_read_until,
                  (READER_REFERENCE, (const void *, delimiter), (size_t, delimiter_size),
                   (size_t, max)),
                  (READ_GUARDS),
                  struct search search; weft_bytes token; size_t count; int status;)
{
    WEFT_CHECK(my->delimiter_size ? 0 : -EINVAL);
    BEGIN_READ();
    my->search = (struct search){my->delimiter, my->delimiter_size, my->max, 0};
    restore_search(my->stream->read_buffer, &my->search);
    while ((my->status = consume_delimited(my->stream->read_buffer, &my->search, &my->token)) ==
           -EAGAIN) {
        save_search(my->stream->read_buffer, &my->search);
        WEFT_TRY(my->count, weft__stream_read_into_buffer(my->stream));
        if (!my->count)
            WEFT_FAIL(-ENODATA);
    }
    WEFT_CHECK(my->status);
    WEFT_RETURN(my->token);
}
WEFT_END

static ALWAYS_INLINE bool try_read_until_buffered(const struct request *request, void *token)
{
    struct search search = {request->data, request->size, request->max, 0};
    return request->size && get_available_size(request->stream) &&
           consume_delimited(request->stream->read_buffer, &search, token) == 0;
}

static weft_future_header *make_read_until_slow_path(const struct request *request)
{
    return WEFT_HEADER_(
        stream_read_until(request->stream, request->data, request->size, request->max));
}

DEFINE_READ_FAST_PATH(read_until, sizeof(weft_bytes), "delimiter");

weft_future(weft_bytes) weft_read_until(weft_stream *stream, const void *delimiter,
                                        size_t delimiter_size, size_t max)
{
    return WEFT_TYPED_(weft_bytes, read_future_new(&read_until_kind, 1,
                                                   (struct request){.stream = to_stream(stream),
                                                                    .data = (void *)delimiter,
                                                                    .size = delimiter_size,
                                                                    .max = max}));
}

/* Returns `size`, minus 1 if the first `size` bytes end in a CR. */
static size_t trim_cr(struct buffer *buffer, size_t size)
{
    return size - (size && buffer_get_head(buffer)[size - 1] == '\r');
}

#define LINE_SEARCH ((struct search){"\n", 1, SIZE_MAX, 0})

/* Returns 0, -EAGAIN if it needs more bytes, or -EMSGSIZE. */
static ALWAYS_INLINE int consume_line(struct buffer *buffer, struct search *search, size_t max,
                                      weft_bytes *line)
{
    bool has_lf = find_delimiter(buffer, search) >= 0;
    size_t size = trim_cr(buffer, search->scanned_size);
    if (size > max)
        return -EMSGSIZE;
    if (!has_lf)
        return -EAGAIN;
    store_result(line, consume_token(buffer, size, search->scanned_size + 1));
    return 0;
}

static WEFT_ASYNC(weft_bytes, stream_read_line, (READER_REFERENCE, (size_t, max)),
                  (READ_GUARDS),
                  struct search search; weft_bytes line; size_t count; int status;)
{
    BEGIN_READ();
    my->search = LINE_SEARCH;
    restore_search(my->stream->read_buffer, &my->search);
    do {
        my->status = consume_line(my->stream->read_buffer, &my->search, my->max, &my->line);
        if (my->status != -EAGAIN) {
            WEFT_CHECK(my->status);
            WEFT_RETURN(my->line);
        }
        save_search(my->stream->read_buffer, &my->search);
        WEFT_TRY(my->count, weft__stream_read_into_buffer(my->stream));
    } while (my->count);

    if (!my->search.scanned_size || my->search.scanned_size > my->max)
        WEFT_FAIL(my->search.scanned_size ? -EMSGSIZE : -ENODATA);
    /* A terminal reports each EOF once, and the next read has to see this one. */
    my->stream->has_pending_eof = !my->stream->is_file;
    WEFT_RETURN(
        consume_token(my->stream->read_buffer, my->search.scanned_size, my->search.scanned_size));
}
WEFT_END

static ALWAYS_INLINE bool try_read_line_buffered(const struct request *request, void *line)
{
    return get_available_size(request->stream) &&
           consume_line(request->stream->read_buffer, &LINE_SEARCH, request->max, line) == 0;
}

static weft_future_header *make_read_line_slow_path(const struct request *request)
{
    return WEFT_HEADER_(stream_read_line(request->stream, request->max));
}

DEFINE_READ_FAST_PATH(read_line, sizeof(weft_bytes), "data");

weft_future(weft_bytes) weft_read_line(weft_stream *stream, size_t max)
{
    return WEFT_TYPED_(weft_bytes,
                       read_future_new(&read_line_kind, 1,
                                       (struct request){.stream = to_stream(stream), .max = max}));
}

static WEFT_ASYNC(weft_bytes, stream_peek, (READER_REFERENCE, (size_t, min_size)),
                  (READ_GUARDS),
                  size_t count;)
{
    BEGIN_READ();
    if (!my->stream->read_buffer)
        WEFT_CHECK(weft__stream_reserve_read_buffer(my->stream));
    for (my->count = 1; my->count && buffer_get_size(my->stream->read_buffer) < my->min_size;)
        WEFT_TRY(my->count, weft__stream_read_into_buffer(my->stream));
    buffer_forget_search(my->stream->read_buffer); /* the caller may change the bytes */
    WEFT_RETURN((weft_bytes){buffer_get_head(my->stream->read_buffer),
                             buffer_get_size(my->stream->read_buffer)});
}
WEFT_END

static ALWAYS_INLINE bool try_peek_buffered(const struct request *request, void *bytes)
{
    if (!has_available_bytes(request->stream, request->size))
        return false;
    struct buffer *buffer = request->stream->read_buffer;
    buffer_forget_search(buffer);
    store_result(bytes, (weft_bytes){buffer_get_head(buffer), buffer_get_size(buffer)});
    return true;
}

static weft_future_header *make_peek_slow_path(const struct request *request)
{
    return WEFT_HEADER_(stream_peek(request->stream, request->size));
}

DEFINE_READ_FAST_PATH(peek, sizeof(weft_bytes), "data");

weft_future(weft_bytes) weft_peek(weft_stream *stream, size_t least)
{
    return WEFT_TYPED_(
        weft_bytes, read_future_new(&peek_kind, least,
                                    (struct request){.stream = to_stream(stream), .size = least}));
}

void weft_contents_free(weft_contents *contents)
{
    free(weft_take(*contents).data);
}

static WEFT_ASYNC((weft_contents, weft_contents_free), stream_read_to_end,
                  (STREAM_REFERENCE(stream), (size_t, max)),
                  (READ_GUARDS),
                  size_t count;)
{
    BEGIN_READ();
    do {
        if (buffer_get_size(my->stream->read_buffer) > my->max)
            WEFT_FAIL(-EMSGSIZE);
        WEFT_TRY(my->count, weft__stream_read_into_buffer(my->stream));
    } while (my->count);

    size_t size = buffer_get_size(my->stream->read_buffer);
    char *data = malloc(size + 1);
    if (!data)
        WEFT_FAIL(-ENOMEM);
    WEFT_RETURN((weft_contents){
        memcpy(data, consume_token(my->stream->read_buffer, size, size).data, size + 1), size});
}
WEFT_END

weft_future(weft_contents) weft_read_to_end(weft_stream *stream, size_t max)
{
    return stream_read_to_end(stream_retain(stream), max);
}

int weft_stream_consume(weft_stream *stream, size_t size)
{
    struct stream *self = to_stream(stream);
    if (!stream->vtable->read)
        return -ENOTSUP;
    int status = stream_check_open(self);
    if (status < 0)
        return status;
    lock_acquire(&self->read_lock);
    if (stream_has_active_reader(self))
        status = -EBUSY;
    else if (size > buffer_get_size(self->read_buffer))
        status = -EINVAL;
    else if (size)
        buffer_consume(self->read_buffer, size);
    lock_release(&self->read_lock);
    return status;
}
