/* Building a runtime, entering it from a plain thread, and shutting it down. Threads: any. */
#ifndef WEFT_RUNTIME_H
#define WEFT_RUNTIME_H

#include <stdbool.h>
#include <weft/detail/preprocessor.h>
#include <weft/future.h>
#include <weft/memory.h>
#include <weft/time.h>

/** The maximum number of workers, or compute threads, in a runtime. */
enum { WEFT_MAX_WORKERS = 1024 };

struct weft_addresses;
struct weft_task_info;

/** A runtime's settings. Zero means the default in every field, and new fields go at the end. */
typedef struct weft_config {
    /**
     * Worker threads, at most WEFT_MAX_WORKERS. The default is the number of CPUs that the affinity
     * mask and the cgroup quotas allow.
     */
    unsigned workers;
    /** Start no workers: tasks run on whichever thread is in weft_block_on or a shutdown. */
    bool single_threaded;
    /** The start of each thread's name, cut to 10 bytes. The default is "weft". */
    const char *thread_name;
    /** Bytes of stack for each thread, at least 64 KiB. The default is the system's. */
    size_t stack_size;
    /** Called on each thread that the runtime starts, as it begins and as it ends. */
    void (*on_thread_start)(void *user);
    void (*on_thread_stop)(void *user);
    /** Passed to every function in this struct. */
    void *user;
    /** Blocking jobs that may run at once; more are queued. The default is 512. Files and
     * look-ups each have as many again. */
    size_t max_blocking_threads;
    /** How long a pool thread waits for a job before it exits. The default is 10 seconds. */
    weft_duration blocking_keep_alive;
    /**
     * Serves the runtime's structures, its tasks, and every future that is made on its threads. The
     * default is malloc behind a per-thread cache.
     */
    const weft_allocator *allocator;
    /** Run the compute threads as SCHED_IDLE, so that other threads, of any process, go first. */
    bool compute_in_background;
    /** Single-threaded, and run from another event loop: see embed.h. */
    bool embedded;
    /** Threads for weft_compute and the parallel loops, which start on first use. The default and
     * the limit are as for `workers`. */
    size_t compute_threads;
    /** Stands in for the system's resolver, on a thread where it may block. It adds to a zeroed
     * `found`, and returns 0 or a negative errno. */
    int (*resolve)(void *user, const char *host, struct weft_addresses *found);
    /**
     * Called once for each poll that holds a worker for `long_poll` or more. A thread of its own
     * calls it while the poll is still running; if the poll ends first, or the runtime is
     * single-threaded, the worker does so then. `task` is lent for the call: see inspect.h.
     */
    void (*on_long_poll)(void *user, const struct weft_task_info *task, weft_duration held);
    /** The default is 10 ms. */
    weft_duration long_poll;
} weft_config;

WEFT_API WEFT_MUST_USE int weft_runtime_new_(weft_runtime **runtime, const weft_config *config,
                                             size_t config_size);

/**
 * Builds a runtime and starts its workers. `config` may be NULL.
 *
 * Errors: -EINVAL for a bad setting; -E2BIG for one that is newer than the library; -ENOMEM,
 * -EAGAIN, -EMFILE or -ENFILE when the system has run out. `*runtime` is then NULL, and nothing is
 * left behind.
 * Ownership: copies `config`, but not its allocator. The caller gives the runtime to
 * weft_runtime_destroy.
 */
WEFT_MUST_USE static inline int weft_runtime_new(weft_runtime **runtime, const weft_config *config)
{
    return weft_runtime_new_(runtime, config, sizeof *config);
}

/**
 * Refuses new work, cancels every task and job, waits for them to end, and stops the threads.
 *
 * At the deadline it also cancels shielded futures and awaits in WEFT_FINALLY, and gives that 20 ms
 * to take effect, or up to 250 ms while the workers are busy.
 *
 * Errors: -ETIMEDOUT if work still remains, and it may then be called again; -EIO, once, if it has
 * finished but a closed stream lost written data (see weft_stream_close); -EDEADLK on one of the
 * runtime's threads; -ECHILD in a forked child.
 * Ownership: the runtime stays valid, and the caller's, either way.
 * Threads: any but the runtime's own.
 */
WEFT_API WEFT_NONNULL_(1) int weft_runtime_shutdown(weft_runtime *runtime, weft_instant deadline);

