#include "harness.h"

TEST(a_deadline_is_now_plus_the_duration_and_saturates)
{
    weft_instant before = weft_now();
    weft_instant deadline = weft_after(WEFT_SECONDS(3));
    weft_instant after = weft_now();
    ck_assert_int_ge(deadline.nanoseconds, before.nanoseconds + 3000000000);
    ck_assert_int_le(deadline.nanoseconds, after.nanoseconds + 3000000000);
    ck_assert_int_eq(weft_after(INT64_MAX).nanoseconds, weft_never().nanoseconds);
    ck_assert_int_lt(weft_after(INT64_MIN).nanoseconds, 0);
    ck_assert_int_eq(WEFT_MILLISECONDS(1.5), WEFT_MICROSECONDS(1500));
}

TEST(units_and_arithmetic_saturate)
{
    constexpr weft_duration A_CONSTANT = WEFT_MILLISECONDS(2);
    volatile uint64_t huge = UINT64_MAX;
    volatile double fraction = 0.25;
    int evaluations = 0;
    weft_duration evaluated_once = WEFT_SECONDS(++evaluations);
    const weft_duration actual[] = {A_CONSTANT,
                                    evaluated_once,
                                    evaluations,
                                    WEFT_SECONDS(INT64_MAX),
                                    WEFT_SECONDS(INT64_MIN),
                                    WEFT_SECONDS(huge),
                                    WEFT_SECONDS(-1e300 * fraction),
                                    WEFT_SECONDS(fraction)};
    const weft_duration expected[] = {2000000,   1000000000, 1,         INT64_MAX,
                                      INT64_MIN, INT64_MAX,  INT64_MIN, 250000000};
    for (size_t i = 0; i < sizeof actual / sizeof *actual; i++)
        ck_assert_int_eq(actual[i], expected[i]);

    weft_instant earliest = {INT64_MIN + 1};
    ck_assert_int_eq(weft_later(weft_never(), 1).nanoseconds, INT64_MAX);
    ck_assert_int_eq(weft_later(earliest, -2).nanoseconds, INT64_MIN);
    ck_assert_int_eq(weft_between(earliest, weft_never()), INT64_MAX);
    ck_assert_int_eq(weft_between(weft_never(), earliest), INT64_MIN);
    ck_assert_int_eq(weft_between((weft_instant){5}, (weft_instant){3}), -2);
}
