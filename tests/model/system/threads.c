/* POSIX threads and semaphores, futexes and membarrier. */
#include "system.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>

static unsigned pending_failures;
static const void *key_values[MAX_MODEL_THREADS];

void threads_reset(void)
{
    pending_failures = 0;
    memset((void *)key_values, 0, sizeof key_values);
}

void mock_fail_thread_creations(unsigned count)
{
    pending_failures = count;
}

int mock_pthread_create(pthread_t *thread, const pthread_attr_t *, void *(*body)(void *),
                        void *argument)
{
    if (pending_failures) {
        pending_failures--;
        return EAGAIN;
    }
    *thread = model_spawn(body, argument);
    return 0;
}

int mock_pthread_join(pthread_t thread, void **)
{
    model_join((unsigned)thread);
    return 0;
}

/* The attributes describe an empty stack. */
int mock_pthread_getattr_np(pthread_t, pthread_attr_t *attributes)
{
    return pthread_attr_init(attributes);
}

pthread_t mock_pthread_self(void)
{
    return model_get_thread_index();
}

int mock_pthread_setname_np(pthread_t, const char *)
{
    return 0;
}

/* It orders nothing, so the first call must come before the model has a second thread. */
int mock_pthread_once(pthread_once_t *once, void (*function)(void))
{
    model_access(once, sizeof *once, !*once, __builtin_return_address(0));
    if (!*once) {
        *once = 1;
        function();
    }
    return 0;
}

/* There is one key. */
static void (*exit_hook)(void *value);

int mock_pthread_key_create(pthread_key_t *key, void (*hook)(void *value))
{
    *key = 0;
    exit_hook = hook;
    return 0;
}

int mock_pthread_key_delete(pthread_key_t)
{
    return 0;
}

void *mock_pthread_getspecific(pthread_key_t)
{
    return (void *)key_values[model_get_thread_index()];
}

int mock_pthread_setspecific(pthread_key_t, const void *value)
{
    key_values[model_get_thread_index()] = value;
    return 0;
}

void mock_run_exit_hook(void)
{
    exit_hook((void *)key_values[model_get_thread_index()]);
}

int mock_sched_yield(void)
{
    model_yield();
    return 0;
}

/* A mutex or a semaphore is a count in its first bytes. Accessing a freed one is a fault. */
static int *access_count(void *object)
{
    model_step();
    model_access(object, sizeof(int), false, __builtin_return_address(0));
    return object;
}

static void decrement_count(void *object, int count_when_empty)
{
    while (*access_count(object) == count_when_empty)
        model_block(object, false);
    --*(int *)object;
    model_acquire(object);
}

static void increment_count(void *object)
{
    ++*access_count(object);
    model_release(object);
    model_unblock(object);
}

int mock_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    decrement_count(mutex, -1);
    return 0;
}

int mock_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    increment_count(mutex);
    return 0;
}

int mock_sem_init(sem_t *semaphore, int, unsigned count)
{
    model_access(semaphore, sizeof(int), true, __builtin_return_address(0));
    *(int *)semaphore = (int)count;
    return 0;
}

int mock_sem_destroy(sem_t *semaphore)
{
    return mock_sem_init(semaphore, 0, 0);
}

int mock_sem_wait(sem_t *semaphore)
{
    decrement_count(semaphore, 0);
    return 0;
}

int mock_sem_clockwait(sem_t *semaphore, clockid_t, const struct timespec *deadline)
{
    while (!*access_count(semaphore)) {
        if (!block_until(semaphore, to_nanoseconds(deadline))) {
            errno = ETIMEDOUT;
            return -1;
        }
    }
    --*(int *)semaphore;
    model_acquire(semaphore);
    return 0;
}

int mock_sem_post(sem_t *semaphore)
{
    increment_count(semaphore);
    return 0;
}

/* A futex orders nothing. */
static long mock_futex(va_list arguments)
{
    const uint32_t *word = va_arg(arguments, uint32_t *);
    if (va_arg(arguments, int) == FUTEX_WAKE_PRIVATE) {
        model_unblock(word);
        return 0;
    }
    bool is_unchanged = *word == va_arg(arguments, uint32_t);
    if (is_unchanged && block_until(word, to_nanoseconds(va_arg(arguments, struct timespec *))))
        return 0;
    errno = is_unchanged ? ETIMEDOUT : EAGAIN;
    return -1;
}

static long mock_membarrier(int command)
{
    if (command == MEMBARRIER_CMD_PRIVATE_EXPEDITED)
        model_fence_every_thread();
    model_yield(); /* membarrier is slow, so other threads run meanwhile */
    return 0;
}

long mock_syscall(long number, ...)
{
    model_step();
    if (number != SYS_futex && number != SYS_membarrier)
        model_fail("the system call has no mock");
    va_list arguments;
    va_start(arguments, number);
    long result =
        number == SYS_futex ? mock_futex(arguments) : mock_membarrier(va_arg(arguments, int));
    va_end(arguments);
    return result;
}