/**
 * Shuts the runtime down, with no deadline, and frees it. NULL does nothing.
 *
 * Errors: -EIO, -EDEADLK or -ECHILD, as weft_runtime_shutdown.
 * Ownership: consumes the runtime, unless it fails with -EDEADLK or -ECHILD. Join handles, wakers
 * and streams stay valid.
 * Threads: any but the runtime's own. No other may be passing the runtime to Weft, or using a
 * future that waits on its timers or its compute pool.
 */
WEFT_API int weft_runtime_destroy(weft_runtime *runtime);

/** Totals for the streams whose flush or close(2) failed after weft_stream_close. */
typedef struct weft_lost_writes {
    uint64_t stream_count;
    /** The bytes that were left in their write buffers. */
    uint64_t byte_count;
    /** A negative errno, or 0 if `stream_count` is 0. */
    int last_error;
} weft_lost_writes;

/**
 * Returns the totals since the runtime was built, including losses that do not fail its shutdown.
 *
 * Errors: none.
 * Ownership: borrows the runtime.
 */
WEFT_API WEFT_NONNULL_(1) weft_lost_writes weft_runtime_get_lost_writes(weft_runtime *runtime);

/**
 * The runtime of the context being polled, or else of the calling thread, or else NULL.
 *
 * Errors: none.
 * Ownership: lends the runtime.
 */
WEFT_API weft_runtime *weft_runtime_current(void);

/** How many tasks the runtime can poll at once. Ownership: borrows the runtime. */
WEFT_API WEFT_NONNULL_(1) unsigned weft_runtime_workers(const weft_runtime *runtime);

/**
 * int weft_block_on(weft_runtime *runtime, weft_future(T) future, T *result)
 *
 * Runs an unstarted future as a task, and blocks until it ends.
 *
 * Errors: the future's; -ENOMEM or -ESHUTDOWN if it cannot start; -EDEADLK on one of the runtime's
 * workers; -ECHILD in a forked child; -EBUSY while another thread is running a single-threaded
 * runtime.
 * Ownership: consumes the future, which may be given pointers to the caller's locals. The result is
 * the caller's, or is destroyed if `result` is NULL.
 * Cancellation: only a shutdown cancels the task.
 * Threads: any but the runtime's workers.
 */
#define weft_block_on(runtime, future, result)                                                     \
    weft_block_on_(runtime, WEFT_HEADER_(future), WEFT_RESULT_POINTER_(future, result), WEFT_HERE_)

/**
 * WEFT_MAIN(weft_future(T) future, [settings...])
 *
 * Defines `main`. It builds a runtime from the designated initialisers of a weft_config, if any,
 * blocks on `future`, an expression that may use `argc` and `argv`, and shuts down with a deadline
 * of 10 seconds, which is extended while a closed stream is flushing to standard output or standard
 * error.
 *
 * The future gives void or the exit status, an int.
 *
 * Errors: one from the runtime, the future or the shutdown is printed, and the exit status is then
 * 1.
 * Ownership: consumes the future, and destroys the runtime.
 * Cancellation: the shutdown cancels the tasks that the future leaves.
 * Threads: none: it is a definition, at file scope.
 */
#define WEFT_MAIN(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        __extension__ const weft_config weft_config_ = {WEFT_AFTER_FIRST_(__VA_ARGS__)};           \
        typedef WEFT_RESULT_OF(WEFT_FIRST_(__VA_ARGS__)) weft_exit_;                               \
        _Static_assert(WEFT_IS_VOID_(weft_exit_) || WEFT_SAME_(weft_exit_, int),                   \
                       "the future of WEFT_MAIN gives void or an int");                            \
        (void)argc;                                                                                \
        (void)argv;                                                                                \
        return weft_main_(WEFT_HEADER_(WEFT_FIRST_(__VA_ARGS__)), &weft_config_,                   \
                          sizeof weft_config_, WEFT_HERE_);                                        \
    }

/* ---- Behind the macros ---- */

WEFT_API WEFT_MUST_USE WEFT_NONNULL_(1) int
weft_block_on_(weft_runtime *runtime, weft_future_header *future, void *result, const char *site);
WEFT_API int weft_main_(weft_future_header *future, const weft_config *config, size_t config_size,
                        const char *site);

#endif
