/*
 * `echo` and `serve` on libuv, in its usual form for several cores: a loop on each thread, each
 * with its own listener on the one port.
 */
#include "bare.h"
#include "libuv_system.h"

#include <semaphore.h>
#include <uv.h>

struct loop {
    uv_loop_t uv;
    uv_thread_t thread;
    uv_tcp_t listener;
    uv_timer_t cpu_task_timer;
    char buffer[SERVER_BUFFER_SIZE]; /* one serves all its connections */
};

struct client {
    alignas(128) uv_tcp_t tcp;
    uv_connect_t connecting;
    uint64_t requested, done;
    size_t received;
};

static uint64_t workers, size;
static sem_t finished;

#define UV_MUST(call) must(-(errno = -(call)), #call)

static void lend_buffer(uv_handle_t *handle, size_t, uv_buf_t *buffer)
{
    *buffer = uv_buf_init(((struct loop *)handle->loop)->buffer, SERVER_BUFFER_SIZE);
}

/* These workloads never fill a socket, so nothing needs queueing. */
static void write_now(uv_stream_t *stream, char *data, size_t length)
{
    if (uv_try_write(stream, &(uv_buf_t){data, length}, 1) != (int)length)
        errx(EXIT_FAILURE, "a write did not end at once");
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void echo_back(uv_stream_t *connection, ssize_t count, const uv_buf_t *buffer)
{
    if (count < 0)
        uv_close((uv_handle_t *)connection, free_handle);
    else if (count)
        write_now(connection, buffer->base, (size_t)count);
}

static void on_connection(uv_stream_t *listener, int status)
{
    UV_MUST(status);
    uv_tcp_t *connection = malloc(sizeof *connection);
    UV_MUST(connection ? uv_tcp_init(listener->loop, connection) : UV_ENOMEM);
    UV_MUST(uv_accept(listener, (uv_stream_t *)connection));
    UV_MUST(uv_read_start((uv_stream_t *)connection, lend_buffer, echo_back));
}

static void ask(struct client *client)
{
    static char message[MESSAGE_SIZE];
    client->received = 0;
    if (client->done < client->requested)
        write_now((uv_stream_t *)client, message, sizeof message);
    else
        sem_post(&finished);
}

static void on_reply(uv_stream_t *stream, ssize_t count, const uv_buf_t *)
{
    struct client *client = (struct client *)stream;
    UV_MUST(count < 0 ? (int)count : 0);
    if (count && (client->received += (size_t)count) == MESSAGE_SIZE) {
        client->done++;
        ask(client);
    }
}

static void on_connected(uv_connect_t *connecting, int status)
{
    UV_MUST(status);
    UV_MUST(uv_read_start(connecting->handle, lend_buffer, on_reply));
    ask((struct client *)connecting->handle);
}

static void run_cpu_bound_task(uv_timer_t *timer)
{
    for (int64_t end = now() + (int64_t)size * 1000000; now() < end;) {
    }
    uv_update_time(timer->loop);
    uv_timer_start(timer, run_cpu_bound_task, CPU_TASK_SLEEP_MILLISECONDS, 0);
}

static void run_loop(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
}

int main(int argc, char **argv)
{
    static struct loop loops[MAX_THREADS];
    static struct client clients[ECHO_CLIENTS];
    if (!parse_workload(argc, argv, &workers, &size))
        return EX_USAGE;
    bool only_serves = strcmp(argv[1], "serve") == 0;
    if (!only_serves && strcmp(argv[1], "echo") != 0)
        return run_system_workload(argv[1], size);
    sem_init(&finished, 0, 0);
    for (uint64_t i = 0; i < workers; i++)
        UV_MUST(uv_loop_init(&loops[i].uv));

    int64_t start = now();
    struct sockaddr_in address = loopback(0);
    for (struct loop *loop = loops; loop < loops + workers; loop++) {
        UV_MUST(uv_tcp_init(&loop->uv, &loop->listener));
        UV_MUST(uv_tcp_open(&loop->listener, listen_on(&address)));
        UV_MUST(uv_listen((uv_stream_t *)&loop->listener, SOMAXCONN, on_connection));
    }
    for (uint64_t i = 0; !only_serves && i < ECHO_CLIENTS; i++) {
        clients[i].requested = (size + i) / ECHO_CLIENTS;
        UV_MUST(uv_tcp_init(&loops[i % workers].uv, &clients[i].tcp));
        UV_MUST(uv_tcp_nodelay(&clients[i].tcp, true));
        UV_MUST(uv_tcp_connect(&clients[i].connecting, &clients[i].tcp, (struct sockaddr *)&address,
                               on_connected));
    }
    if (only_serves && size) {
        UV_MUST(uv_timer_init(&loops->uv, &loops->cpu_task_timer));
        UV_MUST(uv_timer_start(&loops->cpu_task_timer, run_cpu_bound_task,
                               CPU_TASK_SLEEP_MILLISECONDS, 0));
    }
    if (only_serves) {
        printf("port=%u\n", ntohs(address.sin_port));
        fflush(stdout);
    }
    for (uint64_t i = 0; i < workers; i++)
        UV_MUST(uv_thread_create(&loops[i].thread, run_loop, &loops[i].uv));

    uint64_t done = 0;
    for (int i = 0; i < ECHO_CLIENTS; i++)
        MUST(sem_wait(&finished));
    for (int i = 0; i < ECHO_CLIENTS; i++)
        done += clients[i].done;
    report(now() - start, done);
    return EXIT_SUCCESS;
}
