/* Listening and connecting. */
#include "streams.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static int get_option(int fd, int level, int name)
{
    int value = -1;
    ASSERT_OK(getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}));
    return value;
}

TEST_RUNTIMES(both_ends_report_their_addresses_and_options)
{
    const weft_socket_options options = {
        .keep_alive = WEFT_MILLISECONDS(7500), .hop_limit = 9, .send_buffer = 50000};
    weft_address address = parse_address("127.0.0.1:0"), from = parse_address("127.0.0.2:0"), peer,
                 local;
    weft_listener *listener = open_listener_at(&address, &options);
    weft_stream *client, *server;
    ASSERT_OK(weft_block_on(
        runtime, weft_connect(&address, &(weft_socket_options){.nagle = true, .from = &from}),
        &client));
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener, &peer), &server));

    ASSERT_OK(weft_address_local(&local, weft_stream_fd(client)));
    ck_assert_mem_eq(&local, &peer, sizeof peer);
    ck_assert(!strncmp(weft_address_format(&peer).text, "127.0.0.2:", 10));
    ASSERT_OK(weft_address_peer(&peer, weft_stream_fd(client)));
    ck_assert_mem_eq(&address, &peer, sizeof peer);

    int fd = weft_stream_fd(server);
    ck_assert(get_option(fd, IPPROTO_TCP, TCP_NODELAY) && get_option(fd, SOL_SOCKET, SO_KEEPALIVE));
    ck_assert(get_option(fd, IPPROTO_TCP, TCP_KEEPIDLE) == 8 &&
              get_option(fd, IPPROTO_IP, IP_TTL) == 9);
    ck_assert_int_eq(get_option(fd, SOL_SOCKET, SO_SNDBUF), 100000);
    ck_assert(!get_option(weft_stream_fd(client), IPPROTO_TCP, TCP_NODELAY));
    ck_assert(fcntl(fd, F_GETFD) & fcntl(weft_stream_fd(client), F_GETFD) &
              fcntl(weft_listener_fd(listener), F_GETFD) & FD_CLOEXEC);

    weft_stream_close(server); /* first, so that the port is left in TIME_WAIT */
    weft_stream_close(client);
    weft_listener_close(listener);
    weft_listener_close(open_listener_at(&address, nullptr));
}

TEST_ROUNDS(keep_alive_probes_are_a_fifth_of_the_idle_time_apart_within_limits, 4)
{
    static const struct {
        int idle_seconds, interval_seconds;
    } expected[] = {{1, 1}, {11, 3}, {300, 60}, {1800, 75}};
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(
        &address, &(weft_socket_options){.keep_alive = WEFT_SECONDS(expected[round].idle_seconds)});
    weft_runtime *runtime = new_runtime(0);
    int client = connect_blocking(&address);
    weft_stream *server;
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener), &server));
    int fd = weft_stream_fd(server);
    ck_assert_int_eq(get_option(fd, IPPROTO_TCP, TCP_KEEPIDLE), expected[round].idle_seconds);
    ck_assert_int_eq(get_option(fd, IPPROTO_TCP, TCP_KEEPINTVL), expected[round].interval_seconds);
    ck_assert_int_eq(get_option(fd, IPPROTO_TCP, TCP_KEEPCNT), 5);
    close(client);
    weft_stream_close(server);
    weft_listener_close(listener);
    weft_runtime_destroy(runtime);
}

TEST_RUNTIMES(no_socket_takes_the_descriptor_of_a_closed_standard_stream)
{
    int saved_stdin = dup(STDIN_FILENO);
    ck_assert_int_ge(saved_stdin, 0);
    ASSERT_OK(close(STDIN_FILENO));
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    weft_stream *client, *server;
    ASSERT_OK(weft_block_on(runtime, weft_connect(&address), &client));
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener), &server));
    weft_datagram *datagram;
    ASSERT_OK(weft_datagram_open(&datagram, nullptr, &address));
    ck_assert_int_eq(fcntl(STDIN_FILENO, F_GETFD), -1);
    send_text(runtime, client, "x");
    expect_text(runtime, server, "x");

    weft_datagram_close(datagram);
    weft_stream_close(client);
    weft_stream_close(server);
    weft_listener_close(listener);
    ck_assert_int_eq(dup2(saved_stdin, STDIN_FILENO), STDIN_FILENO);
    close(saved_stdin);
}

