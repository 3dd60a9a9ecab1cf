/* Parsing agrees with a reference parser, and formatting round-trips. */
#include "input.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <weft/weft.h>

constexpr int MAX_HOST_LENGTH = INET6_ADDRSTRLEN + IF_NAMESIZE;
constexpr int MAX_PATH_LENGTH = 107;

/* Mock interfaces. As root, libc's lookup would try to load a module for each unknown name. */
static const char *const interfaces[] = {nullptr, "lo", "fifteen-letters", "7", "a%b]"};
constexpr int INTERFACE_COUNT = sizeof interfaces / sizeof *interfaces;

unsigned if_nametoindex(const char *ifname)
{
    for (unsigned index = 1; index < INTERFACE_COUNT; index++) {
        if (strcmp(ifname, interfaces[index]) == 0)
            return index;
    }
    return 0;
}

char *if_indextoname(unsigned ifindex, char ifname[IF_NAMESIZE])
{
    if (!ifindex || ifindex >= INTERFACE_COUNT)
        return nullptr;
    snprintf(ifname, IF_NAMESIZE, "%s", interfaces[ifindex]);
    return ifname;
}

static bool parse_reference_number(const char *text, uint64_t max_value, uint64_t *number)
{
    *number = 0;
    do {
        if (!isdigit((unsigned char)*text) || (*number = *number * 10 + *text - '0') > max_value)
            return false;
    } while (*++text);
    return true;
}

static bool parse_reference_unix(weft_address *address, const char *path)
{
    size_t length = strlen(path) - (*path == '@');
    if (length < 1 || length > MAX_PATH_LENGTH)
        return false;
    address->local.sun_family = AF_UNIX;
    memcpy(address->local.sun_path, path, strlen(path));
    if (*path == '@')
        address->local.sun_path[0] = '\0';
    address->size = (socklen_t)(sizeof(sa_family_t) + length + 1);
    return true;
}

static bool parse_reference_ipv6(weft_address *address, char *host)
{
    if (strlen(host) > MAX_HOST_LENGTH)
        return false;
    char *percent = strchr(host, '%');
    uint64_t scope = 0;
    if (percent) {
        *percent = '\0';
        if (!parse_reference_number(percent + 1, UINT32_MAX, &scope) &&
            !(scope = if_nametoindex(percent + 1)))
            return false;
    }
    address->ipv6.sin6_family = AF_INET6;
    address->ipv6.sin6_scope_id = (uint32_t)scope;
    address->size = sizeof address->ipv6;
    return inet_pton(AF_INET6, host, &address->ipv6.sin6_addr) == 1;
}

/* Fills a zeroed address, and overwrites the text. */
static bool parse_reference_address(weft_address *address, char *text)
{
    if (strncmp(text, "unix:", 5) == 0)
        return parse_reference_unix(address, text + 5);
    char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || !parse_reference_number(colon + 1, UINT16_MAX, &port))
        return false;
    *colon = '\0';
    if (*text == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        address->ipv6.sin6_port = htons((uint16_t)port);
        return parse_reference_ipv6(address, text + 1);
    }
    address->ipv4.sin_family = AF_INET;
    address->ipv4.sin_port = htons((uint16_t)port);
    address->size = sizeof address->ipv4;
    return inet_pton(AF_INET, text, &address->ipv4.sin_addr) == 1;
}

static bool are_equal(const weft_address *a, const weft_address *b)
{
    return a->size == b->size && memcmp(&a->local, &b->local, sizeof a->local) == 0;
}

static void check_round_trip(const weft_address *address)
{
    weft_address reparsed;
    REQUIRE(weft_address_parse(&reparsed, weft_address_format(address).text) == 0);
    REQUIRE(are_equal(&reparsed, address));
}

static void check_text(char *text)
{
    weft_address address, expected;
    memset(&address, 0xAA, sizeof address);
    memset(&expected, 0, sizeof expected);
    int status = weft_address_parse(&address, text);
    if (parse_reference_address(&expected, text)) {
        REQUIRE(status == 0);
        check_round_trip(&address);
    } else {
        REQUIRE(status == -EINVAL || status == -ENODEV || status == -ENAMETOOLONG);
        memset(&expected, 0, sizeof expected);
    }
    REQUIRE(are_equal(&address, &expected));
}

/* The kernel can return addresses that have no text form, such as a path with no terminator. */
static void check_bytes(struct input input)
{
    weft_address address;
    memset(&address, 0, sizeof address);
    uint8_t size = take_byte(&input);
    address.any.sa_family = take_byte(&input);
    bool is_ipv4 = address.any.sa_family == AF_INET, is_ipv6 = address.any.sa_family == AF_INET6;
    address.size = is_ipv4 ? sizeof address.ipv4 : is_ipv6 ? sizeof address.ipv6 : size;
    size_t capacity = MIN(address.size, sizeof address.local);
    if (capacity > sizeof(sa_family_t))
        memcpy(address.local.sun_path, input.data, MIN(input.size, capacity - sizeof(sa_family_t)));

    weft_address_text formatted = weft_address_format(&address);
    REQUIRE(memchr(formatted.text, '\0', sizeof formatted.text));
    if (is_ipv4)
        memset(address.ipv4.sin_zero, 0, sizeof address.ipv4.sin_zero);
    if (is_ipv6)
        address.ipv6.sin6_flowinfo = 0;
    if (is_ipv4 || is_ipv6)
        check_round_trip(&address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    REQUIRE(text);
    check_text(text);
    free(text);
    check_bytes((struct input){data, size});
    return 0;
}
