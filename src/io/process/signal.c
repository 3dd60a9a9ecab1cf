/*
 * The signal handler increments a per-signal delivery count, and writes to one eventfd that is
 * never read. Each listener polls a duplicate of the eventfd, on which every write is an edge, and
 * compares the delivery counts with the counts that it has consumed.
 *
 * A forked child starts with no registrations, and so with the earlier dispositions. An inherited
 * listener is registered again when the child first waits on it.
 */
#include "io/fd/descriptor.h"
#include "io/process/signal_thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <weft/signal.h>

/* Shared with the handler, and always seq_cst. The handler increments `running_handler_count` and
 * then loads `wakeup_fd`; close_wakeup_fd_if_unused clears `wakeup_fd` and then loads the count. */
static SHARED(uint64_t) delivery_counts[NSIG];
static SHARED(int) wakeup_fd = -1;
static SHARED(unsigned) running_handler_count;

static struct {
    pthread_mutex_t lock;
    unsigned total_listener_count;
    unsigned listener_counts[NSIG];
    struct sigaction previous_actions[NSIG];
    uint64_t fork_count;       /* incremented in each forked child */
    sigset_t mask_before_fork; /* of the thread that is in fork */
} registrations = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct weft_signals {
    struct descriptor descriptor;
    sigset_t numbers;
    /* These two are guarded by registrations.lock. */
    uint64_t fork_count; /* the listener is registered if this equals that of `registrations` */
    struct signal_thread thread;
    SHARED(uint64_t) consumed_counts[NSIG]; /* monotonic; they order nothing */
    SHARED(int) last_signal;                /* a hint, for round-robin, so that no signal starves */
};

static void handle_signal(int number)
{
    int saved_errno = errno;
    shared_add(&delivery_counts[number], 1, seq_cst); /* pairs with consume_deliveries */
    /* These three pair with close_wakeup_fd_if_unused, and the load also with register_listener. */
    shared_add(&running_handler_count, 1, seq_cst);
    int fd = shared_load(&wakeup_fd, seq_cst);
    if (fd >= 0)
        (void)!write(fd, &(uint64_t){1}, sizeof(uint64_t));
    shared_sub(&running_handler_count, 1, seq_cst);
    errno = saved_errno;
}

/* ---- Functions that require registrations.lock ---- */

static void close_wakeup_fd_if_unused(void)
{
    /* The swap and the load pair with handle_signal. */
    int fd = registrations.total_listener_count ? -1 : shared_swap(&wakeup_fd, -1, seq_cst);
    if (fd < 0)
        return;
    while (shared_load(&running_handler_count, seq_cst))
        sched_yield();
    close(fd);
}

/* Installs the handlers. Returns a duplicate of `wakeup_fd`, or a negative errno. */
static int register_listener(weft_signals *signals)
{
    /* The accesses to `wakeup_fd` and `delivery_counts` pair with handle_signal. */
    if (!registrations.total_listener_count)
        shared_store(&wakeup_fd, avoid_standard_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
                     seq_cst);
    int original = shared_load(&wakeup_fd, seq_cst);
    int fd = (int)to_result(original < 0 ? original : duplicate_above_stderr(original));
    if (fd < 0) {
        close_wakeup_fd_if_unused();
        return fd;
    }
    registrations.total_listener_count++;
    for (int number = 1; number < NSIG; number++) {
        shared_init(&signals->consumed_counts[number],
                    shared_load(&delivery_counts[number], seq_cst));
        if (sigismember(&signals->numbers, number) == 1 && !registrations.listener_counts[number]++)
            sigaction(number,
                      &(struct sigaction){.sa_handler = handle_signal,
                                          .sa_flags = SA_RESTART | SA_ONSTACK},
                      &registrations.previous_actions[number]);
    }
    return fd;
}

static void unregister_listener(weft_signals *signals)
{
    DEBUG_ASSERT(registrations.total_listener_count > 0);
    weft__signal_thread_stop(&signals->thread); /* first, or it could take a default action */
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&signals->numbers, number) != 1)
            continue;
        DEBUG_ASSERT(registrations.listener_counts[number] > 0);
        if (!--registrations.listener_counts[number])
            sigaction(number, &registrations.previous_actions[number], nullptr);
    }
    registrations.total_listener_count--;
    close_wakeup_fd_if_unused();
}

/* register_listener, which also ensures that some thread leaves the signals unblocked. */
static int activate_listener(weft_signals *signals)
{
    int fd = register_listener(signals);
    if (fd < 0)
        return fd;
    signals->thread = (struct signal_thread){};
    int status = weft__signal_thread_start(&signals->thread, &signals->numbers);
    if (status < 0) {
        unregister_listener(signals);
        close(fd);
        return status;
    }
    return fd;
}

static bool is_registered(const weft_signals *signals)
{
    return signals->fork_count == registrations.fork_count;
}