TEST(port_sharing_is_opt_in_and_invalid_options_are_rejected)
{
    const weft_socket_options shared = {.reuse_port = true};
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *first = open_listener_at(&address, &shared), *second = first;
    ASSERT_STATUS(weft_listen(&second, &address), -EADDRINUSE);
    ck_assert_ptr_null(second);
    weft_listener_close(open_listener_at(&address, &shared));
    weft_listener_close(first);

    ASSERT_STATUS(weft_listen(&second, &address, &(weft_socket_options){.backlog = -1}), -EINVAL);
    ASSERT_STATUS(weft_listen(&second, &address, &(weft_socket_options){.hop_limit = 999}),
                  -EINVAL);
    ASSERT_STATUS(
        weft_wait(weft_connect(&address, &(weft_socket_options){.keep_alive = -1}), nullptr),
        -EINVAL);
    ASSERT_STATUS(weft_listen(&second, &(weft_address){0}), -EAFNOSUPPORT);
}

TEST_ROUNDS(an_ipv6_listener_serves_ipv4_unless_ipv6_only, 2)
{
    weft_address address = parse_address("[::ffff:127.0.0.1]:0");
    weft_listener *listener;
    ASSERT_STATUS(weft_listen(&listener, &address, &(weft_socket_options){.ipv6_only = round}),
                  round ? -EINVAL : 0);
    weft_listener_close(listener);
}

TEST_RUNTIMES(refused_connections_are_errors)
{
    weft_address address = parse_address("127.0.0.1:0");
    int non_listening = open_blocking_socket(AF_INET); /* reserves the port */
    ASSERT_OK(bind(non_listening, &address.any, address.size));
    ASSERT_OK(weft_address_local(&address, non_listening));
    ASSERT_STATUS(weft_block_on(runtime, weft_connect(&address), nullptr), -ECONNREFUSED);
    close(non_listening);
    address = make_unique_unix_address();
    ASSERT_STATUS(weft_block_on(runtime, weft_connect(&address), nullptr), -ECONNREFUSED);
    address = parse_address("unix:/nonexistent/socket");
    ASSERT_STATUS(weft_block_on(runtime, weft_connect(&address), nullptr), -ENOENT);
}

TEST_ROUNDS(connect_does_not_succeed_while_the_backlog_is_full, 2)
{
    weft_runtime *runtime = new_runtime(1);
    weft_address address = round ? parse_address("127.0.0.1:0") : make_unique_unix_address();
    weft_listener *listener = open_listener_at(&address, &(weft_socket_options){.backlog = 1});
    int queued[] = {connect_blocking(&address), connect_blocking(&address)};
    ASSERT_STATUS(weft_block_on(runtime,
                                weft_timeout(weft_connect(&address), WEFT_MILLISECONDS(20)),
                                nullptr),
                  round ? -ETIMEDOUT : -EAGAIN);
    if (round) { /* TCP retransmits the SYN, which is then refused */
        struct probe connecting;
        ASSERT_PENDING(PROBE_ON(runtime, &connecting, weft_connect(&address), nullptr));
        weft_listener_close(weft_take(listener));
        ASSERT_STATUS(probe_finish(&connecting, nullptr), -ECONNREFUSED);
    }
    close(queued[0]);
    close(queued[1]);
    weft_listener_close(listener);
    weft_runtime_destroy(runtime);
}

