/* The operations that all channel families share. */
#include "sync/channel/endpoint.h"

const weft_argument weft__transfer_arguments[] = {
    {"item", offsetof(struct transfer, items), WEFT_ARGUMENT_POINTER},
    {0},
};

weft_type weft__transfer_get_item_type(const void *self)
{
    return *((const struct transfer *)self)->endpoint->item;
}

static int poll_immediate_send(void *self, weft_context *, void *)
{
    struct transfer *transfer = self;
    return weft_try_transfer_(transfer->endpoint, transfer->items);
}

const weft_future_vtable weft__immediate_send_vtable = SEND_VTABLE(poll_immediate_send, nullptr);

static ALWAYS_INLINE weft_future_header *init_transfer_arguments(struct transfer *transfer,
                                                                 const weft_future_vtable *vtable,
                                                                 struct endpoint *endpoint,
                                                                 void *items)
{
    transfer->waiter.header.vtable = vtable;
    transfer->endpoint = endpoint;
    transfer->items = items;
    return check_new_future(&transfer->waiter.header, weft_is_near_stack_(items));
}

NOINLINE weft_future_header *weft__transfer_new(const weft_future_vtable *vtable,
                                                struct endpoint *endpoint, void *items)
{
    struct transfer *transfer = block_alloc(sizeof *transfer, alignof(struct transfer));
    return transfer ? init_transfer_arguments(transfer, vtable, endpoint, items) : nullptr;
}

weft_future_header *weft_transfer_(void *handle, void *item)
{
    struct endpoint *endpoint = get_endpoint(handle);
    struct transfer *transfer = block_cache_take(sizeof *transfer);
    if (unlikely(!transfer))
        return weft__transfer_new(endpoint->transfer, endpoint, item);
    return init_transfer_arguments(transfer, endpoint->transfer, endpoint, item);
}

int weft_try_transfer_(void *handle, void *item)
{
    struct endpoint *endpoint = get_endpoint(handle);
    size_t transferred_count;
    return endpoint->kind->try_transfer(endpoint, item, 1, &transferred_count);
}

void *weft_channel_clone_(void *handle)
{
    struct endpoint *endpoint = get_endpoint(handle);
    if (!endpoint->kind->clone)
        weft_panic_("weft_channel_clone: `handle` is a permit, expected a sender or receiver");
    return endpoint->kind->clone(endpoint);
}

void weft_channel_shut(void *handle)
{
    struct endpoint *endpoint = handle;
    if (endpoint)
        endpoint->kind->shut_down(endpoint);
}

void weft_channel_close(void *handle)
{
    struct endpoint *endpoint = handle;
    if (endpoint)
        endpoint->kind->close(endpoint);
}
