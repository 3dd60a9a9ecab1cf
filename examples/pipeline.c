/*
 * pipeline [LIMIT] sums the primes below LIMIT in three stages: generate, filter and add.
 *
 * The channels are bounded, so a fast stage waits for a slow one, and memory stays the same at any
 * LIMIT. Each stage ends when its input closes; if one fails, the scope cancels the rest.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <weft/weft.h>

constexpr int CAPACITY = 256;
constexpr int DEFAULT_LIMIT = 100000;

typedef weft_sender(uint32_t) sender;
typedef weft_receiver(uint32_t) receiver;

struct totals {
    uint64_t count, sum;
};

static bool is_prime(uint64_t n)
{
    for (uint64_t divisor = 2; divisor * divisor <= n; divisor++) {
        if (n % divisor == 0)
            return false;
    }
    return n >= 2;
}

static WEFT_ASYNC(void, generate, ((uint32_t, limit), (sender, out, weft_channel_close)),
                  uint32_t next, item;)
{
    for (; my->next < my->limit; my->next++) {
        my->item = my->next;
        WEFT_TRY(weft_send(my->out, &my->item));
    }
}
WEFT_END

static WEFT_ASYNC(void, filter,
                  ((receiver, in, weft_channel_close), (sender, out, weft_channel_close)),
                  uint32_t item; int status;)
{
    for (;;) {
        WEFT_AWAIT(my->status, my->item, weft_recv(my->in));
        if (my->status == -EPIPE)
            WEFT_RETURN();
        WEFT_CHECK(my->status);
        if (is_prime(my->item))
            WEFT_TRY(weft_send(my->out, &my->item));
    }
}
WEFT_END

static WEFT_ASYNC(void, add, ((receiver, in, weft_channel_close), (struct totals *, totals)),
                  uint32_t items[CAPACITY]; size_t count; int status;)
{
    for (;;) {
        WEFT_AWAIT(my->status, my->count, weft_recv_batch(my->in, my->items, CAPACITY));
        if (my->status == -EPIPE)
            WEFT_RETURN();
        WEFT_CHECK(my->status);
        my->totals->count += my->count;
        for (size_t i = 0; i < my->count; i++)
            my->totals->sum += my->items[i];
    }
}
WEFT_END

static WEFT_ASYNC(struct totals, sum_primes, ((uint32_t, limit)),
                  ((sender, numbers_out, weft_channel_close),
                   (receiver, numbers_in, weft_channel_close),
                   (sender, primes_out, weft_channel_close),
                   (receiver, primes_in, weft_channel_close)),
                  weft_scope stages; struct totals totals;)
{
    WEFT_CHECK(weft_channel_bounded(&my->numbers_out, &my->numbers_in, CAPACITY, nullptr));
    WEFT_CHECK(weft_channel_bounded(&my->primes_out, &my->primes_in, CAPACITY, nullptr));

    WEFT_SCOPE(&my->stages);
    weft_scope_spawn(&my->stages, generate(my->limit, weft_take(my->numbers_out)));
    for (unsigned i = 0; i < weft_runtime_workers(weft_runtime_current()); i++)
        weft_scope_spawn(&my->stages, filter(weft_channel_clone(my->numbers_in),
                                             weft_channel_clone(my->primes_out)));
    weft_channel_close(
        weft_take(my->primes_out)); /* so that the last filter's end closes the channel */
    weft_scope_spawn(&my->stages, add(weft_take(my->primes_in), &my->totals));

    WEFT_TRY(weft_scope_join(&my->stages));
    WEFT_RETURN(my->totals);
}
WEFT_END

static bool parse_limit(const char *text, uint32_t *limit)
{
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    *limit = (uint32_t)value;
    return isdigit((unsigned char)*text) && !*end && value <= UINT32_MAX;
}

static WEFT_ASYNC(int, pipeline, ((int, argc), (char **, argv)),
                  uint32_t limit; struct totals totals;)
{
    my->limit = DEFAULT_LIMIT;
    if (my->argc > 2 || (my->argc == 2 && !parse_limit(my->argv[1], &my->limit))) {
        fprintf(stderr, "usage: pipeline [LIMIT], with LIMIT at most %" PRIu32 "\n", UINT32_MAX);
        WEFT_RETURN(EX_USAGE);
    }
    WEFT_TRY(my->totals, sum_primes(my->limit));
    printf("%" PRIu64 " primes below %" PRIu32 ", summing to %" PRIu64 "\n", my->totals.count,
           my->limit, my->totals.sum);
    WEFT_CHECK(weft_status_of(fflush(stdout)));
    WEFT_RETURN(EXIT_SUCCESS);
}
WEFT_END

WEFT_MAIN(pipeline(argc, argv))
