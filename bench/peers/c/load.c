/*
 * echo-load PORT RATE COUNT sends COUNT messages to an echo server on loopback, RATE a second, over
 * 100 connections in turn, and prints percentiles of their latency in microseconds.
 *
 * It sends on schedule whether or not earlier replies have come, so a stall counts against every
 * message that meets it.
 */
#include "bare.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

constexpr int TIMER_ID = ECHO_CLIENTS;
constexpr int TIMEOUT_MILLISECONDS = 10000;

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void watch(int epoll, int fd, uint64_t id)
{
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.u64 = id}}));
}

/* Message i goes over connection i % 100. Its time is when it was sent, and then its latency. */
static void measure(uint16_t port, uint64_t rate, uint64_t count, int64_t *times)
{
    struct sockaddr_in address = loopback(port);
    int epoll = MUST(epoll_create1(0));
    int connections[ECHO_CLIENTS];
    uint64_t bytes[ECHO_CLIENTS] = {0};
    for (uint64_t i = 0; i < ECHO_CLIENTS; i++)
        watch(epoll, connections[i] = connect_to(&address), i);

    int clock = MUST(timerfd_create(CLOCK_MONOTONIC, 0));
    struct timespec period = {0, (long)(1000000000 / rate)};
    MUST(timerfd_settime(clock, 0, &(struct itimerspec){period, {0, 100000000}}, nullptr));
    watch(epoll, clock, TIMER_ID);

    char buffer[SERVER_BUFFER_SIZE] = "";
    for (uint64_t sent = 0, answered = 0; answered < count;) {
        struct epoll_event event;
        if (!MUST(epoll_wait(epoll, &event, 1, TIMEOUT_MILLISECONDS)))
            errx(EXIT_FAILURE, "the server has stopped answering");
        uint64_t id = event.data.u64;
        if (id == TIMER_ID) {
            uint64_t due;
            MUST(read(clock, &due, sizeof due));
            for (; due && sent < count; due--, sent++) {
                times[sent] = now();
                MUST(send(connections[sent % ECHO_CLIENTS], buffer, MESSAGE_SIZE, 0));
            }
            if (sent == count)
                close(clock);
            continue;
        }
        uint64_t whole = bytes[id] / MESSAGE_SIZE;
        int received = MUST(recv(connections[id], buffer, sizeof buffer, 0));
        if (!received)
            errx(EXIT_FAILURE, "the server closed a connection");
        for (bytes[id] += (uint64_t)received; whole < bytes[id] / MESSAGE_SIZE; whole++, answered++)
            times[whole * ECHO_CLIENTS + id] = now() - times[whole * ECHO_CLIENTS + id];
    }
}

int main(int argc, char **argv)
{
    uint64_t port, rate, count;
    if (argc != 4 || !parse_count(argv[1], &port) || !parse_count(argv[2], &rate) ||
        !parse_count(argv[3], &count) || port > UINT16_MAX || rate < 2 || rate > 1000000 || !count)
        errx(EX_USAGE, "usage: echo-load PORT RATE COUNT");
    int64_t *times = calloc(count, sizeof *times);
    if (!times)
        err(EXIT_FAILURE, "calloc");
    measure((uint16_t)port, rate, count, times);
    qsort(times, count, sizeof *times, compare);
    uint64_t p50 = count / 2, p99 = count * 99 / 100, p999 = count * 999 / 1000;
    printf("%.1f %.1f %.1f\n", (double)times[p50] / 1e3, (double)times[p99] / 1e3,
           (double)times[p999] / 1e3);
    free(times);
    return EXIT_SUCCESS;
}
