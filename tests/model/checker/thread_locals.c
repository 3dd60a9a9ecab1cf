/* Gives each fiber its own copy of the program's thread-local variables. */
#include "checker.h"

#include <errno.h>
#include <link.h>
#include <string.h>

constexpr int MAX_TLS_SIZE = 1024;

static char *live_segment;
static size_t size;
static unsigned owner;

static struct copy {
    char variables[MAX_TLS_SIZE];
    int error;
} initial, copies[MAX_MODEL_THREADS];

/* The first object is the program. */
static int find_segment(struct dl_phdr_info *object, size_t, void *)
{
    live_segment = object->dlpi_tls_data;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            size = object->dlpi_phdr[i].p_memsz;
    }
    return 1;
}

static void save_copy(struct copy *copy)
{
    memcpy(copy->variables, live_segment, size);
    copy->error = errno;
}

static void restore_copy(const struct copy *copy)
{
    memcpy(live_segment, copy->variables, size);
    errno = copy->error;
}

void thread_locals_reset(void)
{
    if (!live_segment) {
        dl_iterate_phdr(find_segment, nullptr);
        if (!live_segment || size > MAX_TLS_SIZE)
            model_fail("the checker cannot copy the thread-local variables");
        save_copy(&initial);
    }
    for (unsigned thread = 0; thread < MAX_MODEL_THREADS; thread++)
        copies[thread] = initial;
    restore_copy(&copies[owner = 0]);
}

void thread_locals_switch_to(unsigned thread)
{
    if (thread != owner) {
        save_copy(&copies[owner]);
        restore_copy(&copies[owner = thread]);
    }
}

bool is_thread_local(const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)live_segment < size || pointer == &errno;
}
