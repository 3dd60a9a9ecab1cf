#ifndef WEFT_IO_NET_DNS_H
#define WEFT_IO_NET_DNS_H

#include <weft/dns.h>

struct host_name {
    char text[256];
};

/* If `name` is too long, the copy is empty, which weft_resolve rejects with -EINVAL. */
[[gnu::nonnull]] struct host_name weft__copy_host_name(const char *name);

#endif
