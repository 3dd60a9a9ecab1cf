#include "reactor/reactor.h"

int weft__reactor_open(struct reactor *reactor, struct wheel *wheels, unsigned worker_count,
                       unsigned cpu_count, const weft_allocator *allocator)
{
    int status = weft__time_reactor_open(&reactor->time, wheels, worker_count);
    if (status < 0)
        return status;
    status = weft__io_reactor_open(&reactor->io, MIN(worker_count, cpu_count), allocator);
    if (status < 0)
        weft__time_reactor_close(&reactor->time);
    return status;
}

int weft__reactor_open_host_fd(struct reactor *reactor)
{
    DEBUG_ASSERT(reactor->io.shards.count == 1);
    const int fds[] = {reactor->time.wakeup.timer_fd, reactor->time.wakeup.interrupt_fd,
                       reactor->io.shards.epoll_sets[0].fd};
    return weft__epoll_combine(fds, sizeof fds / sizeof *fds);
}

void weft__reactor_stop(struct reactor *reactor)
{
    weft__time_reactor_stop(&reactor->time);
    weft__io_reactor_stop(&reactor->io);
}

void weft__reactor_close(struct reactor *reactor)
{
    weft__io_reactor_close(&reactor->io);
    weft__time_reactor_close(&reactor->time);
}
