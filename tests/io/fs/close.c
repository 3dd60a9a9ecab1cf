/* Closing a file. */
#include "files.h"

static weft_stream *open_with_buffered_text(weft_runtime *runtime, const char *text)
{
    weft_stream *file = open_file(runtime, "file", O_WRONLY | O_CREAT | O_TRUNC);
    ASSERT_OK(weft_stream_buffer_writes(file, 64));
    send_text(runtime, file, text);
    return file;
}

static WEFT_ASYNC(off_t, close_and_get_size, ((weft_stream *, file), (long, allocation_limit)))
{
    struct stat metadata;
    weft_trim_memory();
    limit_allocations(my->allocation_limit);
    weft_stream_close(my->file);
    limit_allocations(NO_LIMIT);
    WEFT_CHECK(weft_status_of(stat("file", &metadata)));
    WEFT_RETURN(metadata.st_size);
}
WEFT_END

TEST_FILES(buffered_bytes_are_in_the_file_when_a_close_returns_even_without_memory)
{
    for (int i = 0; i < 2; i++) {
        off_t size;
        weft_stream *file = open_with_buffered_text(runtime, "text");
        ASSERT_OK(BLOCK_ON(close_and_get_size(file, i ? 0 : NO_LIMIT), &size));
        ck_assert_int_eq(size, 4);
    }
}

TEST_FILES(an_abort_discards_and_an_awaited_close_flushes)
{
    weft_stream_abort(open_with_buffered_text(runtime, "text"));
    expect_file(runtime, "file", "");
    ASSERT_OK(BLOCK_ON(weft_flush_and_close(open_with_buffered_text(runtime, "text")), nullptr));
    expect_file(runtime, "file", "text");
}

static int fail_close(enum fallible call)
{
    return call == FALLIBLE_close ? EDQUOT : 0;
}

TEST_FILES(an_error_of_close_reaches_the_caller_or_else_the_shutdown)
{
    weft_stream *first = open_with_buffered_text(runtime, "a");
    weft_stream *second = open_with_buffered_text(runtime, "b");
    set_fault_policy(fail_close);
    ASSERT_STATUS(BLOCK_ON(weft_flush_and_close(first), nullptr), -EDQUOT);
    ck_assert_uint_eq(weft_runtime_get_lost_writes(runtime).stream_count, 0);
    ASSERT_OK(BLOCK_ON(write_and_close(second, nullptr, 0), nullptr));
    set_fault_policy(nullptr);
    ASSERT_STATUS(weft_runtime_get_lost_writes(runtime).last_error, -EDQUOT);
    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_never()), -EIO);
}

static pthread_t worker_thread;
static atomic_int worker_close_count, pool_close_count;

static int count_closes(enum fallible call)
{
    if (call == FALLIBLE_close)
        ++*(pthread_equal(pthread_self(), worker_thread) ? &worker_close_count : &pool_close_count);
    return 0;
}

static WEFT_ASYNC(void, close_on_worker, ((weft_stream *, file)))
{
    worker_thread = pthread_self();
    set_fault_policy(count_closes);
    weft_stream_close(my->file);
}
WEFT_END

TEST_FILES(a_large_file_is_closed_on_the_pool)
{
    weft_stream *file = open_with_buffered_text(runtime, "text");
    ASSERT_OK(posix_fallocate(weft_stream_fd(file), 0, 8 << 20));
    ASSERT_OK(BLOCK_ON(close_on_worker(file), nullptr));
    WAIT_UNTIL(worker_close_count + pool_close_count);
    set_fault_policy(nullptr);
    ck_assert_int_eq(worker_close_count, 0);
}
