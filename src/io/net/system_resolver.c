#include "io/net/system_resolver.h"

#include "executor/scheduler/thread.h"
#include "io/net/exhaustion.h"
#include "sync/latch.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>

/* It comes from malloc, since it may outlive the runtime and its allocator. */
struct request {
    struct latch done;
    struct host_name host;
    weft_addresses addresses;
};

/* ---- The resolver's thread ---- */

static int convert_gai_error(int code, int error)
{
    switch (code) {
    case EAI_NONAME:
    case EAI_NODATA:
    case EAI_ADDRFAMILY:
        /* glibc reports a name as unknown if it cannot open the files that configure it. */
        return is_resource_exhaustion(error) ? error : -ENOENT;
    case EAI_AGAIN:
        return is_resource_exhaustion(error) ? error : -EAGAIN;
    case EAI_MEMORY:
        return -ENOMEM;
    default:
        return code == EAI_SYSTEM && error ? error : -EIO;
    }
}

/* One query covers both families, so that an entry in /etc/hosts for either prevents a DNS query
 * for the other. */
static int call_getaddrinfo(const char *host, weft_addresses *addresses)
{
    /* getaddrinfo would read "127.0.0.010" as octal, and accept "127.1" and "0x7f000001". */
    if (inet_aton(host, &(struct in_addr){}))
        return -EINVAL;
    struct addrinfo *list;
    errno = 0;
    int code = getaddrinfo(host, nullptr, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list);
    if (code != 0)
        return convert_gai_error(code, -errno);
    for (struct addrinfo *entry = list; entry && addresses->count < WEFT_MAX_ADDRESSES;
         entry = entry->ai_next) {
        weft_address *address = &addresses->items[addresses->count++];
        address->size = entry->ai_addrlen;
        memcpy(address, entry->ai_addr, entry->ai_addrlen);
    }
    freeaddrinfo(list);
    return 0;
}

static void *run_request(void *argument)
{
    struct request *request = argument;
    int status = call_getaddrinfo(request->host.text, &request->addresses);
    weft_waker_wake(latch_set(&request->done, status));
    return nullptr;
}

/* ---- The future ---- */

struct query {
    weft_future_header header;
    struct host_name host;
    weft_addresses *addresses;
    struct request *request; /* while its thread has been neither joined nor detached */
    pthread_t thread;
};

static int start_request(struct query *query, const weft_context *cx)
{
    struct request *request = calloc(1, sizeof *request);
    if (!request)
        return -ENOMEM;
    request->done.status = WEFT_PENDING;
    request->host = query->host;
    int status = weft__thread_start(cx->runtime->scheduler, &query->thread, run_request, request);
    if (status < 0)
        free(request);
    else
        query->request = request;
    return status;
}

static int finish_request(struct query *query, int status)
{
    pthread_join(query->thread, nullptr);
    *query->addresses = query->request->addresses;
    free(query->request);
    return status;
}

static int poll_query(void *self, weft_context *cx, void *)
{
    struct query *query = self;
    /* Under a virtual clock, the result must not depend on another thread's timing. */
    if (is_clock_virtual())
        return call_getaddrinfo(query->host.text, query->addresses);
    int status = query->request ? 0 : start_request(query, cx);
    if (status < 0)
        return status;
    status = latch_poll(&query->request->done, weft_waker_clone(cx->waker));
    return status == WEFT_PENDING ? status : finish_request(query, status);
}

static void free_request(void *request)
{
    free(request);
}

static void keep_request(void *)
{
}

/* The thread returns into this code, which may be in a plug-in that is about to be unloaded. */
static void prevent_unloading(const void *address)
{
    Dl_info object;
    if (dladdr(address, &object))
        dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static int cancel_query(void *self, weft_context *cx, void *result)
{
    static const weft_waker_vtable freeing_vtable = {.wake = free_request, .drop = keep_request};
    struct query *query = self;
    if (!query->request)
        return -ECANCELED;
    if (!scheduler_get_shutdown_level(cx->runtime->scheduler))
        return poll_query(query, cx, result);

    int status = latch_poll(&query->request->done, (weft_waker){query->request, &freeing_vtable});
    if (status != WEFT_PENDING)
        return finish_request(query, status);
    prevent_unloading(&freeing_vtable);
    pthread_detach(query->thread);
    return -ECANCELED;
}

weft_future(void) weft__query_system_resolver(struct host_name host, weft_addresses *addresses)
{
    static const weft_future_vtable vtable = {
        .poll = poll_query,
        .cancel = cancel_query,
        .self = WEFT_TYPE(struct query, nullptr),
        .name = "getaddrinfo",
    };
    struct query *query = weft_future_new(&vtable);
    if (query) {
        query->host = host;
        query->addresses = addresses;
    }
    return weft_as_future(void, query);
}
