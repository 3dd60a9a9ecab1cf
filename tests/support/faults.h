/* Counting and failing the library's allocations, threads and system calls. */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

constexpr int NO_LIMIT = -1;

long get_live_block_count(void);
long get_live_byte_count(void);

/* Counts joinable threads until they are joined, and detached threads until they return. */
long get_live_thread_count(void);

/* The next `count` calls succeed and all later ones fail. NO_LIMIT removes the limit. */
void limit_allocations(long count);
void limit_thread_creations(long count);

long get_injected_fault_count(void);

/* ---- Any call ---- */

/* Each call that interpose.h can fail, with the errors that are possible for valid arguments. A
 * persistent error, if there is one, comes first. */
#define FALLIBLE_CALLS(X)                                                                          \
    X(accept4, EMFILE, ENFILE, ENOBUFS, ENOMEM, EPERM, ECONNABORTED)                               \
    X(bind, EADDRINUSE)                                                                            \
    X(calloc, ENOMEM)                                                                              \
    X(clone, EAGAIN, ENOMEM, EMFILE, EPERM)                                                        \
    X(close, EIO, EINTR)                                                                           \
    X(connect, EADDRNOTAVAIL, EAGAIN)                                                              \
    X(epoll_create1, EMFILE, ENOMEM)                                                               \
    X(epoll_ctl, ENOMEM, ENOSPC)                                                                   \
    X(epoll_wait, EINTR)                                                                           \
    X(eventfd, EMFILE, ENOMEM)                                                                     \
    X(F_DUPFD_CLOEXEC, EMFILE)                                                                     \
    X(F_SETPIPE_SZ, EPERM)                                                                         \
    X(fflush, ENOSPC)                                                                              \
    X(fgets, EIO)                                                                                  \
    X(fopen, EMFILE)                                                                               \
    X(fstat, ENOMEM)                                                                               \
    X(fstatat, ENOMEM)                                                                             \
    X(fstatfs, EIO, EINTR)                                                                         \
    X(fsync, EIO, ENOSPC, EINTR)                                                                   \
    X(getaddrinfo, ENOMEM, EAGAIN, EMFILE)                                                         \
    X(getpeername, ENOBUFS)                                                                        \
    X(getsockname, ENOBUFS)                                                                        \
    X(getsockopt, ENOBUFS)                                                                         \
    X(if_indextoname, EMFILE)                                                                      \
    X(if_nametoindex, EMFILE)                                                                      \
    X(listen, EADDRINUSE)                                                                          \
    X(malloc, ENOMEM)                                                                              \
    X(mkdir, ENOSPC)                                                                               \
    X(open, EMFILE, ENOSPC, EINTR)                                                                 \
    X(opendir, EMFILE)                                                                             \
    X(pipe2, EMFILE)                                                                               \
    X(poll, ENOMEM, EINTR)                                                                         \
    X(preadv2, EIO, EINTR)                                                                         \
    X(pthread_create, EAGAIN)                                                                      \
    X(pthread_setschedparam, EPERM)                                                                \
    X(pthread_setspecific, ENOMEM)                                                                 \
    X(pwritev2, ENOSPC, EIO, EINTR)                                                                \
    X(read, EIO, EINTR)                                                                            \
    X(readdir, EIO)                                                                                \
    X(realloc, ENOMEM)                                                                             \
    X(recv, ENOMEM, EINTR)                                                                         \
    X(recvfrom, ENOMEM)                                                                            \
    X(remove, EIO)                                                                                 \
    X(rename, ENOSPC)                                                                              \
    X(sched_getaffinity, EINVAL)                                                                   \
    X(sched_getcpu, ENOSYS)                                                                        \
    X(sem_wait, EINTR)                                                                             \
    X(sendmsg, ENOBUFS, EINTR)                                                                     \
    X(sendto, ENOBUFS)                                                                             \
    X(setsockopt, ENOMEM)                                                                          \
    X(shutdown, ENOBUFS)                                                                           \
    X(sigtimedwait, EINTR)                                                                         \
    X(socket, EMFILE, ENOBUFS)                                                                     \
    X(splice, ENOMEM, EINTR)                                                                       \
    X(strdup, ENOMEM)                                                                              \
    X(SYS_futex, EINTR)                                                                            \
    X(SYS_membarrier, ENOSYS)                                                                      \
    X(SYS_pidfd_send_signal, EPERM)                                                                \
    X(SYS_recvfrom, ENOMEM, EINTR)                                                                 \
    X(SYS_recvmsg, ENOMEM, EINTR)                                                                  \
    X(SYS_sendto, ENOBUFS, EINTR)                                                                  \
    X(timerfd_create, EMFILE, ENOMEM)                                                              \
    X(ttyname_r, ENODEV)                                                                           \
    X(waitpid, EINTR)                                                                              \
    X(writev, ENOSPC, EIO, EINTR)

#define FALLIBLE_ENUMERATOR(name, ...) FALLIBLE_##name,
enum fallible : uint8_t { FALLIBLE_CALLS(FALLIBLE_ENUMERATOR) FALLIBLE_COUNT };

struct fallible_call {
    const char *name;
    int errors[8]; /* terminated by 0 */
};

extern const struct fallible_call fallible_calls[FALLIBLE_COUNT];

/* Returns the errno value to inject into `call`, or 0. Any thread may call it. */
typedef int fault_policy(enum fallible call);

/* A null `policy` disables injection. */
void set_fault_policy(fault_policy *policy);

/* ---- For interpose.h ---- */

/* Returns true, and sets errno, if `call` must fail. */
bool should_inject_fault(enum fallible call);

void *faulty_malloc(size_t size);
void *faulty_calloc(size_t count, size_t size);
void *faulty_realloc(void *block, size_t size);
char *faulty_strdup(const char *text);
void counted_free(void *block);
int faulty_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*main)(void *), void *argument);
int counted_pthread_detach(pthread_t thread);
int counted_pthread_join(pthread_t thread, void **result);

#endif
