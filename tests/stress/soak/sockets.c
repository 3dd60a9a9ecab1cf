/* Each written byte is read exactly once, at the same offset. */
#include "soak.h"
#include "streams.h"

#include <stdlib.h>

constexpr int PERIOD = 65521;
constexpr int MAX_TRANSFER_SIZE = 256 << 10;
constexpr int MAX_READ_SIZE = 16 << 10;

static const enum link_kind kinds[] = {LINK_TCP, LINK_UNIX, LINK_MEMORY, LINK_PIPE};

static struct shared_link {
    struct link link;
    weft_mutex write_mutex, read_mutex;
    size_t written, read; /* each under its mutex */
} shared_links[COUNT_OF(kinds)];

static weft_listener *listener;
static weft_address echo_address;

/* Periodic, so that a transfer can start at any position. */
static char bytes[PERIOD + MAX_TRANSFER_SIZE];

__attribute__((constructor)) static void init_test_data(void)
{
    char *period = make_test_data(PERIOD);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = period[i % PERIOD];
    free(period);
}

static const char *get_bytes_at(size_t position)
{
    return bytes + position % PERIOD;
}

static void expect_bytes(size_t *position, const char *actual, size_t size)
{
    EXPECT(memcmp(actual, get_bytes_at(*position), size) == 0);
    *position += size;
}

/* Biased towards small sizes. */
static size_t random_size(uint64_t *seed, size_t max_size)
{
    size_t limit = max_size >> random_below(seed, 12);
    return 1 + random_below(seed, limit);
}

/* ---- Shared links ---- */

WEFT_ASYNC(void, try_write_bytes, ((uint64_t, seed)), ((weft_guard, guard, weft_guard_release)),
           struct shared_link *shared; size_t done;)
{
    my->shared = &shared_links[random_below(&my->seed, COUNT_OF(shared_links))];
    WEFT_TRY(weft_lock(&my->shared->write_mutex, &my->guard));
    WEFT_TRY(weft_write_all(my->shared->link.out, get_bytes_at(my->shared->written),
                            random_size(&my->seed, MAX_TRANSFER_SIZE), &my->done));
}
WEFT_FINALLY
{
    if (my->done)
        my->shared->written += my->done;
}
WEFT_END

WEFT_ASYNC(void, try_read_bytes, ((uint64_t, seed)), ((weft_guard, guard, weft_guard_release)),
           struct shared_link *shared; size_t size, done; weft_bytes peeked; char buffer[MAX_READ_SIZE];)
{
    my->shared = &shared_links[random_below(&my->seed, COUNT_OF(shared_links))];
    my->size = random_size(&my->seed, MAX_READ_SIZE);
    WEFT_TRY(weft_lock(&my->shared->read_mutex, &my->guard));
    if (random_one_in(&my->seed, 16)) {
        WEFT_TRY(my->peeked, weft_peek(my->shared->link.in, my->size));
        expect_bytes(&my->shared->read, my->peeked.data, my->size);
        EXPECT_OK(weft_stream_consume(my->shared->link.in, my->size));
    } else if (random_one_in(&my->seed, 2)) {
        WEFT_TRY(weft_read_exact(my->shared->link.in, my->buffer, my->size, &my->done));
    } else {
        WEFT_TRY(my->done, weft_read(my->shared->link.in, my->buffer, MAX_READ_SIZE));
    }
}
WEFT_FINALLY
{
    if (my->done)
        expect_bytes(&my->shared->read, my->buffer, my->done);
}
WEFT_END

/* Reads until `position` reaches `limit` or EOF, and returns the new position. */
static WEFT_ASYNC(size_t, read_and_verify, ((weft_stream *, stream), (size_t, position), (size_t, limit)),
                  size_t size; char buffer[MAX_READ_SIZE];)
{
    do {
        WEFT_TRY(my->size, weft_read(my->stream, my->buffer, sizeof my->buffer));
        expect_bytes(&my->position, my->buffer, my->size);
    } while (my->size && my->position < my->limit);
    WEFT_RETURN(my->position);
}
WEFT_END

/* ---- Private connections ---- */

/* Closing with a reset leaves no port in TIME_WAIT. */
static const weft_socket_options reset_options = {.reset_on_close = true};

static WEFT_ASYNC(void, echo_connection, ((weft_stream *, connection, weft_stream_close)))
{
    WEFT_TRY(weft_copy(my->connection, my->connection));
}
WEFT_END

static WEFT_ASYNC(void, accept_connection, ((weft_scope *, connections)), weft_stream *connection;)
{
    WEFT_TRY(my->connection, weft_accept(listener));
    weft_scope_spawn(my->connections, echo_connection(my->connection));
}
WEFT_END

static WEFT_ASYNC(void, run_echo_server, ((uint64_t, seed)), weft_scope connections;)
{
    WEFT_SCOPE(&my->connections, .supervise = true);
    for (;;) {
        WEFT_TRY(run_with_timeout(split_seed(&my->seed), accept_connection(&my->connections)));
        WEFT_TRY(accept_connection(&my->connections));
    }
}
WEFT_END

WEFT_ASYNC(void, use_echo_server, ((uint64_t, seed)), ((weft_stream *, connection, weft_stream_close)),
           size_t size; weft_slot(size_t) echoed; int status;)
{
    my->size = random_size(&my->seed, MAX_TRANSFER_SIZE);
    WEFT_AWAIT(my->status, my->connection, weft_connect(&echo_address, &reset_options));
    if (my->status == 0)
        WEFT_AWAIT(my->status, weft_try_join(weft_write_all(my->connection, bytes, my->size),
                                             weft_into(&my->echoed, read_and_verify(my->connection,
                                                                                    0, my->size))));
    if (is_shutting_down())
        WEFT_RETURN(); /* the server may already be cancelled */
    WEFT_CHECK(my->status);
    EXPECT_EQUAL(my->echoed.value, my->size);
}
WEFT_END

void open_sockets(weft_runtime *runtime)
{
    for (size_t i = 0; i < COUNT_OF(shared_links); i++)
        shared_links[i] = (struct shared_link){.link = link_open(kinds[i], 0)};
    echo_address = parse_address("127.0.0.1:0");
    listener = open_listener_at(&echo_address, &reset_options);
    EXPECT_OK(weft_task_detach(weft_spawn_on(runtime, run_echo_server(0))));
}

void verify_sockets(void)
{
    weft_listener_close(listener);
    for (struct shared_link *shared = shared_links; shared < shared_links + COUNT_OF(shared_links);
         shared++) {
        struct link *link = &shared->link;
        weft_stream_close(weft_take(link->out));
        EXPECT_OK(RUN(read_and_verify(link->in, shared->read, SIZE_MAX), &shared->read));
        EXPECT_EQUAL(shared->read, shared->written);
        link_close(link);
    }
}
