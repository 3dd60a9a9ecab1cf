/* The system's resolver, getaddrinfo. */
#ifndef WEFT_IO_NET_SYSTEM_RESOLVER_H
#define WEFT_IO_NET_SYSTEM_RESOLVER_H

#include "io/net/dns.h"

/*
 * For a job to await. It appends the addresses of `host` to `addresses`, which it borrows.
 *
 * getaddrinfo cannot be interrupted, so it runs on a thread of its own. A cancelled look-up keeps
 * its job, so that the pool still bounds those threads. Only a shutdown leaves the thread behind.
 */
WEFT_MUST_USE weft_future(void) weft__query_system_resolver(struct host_name host,
                                                            weft_addresses *addresses);

#endif
