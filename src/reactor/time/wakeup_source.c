#include "reactor/time/wakeup_source.h"

#include "base/clock.h"
#include "base/syscall.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Timers that are closer together than this share a wake-up. */
constexpr weft_duration MIN_EXPIRY_INTERVAL = WEFT_MICROSECONDS(50);

int weft__wakeup_open(struct wakeup_source *source)
{
    *source = (struct wakeup_source){.lock = PTHREAD_MUTEX_INITIALIZER, .deadline = FOREVER};
    source->timer_fd = avoid_standard_fd(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (source->timer_fd < 0)
        return -errno;
    source->interrupt_fd = avoid_standard_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (source->interrupt_fd >= 0)
        return 0;
    int error = -errno;
    close(source->timer_fd);
    return error;
}

void weft__wakeup_close(struct wakeup_source *source)
{
    close(source->interrupt_fd);
    close(source->timer_fd);
}

static void send_interrupt(void *source)
{
    eventfd_write(((struct wakeup_source *)source)->interrupt_fd, 1);
}

weft_waker weft__wakeup_get_waker(struct wakeup_source *source)
{
    static const weft_waker_vtable vtable = {.wake_by_ref = send_interrupt};
    return (weft_waker){source, &vtable};
}

void weft__wakeup_clear_interrupt(struct wakeup_source *source)
{
    eventfd_read(source->interrupt_fd, &(eventfd_t){0});
}

/* The timerfd is never read: it stays readable from its expiry until it is set again. */
static void set_timer_fd(struct wakeup_source *source, int64_t deadline)
{
    deadline = MAX(deadline, source->last_expiry + MIN_EXPIRY_INTERVAL);
    if (deadline == source->deadline)
        return;
    source->deadline = deadline;
    struct itimerspec setting = {.it_value = to_timespec(deadline == FOREVER ? 0 : deadline)};
    timerfd_settime(source->timer_fd, TFD_TIMER_ABSTIME, &setting, nullptr);
}

void weft__wakeup_lower_deadline(struct wakeup_source *source, int64_t deadline)
{
    pthread_mutex_lock(&source->lock);
    if (deadline < source->deadline)
        set_timer_fd(source, deadline);
    pthread_mutex_unlock(&source->lock);
}

void weft__wakeup_set_deadline(struct wakeup_source *source, int64_t (*get_deadline)(void *state),
                               void *state, bool may_be_early)
{
    pthread_mutex_lock(&source->lock);
    bool has_expired = weft__get_real_time().nanoseconds >= source->deadline;
    if (has_expired)
        source->last_expiry = source->deadline;
    int64_t deadline = get_deadline(state);
    if (has_expired || !may_be_early || deadline < source->deadline)
        set_timer_fd(source, deadline);
    pthread_mutex_unlock(&source->lock);
}
