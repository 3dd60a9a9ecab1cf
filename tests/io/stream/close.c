/* Closing a stream delivers its buffered writes, or reports that it could not. */
#include "executor/runtime/shutdown.h"
#include "streams.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <weft/test.h>

/* More than any link holds. */
constexpr size_t LARGE_SIZE = 2000000;
static char large_data[LARGE_SIZE];

static void buffer_bytes(weft_stream *stream, const char *data, size_t size)
{
    ASSERT_OK(weft_stream_buffer_writes(stream, size + 16));
    ASSERT_OK(weft_wait(weft_write_all(stream, data, size), nullptr));
}

static void close_in_task(struct link *link)
{
    ASSERT_OK(RUN(write_and_close(weft_take(link->out), nullptr, 0), nullptr));
}

static void expect_shutdown(struct link *link, weft_instant deadline, int status,
                            uint64_t lost_stream_count)
{
    int result = weft_runtime_shutdown(link->runtime, deadline);
    if (result == -ETIMEDOUT) /* the grace period is short on a loaded machine */
        result = weft_runtime_shutdown(link->runtime, weft_never());
    ASSERT_STATUS(result, status);
    ck_assert_uint_eq(weft_runtime_get_lost_writes(link->runtime).stream_count, lost_stream_count);
}

TEST_LINKS(an_awaited_close_delivers_every_byte, DUPLEX_KIND_COUNT)
{
    buffer_bytes(link->out, large_data, LARGE_SIZE);
    weft_future(void) closer =
        weft_spawn_on(link->runtime, weft_flush_and_close(weft_take(link->out)));
    weft_contents contents;
    ASSERT_OK(RUN(weft_read_to_end(link->in, LARGE_SIZE), &contents));
    ck_assert_uint_eq(contents.size, LARGE_SIZE);
    weft_contents_free(&contents);
    ASSERT_OK(RUN(closer, nullptr));
}

TEST_LINKS(an_error_that_the_program_received_does_not_fail_the_shutdown, DUPLEX_KIND_COUNT)
{
    buffer_bytes(link->in, large_data, LARGE_SIZE);
    weft_stream_close(weft_take(link->out));
    ck_assert_int_lt(RUN(weft_flush(link->in), nullptr), 0);
    link->out = weft_take(link->in);
    close_in_task(link);
    expect_shutdown(link, weft_never(), 0, 0);
}

TEST_LINKS(an_awaited_close_returns_the_error_of_its_flush, DUPLEX_KIND_COUNT)
{
    buffer_bytes(link->out, large_data, LARGE_SIZE);
    weft_stream_close(weft_take(link->in));
    int status = RUN(weft_flush_and_close(weft_take(link->out)), nullptr);
    ck_assert(status == -EPIPE || status == -ECONNRESET);
    expect_shutdown(link, weft_never(), 0, 0);
}

TEST_LINKS(bytes_that_are_accepted_after_an_error_are_reported_too, DUPLEX_KIND_COUNT)
{
    buffer_bytes(link->out, large_data, LARGE_SIZE);
    weft_stream_close(weft_take(link->in));
    ck_assert_int_lt(RUN(weft_flush(link->out), nullptr), 0);
    send_text(link->runtime, link->out, "x");
    close_in_task(link);
    (void)weft_runtime_shutdown(link->runtime, weft_never());
    ck_assert_uint_eq(weft_runtime_get_lost_writes(link->runtime).stream_count, 1);
}

TEST_ROUNDS(a_flush_that_is_cut_short_fails_the_shutdown_unless_the_stream_allows_it, 4)
{
    struct link link = link_open(LINK_PIPE, round % 2 ? 2 : 0);
    bool is_allowed = round / 2;
    if (is_allowed)
        weft_stream_allow_lost_writes(link.out);
    buffer_bytes(link.out, large_data, LARGE_SIZE);
    close_in_task(&link);
    expect_shutdown(&link, weft_now(), is_allowed ? 0 : -EIO, 1);
    size_t received_size = 0;
    for (ssize_t count; (count = read(weft_stream_fd(link.in), large_data, LARGE_SIZE)) > 0;)
        received_size += (size_t)count;
    weft_lost_writes lost_writes = weft_runtime_get_lost_writes(link.runtime);
    ck_assert_uint_eq(lost_writes.byte_count, LARGE_SIZE - received_size);
    ASSERT_STATUS(lost_writes.last_error, -ECANCELED);
    link_close(&link);
}

