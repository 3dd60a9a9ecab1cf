/*
 * An abandoned child may outlive every runtime, so one process-wide thread reaps them all. It runs
 * only while there are any, and holds no descriptor for them.
 *
 * It blocks in waitid(P_ALL, WNOWAIT), which reaps nothing. While a zombie that is not abandoned
 * exists, that call returns at once, so the thread polls its own children with a backoff instead.
 */
#include "io/process/reaper.h"

#include "base/compiler.h"
#include "io/process/signal_thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr useconds_t MIN_POLL_INTERVAL_US = 1000;
constexpr useconds_t MAX_POLL_INTERVAL_US = 250'000;
constexpr size_t MIN_CAPACITY = 16;

static struct {
    pthread_mutex_t lock;
    pid_t *pids;
    size_t count;
    size_t capacity;
    bool is_running;
} reaper = {.lock = PTHREAD_MUTEX_INITIALIZER};

void weft__reap_blocking(pid_t pid)
{
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
}

/* ---- Functions that require reaper.lock ---- */

/* Returns true if `pid` is no longer a child, which includes the host having reaped it. */
static bool try_reap(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG) < 0 || info.si_pid;
}

static bool remove_pid(pid_t pid)
{
    for (size_t i = 0; i < reaper.count; i++) {
        if (reaper.pids[i] == pid) {
            reaper.pids[i] = reaper.pids[--reaper.count];
            return true;
        }
    }
    return false;
}

static void reap_exited_children(void)
{
    for (size_t i = reaper.count; i--;) {
        if (try_reap(reaper.pids[i]))
            reaper.pids[i] = reaper.pids[--reaper.count];
    }
}

static void reset_reaper(void)
{
    free(reaper.pids);
    reaper.pids = nullptr;
    reaper.count = reaper.capacity = 0;
    reaper.is_running = false;
}

static int reserve_entry(void)
{
    if (reaper.count < reaper.capacity)
        return 0;
    reap_exited_children(); /* if SIGCHLD is ignored, no exit wakes the thread */
    size_t capacity = MAX(2 * reaper.count, MIN_CAPACITY);
    pid_t *pids = realloc(reaper.pids, capacity * sizeof *pids);
    if (!pids)
        return -ENOMEM;
    reaper.pids = pids;
    reaper.capacity = capacity;
    return 0;
}

/* ---- The thread ---- */

static void lock_reaper(void)
{
    pthread_mutex_lock(&reaper.lock);
}

static void unlock_reaper(void)
{
    pthread_mutex_unlock(&reaper.lock);
}

static void *run_reaper(void *)
{
    pthread_setname_np(pthread_self(), "weft-reaper");
    for (useconds_t interval = MIN_POLL_INTERVAL_US;;) {
        siginfo_t info = {0};
        waitid(P_ALL, 0, &info, WEXITED | WNOWAIT);
        lock_reaper();
        bool is_abandoned = remove_pid(info.si_pid);
        if (is_abandoned)
            try_reap(info.si_pid);
        else
            reap_exited_children();
        bool is_finished = !reaper.count;
        if (is_finished)
            reset_reaper();
        unlock_reaper();
        if (is_finished)
            return nullptr;
        if (!is_abandoned)
            usleep(interval);
        interval = is_abandoned ? MIN_POLL_INTERVAL_US : MIN(2 * interval, MAX_POLL_INTERVAL_US);
    }
}

int weft__reap_in_background(pid_t pid)
{
    lock_reaper();
    int status = reserve_entry();
    if (status == 0 && !reaper.is_running)
        status = weft__start_masked_thread(nullptr, run_reaper, nullptr);
    if (status == 0) {
        reaper.is_running = true;
        reaper.pids[reaper.count++] = pid;
    } else if (!reaper.is_running) {
        reset_reaper();
    }
    unlock_reaper();
    return status;
}

void weft__reaper_remove_stale_pid(pid_t pid)
{
    lock_reaper();
    remove_pid(pid);
    unlock_reaper();
}

/* A forked child has neither the thread nor the children. */
static void reset_after_fork(void)
{
    reset_reaper();
    unlock_reaper();
}

[[gnu::constructor]] static void register_fork_handlers(void)
{
    pthread_atfork(lock_reaper, unlock_reaper, reset_after_fork);
}
