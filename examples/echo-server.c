/* echo-server ADDRESS, such as 127.0.0.1:7000 or unix:/tmp/echo, sends back whatever it is sent. */
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <weft/weft.h>

constexpr weft_duration IDLE_TIMEOUT = WEFT_SECONDS(30);

static WEFT_ASYNC(void, echo, ((weft_stream *, connection, weft_stream_close)),
                  char buffer[4096]; size_t size;)
{
    for (;;) {
        WEFT_TRY(my->size, weft_timeout(weft_read(my->connection, my->buffer, sizeof my->buffer),
                                        IDLE_TIMEOUT));
        if (my->size == 0)
            WEFT_RETURN();
        WEFT_TRY(weft_timeout(weft_write_all(my->connection, my->buffer, my->size), IDLE_TIMEOUT));
    }
}
WEFT_END

static WEFT_ASYNC(int, serve, ((const char *, text)),
                  ((weft_listener *, listener, weft_listener_close)),
                  weft_address address; weft_stream *connection; int status;)
{
    if (weft_address_parse(&my->address, my->text) < 0) {
        fputs("usage: echo-server ADDRESS, such as 127.0.0.1:7000\n", stderr);
        WEFT_RETURN(EX_USAGE);
    }
    WEFT_CHECK(weft_listen(&my->listener, &my->address));
    WEFT_CHECK(weft_address_local(&my->address, weft_listener_fd(my->listener)));
    printf("listening on %s\n", weft_address_format(&my->address).text);
    WEFT_CHECK(weft_status_of(fflush(stdout)));

    for (;;) {
        WEFT_AWAIT(my->status, my->connection, weft_accept(my->listener));
        if (my->status == 0)
            weft_task_detach(weft_spawn(echo(my->connection)));
        else
            fprintf(stderr, "echo-server: accept: %s\n", strerror(-my->status));
    }
}
WEFT_END

WEFT_MAIN(serve(argc == 2 ? argv[1] : ""))
