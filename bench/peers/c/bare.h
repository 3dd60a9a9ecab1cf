/* Helpers for the C programs that do not use Weft. Any failure ends the program. */
#ifndef BENCH_PEERS_BARE_H
#define BENCH_PEERS_BARE_H

#include "arguments.h"
#include "echo.h"

#include <err.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <time.h>

constexpr int MAX_THREADS = 1024;

#define MUST(call) must(call, #call)

static inline int must(ssize_t returned, const char *call)
{
    if (returned < 0)
        err(EXIT_FAILURE, "%s", call);
    return (int)returned;
}

static inline int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static inline int new_socket(void)
{
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
    MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    return fd;
}

/* Fills in the port if it is 0. Several may share it. */
static inline int listen_on(struct sockaddr_in *address)
{
    int fd = new_socket();
    MUST(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)));
    MUST(bind(fd, (struct sockaddr *)address, sizeof *address));
    MUST(listen(fd, SOMAXCONN));
    MUST(getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}));
    return fd;
}

static inline int connect_to(const struct sockaddr_in *address)
{
    int fd = new_socket();
    MUST(connect(fd, (const struct sockaddr *)address, sizeof *address));
    return fd;
}

/* Reads the WORKERS and SIZE of weft-bench's command line. */
static inline bool parse_workload(int argc, char **argv, uint64_t *workers, uint64_t *size)
{
    return argc == 4 && parse_count(argv[2], workers) && parse_count(argv[3], size) &&
           *workers >= 1 && *workers <= MAX_THREADS;
}

static inline void report(int64_t elapsed, uint64_t check)
{
    printf("seconds=%.9f check=%" PRIu64 "\n", (double)elapsed / 1e9, check);
}

#endif
