#include "io/fd/descriptor.h"

#include "io/fd/spawn_gate.h"

#include <string.h>
#include <weft/memory.h>

void *weft__descriptor_alloc(size_t object_size)
{
    DEBUG_ASSERT(object_size >= sizeof(struct descriptor));
    struct descriptor *descriptor = weft_alloc(object_size, FD_OBJECT_ALIGN);
    if (descriptor) {
        memset(descriptor, 0, object_size);
        descriptor->object_size = object_size;
    }
    return descriptor;
}

void weft__descriptor_free(struct descriptor *descriptor)
{
    if (descriptor)
        weft_free(descriptor, descriptor->object_size, FD_OBJECT_ALIGN);
}

void weft__descriptor_open(struct descriptor *descriptor, int fd, enum fd_kind kind)
{
    polled_fd_init(&descriptor->polled, fd, kind);
    descriptor->refcount = (struct refcount)REFCOUNT_INITIALIZER;
}

int weft__descriptor_adopt(struct descriptor **descriptor, size_t object_size, int fd)
{
    int kind = weft__get_fd_kind(fd);
    if (kind < 0)
        return kind;
    struct descriptor *adopted = weft__descriptor_alloc(object_size);
    int status = adopted ? weft__set_nonblocking_cloexec(fd) : -ENOMEM;
    if (status < 0) {
        weft__descriptor_free(adopted);
        return status;
    }
    weft__descriptor_open(adopted, fd, (enum fd_kind)kind);
    *descriptor = adopted;
    return 0;
}

void weft__descriptor_release(struct descriptor *descriptor)
{
    if (likely(!refcount_release_reference(&descriptor->refcount)))
        return;
    weft__polled_fd_close(&descriptor->polled);
    if (is_socket_kind(descriptor->polled.kind))
        weft__wait_for_spawn_gate(); /* so that its address can be bound again */
    weft__descriptor_free(descriptor);
}

void weft__descriptor_close(struct descriptor *descriptor)
{
    if (!descriptor)
        return;
    [[maybe_unused]] bool was_last_handle = refcount_close_handle(&descriptor->refcount);
    DEBUG_ASSERT(was_last_handle);
    if (refcount_has_other_references(&descriptor->refcount))
        weft__source_set_interrupted(descriptor_get_source(descriptor), true);
    weft__descriptor_release(descriptor);
}

int weft__descriptor_take_fd(struct descriptor *descriptor)
{
    if (refcount_load(&descriptor->refcount) != REFCOUNT_ONE_HANDLE)
        return -EBUSY;
    int fd = descriptor_get_fd(descriptor);
    descriptor->polled.is_borrowed = true;
    weft__descriptor_close(descriptor);
    return fd;
}
