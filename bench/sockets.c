/* The workloads that exercise sockets. */
#include "echo.h"
#include "workloads.h"

#include <stdio.h>

WEFT_ASYNC(void, echo_back, ((weft_stream *, connection, weft_stream_close)),
                  size_t size; char buffer[SERVER_BUFFER_SIZE];)
{
    for (;;) {
        WEFT_TRY(my->size, weft_read(my->connection, my->buffer, sizeof my->buffer));
        if (!my->size)
            WEFT_RETURN();
        WEFT_TRY(weft_write_all(my->connection, my->buffer, my->size));
    }
}
WEFT_END

static WEFT_ASYNC(void, accept_all, ((weft_listener *, listener, weft_listener_close)),
                  weft_stream *connection;)
{
    for (;;) {
        WEFT_TRY(my->connection, weft_accept(my->listener));
        WEFT_CHECK(weft_task_detach(weft_spawn(echo_back(my->connection))));
    }
}
WEFT_END

static weft_address server_address;

int listen_on_loopback(weft_listener **listener, weft_address *address)
{
    int status = weft_address_ip(address, "127.0.0.1", 0);
    if (status == 0)
        status = weft_listen(listener, address);
    return status < 0 ? status : weft_address_local(address, weft_listener_fd(*listener));
}

/* The reply is read as the server reads, into a buffer with spare capacity. */
static WEFT_ASYNC(uint64_t, client, ((uint64_t, round_trips)),
                  ((weft_stream *, connection, weft_stream_close)),
                  uint64_t done; size_t size, received; char buffer[2 * MESSAGE_SIZE];)
{
    WEFT_TRY(my->connection, weft_connect(&server_address));
    for (; my->done < my->round_trips; my->done++) {
        WEFT_TRY(weft_write_all(my->connection, my->buffer, MESSAGE_SIZE));
        for (my->received = 0; my->received < MESSAGE_SIZE; my->received += my->size) {
            WEFT_TRY(my->size, weft_read(my->connection, my->buffer + my->received,
                                         sizeof my->buffer - my->received));
            WEFT_CHECK(my->size ? 0 : -ENODATA);
        }
    }
    WEFT_RETURN(my->done);
}
WEFT_END

static weft_future(uint64_t) create_echo_client(uint64_t i, uint64_t size)
{
    return client((size + i) / ECHO_CLIENTS);
}

WEFT_ASYNC(uint64_t, bench_echo, ((uint64_t, size)),
           ((weft_listener *, listener, weft_listener_close)),
           weft_scope server; uint64_t sum;)
{
    WEFT_CHECK(listen_on_loopback(&my->listener, &server_address));
    WEFT_SCOPE(&my->server);
    weft_scope_spawn(&my->server, accept_all(weft_take(my->listener)));
    WEFT_TRY(my->sum, sum_of_tasks(ECHO_CLIENTS, create_echo_client, my->size));
    WEFT_RETURN(my->sum);
}
WEFT_END

static WEFT_ASYNC(void, run_cpu_bound_task, ((uint64_t, milliseconds)))
{
    for (;;) {
        WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(CPU_TASK_SLEEP_MILLISECONDS)));
        compute_for(WEFT_MILLISECONDS(my->milliseconds));
    }
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_serve, ((uint64_t, size)),
           ((weft_listener *, listener, weft_listener_close)))
{
    WEFT_CHECK(listen_on_loopback(&my->listener, &server_address));
    printf("port=%u\n", weft_address_port(&server_address));
    fflush(stdout);
    if (my->size)
        WEFT_CHECK(weft_task_detach(weft_spawn(run_cpu_bound_task(my->size))));
    WEFT_TRY(accept_all(weft_take(my->listener)));
    WEFT_RETURN(0);
}
WEFT_END

weft_future(uint64_t) bench_serve_saturated(uint64_t size)
{
    return while_saturated(bench_serve(size));
}
