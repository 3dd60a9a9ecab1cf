/* Faults that the checker must report, and similar correct programs that it must accept. */
#include "model.h"

#include "base/atomic.h"

#include <string.h>

static struct {
    char first, second;
    long padding[8];
} data;
static SHARED(int) flags[2];
static int *block;
static thread_local int thread_local_count;

static void write_first(void)
{
    data.first = 1;
}

static void write_second(void)
{
    data.second = 1;
}

static void clear_all(void)
{
    memset(&data, 0, sizeof data);
}

MODEL(checker_detects_a_race, .runs = 1, .fault = "data race")
{
    IN_PARALLEL(write_first, clear_all);
}

MODEL(checker_tracks_single_bytes_and_resets_statics, .runs = 10)
{
    CHECK(!data.first && !data.second);
    IN_PARALLEL(write_first, write_second);
}

static void use_block(void)
{
    shared_add(block, 1, seq_cst);
    gate_open(0);
}

static void free_block(void)
{
    gate_wait(0);
    weft_free(block, sizeof *block, alignof(int));
}

MODEL(checker_detects_an_unordered_free, .runs = 1, .fault = "data race")
{
    block = weft_alloc(sizeof *block, alignof(int));
    IN_PARALLEL(use_block, free_block);
}

MODEL(checker_detects_a_use_after_free, .runs = 1, .fault = "use after free")
{
    block = weft_alloc(sizeof *block, alignof(int));
    weft_free(block, sizeof *block, alignof(int));
    use_block();
}

MODEL(checker_detects_a_leak, .runs = 1, .fault = "leak")
{
    block = weft_alloc(sizeof *block, alignof(int));
}

MODEL(checker_detects_a_lost_wake, .runs = 1, .fault = "DEADLOCK")
{
    IN_PARALLEL(sleep_until_woken, write_first);
}

static void store_first_load_second(void)
{
    shared_store(&flags[0], 1, release);
    data.first = (char)shared_load(&flags[1], acquire);
}

static void store_second_load_first(void)
{
    shared_store(&flags[1], 1, release);
    data.second = (char)shared_load(&flags[0], acquire);
}

MODEL(checker_detects_store_buffering, .runs = 100, .preemptions = 1, .fault = "data.first ||")
{
    IN_PARALLEL(store_first_load_second, store_second_load_first);
    CHECK(data.first || data.second);
}

static void increment_thread_local(void)
{
    CHECK(thread_local_count++ == 0);
    model_yield();
    CHECK(thread_local_count == 1);
}

MODEL(checker_isolates_thread_locals, .runs = 20, .preemptions = 1)
{
    IN_PARALLEL(increment_thread_local, increment_thread_local);
}
