/* The workloads that exercise one connection, of each kind. */
#include "echo.h"
#include "workloads.h"

#include <string.h>

constexpr int PAIR_CAPACITY = 64 << 10;
constexpr int BLOCK_SIZE = 64 << 10;
constexpr int WRITE_BUFFER = 8 << 10;

static const char line[] = "a line of forty bytes, with its ending.\n";

/* ---- pair, unix_echo and tcp_echo ---- */

static WEFT_ASYNC(uint64_t, exchange_messages,
                  ((weft_stream *, near, weft_stream_close),
                   (weft_stream *, far, weft_stream_close), (uint64_t, size)),
                  uint64_t done; char message[MESSAGE_SIZE];)
{
    WEFT_CHECK(weft_task_detach(weft_spawn(echo_back(weft_take(my->far)))));
    for (; my->done < my->size; my->done++) {
        WEFT_TRY(weft_write_all(my->near, my->message, sizeof my->message));
        WEFT_TRY(weft_read_exact(my->near, my->message, sizeof my->message));
    }
    WEFT_RETURN(my->done);
}
WEFT_END

weft_future(uint64_t) bench_pair(uint64_t size)
{
    weft_stream *near, *far;
    int status = weft_stream_pair(&near, &far, PAIR_CAPACITY);
    return status < 0 ? weft_failed(uint64_t, status) : exchange_messages(near, far, size);
}

WEFT_ASYNC(uint64_t, bench_unix_echo, ((uint64_t, size)),
           ((weft_stream *, near, weft_stream_close), (weft_stream *, far, weft_stream_close)),
           int ends[2]; uint64_t done;)
{
    WEFT_CHECK(weft_status_of(socketpair(AF_UNIX, SOCK_STREAM, 0, my->ends)));
    WEFT_CHECK(weft_stream_adopt(&my->near, my->ends[0]));
    WEFT_CHECK(weft_stream_adopt(&my->far, my->ends[1]));
    WEFT_TRY(my->done, exchange_messages(weft_take(my->near), weft_take(my->far), my->size));
    WEFT_RETURN(my->done);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_tcp_echo, ((uint64_t, size)),
           ((weft_listener *, listener, weft_listener_close),
            (weft_stream *, near, weft_stream_close), (weft_stream *, far, weft_stream_close)),
           weft_address address; uint64_t done;)
{
    WEFT_CHECK(listen_on_loopback(&my->listener, &my->address));
    WEFT_TRY(my->near, weft_connect(&my->address));
    WEFT_TRY(my->far, weft_accept(my->listener));
    WEFT_TRY(my->done, exchange_messages(weft_take(my->near), weft_take(my->far), my->size));
    WEFT_RETURN(my->done);
}
WEFT_END

/* ---- lines and bulk ---- */

static WEFT_ASYNC(void, write_repeatedly,
                  ((weft_stream *, out, weft_stream_close), (const void *, data), (size_t, size),
                   (uint64_t, times)))
{
    while (my->times--)
        WEFT_TRY(weft_write_all(my->out, my->data, my->size));
    WEFT_TRY(weft_flush(my->out));
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_lines, ((uint64_t, size)),
           ((weft_stream *, in, weft_stream_close), (weft_stream *, out, weft_stream_close)),
           uint64_t i, bytes; weft_bytes line;)
{
    WEFT_CHECK(weft_stream_pair(&my->in, &my->out, PAIR_CAPACITY));
    WEFT_CHECK(weft_stream_buffer_writes(my->out, WRITE_BUFFER));
    WEFT_CHECK(weft_task_detach(
        weft_spawn(write_repeatedly(weft_take(my->out), line, strlen(line), my->size))));
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->line, weft_read_line(my->in, sizeof line));
        my->bytes += my->line.size + 1;
    }
    WEFT_RETURN(my->bytes);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_bulk, ((uint64_t, size)),
           ((weft_listener *, listener, weft_listener_close),
            (weft_stream *, in, weft_stream_close), (weft_stream *, out, weft_stream_close)),
           weft_address address; uint64_t bytes; size_t count; char buffer[BLOCK_SIZE];)
{
    static char block[BLOCK_SIZE];
    WEFT_CHECK(listen_on_loopback(&my->listener, &my->address));
    WEFT_TRY(my->out, weft_connect(&my->address));
    WEFT_TRY(my->in, weft_accept(my->listener));
    WEFT_CHECK(weft_task_detach(
        weft_spawn(write_repeatedly(weft_take(my->out), block, sizeof block, my->size))));
    do {
        WEFT_TRY(my->count, weft_read(my->in, my->buffer, sizeof my->buffer));
        my->bytes += my->count;
    } while (my->count);
    WEFT_RETURN(my->bytes / BLOCK_SIZE);
}
WEFT_END

/* ---- connect ---- */

WEFT_ASYNC(uint64_t, bench_connect, ((uint64_t, size)),
           ((weft_listener *, listener, weft_listener_close),
            (weft_stream *, client, weft_stream_close)),
           weft_address address; uint64_t done;)
{
    WEFT_CHECK(listen_on_loopback(&my->listener, &my->address));
    for (; my->done < my->size; my->done++) {
        /* A reset leaves no port waiting to be reused. */
        WEFT_TRY(my->client,
                 weft_connect(&my->address, &(weft_socket_options){.reset_on_close = true}));
        WEFT_TRY(weft_accept(my->listener));
        weft_stream_close(weft_take(my->client));
    }
    WEFT_RETURN(my->done);
}
WEFT_END

/* ---- udp ---- */

static WEFT_ASYNC(void, answer, ((weft_datagram *, socket, weft_datagram_close)),
                  weft_address from; size_t size; char message[MESSAGE_SIZE];)
{
    for (;;) {
        WEFT_TRY(my->size, weft_datagram_recv(my->socket, my->message, MESSAGE_SIZE, &my->from));
        WEFT_TRY(weft_datagram_send(my->socket, my->message, my->size, &my->from));
    }
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_udp, ((uint64_t, size)),
           ((weft_datagram *, server, weft_datagram_close),
            (weft_datagram *, client, weft_datagram_close)),
           weft_address address; uint64_t done; char message[MESSAGE_SIZE];)
{
    WEFT_CHECK(weft_address_ip(&my->address, "127.0.0.1", 0));
    WEFT_CHECK(weft_datagram_open(&my->server, &my->address, nullptr));
    WEFT_CHECK(weft_address_local(&my->address, weft_datagram_fd(my->server)));
    WEFT_CHECK(weft_datagram_open(&my->client, nullptr, &my->address));
    WEFT_CHECK(weft_task_detach(weft_spawn(answer(weft_take(my->server)))));
    for (; my->done < my->size; my->done++) {
        WEFT_TRY(weft_datagram_send(my->client, my->message, MESSAGE_SIZE));
        WEFT_TRY(weft_datagram_recv(my->client, my->message, MESSAGE_SIZE));
    }
    WEFT_RETURN(my->done);
}
WEFT_END
