/* A file's one position, against a model that is an array and an index. */
#include "files.h"

constexpr size_t MAX_FILE_SIZE = 20000;
constexpr size_t MAX_TRANSFER_SIZE = 3000;

struct model {
    weft_runtime *runtime;
    weft_stream *file;
    bool appends;
    uint64_t seed;
    size_t size, position;
    char contents[MAX_FILE_SIZE + MAX_TRANSFER_SIZE];
};

#define APPLY(future, result) weft_block_on(model->runtime, future, result)

static size_t count_available(const struct model *model, size_t offset, size_t max)
{
    size_t count = offset < model->size ? model->size - offset : 0;
    return count < max ? count : max;
}

static void expect_bytes(const struct model *model, size_t offset, const char *data, size_t size)
{
    ck_assert_uint_eq(count_available(model, offset, size), size);
    ck_assert(!memcmp(model->contents + offset, data, size));
}

static void check_read(struct model *model, size_t size)
{
    char buffer[MAX_TRANSFER_SIZE];
    size_t count, expected = count_available(model, model->position, size);
    if (next_random(&model->seed) % 2) {
        ASSERT_OK(APPLY(weft_read(model->file, buffer, size), &count));
        ck_assert(!count == !expected);
    } else {
        ASSERT_STATUS(APPLY(weft_read_exact(model->file, buffer, size, &count), nullptr),
                      expected == size ? 0 : -ENODATA);
        ck_assert_uint_eq(count, expected);
    }
    expect_bytes(model, model->position, buffer, count);
    model->position += count;
}

static void check_read_line(struct model *model, size_t)
{
    weft_bytes line;
    size_t available = count_available(model, model->position, SIZE_MAX);
    ASSERT_STATUS(APPLY(weft_read_line(model->file, SIZE_MAX), &line), available ? 0 : -ENODATA);
    if (!available)
        return;
    const char *start = model->contents + model->position, *end = memchr(start, '\n', available);
    ck_assert_uint_eq(line.size, end ? (size_t)(end - start) : available);
    expect_bytes(model, model->position, line.data, line.size);
    model->position += line.size + (end != nullptr);
}

static void check_peek(struct model *model, size_t size)
{
    weft_bytes bytes;
    size_t expected = count_available(model, model->position, size);
    ASSERT_OK(APPLY(weft_peek(model->file, size), &bytes));
    ck_assert_uint_ge(bytes.size, expected);
    expect_bytes(model, model->position, bytes.data, bytes.size);
    ASSERT_OK(weft_stream_consume(model->file, expected / 2));
    model->position += expected / 2;
}

static void check_read_at(struct model *model, size_t size)
{
    char buffer[MAX_TRANSFER_SIZE];
    size_t count, offset = next_random(&model->seed) % MAX_FILE_SIZE;
    ASSERT_OK(APPLY(weft_read_at(model->file, buffer, size, offset), &count));
    ck_assert_uint_eq(count, count_available(model, offset, size));
    expect_bytes(model, offset, buffer, count);
}

/* Stores random text in the model, and returns it. */
static const char *write_to_model(struct model *model, size_t offset, size_t size)
{
    for (size_t i = 0; i < size; i++)
        model->contents[offset + i] =
            "abcdefghijklmnopqrstuvwxyz\n"[next_random(&model->seed) % 27];
    if (offset + size > model->size)
        model->size = offset + size;
    return model->contents + offset;
}

static void check_write(struct model *model, size_t size)
{
    size_t offset = model->appends ? model->size : model->position;
    if (offset >= MAX_FILE_SIZE)
        return;
    const char *data = write_to_model(model, offset, size);
    ASSERT_OK(APPLY(weft_write_all(model->file, data, size), nullptr));
    model->position = offset + size;
}

/* The offset is near the position, so that it often overlaps a buffer. */
static void check_write_at(struct model *model, size_t size)
{
    if (model->appends)
        return;
    size_t offset =
        (model->position + MAX_FILE_SIZE - 200 + next_random(&model->seed) % 800) % MAX_FILE_SIZE;
    const char *data = write_to_model(model, offset, size);
    ASSERT_OK(APPLY(weft_write_at(model->file, data, size, offset), nullptr));
}

