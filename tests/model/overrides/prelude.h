/* Force-included in every instrumented file, to redirect its calls to the mock system. */
#ifndef WEFT_MODEL_PRELUDE_H
#define WEFT_MODEL_PRELUDE_H

#pragma redefine_extname memcpy __tsan_memcpy
#pragma redefine_extname memmove __tsan_memmove
#pragma redefine_extname memset __tsan_memset

#pragma redefine_extname calloc mock_calloc
#pragma redefine_extname clock_gettime mock_clock_gettime
#pragma redefine_extname clock_nanosleep mock_clock_nanosleep
#pragma redefine_extname close mock_close
#pragma redefine_extname epoll_create1 mock_epoll_create1
#pragma redefine_extname epoll_ctl mock_epoll_ctl
#pragma redefine_extname epoll_wait mock_epoll_wait
#pragma redefine_extname eventfd mock_eventfd
#pragma redefine_extname eventfd_read mock_eventfd_read
#pragma redefine_extname eventfd_write mock_eventfd_write
#pragma redefine_extname free mock_free
#pragma redefine_extname getpid mock_getpid
#pragma redefine_extname malloc mock_malloc
#pragma redefine_extname malloc_usable_size mock_malloc_usable_size
#pragma redefine_extname poll mock_poll
#pragma redefine_extname pthread_create mock_pthread_create
#pragma redefine_extname pthread_getattr_np mock_pthread_getattr_np
#pragma redefine_extname pthread_getspecific mock_pthread_getspecific
#pragma redefine_extname pthread_join mock_pthread_join
#pragma redefine_extname pthread_key_create mock_pthread_key_create
#pragma redefine_extname pthread_key_delete mock_pthread_key_delete
#pragma redefine_extname pthread_mutex_lock mock_pthread_mutex_lock
#pragma redefine_extname pthread_mutex_unlock mock_pthread_mutex_unlock
#pragma redefine_extname pthread_once mock_pthread_once
#pragma redefine_extname pthread_self mock_pthread_self
#pragma redefine_extname pthread_setname_np mock_pthread_setname_np
#pragma redefine_extname pthread_setspecific mock_pthread_setspecific
#pragma redefine_extname realloc mock_realloc
#pragma redefine_extname sched_getcpu mock_sched_getcpu
#pragma redefine_extname sched_yield mock_sched_yield
#pragma redefine_extname sem_clockwait mock_sem_clockwait
#pragma redefine_extname sem_destroy mock_sem_destroy
#pragma redefine_extname sem_init mock_sem_init
#pragma redefine_extname sem_post mock_sem_post
#pragma redefine_extname sem_wait mock_sem_wait
#pragma redefine_extname sigaction mock_sigaction
#pragma redefine_extname syscall mock_syscall
#pragma redefine_extname timerfd_create mock_timerfd_create
#pragma redefine_extname timerfd_settime mock_timerfd_settime
#pragma redefine_extname usleep mock_usleep
#pragma redefine_extname write mock_write

/* The mock system exists only during a run. */
#define constructor unused

#include "base/atomic.h"

/* A public header cannot use base/atomic.h. */
#define __atomic_load_n(address, order) MODEL_ATOMIC(load, address, 0, 0, order, __ATOMIC_RELAXED)
#define __atomic_store_n(address, value, order)                                                    \
    (void)MODEL_ATOMIC(store, address, value, 0, order, __ATOMIC_RELAXED)

/* ck's lists are used only under locks, but through assembly, which would hide a race. */
#include <ck_pr.h>
#undef ck_pr_load_ptr
#undef ck_pr_store_ptr
#define ck_pr_load_ptr(address) (*(address))
#define ck_pr_store_ptr(address, value) (void)(*(address) = (value))

#endif
