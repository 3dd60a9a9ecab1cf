/* tls-server ADDRESS CERTIFICATE KEY echoes over TLS, until a client sends the line "bye". */
#include "tls.h"

#include <openssl/err.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>

constexpr int MAX_LINE_SIZE = 1 << 20;
constexpr int MAX_CLIENTS = 1000;
constexpr weft_duration HANDSHAKE_TIMEOUT = WEFT_SECONDS(10);
constexpr weft_duration LINE_TIMEOUT = WEFT_SECONDS(300);
constexpr weft_duration CLOSE_TIMEOUT = WEFT_SECONDS(10);

/* Gives false once the client has finished. */
static WEFT_ASYNC(bool, echo_line, ((weft_stream *, client)), weft_bytes line; int status;)
{
    WEFT_AWAIT(my->status, my->line, weft_read_line(my->client, MAX_LINE_SIZE));
    if (my->status == -ENODATA || (my->status == 0 && strcmp(my->line.data, "bye") == 0))
        WEFT_RETURN(false);
    WEFT_CHECK(my->status);
    my->line.data[my->line.size] = '\n';
    WEFT_TRY(weft_write_all(my->client, my->line.data, my->line.size + 1));
    WEFT_TRY(weft_flush(my->client));
    WEFT_RETURN(true);
}
WEFT_END

/* All output is flushed explicitly, so `client` has bytes to discard only after an error. */
static WEFT_ASYNC(void, serve_client,
                  ((SSL_CTX *, context), (weft_stream *, socket, weft_stream_close)),
                  ((weft_stream *, client, weft_stream_abort)),
                  bool has_more;)
{
    WEFT_TRY(my->client, weft_timeout(tls_accept(my->context, weft_stream_clone(my->socket)),
                                      HANDSHAKE_TIMEOUT));
    do
        WEFT_TRY(my->has_more, weft_timeout(echo_line(my->client), LINE_TIMEOUT));
    while (my->has_more);
    WEFT_TRY(weft_timeout(weft_half_close(my->client), CLOSE_TIMEOUT));
}
WEFT_FINALLY
{
    /* Closing with unread input resets the connection, which can lose the last lines or an alert.
     */
    WEFT_AWAIT(weft_timeout(weft_linger(my->socket), CLOSE_TIMEOUT));
}
WEFT_END

static void report(void *what, int error)
{
    fprintf(stderr, "tls-server: %s: %s\n", (const char *)what, strerror(-error));
}

static WEFT_ASYNC(int, serve, ((int, argc), (char **, argv)),
                  ((SSL_CTX *, context, SSL_CTX_free),
                   (weft_listener *, listener, weft_listener_close)),
                  weft_address address; weft_scope clients; weft_stream *socket; int status;)
{
    if (my->argc != 4 || weft_address_parse(&my->address, my->argv[1]) < 0) {
        fputs("usage: tls-server ADDRESS CERTIFICATE KEY\n", stderr);
        WEFT_RETURN(EX_USAGE);
    }
    my->context = SSL_CTX_new(TLS_server_method());
    if (!my->context || !SSL_CTX_use_certificate_chain_file(my->context, my->argv[2]) ||
        !SSL_CTX_use_PrivateKey_file(my->context, my->argv[3], SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(my->context)) {
        ERR_print_errors_fp(stderr);
        WEFT_RETURN(EX_CONFIG);
    }
    SSL_CTX_set_options(my->context,
                        SSL_OP_NO_RENEGOTIATION); /* so that a write never has to read */
    WEFT_CHECK(weft_listen(&my->listener, &my->address));
    WEFT_CHECK(weft_address_local(&my->address, weft_listener_fd(my->listener)));
    printf("listening on %s\n", weft_address_format(&my->address).text);
    WEFT_CHECK(weft_status_of(fflush(stdout)));

    WEFT_SCOPE(&my->clients, .supervise = true, .limit = MAX_CLIENTS, .on_error = report,
               .user = "client");
    for (;;) {
        WEFT_TRY(weft_scope_room(&my->clients));
        WEFT_AWAIT(my->status, my->socket, weft_accept(my->listener));
        if (my->status == 0)
            weft_scope_spawn(&my->clients, serve_client(my->context, my->socket));
        else
            report("accept", my->status);
    }
}
WEFT_END

WEFT_MAIN(serve(argc, argv))
