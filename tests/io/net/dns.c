/* Only "localhost" goes to the system's resolver. */
#include "streams.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

static atomic_int stalled_count;
static atomic_bool may_resume;

/* `host` is "stall", or the space-separated addresses to return. */
static int fake_resolve(void *user, const char *host, weft_addresses *addresses)
{
    ck_assert_ptr_eq(user, &stalled_count);
    if (!strcmp(host, "stall")) {
        stalled_count++;
        WAIT_UNTIL(may_resume);
        return -EAGAIN;
    }
    char field[64];
    for (int field_length; sscanf(host, "%63s%n", field, &field_length) == 1; host += field_length)
        addresses->count += weft_address_ip(&addresses->items[addresses->count], field, 0) == 0;
    return 0;
}

static weft_runtime *new_resolving_runtime(void)
{
    return new_runtime_with(
        (weft_config){.resolve = fake_resolve, .user = &stalled_count, .max_blocking_threads = 2});
}

TEST_RUNTIMES(localhost_resolves_and_connects)
{
    weft_address address = parse_address("127.0.0.1:0");
    weft_listener *listener = open_listener_at(&address, nullptr);
    weft_addresses *addresses;
    ASSERT_OK(weft_block_on(runtime, weft_resolve("localhost", 80), &addresses));
    bool has_ipv4 = false;
    for (size_t i = 0; i < addresses->count; i++)
        has_ipv4 |= !strcmp(weft_address_format(&addresses->items[i]).text, "127.0.0.1:80");
    ck_assert(has_ipv4);
    weft_addresses_free(addresses);
    ASSERT_OK(weft_block_on(runtime, weft_connect_host("localhost", weft_address_port(&address)),
                            nullptr));
    weft_listener_close(listener);
}

static WEFT_ASYNC(void, resolve_in_cleanup, ((atomic_bool *, has_started), (int *, status)))
{
    *my->has_started = true;
    WEFT_TRY(weft_pending(void));
}
WEFT_FINALLY
{
    WEFT_AWAIT(*my->status, weft_ignore(weft_resolve("localhost", 80)));
}
WEFT_END

TEST_THREADED(cleanup_code_can_resolve_during_a_shutdown)
{
    static atomic_bool has_started;
    static int status = 1;
    ASSERT_OK(weft_task_detach(weft_spawn_on(runtime, resolve_in_cleanup(&has_started, &status))));
    WAIT_UNTIL(has_started);
    ASSERT_OK(weft_runtime_shutdown(runtime, weft_never()));
    ASSERT_OK(status);
}

TEST(a_known_name_is_not_reported_as_unknown_when_descriptors_run_out)
{
    skip_under(VALGRIND, "it only emulates RLIMIT_NOFILE");
    weft_runtime *runtime = new_runtime(1);
    int first_free_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    close(first_free_fd);
    struct rlimit original;
    ASSERT_OK(getrlimit(RLIMIT_NOFILE, &original));
    ASSERT_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)first_free_fd, original.rlim_max}));
    int status = weft_block_on(runtime, weft_resolve("localhost", 80), nullptr);
    ASSERT_OK(setrlimit(RLIMIT_NOFILE, &original));
    ASSERT_STATUS(status, -EMFILE);
    ASSERT_OK(weft_block_on(runtime, weft_resolve("localhost", 80), nullptr));
    weft_runtime_destroy(runtime);
}

TEST(numeric_hosts_need_no_lookup_and_invalid_names_have_specific_errors)
{
    weft_runtime *runtime = new_resolving_runtime();
    char long_name[300] = "";
    memset(long_name, 'a', 256);
    ASSERT_OK(weft_wait(weft_resolve("::1", 1), nullptr));
    ASSERT_STATUS(weft_wait(weft_resolve("name", 1), nullptr), -ENXIO);
    ASSERT_STATUS(weft_block_on(runtime, weft_resolve("unknown", 1), nullptr), -ENOENT);
    ASSERT_STATUS(weft_block_on(runtime, weft_connect_host("unknown", 1), nullptr), -ENOENT);
    ASSERT_STATUS(weft_block_on(runtime, weft_resolve("", 1), nullptr), -EINVAL);
    ASSERT_STATUS(weft_block_on(runtime, weft_connect_host(long_name, 1), nullptr), -EINVAL);
    weft_runtime_destroy(runtime);
}

