/* Connecting to a host name with Happy Eyeballs: sections 4 and 5 of RFC 8305. */
#include "io/net/dns.h"
#include "io/net/socket.h"

#include <weft/scope.h>
#include <weft/simple.h>
#include <weft/timer.h>

constexpr weft_duration DEFAULT_ATTEMPT_DELAY = WEFT_MILLISECONDS(250);
constexpr weft_duration MIN_ATTEMPT_DELAY = WEFT_MILLISECONDS(10);

/* Preserves the first address, and the order within each family. */
static void interleave_families(weft_addresses *addresses)
{
    weft_address *items = addresses->items;
    for (size_t i = 1; i < addresses->count; i++) {
        size_t other_index = i;
        while (other_index < addresses->count &&
               items[other_index].any.sa_family == items[i - 1].any.sa_family)
            other_index++;
        if (other_index == addresses->count)
            return;
        weft_address moved = items[other_index];
        memmove(&items[i + 1], &items[i], (other_index - i) * sizeof *items);
        items[i] = moved;
    }
}

static void filter_by_family(weft_addresses *addresses, sa_family_t family)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < addresses->count; i++) {
        if (addresses->items[i].any.sa_family == family)
            addresses->items[kept_count++] = addresses->items[i];
    }
    addresses->count = kept_count;
}

/* An error that only shows a missing local address family is replaced by a later attempt's. */
static bool is_uninformative(int error)
{
    return !error || error == -ENETUNREACH || error == -EAFNOSUPPORT || error == -EADDRNOTAVAIL;
}

static WEFT_ASYNC((weft_stream *, weft_stream_close), connect_host,
                  ((struct host_name, host), (uint16_t, port), (weft_address, from),
                   (weft_socket_options, options)),
                  ((weft_addresses *, addresses, weft_addresses_free)),
                  weft_scope attempts; size_t started_count; weft_stream *stream;
                  bool has_delay_elapsed; int status, error;)
{
    WEFT_TRY(my->addresses, weft_resolve(my->host.text, my->port));
    if (my->from.size)
        filter_by_family(my->addresses, my->from.any.sa_family);
    WEFT_CHECK(my->addresses->count ? 0 : -EAFNOSUPPORT);
    interleave_families(my->addresses);
    my->options.from = my->from.size ? &my->from : nullptr;
    my->options.attempt_delay = my->options.attempt_delay
                                    ? MAX(my->options.attempt_delay, MIN_ATTEMPT_DELAY)
                                    : DEFAULT_ATTEMPT_DELAY;

    WEFT_SCOPE(&my->attempts, .supervise = true, .keep_results = true);
    for (;;) {
        if (my->started_count < my->addresses->count)
            weft_scope_spawn(&my->attempts, weft_connect(&my->addresses->items[my->started_count++],
                                                         &my->options));
        WEFT_AWAIT(my->status, my->stream,
                   weft_timeout(weft_scope_next(weft_stream *, &my->attempts),
                                my->started_count < my->addresses->count ? my->options.attempt_delay
                                                                         : INT64_MAX,
                                &my->has_delay_elapsed));
        if (my->status == 0)
            WEFT_RETURN(my->stream);
        if (my->status == -ECHILD)
            WEFT_FAIL(my->error);
        if (my->status == -ENOMEM || my->status == -ELOOP || my->status == -ENXIO ||
            my->status == -ESHUTDOWN)
            WEFT_FAIL(my->status); /* may come from the wait itself, which would fail again */
        if (!my->has_delay_elapsed && is_uninformative(my->error))
            my->error = my->status;
    }
}
WEFT_END

weft_future(weft_stream *) weft_connect_host_(const char *host, uint16_t port,
                                              const weft_socket_options *options,
                                              size_t options_size)
{
    weft_socket_options copy;
    int status = weft__socket_copy_options(&copy, options, options_size);
    if (status < 0)
        return weft_failed(weft_stream *, status);
    return connect_host(weft__copy_host_name(host), port,
                        copy.from ? *copy.from : (weft_address){0}, copy);
}
