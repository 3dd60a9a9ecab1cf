/* Classifying a file descriptor. The kind selects the system calls that read and write it. */
#ifndef WEFT_IO_FD_KIND_H
#define WEFT_IO_FD_KIND_H

#include <stdint.h>

/* The predicates below depend on the order. */
enum fd_kind : uint8_t {
    FD_KIND_TCP,
    FD_KIND_UNIX_STREAM,
    FD_KIND_MESSAGE_SOCKET, /* any type but SOCK_STREAM */
    FD_KIND_OTHER_SOCKET,
    FD_KIND_TERMINAL,
    FD_KIND_OTHER,
    FD_KIND_FILE,        /* also a directory or a block device */
    FD_KIND_DIRECT_FILE, /* O_DIRECT: no page cache */
    FD_KIND_MEMORY_FILE, /* tmpfs: never blocks, and lacks RWF_NOWAIT */
};

static inline bool is_socket_kind(enum fd_kind kind)
{
    return kind <= FD_KIND_OTHER_SOCKET;
}

/* A file always polls as ready, although its reads and writes may block. */
static inline bool is_file_kind(enum fd_kind kind)
{
    return kind >= FD_KIND_FILE;
}

/* Returns an enum fd_kind, or a negative errno. */
int weft__get_fd_kind(int fd);

/* Returns the value of an integer option at level SOL_SOCKET, or a negative errno. */
int weft__get_socket_option(int fd, int option);

#endif