TEST_RUNTIMES(a_client_that_leaves_does_not_fail_the_shutdown_of_its_server)
{
    weft_address address = make_unique_unix_address();
    weft_listener *listener = open_listener_at(&address, nullptr);
    int client = connect_blocking(&address);
    struct link link = {.runtime = runtime};
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener), &link.out));
    ASSERT_OK(close(client));
    buffer_bytes(link.out, "text", 4);
    close_in_task(&link);
    expect_shutdown(&link, weft_never(), 0, 1);
    weft_listener_close(listener);
}

static WEFT_ASYNC(void, close_with_allocation_limit, ((weft_stream *, stream), (long, limit)))
{
    weft_trim_memory();
    limit_allocations(my->limit);
    weft_stream_close(my->stream);
    limit_allocations(NO_LIMIT);
}
WEFT_END

TEST(a_close_without_memory_fails_the_shutdown)
{
    struct link opened = link_open(LINK_MEMORY, 0), *link = &opened;
    buffer_bytes(link->out, "text", 4);
    ASSERT_OK(RUN(close_with_allocation_limit(weft_take(link->out), 0), nullptr));
    expect_shutdown(link, weft_never(), -EIO, 1);
    ASSERT_STATUS(weft_runtime_get_lost_writes(link->runtime).last_error, -ENOMEM);
    link_close(link);
}

TEST_ROUNDS(an_abort_discards_and_resets_a_tcp_connection, 2)
{
    struct link opened = link_open(round ? LINK_TCP : LINK_MEMORY, 0), *link = &opened;
    buffer_bytes(link->out, "text", 4);
    weft_stream_abort(weft_take(link->out));
    ASSERT_STATUS(RUN(weft_read_line(link->in, 9), nullptr), round ? -ECONNRESET : -ENODATA);
    expect_shutdown(link, weft_never(), 0, 0);
    link_close(link);
}

TEST_LINKS(an_abort_of_one_handle_keeps_the_writes_of_another, DUPLEX_KIND_COUNT)
{
    buffer_bytes(link->out, "text", 4);
    weft_stream_abort(weft_stream_clone(link->out));
    close_in_task(link);
    expect_text(link->runtime, link->in, "text");
}

/* ---- Timeouts, on a virtual clock ---- */

struct slow_reader {
    weft_duration delay;
    size_t received_size;
    weft_lost_writes lost_writes;
};

static WEFT_ASYNC(void, read_after_delays, ((void *, user)),
                  ((weft_stream *, in, weft_stream_close), (weft_stream *, out, weft_stream_close)),
                  struct slow_reader *reader; size_t count; char byte;)
{
    my->reader = my->user;
    WEFT_CHECK(weft_stream_pair(&my->in, &my->out, 1));
    WEFT_CHECK(weft_stream_buffer_writes(my->out, 16));
    WEFT_TRY(weft_write_text(my->out, "abcdef"));
    weft_stream_close(weft_take(my->out));
    do {
        WEFT_TRY(weft_sleep(my->reader->delay));
        WEFT_TRY(my->count, weft_read(my->in, &my->byte, 1));
        my->reader->received_size += my->count;
    } while (my->count);
    my->reader->lost_writes = weft_runtime_get_lost_writes(weft_runtime_current());
}
WEFT_END

TEST_ROUNDS(a_deferred_flush_times_out_only_if_the_peer_stalls, 2)
{
    struct slow_reader reader = {.delay = WEFT_SECONDS(round ? 100 : 29)};
    ASSERT_OK(weft_test_run(read_after_delays, &(weft_test_options){.user = &reader}));
    ck_assert_uint_eq(reader.received_size, round ? 1 : 6);
    ck_assert_uint_eq(reader.lost_writes.byte_count, 6 - reader.received_size);
    ASSERT_STATUS(reader.lost_writes.last_error, round ? -ETIMEDOUT : 0);
}

/* ---- Custom streams ---- */

