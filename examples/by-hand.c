/* A future written by hand, and an executor of a few lines to run it. No runtime is involved. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <weft/weft.h>

/* ---- A timer that a plain thread completes ---- */

struct timer {
    weft_future_header header;
    weft_duration delay;
    bool has_thread;
    pthread_t thread;
    sem_t stop_signal;

    pthread_mutex_t lock; /* guards the next two */
    bool has_fired;
    weft_waker waker;
};

static void *timer_thread(void *argument)
{
    struct timer *timer = argument;
    int64_t end = weft_after(timer->delay).nanoseconds;
    struct timespec deadline = {end / WEFT_SECONDS(1), end % WEFT_SECONDS(1)};
    while (sem_clockwait(&timer->stop_signal, CLOCK_MONOTONIC, &deadline) != 0 && errno == EINTR) {
    }
    pthread_mutex_lock(&timer->lock);
    timer->has_fired = true;
    weft_waker_wake(weft_take(timer->waker));
    pthread_mutex_unlock(&timer->lock);
    return nullptr;
}

static int timer_poll(void *self, weft_context *cx, void *)
{
    struct timer *timer = self;
    if (!timer->has_thread) { /* futures are lazy, so the work starts here */
        int error = pthread_create(&timer->thread, nullptr, timer_thread, timer);
        if (error)
            return -error;
        timer->has_thread = true;
    }
    pthread_mutex_lock(&timer->lock);
    bool has_fired = timer->has_fired;
    if (!has_fired)
        weft_waker_update(&timer->waker, cx->waker);
    pthread_mutex_unlock(&timer->lock);
    return has_fired ? 0 : WEFT_PENDING;
}

/* Runs when the timer has fired, is cancelled or is discarded. */
static void timer_destroy(void *self)
{
    struct timer *timer = self;
    sem_post(&timer->stop_signal);
    if (timer->has_thread)
        pthread_join(timer->thread, nullptr);
    sem_destroy(&timer->stop_signal);
    pthread_mutex_destroy(&timer->lock);
}

static weft_future(void) timer_new(weft_duration delay)
{
    static const weft_future_vtable vtable = {
        .poll = timer_poll,
        .self = WEFT_TYPE(struct timer, timer_destroy),
    };
    struct timer *timer = weft_future_new(&vtable);
    if (timer) {
        timer->delay = delay;
        sem_init(&timer->stop_signal, 0, 0);
        pthread_mutex_init(&timer->lock, nullptr);
    }
    return weft_as_future(void, timer);
}

/* ---- An executor for one future ---- */

/* Static, so that its wakers need no reference count. */
static sem_t wakes;

static void *clone_waker(void *semaphore)
{
    return semaphore;
}

static void wake(void *semaphore)
{
    sem_post(semaphore);
}

static void drop_waker(void *)
{
}

static int run(weft_future(int) future, int *result)
{
    static const weft_waker_vtable vtable = {clone_waker, wake, wake, drop_waker};
    weft_context cx = {.waker = {&wakes, &vtable}};
    int status;
    while ((status = weft_poll(future, &cx, result)) == WEFT_PENDING)
        sem_wait(&wakes);
    return status;
}

/* ---- An async function that uses the one and runs on the other ---- */

static WEFT_ASYNC(int, count_down, ((int, from)), int ticks;)
{
    for (; my->ticks < my->from; my->ticks++) {
        printf("%d\n", my->from - my->ticks);
        WEFT_TRY(timer_new(WEFT_MILLISECONDS(20)));
    }
    WEFT_RETURN(my->ticks);
}
WEFT_END

int main(void)
{
    sem_init(&wakes, 0, 0);
    int ticks;
    if (run(count_down(3), &ticks) < 0)
        return 1;
    printf("done after %d ticks\n", ticks);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("by-hand: standard output");
        return 1;
    }
    return 0;
}
