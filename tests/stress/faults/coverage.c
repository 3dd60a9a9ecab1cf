/* This is linked last, so that it runs after every sweep. */
#include "sweep.h"

#include "base/memory.h"

/* Under a sanitizer or Valgrind, the block cache is disabled and inlined system calls go through
 * libc. Valgrind and qemu may lack pidfds, and report no failed exec. */
static bool is_call_disabled(enum fallible call)
{
    if (call == FALLIBLE_SYS_pidfd_send_signal || call == FALLIBLE_waitpid)
        return is_under(QEMU | VALGRIND);
    if (!weft__is_instrumented())
        return call == FALLIBLE_recv;
    return call == FALLIBLE_pthread_setspecific || call == FALLIBLE_SYS_recvfrom ||
           call == FALLIBLE_SYS_recvmsg || call == FALLIBLE_SYS_sendto;
}

TEST(every_fallible_call_was_failed)
{
    for (enum fallible call = 0; call < FALLIBLE_COUNT; call++)
        ck_assert_msg(get_failure_count(call) || is_call_disabled(call), "no scenario failed %s",
                      fallible_calls[call].name);
}