TEST(stalled_lookups_are_abandoned_and_no_pool_starves_another)
{
    weft_runtime *runtime = new_resolving_runtime();
    atomic_int blocked = 0;
    for (int i = 0; i < 4; i++)
        weft_task_detach(weft_spawn_blocking_on(runtime, block_until(&may_resume, &blocked)));
    WAIT_UNTIL(blocked == 2);
    ASSERT_OK(weft_block_on(runtime, weft_resolve("::1 ::1", 1), nullptr));
    while (stalled_count < 2)
        ASSERT_STATUS(
            weft_block_on(runtime, weft_timeout(weft_resolve("stall", 1), 1000000), nullptr),
            -ETIMEDOUT);
    ASSERT_STATUS(
        weft_block_on(runtime, weft_timeout(weft_connect_host("stall", 1), 1000000), nullptr),
        -ETIMEDOUT);
    ASSERT_OK(weft_block_on(runtime, weft_read_file("/proc/self/stat", 9999), nullptr));

    ASSERT_STATUS(weft_runtime_shutdown(runtime, weft_now()), -ETIMEDOUT);
    may_resume = true;
    weft_runtime_destroy(runtime);
    ck_assert_int_eq(stalled_count, 2);
}

/* A listener whose backlog is full, so that a connection to it hangs. */
struct saturated_listener {
    weft_listener *listener;
    int queued[2];
};

static struct saturated_listener open_saturated_listener(weft_address *address)
{
    struct saturated_listener saturated = {
        .listener = open_listener_at(address, &(weft_socket_options){.backlog = 1})};
    for (int i = 0; i < 2; i++)
        saturated.queued[i] = connect_blocking(address);
    return saturated;
}

static void close_saturated_listener(struct saturated_listener *saturated)
{
    close(saturated->queued[0]);
    close(saturated->queued[1]);
    weft_listener_close(saturated->listener);
}

static weft_address make_address(const char *host, uint16_t port)
{
    weft_address address;
    ASSERT_OK(weft_address_ip(&address, host, port));
    return address;
}

static void expect_connected_peer(weft_runtime *runtime, const char *hosts, weft_duration delay,
                                  weft_address expected_peer)
{
    weft_stream *stream;
    weft_address peer;
    ASSERT_OK(weft_block_on(runtime,
                            weft_connect_host(hosts, weft_address_port(&expected_peer),
                                              &(weft_socket_options){.attempt_delay = delay}),
                            &stream));
    ASSERT_OK(weft_address_peer(&peer, weft_stream_fd(stream)));
    ck_assert_mem_eq(&peer, &expected_peer, sizeof peer);
    weft_stream_close(stream);
}

TEST(attempts_alternate_families_after_a_delay_or_a_failure)
{
    /* Binding the wildcard address of both families reserves the port against other tests. */
    weft_runtime *runtime = new_resolving_runtime();
    weft_address any = parse_address("[::]:0");
    int port_owner = open_blocking_socket(AF_INET6);
    ASSERT_OK(setsockopt(port_owner, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
    ASSERT_OK(bind(port_owner, &any.any, any.size) | weft_address_local(&any, port_owner));
    uint16_t port = weft_address_port(&any);

    weft_address unresponsive = make_address("127.0.0.2", port),
                 ipv4 = make_address("127.0.0.3", port), ipv6 = make_address("::1", port);
    struct saturated_listener saturated = open_saturated_listener(&unresponsive);
    weft_listener *listeners[] = {open_listener_at(&ipv4, nullptr),
                                  open_listener_at(&ipv6, nullptr)};
    const weft_duration hour = WEFT_SECONDS(3600);

    expect_connected_peer(runtime, "::1 127.0.0.3", hour, ipv6);
    expect_connected_peer(runtime, "127.0.0.3 ::1", hour, ipv4);
    expect_connected_peer(runtime, "127.0.0.4 127.0.0.3 ::1", hour, ipv6);
    weft_instant start = weft_now();
    expect_connected_peer(runtime, "127.0.0.2 ::1", 0, ipv6);
    ck_assert_int_ge(weft_between(start, weft_now()), WEFT_MILLISECONDS(250));
    ASSERT_STATUS(weft_block_on(runtime, weft_connect_host("127.0.0.4 127.0.0.5", port), nullptr),
                  -ECONNREFUSED);
    ASSERT_STATUS(weft_block_on(runtime,
                                weft_timeout(weft_connect_host("127.0.0.4 127.0.0.2", port),
                                             WEFT_MILLISECONDS(20)),
                                nullptr),
                  -ETIMEDOUT);

    weft_address from = parse_address("127.0.0.1:0");
    ASSERT_STATUS(weft_block_on(runtime,
                                weft_connect_host("::1 127.0.0.4", port,
                                                  &(weft_socket_options){.from = &from}),
                                nullptr),
                  -ECONNREFUSED);

    int status = -ENOMEM;
    for (long allocation_limit = 0; status == -ENOMEM; allocation_limit++) {
        limit_allocations(allocation_limit);
        status = weft_block_on(runtime, weft_connect_host("127.0.0.4 ::1", port), nullptr);
        limit_allocations(NO_LIMIT);
    }
    ASSERT_OK(status);

    weft_listener_close(listeners[0]);
    weft_listener_close(listeners[1]);
    close_saturated_listener(&saturated);
    close(port_owner);
    weft_runtime_destroy(runtime);
}
