#include "io/fd/kind.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

int weft__get_socket_option(int fd, int option)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &size) < 0 ? -errno : value;
}

static int get_socket_kind(int fd)
{
    int type = weft__get_socket_option(fd, SO_TYPE);
    if (type != SOCK_STREAM)
        return type < 0 ? type : FD_KIND_MESSAGE_SOCKET;
    if (weft__get_socket_option(fd, SO_DOMAIN) == AF_UNIX)
        return FD_KIND_UNIX_STREAM;
    return weft__get_socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP ? FD_KIND_TCP
                                                                   : FD_KIND_OTHER_SOCKET;
}

int weft__get_fd_kind(int fd)
{
    struct stat metadata;
    struct statfs file_system;
    if (TEMP_FAILURE_RETRY(fstat(fd, &metadata)) < 0)
        return -errno;
    mode_t mode = metadata.st_mode;
    if (S_ISREG(mode) && TEMP_FAILURE_RETRY(fstatfs(fd, &file_system)) == 0 &&
        file_system.f_type == TMPFS_MAGIC)
        return FD_KIND_MEMORY_FILE;
    if (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode))
        return fcntl(fd, F_GETFL) & O_DIRECT ? FD_KIND_DIRECT_FILE : FD_KIND_FILE;
    if (S_ISSOCK(mode))
        return get_socket_kind(fd);
    return isatty(fd) ? FD_KIND_TERMINAL : FD_KIND_OTHER;
}
