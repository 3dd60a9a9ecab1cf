/* An edge-triggered epoll set. Any thread may call these, and each fails with a negative errno. */
#ifndef WEFT_REACTOR_IO_EPOLL_SET_H
#define WEFT_REACTOR_IO_EPOLL_SET_H

#include "base/compiler.h"

#include <stdint.h>

enum interest : uint8_t { INTEREST_READ, INTEREST_WRITE, INTEREST_HANGUP, INTEREST_COUNT };

constexpr int MAX_IO_EVENTS = 128;

struct epoll_set {
    int fd; /* readable while there are events to take */
};

struct io_event {
    int fd;
    unsigned interests;      /* a bit for each that is ready */
    bool has_more_than_data; /* an end, an error or an urgent mark, at which a read stops short */
};

[[nodiscard]] int weft__epoll_open(struct epoll_set *set);
void weft__epoll_close(struct epoll_set *set);

/* Changes the interest mask of `fd`; either mask may be 0. An interest that is already ready
 * produces an event. */
int weft__epoll_update(struct epoll_set *set, int fd, unsigned old_interests,
                       unsigned new_interests);

/* Takes events without waiting, and returns their count. */
int weft__epoll_take_events(struct epoll_set *set, struct io_event events[static MAX_IO_EVENTS]);

/* Whether `fd` is ready at this moment, with no epoll set: 1, 0 or an error. */
int weft__probe_readiness(int fd, enum interest interest);

/* Returns a new descriptor that is readable while any of `fds` is. */
ACCESS(read_only, 1, 2) int weft__epoll_combine(const int *fds, unsigned count);

#endif