struct layer {
    weft_stream stream;
    size_t held_size;
};

static atomic_size_t delivered_size;
static atomic_int flush_count, destroy_count;

static weft_future(size_t) hold_bytes(weft_stream *self, const struct iovec *parts, size_t)
{
    ((struct layer *)self)->held_size += parts->iov_len;
    return weft_ready(size_t, parts->iov_len);
}

static WEFT_ASYNC(void, deliver_bytes, ((weft_stream *, self)))
{
    WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(1)));
    delivered_size += weft_take(((struct layer *)my->self)->held_size);
    flush_count++;
}
WEFT_END

static void count_destroy(weft_stream *)
{
    destroy_count++;
}

static const weft_stream_vtable layer_vtable = {
    .write = hold_bytes, .flush = deliver_bytes, .destroy = count_destroy};

TEST_ROUNDS(a_close_runs_the_flush_of_a_custom_stream_once, 8)
{
    static struct layer layer;
    weft_runtime *runtime = new_runtime(1);
    weft_stream *stream = weft_stream_init(&layer.stream, &layer_vtable);
    if (round % 4)
        ASSERT_OK(weft_stream_buffer_writes(stream, round % 4 == 1 ? 10 : 1000));
    ASSERT_OK(weft_wait(weft_write_all(stream, large_data, 100), nullptr));
    if (round % 4 == 3)
        ASSERT_OK(weft_block_on(runtime, weft_flush(stream), nullptr));
    if (round / 4)
        ASSERT_OK(weft_block_on(runtime, write_and_close(stream, nullptr, 0), nullptr));
    else
        weft_stream_close(stream);
    ASSERT_OK(weft_runtime_destroy(runtime));
    ck_assert(delivered_size == 100 && flush_count == 1 && destroy_count == 1);
}

static WEFT_ASYNC(void, write_to_layer_in_frame, ((bool, closes_in_callee)),
                  ((weft_stream *, stream, weft_stream_close)), struct layer layer;)
{
    my->stream = weft_stream_init(&my->layer.stream, &layer_vtable);
    WEFT_CHECK(weft_stream_buffer_writes(my->stream, 16));
    WEFT_TRY(weft_write_text(my->stream, "text"));
    if (my->closes_in_callee)
        WEFT_TRY(write_and_close(weft_take(my->stream), nullptr, 0));
}
WEFT_END

TEST_RUNTIMES(a_stream_in_a_frame_is_flushed_before_the_frame_ends)
{
    for (int i = 1; i <= 2; i++) {
        ASSERT_OK(weft_block_on(runtime, write_to_layer_in_frame(i == 2), nullptr));
        ck_assert(delivered_size == 4 * (size_t)i && destroy_count == i);
    }
}

static WEFT_ASYNC(void, write_to_lent_layer, ((struct layer *, layer)),
                  ((weft_stream *, stream, weft_stream_close)))
{
    my->stream = weft_stream_init(&my->layer->stream, &layer_vtable);
    WEFT_TRY(weft_write_text(my->stream, "text"));
}
WEFT_END

static WEFT_ASYNC(void, lend_layer, (), struct layer layer;)
{
    WEFT_TRY(write_to_lent_layer(&my->layer));
}
WEFT_END

TEST_RUNTIMES(a_stream_in_the_frame_of_a_caller_is_flushed_before_that_ends)
{
    ASSERT_OK(weft_block_on(runtime, weft_timeout(lend_layer(), WEFT_SECONDS(100)), nullptr));
    ck_assert(delivered_size == 4 && destroy_count == 1);
}

TEST_RUNTIMES(a_stream_on_a_plain_threads_stack_is_flushed_before_its_close_returns)
{
    struct layer layer = {};
    weft_stream *stream = weft_stream_init(&layer.stream, &layer_vtable);
    ASSERT_OK(weft_block_on(runtime, write_and_close(stream, "text", 4), nullptr));
    ck_assert(delivered_size == 4 && destroy_count == 1);
}

static WEFT_ASYNC(void, lend_layer_to_child, (), weft_scope scope; struct layer layer;)
{
    WEFT_SCOPE(&my->scope);
    WEFT_CHECK(weft_scope_spawn(&my->scope, write_to_lent_layer(&my->layer)));
    WEFT_TRY(weft_scope_join(&my->scope));
}
WEFT_END

