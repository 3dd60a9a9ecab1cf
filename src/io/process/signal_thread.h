/* Threads that belong to no runtime, and have signal masks of their own. */
#ifndef WEFT_IO_PROCESS_SIGNAL_THREAD_H
#define WEFT_IO_PROCESS_SIGNAL_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

/* Starts a thread with every signal blocked. It is detached if `thread` is null. Returns 0 or a
 * negative errno. */
[[nodiscard]] int weft__start_masked_thread(pthread_t *thread, void *(*run)(void *argument),
                                            void *argument);

/* An idle thread that leaves some signals unblocked, so that the kernel can run their handlers
 * although every other thread blocks them. A zeroed one is not running. */
struct signal_thread {
    pthread_t thread;
    sigset_t numbers;
    sem_t stop_request;
    bool is_running;
};

/* Starts `self` only if the calling thread blocks any of `numbers`. */
[[nodiscard, gnu::nonnull]] int weft__signal_thread_start(struct signal_thread *self,
                                                          const sigset_t *numbers);

[[gnu::nonnull]] void weft__signal_thread_stop(struct signal_thread *self);

#endif
