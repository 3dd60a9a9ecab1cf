/* chat-server PORT: a line-based chat on 127.0.0.1, with /name NAME, /join ROOM and /quit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "client.h"

constexpr int MAX_CLIENTS = 1000;

static struct chat chat = {
    .limits = {.line_size = 1024,
               .outbox_lines = 1024,
               .drain_time = WEFT_SECONDS(2),
               .burst_lines = 20,
               .line_cost = WEFT_MILLISECONDS(100),
               .idle_time = WEFT_SECONDS(300),
               .grace_time = WEFT_SECONDS(2)},
    .rooms = ROOMS_INIT,
};

static WEFT_ASYNC(void, accept_clients, ((weft_listener *, listener, weft_listener_close)),
                  weft_scope clients; weft_stream *stream; unsigned count; int status;)
{
    WEFT_SCOPE(&my->clients, .supervise = true, .limit = MAX_CLIENTS);
    for (;;) {
        WEFT_TRY(weft_scope_room(&my->clients));
        WEFT_AWAIT(my->status, my->stream, weft_accept(my->listener));
        if (my->status < 0)
            fprintf(stderr, "accept: %s\n", strerror(-my->status));
        else
            weft_scope_spawn(&my->clients, serve_client(&chat, my->stream, ++my->count));
    }
}
WEFT_END

static bool parse_port(uint16_t *port, const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    *port = (uint16_t)number;
    return end != text && !*end && number == *port;
}

static WEFT_ASYNC(int, run, ((int, argc), (char **, argv)),
                  ((weft_signals *, signals, weft_signals_close),
                   (weft_listener *, listener, weft_listener_close)),
                  uint16_t port; weft_address address; )
{
    if (my->argc != 2 || !parse_port(&my->port, my->argv[1])) {
        fputs("usage: chat-server PORT\n", stderr);
        WEFT_RETURN(EX_USAGE);
    }
    /* First, because whoever reads the address may signal us at once. */
    WEFT_CHECK(weft_signals_open(&my->signals, (int[]){SIGINT, SIGTERM}, 2));
    WEFT_CHECK(weft_address_ip(&my->address, "127.0.0.1", my->port));
    WEFT_CHECK(weft_listen(&my->listener, &my->address));
    WEFT_CHECK(weft_address_local(&my->address, weft_listener_fd(my->listener)));
    printf("listening on %s\n", weft_address_format(&my->address).text);
    WEFT_CHECK(weft_status_of(fflush(stdout)));

    /* A signal cancels the loop, and its scope then cancels each client and waits for it. */
    WEFT_TRY(weft_select(accept_clients(weft_take(my->listener)),
                         weft_ignore(weft_signals_next(my->signals))));
    WEFT_RETURN(0);
}
WEFT_END

WEFT_MAIN(run(argc, argv))