static void check_seek(struct model *model, size_t size)
{
    static const int whences[] = {SEEK_SET, SEEK_CUR, SEEK_END};
    const size_t origins[] = {0, model->position, model->size};
    size_t index = next_random(&model->seed) % 3;
    size_t expected = size % 2 ? model->position : next_random(&model->seed) % MAX_FILE_SIZE;
    uint64_t position;
    ASSERT_OK(
        APPLY(weft_seek(model->file, (int64_t)expected - (int64_t)origins[index], whences[index]),
              &position));
    ck_assert_uint_eq(position, expected);
    model->position = expected;
}

static void check_random_operations(weft_runtime *runtime, int flags, size_t buffer_size)
{
    static void (*const operations[])(struct model *, size_t) = {
        check_read,  check_read_line, check_peek,     check_read_at,
        check_write, check_write,     check_write_at, check_seek};
    struct model *model =
        &(struct model){runtime, open_file(runtime, "file", O_RDWR | O_CREAT | O_TRUNC | flags),
                        flags & O_APPEND, .seed = buffer_size + (uint64_t)flags};
    if (buffer_size)
        ASSERT_OK(weft_stream_buffer_writes(model->file, buffer_size));
    for (int i = 0; i < scale_count(500); i++) {
        size_t max_size = next_random(&model->seed) % 4 ? 40 : MAX_TRANSFER_SIZE;
        size_t size = 1 + next_random(&model->seed) % max_size;
        operations[next_random(&model->seed) % 8](model, size);
    }
    int duplicate = dup(weft_stream_fd(model->file));
    ck_assert(duplicate >= 0);
    weft_stream_close(model->file);
    ck_assert_int_eq(lseek(duplicate, 0, SEEK_CUR), (off_t)model->position);
    ASSERT_OK(close(duplicate));

    weft_contents contents;
    ASSERT_OK(BLOCK_ON(weft_read_file("file", SIZE_MAX), &contents));
    ck_assert_uint_eq(contents.size, model->size);
    expect_bytes(model, 0, contents.data, contents.size);
    weft_contents_free(&contents);
}

TEST_FILES(random_operations_agree_with_the_model)
{
    check_random_operations(runtime, 0, 0);
    check_random_operations(runtime, 0, 64);
    check_random_operations(runtime, 0, 4096);
    check_random_operations(runtime, O_APPEND, 512);
}

TEST_FILES(a_copy_starts_after_buffered_writes)
{
    ASSERT_OK(BLOCK_ON(weft_write_file("from", "abcdef", 6), nullptr));
    weft_stream *from = open_file(runtime, "from", O_RDWR);
    weft_stream *to = open_file(runtime, "to", O_WRONLY | O_CREAT);
    ASSERT_OK(weft_stream_buffer_writes(from, 64));
    send_text(runtime, from, "AB");
    ASSERT_OK(BLOCK_ON(weft_copy(from, to), nullptr));
    expect_file(runtime, "from", "ABcdef");
    expect_file(runtime, "to", "cdef");
    weft_stream_close(from);
    weft_stream_close(to);
}

TEST_FILES(a_concurrent_read_and_write_run_one_after_the_other)
{
    for (int i = 0; i < 20; i++) {
        ASSERT_OK(BLOCK_ON(weft_write_file("file", "one\ntwo\nend\n", 12), nullptr));
        weft_stream *file = open_file(runtime, "file", O_RDWR);
        weft_future(weft_bytes) reader = weft_spawn_on(runtime, weft_read_line(file, 9));
        send_text(runtime, file, "NEW\n");
        weft_bytes line;
        ASSERT_OK(BLOCK_ON(reader, &line));
        expect_file(runtime, "file", *line.data == 'o' ? "one\nNEW\nend\n" : "NEW\ntwo\nend\n");
        expect_text(runtime, file, "end\n");
        weft_stream_close(file);
    }
}

TEST_FILES(a_failed_seek_keeps_the_position)
{
    ASSERT_OK(BLOCK_ON(weft_write_file("file", "one\ntwo", 7), nullptr));
    weft_stream *file = open_file(runtime, "file", O_RDONLY);
    ASSERT_OK(BLOCK_ON(weft_read_line(file, 9), nullptr));
    ASSERT_STATUS(BLOCK_ON(weft_seek(file, -5, SEEK_CUR), nullptr), -EINVAL);
    expect_text(runtime, file, "two");
    weft_stream_close(file);
}

TEST_LINKS(only_a_file_can_seek, LINK_KIND_COUNT)
{
    ASSERT_STATUS(RUN(weft_seek(link->in, 0, SEEK_SET), nullptr),
                  weft_stream_fd(link->in) < 0 ? -ENOTSUP : -ESPIPE);
}