TEST_RUNTIMES(a_reset_is_an_error_to_a_waiting_reader)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    weft_stream *client, *server;
    ASSERT_OK(weft_block_on(
        runtime, weft_connect(&address, &(weft_socket_options){.reset_on_close = true}), &client));
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener), &server));
    weft_future(weft_bytes) read = weft_spawn_on(runtime, weft_peek(server, 1));
    ASSERT_OK(weft_block_on(runtime, weft_sleep(1000000), nullptr));
    weft_stream_close(client);
    ASSERT_STATUS(weft_block_on(runtime, read, nullptr), -ECONNRESET);
    ASSERT_STATUS(weft_block_on(runtime, weft_write_all(server, "x", 1), nullptr), -EPIPE);
    weft_stream_close(server);
    weft_listener_close(listener);
}

/* Leaves the stream registered with the reactor, and with a short last read. */
static void read_a_short_request(struct link *link)
{
    char buffer[16];
    send_text(link->runtime, link->out, "x");
    ASSERT_OK(RUN(weft_read(link->in, buffer, sizeof buffer), nullptr));
    ASSERT_STATUS(RUN(weft_timeout(weft_read(link->in, buffer, 16), 0), nullptr), -ETIMEDOUT);
}

TEST(passed_descriptors_do_not_hide_the_bytes_after_them)
{
    struct link opened = link_open(LINK_UNIX, 0), *link = &opened;
    read_a_short_request(link);
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(char[]){"ab"}, 2},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &(int){STDERR_FILENO}, sizeof(int));
    ck_assert_int_eq(sendmsg(weft_stream_fd(link->out), &message, 0), 2);
    send_text(link->runtime, link->out, "cd");
    char buffer[16];
    size_t count;
    ASSERT_OK(RUN(weft_read(link->in, buffer, sizeof buffer), &count));
    ck_assert_uint_eq(count, 2);
    expect_text(link->runtime, link->in, "cd");
    link_close(link);
}

TEST_LINKS(urgent_data_does_not_hide_the_bytes_after_it, LINK_MEMORY)
{
    char buffer[16];
    size_t count;
    read_a_short_request(link);
    ck_assert_int_eq(send(weft_stream_fd(link->out), "ab!", 3, MSG_OOB), 3);
    send_text(link->runtime, link->out, "cd");
    ASSERT_OK(RUN(weft_sleep(WEFT_MILLISECONDS(2)), nullptr));
    ASSERT_OK(RUN(weft_read(link->in, buffer, sizeof buffer), &count));
    ck_assert_uint_eq(count, 2);
    expect_text(link->runtime, link->in, "cd");
}

TEST_THREADED(several_tasks_accept_on_one_listener_until_it_is_closed)
{
    char path[64];
    snprintf(path, sizeof path, "unix:/tmp/weft-test-%d.socket", getpid());
    weft_address address = parse_address(path);
    weft_listener *listener = open_listener_at(&address, nullptr);
    weft_future(weft_stream *) accepts[4];
    for (int i = 0; i < 4; i++)
        accepts[i] = weft_spawn_on(runtime, weft_accept(listener));
    for (int i = 0; i < 4; i++)
        close(connect_blocking(&address));
    ASSERT_OK(weft_wait(weft_try_join_all(accepts, 4, nullptr), nullptr));

    struct probe waiting;
    ASSERT_PENDING(PROBE_ON(runtime, &waiting, weft_accept(listener), nullptr));
    weft_future(weft_stream *) unstarted = weft_accept(listener);
    int fd = weft_listener_fd(listener);
    weft_listener_close(listener);
    ASSERT_WOKEN(&waiting, nullptr, -EBADF);
    ck_assert_int_ge(fcntl(fd, F_GETFD), 0); /* open until the last future ends */
    ASSERT_STATUS(weft_wait(unstarted, nullptr), -EBADF);
    ck_assert_int_eq(fcntl(fd, F_GETFD), -1);
    ASSERT_OK(unlink(address.local.sun_path));
}

