#include "io/fd/spawn_gate.h"

#include "base/atomic.h"
#include "base/event_count.h"

#include <pthread.h>

/* Odd while the gate is held. The kernel's lock on the descriptor table orders the increment that
 * precedes a clone before any load that follows the close of a descriptor that it copied. */
static SHARED(uint32_t) gate_generation;

static bool is_held(uint32_t generation)
{
    return generation % 2;
}

static uint32_t load_generation(void)
{
    return shared_load(&gate_generation, acquire); /* pairs with weft__spawn_gate_release */
}

void weft__wait_for_spawn_gate(void)
{
    uint32_t generation = load_generation();
    if (!is_held(generation))
        return;
    struct event_count *event = weft__get_event_count(&gate_generation);
    for (;;) {
        uint32_t epoch = weft__event_count_get_epoch(event);
        if (load_generation() != generation)
            return;
        weft__event_count_wait(event, epoch, weft_never());
    }
}

uint32_t weft__spawn_gate_acquire(void)
{
    for (;;) {
        uint32_t generation = load_generation();
        if (!is_held(generation) &&
            shared_cas(&gate_generation, &generation, generation + 1, relaxed, relaxed))
            return generation + 1;
        weft__wait_for_spawn_gate();
    }
}

void weft__spawn_gate_release(uint32_t generation)
{
    /* Release pairs with load_generation. */
    if (shared_cas(&gate_generation, &generation, generation + 1, release, relaxed))
        notify_event_count(&gate_generation);
}

/* The thread that held the gate does not exist in a forked child. */
static void reset_after_fork(void)
{
    shared_store(&gate_generation, 0, relaxed);
}

[[gnu::constructor]] static void register_fork_handler(void)
{
    pthread_atfork(nullptr, nullptr, reset_after_fork);
}
