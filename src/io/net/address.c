/* Parsing, formatting and querying socket addresses. */
#include "io/net/address.h"

#include "io/net/exhaustion.h"

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr char UNIX_PREFIX[] = "unix:";
constexpr size_t UNIX_PATH_OFFSET = offsetof(struct sockaddr_un, sun_path);
constexpr size_t MAX_HOST_LENGTH = INET6_ADDRSTRLEN + IF_NAMESIZE;

/* Returns `error`. */
static int clear_address(weft_address *address, int error)
{
    memset(address, 0, sizeof *address);
    return error;
}

/* Returns -1 unless `text` is a decimal number no greater than `max`. */
static long long parse_number(const char *text, long long max)
{
    if (!*text || text[strspn(text, "0123456789")])
        return -1;
    long long number = strtoll(text, nullptr, 10);
    return number <= max ? number : -1;
}

static int parse_host(weft_address *address, const char *text, size_t length, uint16_t port)
{
    memset(address, 0, sizeof *address);
    char host[MAX_HOST_LENGTH + 1] = "";
    if (length > MAX_HOST_LENGTH)
        return -EINVAL;
    memcpy(host, text, length);

    struct in_addr ipv4;
    if (inet_pton(AF_INET, host, &ipv4) == 1) {
        address->ipv4 =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = ipv4};
        address->size = sizeof address->ipv4;
        return 0;
    }

    char *zone = host;
    strsep(&zone, "%");
    address->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    address->size = sizeof address->ipv6;
    if (inet_pton(AF_INET6, host, &address->ipv6.sin6_addr) != 1 || (zone && !*zone))
        return clear_address(address, -EINVAL);
    long long scope = zone ? parse_number(zone, UINT32_MAX) : 0;
    if (scope < 0 && !(scope = if_nametoindex(zone)))
        return clear_address(address, is_resource_exhaustion(-errno) ? -errno : -ENODEV);
    address->ipv6.sin6_scope_id = (uint32_t)scope;
    return 0;
}

int weft_address_ip(weft_address *address, const char *host, uint16_t port)
{
    return parse_host(address, host, strnlen(host, MAX_HOST_LENGTH + 1), port);
}

int weft_address_unix(weft_address *address, const char *path)
{
    memset(address, 0, sizeof *address);
    bool is_abstract = *path == '@';
    size_t length = strnlen(path + is_abstract, sizeof address->local.sun_path);
    if (!length || length == sizeof address->local.sun_path)
        return length ? -ENAMETOOLONG : -EINVAL;
    /* A NUL precedes an abstract name, and terminates a path. */
    address->local.sun_family = AF_UNIX;
    memcpy(address->local.sun_path + is_abstract, path + is_abstract, length);
    address->size = (socklen_t)(UNIX_PATH_OFFSET + length + 1);
    return 0;
}

int weft_address_parse(weft_address *address, const char *text)
{
    if (strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0)
        return weft_address_unix(address, text + strlen(UNIX_PREFIX));

    const char *colon = strrchr(text, ':');
    long long port = colon ? parse_number(colon + 1, UINT16_MAX) : -1;
    if (port < 0)
        return clear_address(address, -EINVAL);
    size_t length = (size_t)(colon - text);
    size_t has_brackets = length >= 2 && *text == '[' && colon[-1] == ']';
    int status =
        parse_host(address, text + has_brackets, length - 2 * has_brackets, (uint16_t)port);
    if (status == 0 && (address->any.sa_family == AF_INET6) != has_brackets)
        return clear_address(address, -EINVAL);
    return status;
}

uint16_t weft_address_port(const weft_address *address)
{
    switch (address->any.sa_family) {
    case AF_INET:
        return ntohs(address->ipv4.sin_port);
    case AF_INET6:
        return ntohs(address->ipv6.sin6_port);
    default:
        return 0;
    }
}

static void format_ipv6(const weft_address *address, weft_address_text *out)
{
    char host[INET6_ADDRSTRLEN];
    char zone[1 + IF_NAMESIZE] = "";
    uint32_t scope = address->ipv6.sin6_scope_id;
    inet_ntop(AF_INET6, &address->ipv6.sin6_addr, host, sizeof host);
    /* A numeric interface name would be parsed back as an interface index. */
    if (scope && if_indextoname(scope, zone + 1) && parse_number(zone + 1, UINT32_MAX) < 0)
        zone[0] = '%';
    else if (scope)
        snprintf(zone, sizeof zone, "%%%u", scope);
    snprintf(out->text, sizeof out->text, "[%s%s]:%u", host, zone, weft_address_port(address));
}

/* Each NUL in an abstract name is formatted as "@", as in ss(8). */
static void format_unix(const weft_address *address, weft_address_text *out)
{
    const char *path = address->local.sun_path;
    size_t length = address->size > UNIX_PATH_OFFSET ? address->size - UNIX_PATH_OFFSET : 0;
    if (length > sizeof address->local.sun_path)
        length = sizeof address->local.sun_path;
    char *end = stpcpy(out->text, UNIX_PREFIX);
    for (size_t i = 0; i < length && (path[i] || !*path); i++)
        *end++ = (char)(path[i] ? path[i] : '@');
    *end = '\0';
}

weft_address_text weft_address_format(const weft_address *address)
{
    weft_address_text out = {"?"};
    char host[INET_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET)
        snprintf(out.text, sizeof out.text, "%s:%u",
                 inet_ntop(AF_INET, &address->ipv4.sin_addr, host, sizeof host),
                 weft_address_port(address));
    else if (address->any.sa_family == AF_INET6)
        format_ipv6(address, &out);
    else if (address->any.sa_family == AF_UNIX)
        format_unix(address, &out);
    return out;
}

static int query_address(weft_address *address, int fd, bool is_peer)
{
    *address = make_empty_address();
    if (fd < 0)
        return clear_address(address, fd);
    int result = is_peer ? getpeername(fd, &address->any, &address->size)
                         : getsockname(fd, &address->any, &address->size);
    return result < 0 ? clear_address(address, -errno) : 0;
}

int weft_address_local(weft_address *address, int fd)
{
    return query_address(address, fd, false);
}

int weft_address_peer(weft_address *address, int fd)
{
    return query_address(address, fd, true);
}

int weft__is_self_connected(int fd, const weft_address *peer)
{
    if (peer->any.sa_family == AF_UNIX)
        return 0;
    weft_address local;
    int status = weft_address_local(&local, fd);
    if (status < 0 || weft_address_port(&local) != weft_address_port(peer))
        return status;
    /* `peer` may be a wildcard address, which the kernel has replaced. */
    weft_address actual_peer;
    status = weft_address_peer(&actual_peer, fd);
    if (status < 0)
        return status == -ENOTCONN ? 0 : status; /* another socket has reset the connection */
    if (local.any.sa_family == AF_INET)
        return local.ipv4.sin_addr.s_addr == actual_peer.ipv4.sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&local.ipv6.sin6_addr, &actual_peer.ipv6.sin6_addr);
}