/* Replaces the listener's duplicate of the parent's eventfd with one of this process's. */
static int activate_inherited_listener(weft_signals *signals)
{
    int fd = activate_listener(signals);
    if (fd < 0)
        return fd;
    int status = weft_status_of(dup3(fd, descriptor_get_fd(&signals->descriptor), O_CLOEXEC));
    close(fd);
    if (status < 0)
        unregister_listener(signals);
    else
        signals->fork_count = registrations.fork_count;
    return status;
}

/* ---- fork ---- */

/* Signals are blocked so that one sent to the new child waits for its restored disposition. */
static void prepare_fork(void)
{
    pthread_mutex_lock(&registrations.lock);
    sigset_t handled_signals;
    sigemptyset(&handled_signals);
    for (int number = 1; number < NSIG; number++) {
        if (registrations.listener_counts[number])
            sigaddset(&handled_signals, number);
    }
    pthread_sigmask(SIG_BLOCK, &handled_signals, &registrations.mask_before_fork);
}

static void finish_fork(void)
{
    sigset_t mask = registrations.mask_before_fork;
    pthread_mutex_unlock(&registrations.lock);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

static void reset_after_fork(void)
{
    for (int number = 1; number < NSIG; number++) {
        if (registrations.listener_counts[number])
            sigaction(number, &registrations.previous_actions[number], nullptr);
        registrations.listener_counts[number] = 0;
    }
    registrations.total_listener_count = 0;
    registrations.fork_count++;
    shared_store(&running_handler_count, 0, relaxed); /* those threads do not exist here */
    close_wakeup_fd_if_unused();
    finish_fork();
}

[[gnu::constructor]] static void register_fork_handlers(void)
{
    pthread_atfork(prepare_fork, finish_fork, reset_after_fork);
}

/* ---- Listeners ---- */

static bool can_listen_for(int number)
{
    return number != SIGKILL && number != SIGSTOP && number != SIGSEGV && number != SIGBUS &&
           number != SIGFPE && number != SIGILL;
}

int weft_signals_open(weft_signals **signals, const int *numbers, size_t count)
{
    *signals = nullptr;
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < count; i++) {
        if (!can_listen_for(numbers[i]) || sigaddset(&set, numbers[i]) < 0)
            return -EINVAL;
    }
    weft_signals *listener = count ? weft__descriptor_alloc(sizeof *listener) : nullptr;
    if (!listener)
        return count ? -ENOMEM : -EINVAL;
    listener->numbers = set;
    shared_init(&listener->last_signal, 0);

    pthread_mutex_lock(&registrations.lock);
    listener->fork_count = registrations.fork_count;
    int fd = activate_listener(listener);
    pthread_mutex_unlock(&registrations.lock);
    if (fd < 0) {
        weft__descriptor_free(&listener->descriptor);
        return fd;
    }
    weft__descriptor_open(&listener->descriptor, fd, FD_KIND_OTHER);
    *signals = listener;
    return 0;
}

void weft_signals_close(weft_signals *signals)
{
    if (!signals)
        return;
    pthread_mutex_lock(&registrations.lock);
    if (is_registered(signals))
        unregister_listener(signals);
    signals->fork_count = registrations.fork_count; /* so that no future registers it again */
    pthread_mutex_unlock(&registrations.lock);
    weft__descriptor_close(&signals->descriptor);
}

static bool consume_deliveries(weft_signals *signals, int number)
{
    uint64_t consumed = shared_load(&signals->consumed_counts[number], relaxed);
    /* The seq_cst load pairs with the increment in handle_signal. */
    for (uint64_t delivered;
         (delivered = shared_load(&delivery_counts[number], seq_cst)) > consumed;) {
        if (shared_cas(&signals->consumed_counts[number], &consumed, delivered, relaxed, relaxed))
            return true;
    }
    return false;
}

static int try_receive_signal(weft_signals *signals)
{
    struct source *source = descriptor_get_source(&signals->descriptor);
    readiness_generation generation = source_get_generation(source, INTEREST_READ);
    int last = shared_load(&signals->last_signal, relaxed);
    for (int i = 0; i < NSIG - 1; i++) {
        int number = 1 + (last + i) % (NSIG - 1);
        if (sigismember(&signals->numbers, number) == 1 && consume_deliveries(signals, number)) {
            shared_store(&signals->last_signal, number, relaxed);
            return number;
        }
    }
    return generation ? (int)record_io_result(source, INTEREST_READ, generation, -EAGAIN) : -EAGAIN;
}

static int ensure_registered(weft_signals *signals)
{
    pthread_mutex_lock(&registrations.lock);
    int status = is_registered(signals) ? 0 : activate_inherited_listener(signals);
    pthread_mutex_unlock(&registrations.lock);
    return status;
}

static WEFT_ASYNC(int, signals_next, (DESCRIPTOR_REFERENCE(signals)), int result;)
{
    WEFT_CHECK(ensure_registered((weft_signals *)my->signals));
    RETRY_WHILE_OPEN(my->result, my->signals, INTEREST_READ,
                     try_receive_signal((weft_signals *)my->signals));
    WEFT_RETURN(my->result);
}
WEFT_END

weft_future(int) weft_signals_next(weft_signals *signals)
{
    return signals_next(descriptor_retain(&signals->descriptor));
}