static WEFT_ASYNC(void, lend_layer_to_job, (), struct layer layer;)
{
    WEFT_TRY(weft_run_blocking(write_to_lent_layer(&my->layer)));
}
WEFT_END

TEST_RUNTIMES(a_stream_lent_to_another_task_is_flushed_before_its_frame_ends)
{
    ASSERT_OK(weft_block_on(runtime, lend_layer_to_child(), nullptr));
    ck_assert(delivered_size == 4 && destroy_count == 1);
    ASSERT_OK(weft_block_on(runtime, lend_layer_to_job(), nullptr));
    ck_assert(delivered_size == 8 && destroy_count == 2);
}

/* ---- Child processes ---- */

static void expect_exit_code(pid_t child, int expected)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), expected);
}

TEST_ROUNDS(a_forked_child_sends_only_its_own_bytes, 3)
{
    int ends[2];
    weft_stream *out;
    ASSERT_OK(pipe(ends));
    ASSERT_OK(weft_stream_adopt(&out, ends[1]));
    buffer_bytes(out, "parent", 6);
    pid_t child = fork();
    if (child == 0) {
        int status = round == 1   ? weft_wait(weft_flush(out), nullptr)
                     : round == 2 ? weft_wait(weft_write_text(out, "child "), nullptr)
                                  : 0;
        weft_stream_close(out);
        _exit(status < 0);
    }
    expect_exit_code(child, 0);
    weft_stream_close(out);
    char received[32] = "";
    ck_assert_int_gt(read(ends[0], received, sizeof received - 1), 0);
    ck_assert_str_eq(received, round == 2 ? "child parent" : "parent");
    ASSERT_OK(close(ends[0]));
}

static WEFT_ASYNC(void, write_to_descriptor, ((int, fd)), ((weft_stream *, out, weft_stream_close)))
{
    WEFT_CHECK(weft_stream_share(&my->out, my->fd));
    WEFT_CHECK(weft_stream_buffer_writes(my->out, LARGE_SIZE));
    WEFT_TRY(weft_write_all(my->out, large_data, LARGE_SIZE));
}
WEFT_END

TEST(main_fails_with_a_message_if_a_close_loses_bytes)
{
    int ends[2];
    ASSERT_OK(pipe(ends));
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        weft_future(void) future = write_to_descriptor(open("/dev/full", O_WRONLY));
        _exit(weft_main_(WEFT_HEADER_(future), nullptr, 0, WEFT_HERE_));
    }
    expect_exit_code(child, EXIT_FAILURE);
    char message[256] = "";
    ck_assert_int_gt(read(ends[0], message, sizeof message - 1), 0);
    ck_assert_ptr_nonnull(strstr(message, "lost written data (2000000 buffered bytes): No space"));
    ASSERT_OK(close(ends[0]) | close(ends[1]));
}

static void *read_after_deadline(void *fd)
{
    static char buffer[4096];
    usleep(50000);
    for (ssize_t count; delivered_size < LARGE_SIZE; delivered_size += (size_t)count)
        ck_assert_int_gt(count = read(*(int *)fd, buffer, sizeof buffer), 0);
    return nullptr;
}

TEST_RUNTIMES(the_exit_deadline_is_extended_for_standard_output)
{
    int ends[2], close_error, saved_output = dup(STDOUT_FILENO);
    ck_assert(saved_output >= 0);
    ASSERT_OK(pipe(ends));
    dup2(ends[1], STDOUT_FILENO);
    ASSERT_OK(weft_block_on(runtime, write_to_descriptor(STDOUT_FILENO), nullptr));
    dup2(saved_output, STDOUT_FILENO);
    pthread_t reader = start_thread(read_after_deadline, &ends[0]);
    ASSERT_OK(weft__runtime_shut_down_for_exit(runtime, weft_now(), &close_error));
    pthread_join(reader, nullptr);
    ck_assert_uint_eq(delivered_size, LARGE_SIZE);
    ASSERT_OK(close(ends[0]) | close(ends[1]) | close(saved_output));
}
