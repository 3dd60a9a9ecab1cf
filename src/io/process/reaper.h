/* Reaping children that have no handle. */
#ifndef WEFT_IO_PROCESS_REAPER_H
#define WEFT_IO_PROCESS_REAPER_H

#include <sys/types.h>

/* Has the reaper thread reap `pid` when it exits. Returns 0, -EAGAIN or -ENOMEM. */
[[nodiscard]] int weft__reap_in_background(pid_t pid);

void weft__reap_blocking(pid_t pid);

/* Call with the pid of each new child. If the reaper has that pid, the host has reaped the earlier
 * child and the kernel has reused the number, so the reaper must not wait for it. */
void weft__reaper_remove_stale_pid(pid_t pid);

#endif
