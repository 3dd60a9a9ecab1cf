/* Mocks of the libc and Linux calls that overrides/prelude.h lists. */
#ifndef WEFT_MODEL_SYSTEM_H
#define WEFT_MODEL_SYSTEM_H

#include "../checker/checker.h"

#include <time.h>

#define NEVER INT64_MAX

/* ---- For models ---- */

/* A socket that holds a count of bytes, for epoll to watch. */
int mock_socket_open(void);
void mock_socket_deliver(int fd, unsigned bytes, bool then_hangs_up);
/* Consumes all pending bytes. Returns their count, 0 at EOF, or -EAGAIN. */
int mock_socket_read(int fd);

/* Calls the signal's handler on this thread, or returns false if it has none. */
bool mock_raise(int number);

/* Extends each usleep by `nanoseconds`. */
void mock_set_sleep_overrun(int64_t nanoseconds);

/* Runs the destructor of this thread's key, as its exit would. */
void mock_run_exit_hook(void);

/* Makes the next `count` calls of pthread_create fail. */
void mock_fail_thread_creations(unsigned count);

/* ---- Internal to the mock system ---- */

void clock_reset(void);
void descriptors_reset(void);
void signals_reset(void);
void threads_reset(void);

int64_t to_nanoseconds(const struct timespec *time);
bool clock_has_passed(int64_t instant);
/* Like model_block, but a timeout advances the clock to `deadline`. */
bool block_until(const void *key, int64_t deadline);

#endif
