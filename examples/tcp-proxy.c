/*
 * tcp-proxy PORT HOST UPSTREAM_PORT passes connections to 127.0.0.1:PORT on to the host. On SIGTERM
 * or SIGINT it stops accepting, gives the open ones 5 seconds, and exits.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <weft/weft.h>

struct upstream {
    const char *host;
    uint16_t port;
};

static WEFT_ASYNC(void, relay, ((weft_stream *, client, weft_stream_close), (struct upstream, to)),
                  ((weft_stream *, server, weft_stream_close)),
                  weft_retry retry; int status;)
{
    my->retry.attempts = 6; /* over 2 to 3 seconds */
    WEFT_RETRY(&my->retry, my->server,
               weft_timeout(weft_connect_host(my->to.host, my->to.port), WEFT_SECONDS(10)));
    WEFT_AWAIT(my->status, weft_copy_both(my->client, my->server));
    if (my->status == -EPIPE || my->status == -ECONNRESET) {
        /* One side is gone. A close with input unread could lose its last bytes to the other. */
        WEFT_AWAIT(weft_timeout(
            weft_join(weft_ignore(weft_linger(my->client)), weft_ignore(weft_linger(my->server))),
            WEFT_SECONDS(5)));
    }
    WEFT_CHECK(my->status);
}
WEFT_END

static void report(void *what, int error)
{
    fprintf(stderr, "tcp-proxy: %s: %s\n", (const char *)what,
            error == -ENOENT ? "Unknown host" : strerror(-error));
}

static WEFT_ASYNC(void, accept_all,
                  ((weft_listener *, listener, weft_listener_close), (weft_scope *, relays),
                   (struct upstream, to)),
                  weft_stream *client; int status;)
{
    for (;;) {
        WEFT_AWAIT(my->status, my->client, weft_accept(my->listener));
        if (my->status == 0)
            weft_scope_spawn(my->relays, relay(my->client, my->to));
        else
            report("accept", my->status);
    }
}
WEFT_END

static WEFT_ASYNC(void, proxy, ((uint16_t, port), (struct upstream, to)),
                  ((weft_signals *, stop, weft_signals_close),
                   (weft_listener *, listener, weft_listener_close)),
                  weft_address address; weft_scope relays; weft_slot(int) signal;)
{
    WEFT_CHECK(weft_signals_open(&my->stop, (int[]){SIGTERM, SIGINT}, 2));
    WEFT_CHECK(weft_address_ip(&my->address, "127.0.0.1", my->port));
    WEFT_CHECK(weft_listen(&my->listener, &my->address));
    WEFT_CHECK(weft_address_local(&my->address, weft_listener_fd(my->listener)));
    printf("listening on %s\n", weft_address_format(&my->address).text);
    fflush(stdout);

    WEFT_SCOPE(&my->relays, .supervise = true, .on_error = report, .user = (void *)my->to.host);
    WEFT_TRY(weft_select(accept_all(weft_take(my->listener), &my->relays, my->to),
                         weft_into(&my->signal, weft_signals_next(my->stop))));
    /* Leaving the scope cancels those that are left. */
    WEFT_TRY(weft_select(weft_scope_join(&my->relays), weft_sleep(WEFT_SECONDS(5))));
}
WEFT_END

static bool parse_port(const char *text, uint16_t *port)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    *port = (uint16_t)number;
    return isdigit((unsigned char)*text) && !*end && number <= UINT16_MAX;
}

static WEFT_ASYNC(int, tcp_proxy, ((int, argc), (char **, argv)),
                  uint16_t port; struct upstream to;)
{
    if (my->argc != 4 || !parse_port(my->argv[1], &my->port) || !*my->argv[2] ||
        !parse_port(my->argv[3], &my->to.port)) {
        fputs("usage: tcp-proxy PORT HOST UPSTREAM_PORT\n", stderr);
        WEFT_RETURN(EX_USAGE);
    }
    my->to.host = my->argv[2];
    WEFT_TRY(proxy(my->port, my->to));
    WEFT_RETURN(EXIT_SUCCESS);
}
WEFT_END

WEFT_MAIN(tcp_proxy(argc, argv))
