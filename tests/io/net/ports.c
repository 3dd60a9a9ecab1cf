/* The selection of source ports. */
#include "streams.h"

#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>

constexpr uint16_t FIRST_PORT = 40000;

/* Moves the calling thread to a new network namespace that has only a loopback interface, and
 * `port_count` ephemeral ports from FIRST_PORT. Skips the test without the privilege. */
static void enter_network_namespace(int port_count)
{
    FILE *port_range =
        unshare(CLONE_NEWNET) == 0 ? fopen("/proc/sys/net/ipv4/ip_local_port_range", "w") : nullptr;
    if (!port_range)
        ck_abort_msg("# SKIP cannot configure a network namespace: %s", strerror(errno));
    fprintf(port_range, "%d %d", FIRST_PORT, FIRST_PORT + port_count - 1);
    ASSERT_OK(fclose(port_range));
    int fd = open_blocking_socket(AF_INET);
    ASSERT_OK(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}));
    close(fd);
}

static weft_address make_address(const char *host, uint16_t port)
{
    weft_address address;
    ASSERT_OK(weft_address_ip(&address, host, port));
    return address;
}

static uint16_t get_local_port(int fd)
{
    weft_address local;
    ASSERT_OK(weft_address_local(&local, fd));
    return weft_address_port(&local);
}

TEST_ROUNDS(a_tcp_self_connection_is_refused_and_leaves_the_port_free, 4)
{
    static const char *const hosts[] = {"127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0"};
    enter_network_namespace(1);
    weft_runtime *runtime = new_runtime(0);
    weft_address address = make_address(hosts[round], FIRST_PORT);
    for (int i = 0; i < 3; i++)
        ASSERT_STATUS(weft_block_on(runtime, weft_connect(&address), nullptr), -ECONNREFUSED);
    weft_listener_close(open_listener_at(&address, nullptr));
    weft_runtime_destroy(runtime);
}

TEST_RUNTIMES(a_peer_with_the_same_port_and_another_address_is_not_refused)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    weft_address from = make_address("127.0.0.2", weft_address_port(&address));
    const weft_socket_options options = {.from = &from};
    ASSERT_STATUS(weft_block_on(runtime, weft_connect(&from, &options), nullptr), -ECONNREFUSED);
    ASSERT_OK(weft_block_on(runtime, weft_connect(&address, &options), nullptr));
    weft_listener_close(listener);
}

TEST_ROUNDS(a_udp_socket_is_its_own_peer_only_on_request, 2)
{
    int port_count = round + 1;
    enter_network_namespace(port_count);
    weft_address peer = make_address("127.0.0.1", FIRST_PORT), any = make_address("0.0.0.0", 0);
    weft_datagram *socket;
    for (int i = 0; i < 64; i++) {
        int status = weft_datagram_open(&socket, i % 2 ? &any : nullptr, &peer);
        if (port_count == 1) {
            ck_assert(status < 0 && !socket);
            continue;
        }
        ASSERT_OK(status);
        ck_assert_int_eq(get_local_port(weft_datagram_fd(socket)), FIRST_PORT + 1);
        weft_datagram_close(socket);
    }
    ASSERT_OK(weft_datagram_open(&socket, &peer, &peer));
    weft_datagram_close(socket);
}

TEST_ROUNDS(connections_from_port_0_to_different_peers_share_source_ports, 2)
{
    skip_under(QEMU, "qemu does not implement IP_BIND_ADDRESS_NO_PORT");
    constexpr int PORT_COUNT = 4;
    constexpr int PEER_COUNT = 3;
    enter_network_namespace(PORT_COUNT);
    weft_runtime *runtime = new_runtime(0);
    const char *host = round ? "::1" : "127.0.0.1";
    weft_address from = make_address(host, 0);
    weft_listener *listeners[PEER_COUNT];
    weft_stream *clients[PEER_COUNT][PORT_COUNT];
    for (int peer = 0; peer < PEER_COUNT; peer++) {
        weft_address address = make_address(host, (uint16_t)(8000 + peer));
        listeners[peer] = open_listener_at(&address, nullptr);
        for (int i = 0; i < PORT_COUNT; i++)
            ASSERT_OK(weft_block_on(runtime,
                                    weft_connect(&address, &(weft_socket_options){.from = &from}),
                                    &clients[peer][i]));
    }
    for (int peer = 0; peer < PEER_COUNT; peer++) {
        for (int i = 0; i < PORT_COUNT; i++)
            weft_stream_close(clients[peer][i]);
        weft_listener_close(listeners[peer]);
    }
    weft_runtime_destroy(runtime);
}
