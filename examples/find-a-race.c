/*
 * The test runtime finds a planted bug: two customers can buy the last seat.
 *
 * usage: find-a-race [--fixed]
 */
#include <stdio.h>
#include <string.h>
#include <weft/weft.h>

constexpr int SEAT_COUNT = 3;
constexpr int CUSTOMER_COUNT = 5;

struct theatre {
    weft_mutex lock;
    int seats_left;
    int tickets;
};

static WEFT_ASYNC(int, count_seats, ((struct theatre *, theatre)),
                  ((weft_guard, guard, weft_guard_release)))
{
    WEFT_TRY(weft_lock(&my->theatre->lock, &my->guard));
    WEFT_RETURN(my->theatre->seats_left);
}
WEFT_END

/* Every access is under the lock, so a race detector has nothing to say. */
static WEFT_ASYNC(void, buy, ((struct theatre *, theatre), (bool, is_fixed)),
                  ((weft_guard, guard, weft_guard_release)),
                  int seats;)
{
    WEFT_TRY(my->seats, count_seats(my->theatre));
    WEFT_TRY(weft_lock(&my->theatre->lock, &my->guard));
    if (my->is_fixed)
        my->seats = my->theatre->seats_left; /* another may have bought since it was counted */
    if (my->seats > 0) {
        my->theatre->seats_left--;
        my->theatre->tickets++;
    }
}
WEFT_END

static WEFT_ASYNC(void, customer, ((struct theatre *, theatre), (bool, is_fixed), (int, hour)))
{
    WEFT_TRY(weft_sleep(my->hour * WEFT_SECONDS(3600)));
    WEFT_TRY(buy(my->theatre, my->is_fixed));
}
WEFT_END

/* They come two an hour. */
static WEFT_ASYNC(void, opening_day, ((void *, is_fixed)),
                  weft_scope customers; struct theatre theatre;)
{
    my->theatre.seats_left = SEAT_COUNT;
    WEFT_SCOPE(&my->customers);
    for (int i = 0; i < CUSTOMER_COUNT; i++)
        weft_scope_spawn(&my->customers, customer(&my->theatre, *(bool *)my->is_fixed, i / 2));
    WEFT_TRY(weft_scope_join(&my->customers));
    if (my->theatre.tickets != SEAT_COUNT) {
        printf("sold %d tickets for %d seats\n", my->theatre.tickets, SEAT_COUNT);
        WEFT_FAIL(-ERANGE);
    }
}
WEFT_END

int main(int argc, char **argv)
{
    bool is_fixed = argc == 2 && strcmp(argv[1], "--fixed") == 0;
    if (argc > 1 && !is_fixed) {
        fputs("usage: find-a-race [--fixed]\n", stderr);
        return 64;
    }
    weft_test_progress progress;
    weft_test_options options = {.user = &is_fixed, .seeds = 1000, .progress = &progress};
    if (weft_test_run(opening_day, &options) < 0)
        return 1;
    printf("no fault in %llu runs\n", (unsigned long long)progress.runs);

    options.seeds = 10;
    if (weft_test_cancellation(opening_day, &options) < 0 ||
        weft_test_allocation(opening_day, &options) < 0)
        return 1;
    puts("it survives cancellation, and a lack of memory, at every point");
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("find-a-race: standard output");
        return 1;
    }
    return 0;
}
