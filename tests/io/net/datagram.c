#include "streams.h"

static weft_datagram *open_bound_socket(weft_address *address)
{
    weft_datagram *socket;
    ASSERT_OK(weft_datagram_open(&socket, address, nullptr));
    ASSERT_OK(weft_address_local(address, weft_datagram_fd(socket)));
    return socket;
}

static weft_address make_address_of_kind(int kind)
{
    return kind == 2 ? make_unique_unix_address() : parse_address(kind ? "[::1]:0" : "127.0.0.1:0");
}

TEST_ROUNDS(datagrams_preserve_boundaries_and_report_their_sender, 3)
{
    weft_runtime *runtime = new_runtime(2);
    weft_address sender_address = make_address_of_kind(round),
                 receiver_address = make_address_of_kind(round), from;
    weft_datagram *sender = open_bound_socket(&sender_address),
                  *receiver = open_bound_socket(&receiver_address);
    char buffer[4];
    size_t size;
    struct probe waiting;
    ASSERT_PENDING(
        PROBE_ON(runtime, &waiting, weft_datagram_recv(receiver, buffer, 4, &from), &size));
    static const char *const texts[] = {"ab", "", "too long", "four"};
    for (int i = 0; i < 4; i++)
        ASSERT_OK(weft_block_on(
            runtime, weft_datagram_send(sender, texts[i], strlen(texts[i]), &receiver_address),
            nullptr));

    ASSERT_OK(probe_finish(&waiting, &size));
    ck_assert(size == 2 && !memcmp(buffer, "ab", 2));
    ck_assert_mem_eq(&from, &sender_address, sizeof from);
    ASSERT_OK(weft_block_on(runtime, weft_datagram_recv(receiver, buffer, 4), &size));
    ck_assert_uint_eq(size, 0);
    ASSERT_STATUS(weft_block_on(runtime, weft_datagram_recv(receiver, buffer, 4), nullptr),
                  -EMSGSIZE);
    ASSERT_OK(weft_block_on(runtime, weft_datagram_recv(receiver, buffer, 4), &size));
    ck_assert(size == 4 && !memcmp(buffer, "four", 4));

    ASSERT_PENDING(PROBE_ON(runtime, &waiting, weft_datagram_recv(receiver, buffer, 4), nullptr));
    weft_future(void) unstarted = weft_datagram_send(receiver, "x", 1, &sender_address);
    ASSERT_STATUS(weft_datagram_take_fd(receiver), -EBUSY);
    weft_datagram_close(receiver);
    ASSERT_WOKEN(&waiting, nullptr, -EBADF);
    ASSERT_STATUS(weft_wait(unstarted, nullptr), -EBADF);
    weft_datagram_close(sender);
    weft_runtime_destroy(runtime);
}

TEST_ROUNDS(an_unnamed_sender_is_a_unix_address_that_only_its_peer_can_answer, 2)
{
    weft_runtime *runtime = new_runtime(0);
    bool is_pair = round;
    weft_datagram *sender, *receiver;
    if (is_pair) {
        int fds[2];
        ASSERT_OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
        ASSERT_OK(weft_datagram_adopt(&sender, fds[0]));
        ASSERT_OK(weft_datagram_adopt(&receiver, fds[1]));
    } else {
        weft_address address = make_unique_unix_address();
        receiver = open_bound_socket(&address);
        ASSERT_OK(weft_datagram_open(&sender, nullptr, &address));
    }
    weft_address expected, from;
    ASSERT_OK(weft_address_local(&expected, weft_datagram_fd(sender)));
    char byte;
    for (size_t size = 1; size <= 2; size++) {
        ASSERT_OK(weft_block_on(runtime, weft_datagram_send(sender, "xy", size), nullptr));
        ASSERT_STATUS(
            weft_block_on(runtime, weft_datagram_recv(receiver, &byte, 1, &from), nullptr),
            size == 1 ? 0 : -EMSGSIZE);
        weft_address_text formatted = weft_address_format(&from);
        ck_assert_str_eq(formatted.text, "unix:");
        ck_assert_uint_eq(from.size, expected.size);
    }
    ASSERT_STATUS(weft_block_on(runtime, weft_datagram_send(receiver, "z", 1, &from), nullptr),
                  is_pair ? 0 : -ENOTCONN);
    ck_assert_int_eq(recv(weft_datagram_fd(sender), &byte, 1, 0), is_pair ? 1 : -1);
    weft_datagram_close(sender);
    weft_datagram_close(receiver);
    weft_runtime_destroy(runtime);
}

TEST_THREADED(a_connected_socket_reports_econnrefused_once)
{
    /* A socket that is connected to itself reserves the port, and rejects every other sender. */
    weft_address closed = parse_address("127.0.0.1:0");
    weft_datagram *port_owner = open_bound_socket(&closed), *socket;
    ASSERT_OK(connect(weft_datagram_fd(port_owner), &closed.any, closed.size));
    ASSERT_OK(weft_datagram_open(&socket, nullptr, &closed));
    char byte;
    struct probe waiting;
    ASSERT_PENDING(PROBE_ON(runtime, &waiting, weft_datagram_recv(socket, &byte, 1), nullptr));
    ASSERT_OK(weft_block_on(runtime, weft_datagram_send(socket, "x", 1), nullptr));
    ASSERT_STATUS(probe_finish(&waiting, nullptr), -ECONNREFUSED);

    ASSERT_PENDING(PROBE_ON(runtime, &waiting, weft_datagram_recv(socket, &byte, 1), nullptr));
    usleep(20000);
    ck_assert_int_le(waiting.counter.wakes, 1);
    ASSERT_STATUS(probe_cancel(&waiting, nullptr), -ECANCELED);
    weft_datagram_close(socket);
    weft_datagram_close(port_owner);
}

TEST_ROUNDS(a_send_waits_for_a_full_unix_receiver, 2)
{
    weft_runtime *runtime = new_runtime(2);
    weft_address receiver_address = make_unique_unix_address(),
                 sender_address = make_unique_unix_address();
    weft_datagram *receiver = open_bound_socket(&receiver_address), *sender;
    ASSERT_OK(weft_datagram_open(&sender, &sender_address, round ? &receiver_address : nullptr));
    struct probe send;
    int sent = 0;
    while (PROBE_ON(runtime, &send,
                    weft_datagram_send(sender, "x", 1, round ? nullptr : &receiver_address),
                    nullptr) == 0)
        sent++;
    ck_assert(sent > 0 && send.future);
    char byte;
    while (sent--)
        ASSERT_OK(weft_block_on(runtime, weft_datagram_recv(receiver, &byte, 1), nullptr));
    ASSERT_OK(probe_finish(&send, nullptr));
    weft_datagram_close(sender);
    weft_datagram_close(receiver);
    weft_runtime_destroy(runtime);
}

TEST(a_datagram_fd_can_be_taken_and_adopted)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_datagram *adopted;
    ASSERT_STATUS(weft_datagram_open(&adopted, nullptr, nullptr), -EINVAL);
    int stream = open_blocking_socket(AF_INET);
    ASSERT_STATUS(weft_datagram_adopt(&adopted, stream), -EINVAL);
    close(stream);
    ASSERT_OK(weft_datagram_adopt(&adopted, weft_datagram_take_fd(open_bound_socket(&address))));
    ASSERT_STATUS(weft_wait(weft_datagram_send(adopted, "x", 1), nullptr), -EDESTADDRREQ);
    ASSERT_OK(weft_wait(weft_datagram_send(adopted, "x", 1, &address), nullptr));
    weft_datagram_close(adopted);
}
