/* What every C program's echo workloads agree on. */
#ifndef BENCH_ECHO_H
#define BENCH_ECHO_H

constexpr int ECHO_CLIENTS = 100;
constexpr int MESSAGE_SIZE = 64;
constexpr int SERVER_BUFFER_SIZE = 1024;
/* The CPU-bound task computes for SIZE milliseconds, sleeps for this many, and repeats. */
constexpr int CPU_TASK_SLEEP_MILLISECONDS = 1;

#endif
