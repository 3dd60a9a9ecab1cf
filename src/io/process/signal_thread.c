#include "io/process/signal_thread.h"

#include <errno.h>
#include <unistd.h>

int weft__start_masked_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (!thread)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    /* The thread inherits the mask. Setting one in `attributes` would allocate. */
    sigset_t all_signals, previous_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    pthread_t detached_thread;
    int error = pthread_create(thread ? thread : &detached_thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    pthread_attr_destroy(&attributes);
    return -error;
}

static void *accept_signals(void *argument)
{
    struct signal_thread *self = argument;
    pthread_sigmask(SIG_UNBLOCK, &self->numbers, nullptr);
    TEMP_FAILURE_RETRY(sem_wait(&self->stop_request));
    pthread_sigmask(SIG_BLOCK, &self->numbers, nullptr);
    return nullptr;
}

static bool is_any_blocked(const sigset_t *numbers)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(numbers, number) == 1 && sigismember(&mask, number) == 1)
            return true;
    }
    return false;
}

int weft__signal_thread_start(struct signal_thread *self, const sigset_t *numbers)
{
    if (!is_any_blocked(numbers))
        return 0;
    self->numbers = *numbers;
    sem_init(&self->stop_request, 0, 0);
    int status = weft__start_masked_thread(&self->thread, accept_signals, self);
    self->is_running = status == 0;
    if (status < 0)
        sem_destroy(&self->stop_request);
    return status;
}

void weft__signal_thread_stop(struct signal_thread *self)
{
    if (!self->is_running)
        return;
    sem_post(&self->stop_request);
    pthread_join(self->thread, nullptr);
    sem_destroy(&self->stop_request);
    self->is_running = false;
}
