#include "base/fence.h"

#include "base/syscall.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

int weft__membarrier_register(void)
{
    return weft_status_of(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0));
}

/* The first time takes 3 µs in a process with one thread, and 10 ms once it has more. */
__attribute__((constructor)) static void register_at_load(void)
{
    int error = errno;
    weft__membarrier_register();
    errno = error;
}

int weft__membarrier_fence_threads(void)
{
    return weft_status_of(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0));
}
