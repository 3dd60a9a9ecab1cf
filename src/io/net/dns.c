/* Resolving host names. */
#include "io/net/dns.h"

#include "executor/blocking/job.h"
#include "future/runtime_handle.h"
#include "io/net/system_resolver.h"

#include <stdlib.h>
#include <weft/async.h>
#include <weft/task.h>

struct host_name weft__copy_host_name(const char *name)
{
    struct host_name host = {};
    size_t length = strnlen(name, sizeof host.text);
    if (length < sizeof host.text)
        memcpy(host.text, name, length);
    return host;
}

static void set_port(weft_address *address, uint16_t port)
{
    if (address->any.sa_family == AF_INET)
        address->ipv4.sin_port = htons(port);
    else if (address->any.sa_family == AF_INET6)
        address->ipv6.sin6_port = htons(port);
}

void weft_addresses_free(weft_addresses *addresses)
{
    free(addresses);
}

static const weft_config *get_config(void)
{
    return &weft_runtime_current()->config;
}

static WEFT_ASYNC((weft_addresses *, weft_addresses_free), lookup_job,
                  ((struct host_name, host), (uint16_t, port),
                   (weft_addresses *, addresses, weft_addresses_free)))
{
    if (get_config()->resolve)
        WEFT_CHECK(get_config()->resolve(get_config()->user, my->host.text, my->addresses));
    else
        WEFT_TRY(weft__query_system_resolver(my->host, my->addresses));
    if (!my->addresses->count || my->addresses->count > WEFT_MAX_ADDRESSES)
        WEFT_FAIL(my->addresses->count ? -EIO : -ENOENT);
    for (size_t i = 0; i < my->addresses->count; i++)
        set_port(&my->addresses->items[i], my->port);
    WEFT_RETURN(weft_take(my->addresses));
}
WEFT_END

static WEFT_ASYNC((weft_addresses *, weft_addresses_free), resolve_host,
                  ((struct host_name, host), (uint16_t, port)),
                  ((weft_addresses *, addresses, weft_addresses_free),
                   (weft_future(weft_addresses *), job)))
{
    WEFT_CHECK(*my->host.text ? 0 : -EINVAL);
    my->addresses = calloc(1, sizeof *my->addresses);
    WEFT_CHECK(my->addresses ? 0 : -ENOMEM);
    if (weft_address_ip(&my->addresses->items[0], my->host.text, my->port) == 0) {
        my->addresses->count = 1;
    } else {
        my->job = WEFT_TYPED_(
            weft_addresses *,
            weft__spawn_job(POOL_NAMES, WEFT_HEADER_(lookup_job(my->host, my->port,
                                                                weft_take(my->addresses)))));
        WEFT_TRY(weft_task_wait(my->job)); /* cancellation here abandons the job */
        WEFT_TRY(my->addresses, my->job);
    }
    WEFT_RETURN(weft_take(my->addresses));
}
WEFT_END

weft_future(weft_addresses *) weft_resolve(const char *host, uint16_t port)
{
    return resolve_host(weft__copy_host_name(host), port);
}
