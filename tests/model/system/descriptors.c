/*
 * Eventfds, timerfds, sockets and edge-triggered epoll sets. Two things are ordered: an eventfd's
 * write before its read or its event, and the registration of a socket before its events.
 */
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

constexpr int FIRST_FD = 3;
constexpr int MAX_FDS = 16;

static struct descriptor {
    bool is_open;
    uint64_t count;     /* of an eventfd, or of a socket's bytes */
    int64_t expires_at; /* a timerfd */

    int original; /* of a duplicate of an eventfd, or 0 */

    /* A socket or such a duplicate. */
    bool has_hung_up;
    bool has_edge;
    int epoll; /* the epoll set that it is registered with, or 0 */
    epoll_data_t data;
} table[MAX_FDS];

static int next_fd;

void descriptors_reset(void)
{
    memset(table, 0, sizeof table);
    next_fd = FIRST_FD;
}

static int open_descriptor(void)
{
    if (next_fd == MAX_FDS)
        model_fail("the model has more than MAX_FDS descriptors");
    table[next_fd] = (struct descriptor){.is_open = true, .expires_at = NEVER};
    return next_fd++;
}

static struct descriptor *access_descriptor(int fd)
{
    model_step();
    if (fd < 0 || fd >= MAX_FDS || !table[fd].is_open)
        model_fail("use of a closed descriptor");
    model_access(&table[fd], 1, false, __builtin_return_address(0));
    return &table[fd];
}

static int wake_pollers(void)
{
    model_unblock(table);
    return 0;
}

int mock_close(int fd)
{
    *access_descriptor(fd) = (struct descriptor){0};
    model_access(&table[fd], 1, true, __builtin_return_address(0)); /* it races with any use */
    return 0;
}

int mock_eventfd(unsigned count, int)
{
    int fd = open_descriptor();
    table[fd].count = count;
    return fd;
}

int mock_eventfd_write(int fd, eventfd_t value)
{
    access_descriptor(fd)->count += value;
    model_release(&table[fd].count);
    for (struct descriptor *duplicate = table; duplicate < table + next_fd; duplicate++) {
        if (duplicate->original == fd) {
            duplicate->count += value;
            duplicate->has_edge = true;
        }
    }
    return wake_pollers();
}

ssize_t mock_write(int eventfd, const void *value, size_t size)
{
    mock_eventfd_write(eventfd, *(const eventfd_t *)value);
    return (ssize_t)size;
}

/* glibc gives fcntl this name in assembly, so the linker has to redirect it. */
int __wrap_fcntl64(int eventfd, int command, ...)
{
    if (command != F_DUPFD_CLOEXEC)
        model_fail("the system call has no mock");
    uint64_t count = access_descriptor(eventfd)->count;
    int duplicate = open_descriptor();
    table[duplicate].original = eventfd;
    table[duplicate].count = count;
    return duplicate;
}

int mock_eventfd_read(int fd, eventfd_t *value)
{
    *value = access_descriptor(fd)->count;
    table[fd].count = 0;
    model_acquire(&table[fd].count);
    return *value ? 0 : -1;
}

int mock_timerfd_create(int, int)
{
    return open_descriptor();
}

int mock_timerfd_settime(int fd, int, const struct itimerspec *setting, struct itimerspec *)
{
    int64_t instant = to_nanoseconds(&setting->it_value);
    access_descriptor(fd)->expires_at = instant ? instant : NEVER;
    return wake_pollers();
}

int mock_socket_open(void)
{
    return open_descriptor();
}

void mock_socket_deliver(int fd, unsigned bytes, bool then_hangs_up)
{
    struct descriptor *socket = access_descriptor(fd);
    socket->count += bytes;
    socket->has_hung_up |= then_hangs_up;
    socket->has_edge = true;
    wake_pollers();
}

int mock_socket_read(int fd)
{
    struct descriptor *socket = access_descriptor(fd);
    int bytes = (int)socket->count;
    socket->count = 0;
    return bytes || socket->has_hung_up ? bytes : -EAGAIN;
}

int mock_epoll_create1(int)
{
    return open_descriptor();
}

int mock_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    access_descriptor(epoll);
    struct descriptor *socket = access_descriptor(fd);
    socket->epoll = operation == EPOLL_CTL_DEL ? 0 : epoll;
    socket->data = event->data;
    socket->has_edge = true;
    model_release(&socket->epoll);
    return wake_pollers();
}

static bool has_event(const struct descriptor *socket, int epoll)
{
    return socket->epoll == epoll && socket->has_edge && (socket->count || socket->has_hung_up);
}

int mock_epoll_wait(int epoll, struct epoll_event *events, int max_events, int)
{
    access_descriptor(epoll);
    int count = 0;
    for (struct descriptor *socket = table; socket < table + next_fd && count < max_events;
         socket++) {
        if (has_event(socket, epoll)) {
            socket->has_edge = false;
            model_acquire(&socket->epoll);
            model_acquire(&table[socket->original].count);
            events[count++] = (struct epoll_event){EPOLLIN | (socket->has_hung_up ? EPOLLRDHUP : 0),
                                                   socket->data};
        }
    }
    return count;
}

static bool is_readable(int fd)
{
    for (int socket = 0; socket < next_fd; socket++) {
        if (has_event(&table[socket], fd))
            return true;
    }
    return table[fd].count || clock_has_passed(table[fd].expires_at);
}

int mock_poll(struct pollfd *watched, nfds_t count, int timeout)
{
    for (model_step();;) {
        int ready = 0;
        int64_t deadline = NEVER;
        for (struct pollfd *entry = watched; entry < watched + count; entry++) {
            entry->revents = entry->fd >= 0 && is_readable(entry->fd) ? POLLIN : 0;
            ready += entry->revents != 0;
            if (entry->fd >= 0 && table[entry->fd].expires_at < deadline)
                deadline = table[entry->fd].expires_at;
        }
        if (ready || timeout == 0)
            return ready;
        block_until(table, deadline);
    }
}
