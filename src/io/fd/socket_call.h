#ifndef WEFT_IO_FD_SOCKET_CALL_H
#define WEFT_IO_FD_SOCKET_CALL_H

#include "base/compiler.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * recvfrom, sendto or recvmsg, inlined. libc makes each a cancellation point, which costs two
 * atomic operations, and every return that spans a system call is mispredicted.
 */
static ALWAYS_INLINE ssize_t socket_call(long number, int fd, void *buffer, size_t size, long flags)
{
#if defined __x86_64__
    register long argument4 __asm__("r10") = flags;
    register long argument5 __asm__("r8") = 0;
    register long argument6 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"((long)fd), "S"(buffer), "d"(size), "r"(argument4), "r"(argument5),
                       "r"(argument6)
                     : "rcx", "r11", "memory");
    return number;
#else
    long result = syscall(number, fd, buffer, size, flags, nullptr, 0);
    return result < 0 ? -errno : result;
#endif
}

#endif
