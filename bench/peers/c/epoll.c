/* The baseline for `echo`: a bare epoll loop on each thread, with both ends of each connection on
 * the same one. */
#include "bare.h"

#include <pthread.h>
#include <sys/epoll.h>

struct end {
    int fd;
    bool is_client;
    uint64_t left;
    size_t received;
};

struct loop {
    alignas(128) pthread_t thread;
    uint64_t first_client;
    uint64_t done;
};

static uint64_t workers, size;

static void watch(int epoll, struct end *end)
{
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, end->fd, &(struct epoll_event){EPOLLIN | EPOLLET, {end}}));
}

static void *run_loop(void *argument)
{
    struct loop *loop = argument;
    struct sockaddr_in address = loopback(0);
    int listener = listen_on(&address);
    int epoll = MUST(epoll_create1(0));
    char buffer[SERVER_BUFFER_SIZE] = "";
    struct end clients[ECHO_CLIENTS], servers[ECHO_CLIENTS];

    uint64_t requested = 0;
    for (uint64_t i = loop->first_client; i < ECHO_CLIENTS; i += workers) {
        clients[i] = (struct end){connect_to(&address), true, (size + i) / ECHO_CLIENTS, 0};
        servers[i] = (struct end){.fd = MUST(accept(listener, nullptr, nullptr))};
        watch(epoll, &clients[i]);
        watch(epoll, &servers[i]);
        requested += clients[i].left;
        if (clients[i].left)
            MUST(send(clients[i].fd, buffer, MESSAGE_SIZE, 0));
    }

    while (loop->done < requested) {
        struct epoll_event events[2 * ECHO_CLIENTS];
        int count = MUST(epoll_wait(epoll, events, 2 * ECHO_CLIENTS, -1));
        for (int i = 0; i < count; i++) {
            struct end *end = events[i].data.ptr;
            size_t received = (size_t)MUST(recv(end->fd, buffer, sizeof buffer, MSG_DONTWAIT));
            if (!end->is_client) {
                MUST(send(end->fd, buffer, received, 0));
            } else if ((end->received += received) == MESSAGE_SIZE) {
                end->received = 0;
                loop->done++;
                if (--end->left)
                    MUST(send(end->fd, buffer, MESSAGE_SIZE, 0));
            }
        }
    }
    return nullptr;
}

int main(int argc, char **argv)
{
    static struct loop loops[MAX_THREADS];
    if (!parse_workload(argc, argv, &workers, &size) || strcmp(argv[1], "echo") != 0)
        return EX_USAGE;

    int64_t start = now();
    for (uint64_t i = 0; i < workers; i++) {
        loops[i].first_client = i;
        MUST(-(errno = pthread_create(&loops[i].thread, nullptr, run_loop, &loops[i])));
    }
    uint64_t done = 0;
    for (uint64_t i = 0; i < workers; i++) {
        pthread_join(loops[i].thread, nullptr);
        done += loops[i].done;
    }
    report(now() - start, done);
    return EXIT_SUCCESS;
}
