/*
 * kv-server PORT [IDLE_SECONDS] is a small Redis on 127.0.0.1. Start reading here: this file is all
 * of its concurrency, but for outbox.c.
 *
 * Each client is one task, in which reading and writing run concurrently.
 */
#include "commands.h"
#include "reply.h"
#include "store.h"

#include <stdio.h>
#include <string.h>
#include <sysexits.h>

constexpr int DEFAULT_IDLE_SECONDS = 300;

/* Takes requests from `input`, and runs them. Returns 0 when the outbox is full, -EAGAIN when it
 * needs more input, or the error that ends the conversation. */
static int run_requests(struct subscriber *client, struct request *request, weft_bytes *input)
{
    int status = 0;
    while (status == 0 && !outbox_is_full(client->outbox) &&
           (status = request_parse(request, input)) == 0) {
        status = request->count ? command_run(client, request) : 0;
        request_clear(request);
    }
    if (status == -EPROTO)
        reply_error(client->outbox, "Protocol error: %s", request->error_message);
    return status;
}

/* Some clients send all their requests before they read a reply, so reading must never stop. */
static WEFT_ASYNC(void, read_ahead, ((weft_stream *, stream)), weft_bytes input;)
{
    WEFT_TRY(my->input, weft_peek(my->stream, MAX_REQUEST));
    WEFT_TRY(my->input.size < MAX_REQUEST ? weft_pending(void) : weft_failed(void, -ENOBUFS));
}
WEFT_END

static WEFT_ASYNC(void, read_requests,
                  ((weft_stream *, stream), (struct outbox *, outbox), (struct idle *, idle)),
                  ((struct request, request, request_free),
                   (struct subscriber, client, topics_leave)),
                  weft_bytes input, rest; size_t needed; int status;)
{
    my->client.outbox = my->outbox;
    while (my->status == 0 || my->status == -EAGAIN) {
        if (my->status == 0 && outbox_is_full(my->outbox))
            WEFT_TRY(
                weft_select(weft_notify_wait(&my->outbox->has_capacity), read_ahead(my->stream)));
        my->needed = my->status == -EAGAIN ? my->rest.size + 1 : 0;
        WEFT_TRY(my->input, weft_peek(my->stream, my->needed));
        if (my->input.size < my->needed)
            break; /* the client has sent all that it will */

        my->rest = my->input;
        my->status = run_requests(&my->client, &my->request, &my->rest);
        WEFT_CHECK(weft_stream_consume(my->stream, my->input.size - my->rest.size));
        if (my->client.count)
            my->idle->limit = INT64_MAX; /* a subscriber may well be silent */
        idle_restart(my->idle);
    }
    outbox_finish(my->outbox);
}
WEFT_END

static WEFT_ASYNC(void, serve_connection,
                  ((weft_stream *, stream), (struct outbox *, outbox), (struct idle *, idle)))
{
    WEFT_TRY(weft_try_join(read_requests(my->stream, my->outbox, my->idle),
                           outbox_send(my->outbox, my->stream, my->idle)));
    weft_timer_reset(&my->idle->timer, weft_after(WEFT_SECONDS(5)));
    WEFT_TRY(weft_linger(my->stream)); /* or a reset might lose the last replies */
}
WEFT_END

static WEFT_ASYNC(void, serve_client,
                  ((weft_stream *, stream, weft_stream_close), (weft_duration, idle_limit)),
                  ((struct outbox, outbox, outbox_free)),
                  struct idle idle;)
{
    my->idle.limit = my->idle_limit;
    idle_restart(&my->idle);
    WEFT_TRY(weft_select(serve_connection(my->stream, &my->outbox, &my->idle),
                         weft_timer_wait(&my->idle.timer),
                         weft_notify_wait(&my->outbox.has_overflowed)));
}
WEFT_END

static WEFT_ASYNC(void, expire_keys, (), weft_interval interval;)
{
    my->interval.period = WEFT_MILLISECONDS(100);
    for (;;) {
        WEFT_TRY(weft_interval_tick(&my->interval));
        store_sweep();
    }
}
WEFT_END

static WEFT_ASYNC(void, serve, ((uint16_t, port), (weft_duration, idle_limit)),
                  ((weft_listener *, listener, weft_listener_close)),
                  weft_address address; weft_scope tasks; weft_stream *stream; int status;)
{
    WEFT_CHECK(weft_address_ip(&my->address, "127.0.0.1", my->port));
    WEFT_CHECK(weft_listen(&my->listener, &my->address,
                           &(weft_socket_options){.keep_alive = WEFT_SECONDS(300)}));
    WEFT_CHECK(weft_address_local(&my->address, weft_listener_fd(my->listener)));
    printf("listening on %s\n", weft_address_format(&my->address).text);
    WEFT_CHECK(weft_status_of(fflush(stdout)));

    WEFT_SCOPE(&my->tasks, .supervise = true); /* so that an error ends only its own client */
    WEFT_CHECK(weft_scope_spawn(&my->tasks, expire_keys()));
    for (;;) {
        WEFT_AWAIT(my->status, my->stream, weft_accept(my->listener));
        if (my->status == 0)
            weft_scope_spawn(&my->tasks, serve_client(my->stream, my->idle_limit));
        else
            fprintf(stderr, "kv-server: accept: %s\n", strerror(-my->status));
    }
}
WEFT_END

static bool parse_argument(const char *text, int64_t min, int64_t max, int64_t *number)
{
    return parse_integer(text, strlen(text), number) && *number >= min && *number <= max;
}

static WEFT_ASYNC(int, kv_server, ((int, argc), (char **, argv)), int64_t port, idle_seconds;)
{
    my->idle_seconds = DEFAULT_IDLE_SECONDS;
    if (my->argc < 2 || my->argc > 3 || !parse_argument(my->argv[1], 0, UINT16_MAX, &my->port) ||
        (my->argc == 3 && !parse_argument(my->argv[2], 1, INT64_MAX, &my->idle_seconds))) {
        fputs("usage: kv-server PORT [IDLE_SECONDS]\n", stderr);
        WEFT_RETURN(EX_USAGE);
    }
    WEFT_CHECK(store_init());
    WEFT_TRY(serve((uint16_t)my->port, WEFT_SECONDS(my->idle_seconds)));
    WEFT_RETURN(0);
}
WEFT_END

WEFT_MAIN(kv_server(argc, argv))
