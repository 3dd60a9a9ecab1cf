/* Operations that race with timeouts of about their own duration. */
#include "streams.h"

#include <stdlib.h>

constexpr int RACE_COUNT = 100000;
constexpr size_t SIZE = 1 << 20;
constexpr size_t MAX_CHUNK_SIZE = 20000;

static atomic_int race_count, timeout_count;

static weft_duration choose_timeout(uint64_t *seed)
{
    return next_random(seed) % 2 ? 0 : next_random(seed) % 3000;
}

static int count_race(int status)
{
    race_count++;
    timeout_count += status == -ETIMEDOUT;
    return status == -ETIMEDOUT ? 0 : status;
}

static size_t choose_chunk_size(size_t offset, uint64_t *seed)
{
    size_t size = 1 + next_random(seed) % MAX_CHUNK_SIZE;
    return size < SIZE - offset ? size : SIZE - offset;
}

/* Writes `bytes` repeatedly, and gives the total byte count. */
static WEFT_ASYNC(uint64_t, write_with_timeouts,
                  ((weft_stream *, out, weft_stream_close), (const char *, bytes)),
                  uint64_t seed, total; size_t done; int status, i;)
{
    for (; my->i < scale_count(RACE_COUNT) || my->total <= SIZE; my->i++) {
        WEFT_AWAIT(
            my->status,
            weft_timeout(weft_write_all(my->out, my->bytes + my->total % SIZE,
                                        choose_chunk_size(my->total % SIZE, &my->seed), &my->done),
                         my->i % 2 ? 0 : 2000));
        WEFT_CHECK(count_race(my->status));
        my->total += my->done;
    }
    WEFT_RETURN(my->total);
}
WEFT_END

static WEFT_ASYNC(uint64_t, read_with_timeouts,
                  ((weft_stream *, in), (const char *, bytes), (uint64_t, seed)),
                  uint64_t total; size_t done, size; int status; char buffer[MAX_CHUNK_SIZE];)
{
    while (my->status != -ENODATA) {
        my->size = choose_chunk_size(my->total % SIZE, &my->seed);
        WEFT_AWAIT(my->status,
                   weft_timeout(weft_read_exact(my->in, my->buffer, my->size, &my->done),
                                choose_timeout(&my->seed)));
        WEFT_CHECK(my->status == -ENODATA ? 0 : count_race(my->status));
        WEFT_CHECK(memcmp(my->buffer, my->bytes + my->total % SIZE, my->done) ? -EPROTO : 0);
        my->total += my->done;
    }
    WEFT_RETURN(my->total);
}
WEFT_END

TEST_ROUNDS(exact_reads_and_full_writes_lose_no_byte, 3)
{
    struct link link =
        link_open((enum link_kind[]){LINK_TCP, LINK_TCP, LINK_MEMORY}[round], round ? 2 : 1);
    char *bytes = make_test_data(SIZE);
    uint64_t written, read;
    weft_future(uint64_t) writer =
        weft_spawn_on(link.runtime, write_with_timeouts(weft_take(link.out), bytes));
    ASSERT_OK(weft_block_on(link.runtime, read_with_timeouts(link.in, bytes, 7), &read));
    ASSERT_OK(weft_wait(writer, &written));
    ck_assert(read == written);
    ck_assert(timeout_count > 0 && timeout_count < race_count);
    link_close(&link);
    free(bytes);
}

static atomic_int accepted;

static WEFT_ASYNC(void, accept_with_timeouts, ((weft_listener *, listener), (uint64_t, seed)),
                  int status;)
{
    for (;;) {
        WEFT_AWAIT(my->status, weft_timeout(weft_accept(my->listener), choose_timeout(&my->seed)));
        WEFT_CHECK(count_race(my->status));
        accepted += my->status == 0;
    }
}
WEFT_END

TEST(accepts_lose_no_connection)
{
    weft_runtime *runtime = new_runtime(2);
    weft_address address = make_unique_unix_address();
    weft_listener *listener = open_listener_at(&address, nullptr);
    for (uint64_t seed = 0; seed < 2; seed++)
        weft_task_detach(weft_spawn_on(runtime, accept_with_timeouts(listener, seed)));
    int connected = 0;
    for (; race_count < scale_count(RACE_COUNT) || connected < 2000 || !timeout_count; connected++)
        close(connect_blocking(&address));
    WAIT_UNTIL(accepted == connected);
    weft_runtime_destroy(runtime);
    weft_listener_close(listener);
}

constexpr int CLIENT_COUNT = 40;
constexpr int ROUND_TRIP_COUNT = 1000;

static WEFT_ASYNC(void, echo, ((weft_stream *, stream, weft_stream_close)))
{
    WEFT_TRY(weft_copy(my->stream, my->stream));
}
WEFT_END

static WEFT_ASYNC(void, run_echo_client, ((weft_address, address)),
                  ((weft_stream *, stream, weft_stream_close)),
                  int sent; weft_bytes reply;)
{
    WEFT_TRY(my->stream, weft_connect(&my->address));
    for (; my->sent < scale_count(ROUND_TRIP_COUNT); my->sent++) {
        WEFT_TRY(weft_write_all(my->stream, &my->sent, sizeof my->sent));
        WEFT_TRY(my->reply, weft_peek(my->stream, sizeof my->sent));
        WEFT_CHECK(weft_stream_consume(my->stream, sizeof my->sent));
        WEFT_CHECK(memcmp(my->reply.data, &my->sent, sizeof my->sent) ? -EPROTO : 0);
    }
}
WEFT_END

TEST_THREADED(no_edge_is_lost_while_sockets_move_between_workers)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    weft_future(void) tasks[2 * CLIENT_COUNT];
    for (int i = 0; i < CLIENT_COUNT; i++) {
        weft_stream *stream;
        tasks[i] = weft_spawn_on(runtime, run_echo_client(address));
        ASSERT_OK(weft_block_on(runtime, weft_accept(listener), &stream));
        tasks[CLIENT_COUNT + i] = weft_spawn_on(runtime, echo(stream));
    }
    ASSERT_OK(weft_wait(weft_try_join_all(tasks, 2 * (size_t)CLIENT_COUNT, nullptr), nullptr));
    weft_listener_close(listener);
}
