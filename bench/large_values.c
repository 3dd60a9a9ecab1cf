/* The workloads whose results and messages are a page long. */
#include "workloads.h"

constexpr int PAGE_WORDS = 512;
constexpr int BATCH = 1000;
constexpr int CAPACITY = 64;

typedef struct {
    uint64_t words[PAGE_WORDS];
} page;

static void fill_page(page *filled, uint64_t value)
{
    for (size_t i = 0; i < PAGE_WORDS; i++)
        filled->words[i] = value;
}

static uint64_t get_page_value(const page *filled)
{
    return filled->words[filled->words[0] % PAGE_WORDS];
}

static WEFT_ASYNC(page, make_page, ((uint64_t, value)))
{
    page made;
    fill_page(&made, my->value);
    WEFT_RETURN(made);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_call_page, ((uint64_t, size)), uint64_t i, sum; page result;)
{
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->result, make_page(my->i));
        my->sum += get_page_value(&my->result);
    }
    WEFT_RETURN(my->sum);
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_spawn_page, ((uint64_t, size)),
           weft_future(page) handles[BATCH]; uint64_t spawned, joined, sum; page result;)
{
    while (my->joined < my->size) {
        for (; my->spawned < my->size && my->spawned < my->joined + BATCH; my->spawned++)
            my->handles[my->spawned % BATCH] = weft_spawn(make_page(my->spawned));
        while (my->joined < my->spawned) {
            WEFT_TRY(my->result, my->handles[my->joined++ % BATCH]);
            my->sum += get_page_value(&my->result);
        }
    }
    WEFT_RETURN(my->sum);
}
WEFT_FINALLY
{
    while (my->joined < my->spawned)
        weft_task_abandon(my->handles[my->joined++ % BATCH]);
}
WEFT_END

static WEFT_ASYNC(void, produce,
                  ((weft_sender(page), out, weft_channel_close), (uint64_t, next),
                   (uint64_t, size)),
                  page item;)
{
    for (; my->next < my->size; my->next += CONTENDER_COUNT) {
        fill_page(&my->item, my->next);
        WEFT_TRY(weft_send(my->out, &my->item));
    }
}
WEFT_END

WEFT_ASYNC(uint64_t, bench_mpsc_page, ((uint64_t, size)),
           ((weft_sender(page), out, weft_channel_close),
            (weft_receiver(page), in, weft_channel_close)),
           uint64_t i, sum; page item;)
{
    WEFT_CHECK(weft_channel_bounded(&my->out, &my->in, CAPACITY, nullptr));
    for (uint64_t i = 0; i < CONTENDER_COUNT; i++)
        WEFT_CHECK(weft_task_detach(weft_spawn(produce(weft_channel_clone(my->out), i, my->size))));
    for (; my->i < my->size; my->i++) {
        WEFT_TRY(my->item, weft_recv(my->in));
        my->sum += get_page_value(&my->item);
    }
    WEFT_RETURN(my->sum);
}
WEFT_END
