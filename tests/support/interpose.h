/*
 * Force-included in the tests' copy of the library, so that its calls can be counted and failed.
 * tests/stress/imports.py checks that none is missing.
 */
#ifndef TESTS_INTERPOSE_H
#define TESTS_INTERPOSE_H

/* Its functions replace the C library's, whose names a parameter may shadow. */
#pragma GCC system_header

#include "faults.h"

/* The declarations must come before the macros. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <malloc.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/fd/socket_call.h"

/* ---- Counted ---- */

#define malloc(size) faulty_malloc(size)
#define calloc(count, size) faulty_calloc(count, size)
#define realloc(block, size) faulty_realloc(block, size)
#define strdup(text) faulty_strdup(text)
#define free(block) counted_free(block)
#define pthread_create(...) faulty_pthread_create(__VA_ARGS__)
#define pthread_detach(...) counted_pthread_detach(__VA_ARGS__)
#define pthread_join(...) counted_pthread_join(__VA_ARGS__)

/* ---- Failed instead of the call ---- */

#define OR_FAIL(failure, name, ...)                                                                \
    (should_inject_fault(FALLIBLE_##name) ? (failure) : name(__VA_ARGS__))

#define __clone(...) (should_inject_fault(FALLIBLE_clone) ? -1 : __clone(__VA_ARGS__))
#define accept4(...) OR_FAIL(-1, accept4, __VA_ARGS__)
#define bind(...) OR_FAIL(-1, bind, __VA_ARGS__)
#define connect(...) OR_FAIL(-1, connect, __VA_ARGS__)
#define epoll_create1(...) OR_FAIL(-1, epoll_create1, __VA_ARGS__)
#define epoll_wait(...) OR_FAIL(-1, epoll_wait, __VA_ARGS__)
#define eventfd(...) OR_FAIL(-1, eventfd, __VA_ARGS__)
#define fflush(...) OR_FAIL(-1, fflush, __VA_ARGS__)
#define fstat(...) OR_FAIL(-1, fstat, __VA_ARGS__)
#define fstatat(...) OR_FAIL(-1, fstatat, __VA_ARGS__)
#define fstatfs(...) OR_FAIL(-1, fstatfs, __VA_ARGS__)
#define fsync(...) OR_FAIL(-1, fsync, __VA_ARGS__)
#define getpeername(...) OR_FAIL(-1, getpeername, __VA_ARGS__)
#define getsockname(...) OR_FAIL(-1, getsockname, __VA_ARGS__)
#define getsockopt(...) OR_FAIL(-1, getsockopt, __VA_ARGS__)
#define listen(...) OR_FAIL(-1, listen, __VA_ARGS__)
#define mkdir(...) OR_FAIL(-1, mkdir, __VA_ARGS__)
#define open(...) OR_FAIL(-1, open, __VA_ARGS__)
#define pipe2(...) OR_FAIL(-1, pipe2, __VA_ARGS__)
#define preadv2(...) OR_FAIL(-1, preadv2, __VA_ARGS__)
#define pwritev2(...) OR_FAIL(-1, pwritev2, __VA_ARGS__)
#define recv(...) OR_FAIL(-1, recv, __VA_ARGS__)
#define recvfrom(...) OR_FAIL(-1, recvfrom, __VA_ARGS__)
#define remove(...) OR_FAIL(-1, remove, __VA_ARGS__)
#define rename(...) OR_FAIL(-1, rename, __VA_ARGS__)
#define sched_getaffinity(...) OR_FAIL(-1, sched_getaffinity, __VA_ARGS__)
#define sched_getcpu(...) OR_FAIL(-1, sched_getcpu, __VA_ARGS__)
#define sem_wait(...) OR_FAIL(-1, sem_wait, __VA_ARGS__)
#define sendmsg(...) OR_FAIL(-1, sendmsg, __VA_ARGS__)
#define sendto(...) OR_FAIL(-1, sendto, __VA_ARGS__)
#define setsockopt(...) OR_FAIL(-1, setsockopt, __VA_ARGS__)
#define shutdown(...) OR_FAIL(-1, shutdown, __VA_ARGS__)
#define sigtimedwait(...) OR_FAIL(-1, sigtimedwait, __VA_ARGS__)
#define socket(...) OR_FAIL(-1, socket, __VA_ARGS__)
#define splice(...) OR_FAIL(-1, splice, __VA_ARGS__)
#define timerfd_create(...) OR_FAIL(-1, timerfd_create, __VA_ARGS__)
#define waitpid(...) OR_FAIL(-1, waitpid, __VA_ARGS__)
#define writev(...) OR_FAIL(-1, writev, __VA_ARGS__)

#define fgets(...) OR_FAIL(nullptr, fgets, __VA_ARGS__)
#define fopen(...) OR_FAIL(nullptr, fopen, __VA_ARGS__)
#define if_indextoname(...) OR_FAIL(nullptr, if_indextoname, __VA_ARGS__)
#define opendir(...) OR_FAIL(nullptr, opendir, __VA_ARGS__)
#define readdir(...) OR_FAIL(nullptr, readdir, __VA_ARGS__)
#define if_nametoindex(...) OR_FAIL(0, if_nametoindex, __VA_ARGS__)

#define pthread_setschedparam(...) OR_FAIL(errno, pthread_setschedparam, __VA_ARGS__)
#define pthread_setspecific(...) OR_FAIL(errno, pthread_setspecific, __VA_ARGS__)
#define ttyname_r(...) OR_FAIL(errno, ttyname_r, __VA_ARGS__)

#define getaddrinfo(...)                                                                           \
    OR_FAIL(errno == ENOMEM   ? EAI_MEMORY                                                         \
            : errno == EAGAIN ? EAI_AGAIN                                                          \
                              : EAI_SYSTEM,                                                        \
            getaddrinfo, __VA_ARGS__)

/* Vtables have members with these names, which a macro with arguments would expand. */

static inline int faulty_poll(struct pollfd *fds, nfds_t count, int timeout)
{
    return OR_FAIL(-1, poll, fds, count, timeout);
}

static inline ssize_t faulty_read(int fd, void *buffer, size_t size)
{
    return OR_FAIL(-1, read, fd, buffer, size);
}

/* Linux closes the descriptor whatever it reports. */
static inline int faulty_close(int fd)
{
    return close(fd) < 0 || should_inject_fault(FALLIBLE_close) ? -1 : 0;
}

#define close faulty_close
#define poll faulty_poll
#define read faulty_read

/* ---- Failed for some operations only ---- */

static inline bool should_fail_fcntl(int command)
{
    return (command == F_DUPFD_CLOEXEC && should_inject_fault(FALLIBLE_F_DUPFD_CLOEXEC)) ||
           (command == F_SETPIPE_SZ && should_inject_fault(FALLIBLE_F_SETPIPE_SZ));
}

static inline bool should_fail_syscall(long number, long second_argument)
{
    switch (number) {
    case SYS_futex:
        return (second_argument & FUTEX_CMD_MASK) != FUTEX_WAKE &&
               should_inject_fault(FALLIBLE_SYS_futex);
    case SYS_membarrier:
        return should_inject_fault(FALLIBLE_SYS_membarrier);
    case SYS_pidfd_send_signal:
        return should_inject_fault(FALLIBLE_SYS_pidfd_send_signal);
    case SYS_recvfrom:
        return should_inject_fault(FALLIBLE_SYS_recvfrom);
    case SYS_recvmsg:
        return should_inject_fault(FALLIBLE_SYS_recvmsg);
    case SYS_sendto:
        return should_inject_fault(FALLIBLE_SYS_sendto);
    default:
        return false;
    }
}

#define SHOULD_FAIL_FCNTL(fd, command, ...) should_fail_fcntl(command)
#define SHOULD_FAIL_SYSCALL(number, first, second, ...) should_fail_syscall(number, (long)(second))

#define fcntl(...) (SHOULD_FAIL_FCNTL(__VA_ARGS__, 0) ? -1 : fcntl(__VA_ARGS__))
#define syscall(...) (SHOULD_FAIL_SYSCALL(__VA_ARGS__, 0, 0, 0) ? -1 : syscall(__VA_ARGS__))
#define socket_call(number, ...)                                                                   \
    (should_fail_syscall(number, 0) ? -errno : socket_call(number, __VA_ARGS__))
#define epoll_ctl(set, operation, ...)                                                             \
    ((operation) != EPOLL_CTL_DEL && should_inject_fault(FALLIBLE_epoll_ctl)                       \
         ? -1                                                                                      \
         : epoll_ctl(set, operation, __VA_ARGS__))

#endif
