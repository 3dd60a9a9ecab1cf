/* Each workload takes a size, and gives a check value. docs/benchmarks.md defines them. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include <weft/weft.h>

/* Those that run as a root task. Each has a function named bench_NAME. */
/* clang-format off */
#define ROOT_WORKLOADS(X)                                                                          \
    X(call) X(spawn) X(blocking) X(crunch) X(scope) X(burst)                                       \
    X(rescue) X(chain) X(yield) X(skynet) X(pingpong) X(mpsc)                                      \
    X(unbounded) X(channel_solo) X(oneshot) X(oneshot_solo) X(broadcast) X(broadcast_solo)         \
    X(watch) X(watch_solo) X(select) X(mutex) X(mutex_solo) X(rwlock)                              \
    X(rwlock_solo) X(semaphore) X(semaphore_solo) X(barrier) X(barrier_solo) X(notify)             \
    X(notify_solo) X(once) X(once_solo) X(cond) X(wait_group) X(timeout)                           \
    X(nap) X(sleepers) X(echo) X(serve) X(serve_saturated) X(nap_saturated)                        \
    X(file_read) X(child) X(file_write) X(stat) X(resolve) X(signal)                               \
    X(call_page) X(spawn_page) X(mpsc_page) X(join) X(join_all) X(cancel)                          \
    X(token) X(local) X(completion) X(tiny_loop) X(pair) X(unix_echo) X(tcp_echo)                  \
    X(lines) X(bulk) X(connect) X(udp)
/* clang-format on */

#define DECLARE(name) weft_future(uint64_t) bench_##name(uint64_t size);
ROOT_WORKLOADS(DECLARE)

constexpr int CONTENDER_COUNT = 8;

/* Spawns `count` tasks at once, joins them in order, and adds up their results. */
typedef weft_future(uint64_t) task_factory(uint64_t i, uint64_t size);
weft_future(uint64_t) sum_of_tasks(uint64_t count, task_factory *make, uint64_t size);

/* Consumes the connection, and writes back what it reads. */
weft_future(void) echo_back(weft_stream *connection);

/* Listens on a port that the system chooses. */
int listen_on_loopback(weft_listener **listener, weft_address *address);

void compute_for(weft_duration duration);

/* Runs a workload while every compute thread is busy. */
weft_future(uint64_t) while_saturated(weft_future(uint64_t) workload);

/* Runs a kernel of the parallel suite, and returns the exit status. */
int run_kernel(int argc, char **argv);

/* Runs on the calling thread, and returns 0 or a negative errno. */
int bench_spawn_remote(weft_runtime *runtime, uint64_t size, uint64_t *check);

#endif
