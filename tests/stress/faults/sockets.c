/* TCP, UDP and Unix sockets, addresses and names. */
#include "descriptors.h"
#include "streams.h"
#include "sweep.h"

/* Closing with a reset leaves no port in TIME_WAIT. */
static const weft_socket_options reset_options = {.reset_on_close = true,
                                                  .keep_alive = WEFT_SECONDS(60)};

#define OWNED_LISTENER (weft_listener *, listener, weft_listener_close)

static int open_listener(weft_listener **listener, weft_address *address)
{
    int status = weft_listen(listener, address, &reset_options);
    EXPECT_EQUAL(!*listener, status < 0);
    return status < 0 ? status : weft_address_local(address, weft_listener_fd(*listener));
}

/* An error must not lose a connection or any data. */
static WEFT_ASYNC(void, answer_request, ((weft_listener *, listener), (weft_stream **, connection)),
                  weft_contents request; int status;)
{
    WEFT_TRY(*my->connection, weft_accept(my->listener));
    AWAIT_WITH_RETRY(my->request, weft_read_to_end(*my->connection, 100));
    EXPECT(strcmp(my->request.data, "ping") == 0);
    weft_contents_free(&my->request);
    WEFT_TRY(weft_hung_up(*my->connection));
    AWAIT_WITH_RETRY(weft_write(*my->connection, "!", 1));
}
WEFT_END

static WEFT_ASYNC(void, send_request, ((const weft_address *, address), (weft_stream **, connection)),
                  weft_address peer; struct iovec parts[2]; char reply; int status;)
{
    WEFT_TRY(*my->connection, weft_connect(my->address, &reset_options));
    WEFT_CHECK(weft_address_peer(&my->peer, weft_stream_fd(*my->connection)));
    EXPECT_EQUAL(weft_address_port(&my->peer), weft_address_port(my->address));
    my->parts[0] = (struct iovec){"pi", 2};
    my->parts[1] = (struct iovec){"ng", 2};
    AWAIT_WITH_RETRY(weft_writev_all(*my->connection, my->parts, 2));
    AWAIT_WITH_RETRY(weft_half_close(*my->connection));
    AWAIT_WITH_RETRY(weft_read_exact(*my->connection, &my->reply, 1));
    EXPECT_EQUAL(my->reply, '!');
}
WEFT_END

static WEFT_ASYNC(void, exchange_messages, ((weft_address, address)),
                  (OWNED_LISTENER, OWNED_STREAM(client), OWNED_STREAM(server)))
{
    WEFT_CHECK(open_listener(&my->listener, &my->address));
    WEFT_TRY(weft_try_join(answer_request(my->listener, &my->server),
                           send_request(&my->address, &my->client)));
}
WEFT_END

static weft_future(void) exchange_over_tcp(void)
{
    return exchange_messages(parse_address("127.0.0.1:0"));
}
SWEEP(exchange_over_tcp, NO_SECONDARY_ERRORS)

static weft_future(void) exchange_over_unix(void)
{
    return exchange_messages(make_unique_unix_address());
}
SWEEP(exchange_over_unix, NO_SECONDARY_ERRORS)

/* The connection stays in the backlog while accept fails for lack of resources. */
static WEFT_ASYNC(void, retry_accept, (), (OWNED_LISTENER, OWNED_STREAM(client)),
                  weft_address address; int status;)
{
    suspend_faults();
    my->address = make_unique_unix_address();
    EXPECT_OK(open_listener(&my->listener, &my->address));
    WEFT_TRY(my->client, weft_connect(&my->address));
    resume_faults();
    AWAIT_WITH_RETRY(weft_accept(my->listener));
}
WEFT_END
SWEEP(retry_accept, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, exchange_over_udp, (),
                  ((weft_datagram *, server, weft_datagram_close),
                   (weft_datagram *, client, weft_datagram_close)),
                  weft_address address; weft_slot(size_t) received; char text[8];)
{
    my->address = parse_address("127.0.0.1:0");
    WEFT_CHECK(weft_datagram_open(&my->server, &my->address, nullptr));
    WEFT_CHECK(weft_address_local(&my->address, weft_datagram_fd(my->server)));
    WEFT_CHECK(weft_datagram_open(&my->client, nullptr, &my->address));
    WEFT_TRY(weft_try_join(
        weft_into(&my->received, weft_datagram_recv(my->server, my->text, sizeof my->text)),
        weft_datagram_send(my->client, "ping", 4)));
    EXPECT(my->received.value == 4 && strcmp(my->text, "ping") == 0);
}
WEFT_END
SWEEP(exchange_over_udp, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, adopt_sockets, (),
                  (OWNED_LISTENER, (weft_datagram *, socket, weft_datagram_close),
                   OWNED_STREAM(connection)),
                  weft_address address; int fd;)
{
    my->address = make_unique_unix_address();
    WEFT_CHECK(open_listener(&my->listener, &my->address));
    my->fd = weft_listener_take_fd(weft_take(my->listener));
    WEFT_CHECK(close_on_error(my->fd, weft_listener_adopt(&my->listener, my->fd)));
    my->fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    WEFT_CHECK(close_on_error(my->fd, weft_datagram_adopt(&my->socket, my->fd)));
    WEFT_TRY(my->connection, weft_connect(&my->address));
    my->fd = weft_stream_take_fd(weft_take(my->connection));
    WEFT_CHECK(close_on_error(my->fd, weft_stream_adopt(&my->connection, my->fd)));
    WEFT_TRY(weft_half_close(my->connection)); /* fails unless it was adopted as a socket */
}
WEFT_END
SWEEP(adopt_sockets, NO_SECONDARY_ERRORS)

static WEFT_ASYNC(void, resolve_names, (),
                  ((weft_addresses *, addresses, weft_addresses_free)),
                  weft_address address; weft_address_text formatted;)
{
    WEFT_CHECK(weft_address_parse(&my->address, "[::1%lo]:80"));
    my->formatted = weft_address_format(&my->address);
    EXPECT(!strcmp(my->formatted.text, "[::1%lo]:80") || !strcmp(my->formatted.text, "[::1%1]:80"));
    WEFT_TRY(my->addresses, weft_resolve("localhost", 80));
    EXPECT_EQUAL(weft_address_port(my->addresses->items), 80);
}
WEFT_END
SWEEP(resolve_names, NO_SECONDARY_ERRORS)

static int resolve_to_two_addresses(void *, const char *, weft_addresses *addresses)
{
    addresses->items[addresses->count++] = parse_address("127.0.0.1:0");
    addresses->items[addresses->count++] = parse_address("127.0.0.1:0");
    return 0;
}

static WEFT_ASYNC(void, connect_by_name, (), (OWNED_LISTENER), weft_address address;)
{
    my->address = parse_address("127.0.0.1:0");
    WEFT_CHECK(open_listener(&my->listener, &my->address));
    WEFT_TRY(weft_connect_host("twice.invalid", weft_address_port(&my->address), &reset_options));
}
WEFT_END

static int race_addresses(weft_config config)
{
    config.resolve = resolve_to_two_addresses;
    return run_on_new_runtime(config, connect_by_name);
}
SWEEP_FUNCTION(race_addresses, NO_SECONDARY_ERRORS)
