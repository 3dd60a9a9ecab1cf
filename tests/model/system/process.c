/* Mocks for values that vary between machines or processes, and would make a seed irreproducible.
 */
#include "system.h"

#include <sys/types.h>

constexpr int MAX_EVENT_COUNTS = 32;

static const void *event_count_keys[MAX_EVENT_COUNTS];
static uintptr_t key_count;

void system_reset(void)
{
    key_count = 0;
    clock_reset();
    descriptors_reset();
    signals_reset();
    threads_reset();
}

pid_t mock_getpid(void)
{
    return 1;
}

int mock_sched_getcpu(void)
{
    return -1;
}

unsigned __wrap_weft__get_cpu_count(const char *)
{
    return 2;
}

struct event_count *__real_weft__get_event_count(const void *key);

/* Hash collisions between addresses depend on ASLR, so each key is replaced by its index. */
struct event_count *__wrap_weft__get_event_count(const void *key)
{
    uintptr_t number = 0;
    while (number < key_count && event_count_keys[number] != key)
        number++;
    if (number == MAX_EVENT_COUNTS)
        model_fail("the model has more than MAX_EVENT_COUNTS event counts");
    if (number == key_count)
        event_count_keys[key_count++] = key;
    return __real_weft__get_event_count((const void *)number);
}