TEST_RUNTIMES(accept_backs_off_on_emfile_and_resumes_without_a_new_edge)
{
    skip_under(VALGRIND, "Valgrind imitates the limit by accepting a connection and closing it");
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    int client = open_blocking_socket(AF_INET);
    int spare_fd = dup(client);
    struct rlimit previous_limit;
    getrlimit(RLIMIT_NOFILE, &previous_limit);
    ASSERT_OK(
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)spare_fd + 1, previous_limit.rlim_max}));

    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(weft_accept(listener), 1000000), nullptr),
                  -ETIMEDOUT);
    ASSERT_STATUS(weft_block_on(runtime, weft_connect(&address), nullptr), -EMFILE);
    ASSERT_OK(connect(client, &address.any, address.size));
    weft_instant start = weft_now();
    for (int i = 0; i < 4; i++)
        ASSERT_STATUS(weft_block_on(runtime, weft_accept(listener), nullptr), -EMFILE);
    ck_assert_int_ge(weft_between(start, weft_now()), WEFT_MILLISECONDS(30));

    close(spare_fd);
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener), nullptr));
    setrlimit(RLIMIT_NOFILE, &previous_limit);
    close(client);
    weft_listener_close(listener);
}

TEST_RUNTIMES(a_listener_fd_can_be_taken_and_adopted)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(weft_accept(listener), 0), nullptr),
                  -ETIMEDOUT);
    weft_future(weft_stream *) unstarted = weft_accept(listener);
    ASSERT_STATUS(weft_listener_take_fd(listener), -EBUSY);
    weft_discard(unstarted);
    int fd = weft_listener_take_fd(listener);
    int client = connect_blocking(&address);
    ASSERT_STATUS(weft_listener_adopt(&listener, client), -EINVAL);
    ASSERT_STATUS(weft_listener_adopt(&listener, -1), -EBADF);
    ASSERT_OK(weft_listener_adopt(&listener, fd));
    ASSERT_OK(weft_block_on(runtime, weft_accept(listener), nullptr));
    ASSERT_STATUS(weft_block_on(runtime, weft_timeout(weft_accept(listener), 0), nullptr),
                  -ETIMEDOUT);
    close(client);
    weft_listener_close(listener);
}

static WEFT_ASYNC(void, exchange_line, (),
                  ((weft_listener *, listener, weft_listener_close),
                   (weft_stream *, client, weft_stream_close),
                   (weft_stream *, server, weft_stream_close)),
                  weft_address address; weft_slot(weft_bytes) line;)
{
    WEFT_CHECK(weft_address_ip(&my->address, "127.0.0.1", 0));
    WEFT_CHECK(weft_listen(&my->listener, &my->address));
    WEFT_CHECK(weft_address_local(&my->address, weft_listener_fd(my->listener)));
    WEFT_TRY(my->client, weft_connect(&my->address));
    WEFT_TRY(my->server, weft_timeout(weft_accept(my->listener), WEFT_SECONDS(100)));
    WEFT_CHECK(weft_stream_buffer_writes(my->client, 16));
    WEFT_TRY(weft_write_all(my->client, "hi\n", 3));
    WEFT_TRY(
        weft_try_join(weft_into(&my->line, weft_read_line(my->server, 9)), weft_flush(my->client)));
}
WEFT_END

TEST(each_allocation_can_fail)
{
    int status = -ENOMEM;
    long allocation_limit = 0;
    for (; status == -ENOMEM; allocation_limit++) {
        weft_runtime *runtime = new_runtime(0);
        weft_trim_memory();
        limit_allocations(allocation_limit);
        status = weft_block_on(runtime, exchange_line(), nullptr);
        limit_allocations(NO_LIMIT);
        weft_runtime_destroy(runtime);
    }
    ASSERT_OK(status);
    ck_assert_int_gt(allocation_limit, 10);
}
