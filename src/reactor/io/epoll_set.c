#include "reactor/io/epoll_set.h"

#include "base/syscall.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

/* The kernel adds errors and hang-ups to each. These bits are the same for poll. */
static const uint32_t interest_bits[INTEREST_COUNT] = {
    [INTEREST_READ] = EPOLLIN | EPOLLRDHUP,
    [INTEREST_WRITE] = EPOLLOUT,
    [INTEREST_HANGUP] = EPOLLRDHUP,
};

int weft__epoll_open(struct epoll_set *set)
{
    set->fd = avoid_standard_fd(epoll_create1(EPOLL_CLOEXEC));
    return weft_status_of(set->fd);
}

void weft__epoll_close(struct epoll_set *set)
{
    close(set->fd);
}

int weft__epoll_update(struct epoll_set *set, int fd, unsigned old_interests,
                       unsigned new_interests)
{
    struct epoll_event event = {.events = EPOLLET | EPOLLPRI, .data.fd = fd};
    for (int interest = 0; interest < INTEREST_COUNT; interest++)
        event.events |= new_interests >> interest & 1 ? interest_bits[interest] : 0;
    int operation = !old_interests ? EPOLL_CTL_ADD : new_interests ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    return weft_status_of(epoll_ctl(set->fd, operation, fd, &event));
}

int weft__epoll_take_events(struct epoll_set *set, struct io_event events[static MAX_IO_EVENTS])
{
    struct epoll_event raw_events[MAX_IO_EVENTS];
    int count = epoll_wait(set->fd, raw_events, MAX_IO_EVENTS, 0);
    for (int i = 0; i < count; i++) {
        uint32_t bits = raw_events[i].events;
        events[i] = (struct io_event){
            .fd = raw_events[i].data.fd,
            .has_more_than_data = bits & (EPOLLRDHUP | EPOLLHUP | EPOLLERR | EPOLLPRI),
        };
        for (int interest = 0; interest < INTEREST_COUNT; interest++)
            events[i].interests |=
                bits & (interest_bits[interest] | EPOLLHUP | EPOLLERR) ? 1U << interest : 0;
    }
    return (int)to_result(count);
}

int weft__probe_readiness(int fd, enum interest interest)
{
    struct pollfd probe = {.fd = fd, .events = (short)interest_bits[interest]};
    if (TEMP_FAILURE_RETRY(poll(&probe, 1, 0)) < 0)
        return -errno;
    return probe.revents & POLLNVAL ? -EBADF : probe.revents != 0;
}

int weft__epoll_combine(const int *fds, unsigned count)
{
    struct epoll_set combined;
    int status = weft__epoll_open(&combined);
    for (unsigned i = 0; i < count && status == 0; i++) {
        if (epoll_ctl(combined.fd, EPOLL_CTL_ADD, fds[i],
                      &(struct epoll_event){.events = EPOLLIN}) < 0) {
            status = -errno;
            weft__epoll_close(&combined);
        }
    }
    return status < 0 ? status : combined.fd;
}
