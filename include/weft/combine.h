/*
 * Futures made of other futures. All of an operation's arms run within the task that awaits it, and
 * every arm has ended when that await returns.
 *
 * They are for C only. Each takes unstarted futures or join handles. If any is NULL, it discards
 * the rest and is NULL too.
 *
 * Errors of a future: -ELOOP when it is polled inside WEFT_MAX_NESTING others.
 * Ownership of a future: consumes the futures.
 * Threads: any.
 */
#ifndef WEFT_COMBINE_H
#define WEFT_COMBINE_H

#include <weft/detail/preprocessor.h>
#include <weft/future.h>

/** How deep combinators, timeouts and the like may lie within each other. */
enum { WEFT_MAX_NESTING = 128 };

/* ---- Slots ---- */

/**
 * Receives the status and result of one arm, in these fields:
 *
 * - `bool done`: it ended by itself, well or not, rather than by being cancelled.
 * - `bool ok`: it succeeded.
 * - `T value`: its result if it succeeded, and otherwise zeroed.
 * - `int status`: 0, its error, or -ECANCELED.
 */
#define weft_slot(T)                                                                               \
    struct {                                                                                       \
        WEFT_SLOT_HEAD_                                                                            \
        WEFT_STORAGE_(T) value;                                                                    \
    }

/**
 * Destroys a slot's value, unless it has been taken. As the destructor of an owned field, it makes
 * sure that no way out of the function leaks one.
 *
 * Ownership: borrows the slot.
 */
WEFT_API WEFT_NONNULL_(1) void weft_slot_clear(void *slot);

/**
 * weft_future(void) weft_into(weft_slot(T) *slot, weft_future(T) future)
 *
 * Resets the slot at once, and makes an arm that will fill it. Awaited alone, it has the status of
 * `future`.
 *
 * Errors: also the future's, when it is awaited alone.
 * Ownership: consumes the future, and borrows the slot. A result there is the caller's.
 * Cancellation: cancels the future, and the slot tells how that ended.
 */
#define weft_into(slot, future)                                                                    \
    WEFT_TYPED_(void, weft_into_(WEFT_SLOTS_FOR_(future, slot), WEFT_HEADER_(future)))

/**
 * weft_future(void) weft_ignore(weft_future(T) future)
 *
 * Makes an arm that destroys the result of `future`.
 *
 * Errors: also the future's.
 * Cancellation: cancels the future.
 */
#define weft_ignore(future)                                                                        \
    WEFT_TYPED_(void, weft_into_(WEFT_NO_DESTINATIONS_, WEFT_ERASE_(future)))

/*
 * An arm below is a weft_future(void): from weft_into, weft_ignore or any other. An arm with no
 * slot has nowhere to put an error, so that becomes the status of the whole.
 */

/**
 * weft_future(void) weft_join(arm, ...)
 *
 * Runs every arm to its end.
 *
 * Errors: also the first error of an arm that has no slot.
 * Cancellation: cancels the unfinished ones; the others keep their slots.
 */
#define weft_join(...) WEFT_GROUP_(WEFT_JOIN_, __VA_ARGS__)

/**
 * weft_future(void) weft_try_join(arm, ...)
 *
 * As weft_join, but the first error cancels the other arms.
 *
 * Errors: also the first error of any arm.
 * Cancellation: as weft_join.
 */
#define weft_try_join(...) WEFT_GROUP_(WEFT_TRY_JOIN_, __VA_ARGS__)

/**
 * weft_future(void) weft_select(arm, ...)
 *
 * Waits until one arm ends, cancels the rest, and waits for them. A loser can still succeed while
 * it is cancelled, so test each slot. Every poll starts from a random arm, so that none is
 * favoured.
 *
 * Errors: also the first error of an arm that has no slot.
 * Cancellation: cancels every arm, and succeeds all the same if any is done.
 */
#define weft_select(...) WEFT_GROUP_(WEFT_SELECT_, __VA_ARGS__)

/**
 * weft_future(void) weft_select_biased(arm, ...)
 *
 * As weft_select, but every poll goes through the arms in order.
 *
 * Errors: as weft_select.
 * Cancellation: as weft_select.
 */
#define weft_select_biased(...) WEFT_GROUP_(WEFT_SELECT_BIASED_, __VA_ARGS__)

/**
 * weft_future(T) weft_first_ok(weft_future(T) future, ...)
 *
 * Gives the first result, having cancelled the rest and destroyed any that they still gave.
 *
 * Errors: also the last error, if all fail.
 * Ownership: consumes the futures. Their results must be owned alike: one destructor serves for
 * all.
 * Cancellation: cancels them all, and gives a result all the same if one comes.
 */
#define weft_first_ok(...)                                                                         \
    WEFT_TYPED_(WEFT_RESULT_OF(WEFT_FIRST_(__VA_ARGS__)),                                          \
                weft_group_(WEFT_FIRST_OK_,                                                        \
                            WEFT_LIST_(weft_future(WEFT_RESULT_OF(WEFT_FIRST_(__VA_ARGS__))),      \
                                       __VA_ARGS__),                                               \
                            WEFT_NO_DESTINATIONS_))

/*
 * The same over an array of any size, with a number of polls that is linear in the wakes.
 *
 * Ownership: consumes the futures, and empties their array at once, so that it need not last. It
 * borrows any slots or results, and the values there are the caller's.
 */

/**
 * weft_future(void) weft_join_all(weft_future(T) *futures, size_t count, weft_slot(T) *slots)
 *
 * As weft_join, with a slot for each future.
 *
 * Cancellation: as weft_join.
 */
#define weft_join_all(futures, count, slots) WEFT_GROUP_OVER_(WEFT_JOIN_, futures, count, slots)

/**
 * weft_future(void) weft_select_all(weft_future(T) *futures, size_t count, weft_slot(T) *slots)
 *
 * As weft_select, with a slot for each future.
 *
 * Errors: also -EINVAL for no futures.
 * Cancellation: as weft_select.
 */
#define weft_select_all(futures, count, slots) WEFT_GROUP_OVER_(WEFT_SELECT_, futures, count, slots)

/**
 * weft_future(void) weft_try_join_all(weft_future(T) *futures, size_t count, T *results)
 *
 * As weft_try_join, with a destination for each result, unless `results` is NULL. If it fails, it
 * destroys the results that it had gathered, and leaves them zeroed.
 *
 * Errors: also the first error of any future.
 * Cancellation: cancels the unfinished ones, and fails unless they all succeed.
 */
#define weft_try_join_all(futures, count, results)                                                 \
    WEFT_TYPED_(void, weft_group_(WEFT_TRY_JOIN_, (void *)(futures), count,                        \
                                  WEFT_POINTER_TO_(WEFT_RESULT_OF(*(futures)), results),           \
                                  WEFT_SIZE_OF_(WEFT_RESULT_OF(*(futures))), 0))

/**
 * weft_future(T) weft_first_ok_all(weft_future(T) *futures, size_t count)
 *
 * As weft_first_ok.
 *
 * Errors: also the last error, if all fail, or -EINVAL for no futures.
 * Ownership: consumes the futures, as weft_first_ok does, and empties their array at once.
 * Cancellation: as weft_first_ok.
 */
#define weft_first_ok_all(futures, count)                                                          \
    WEFT_TYPED_(WEFT_RESULT_OF(*(futures)),                                                        \
                weft_group_(WEFT_FIRST_OK_, (void *)(futures), count, WEFT_NO_DESTINATIONS_))

/* ---- Behind the macros ---- */

#define WEFT_SLOT_HEAD_                                                                            \
    int status;                                                                                    \
    bool done;                                                                                     \
    bool ok;                                                                                       \
    uint16_t value_offset_;                                                                        \
    size_t value_size_;                                                                            \
    void (*destroy_)(void *value);

enum weft_group_kind_ {
    WEFT_JOIN_,
    WEFT_TRY_JOIN_,
    WEFT_SELECT_,
    WEFT_SELECT_BIASED_,
    WEFT_FIRST_OK_
};

/* Destinations of results: their address, their stride, and the offset of a slot's value, or 0. */
#define WEFT_NO_DESTINATIONS_ NULL, 0, 0
#define WEFT_SLOTS_FOR_(future, slots)                                                             \
    WEFT_IF_SAME_(__typeof__((slots)->value), WEFT_STORAGE_(WEFT_RESULT_OF(future)), slots),       \
        sizeof *(slots), offsetof(__typeof__(*(slots)), value)

/* The list's type rejects any arm with a result. For the first few, this says what to do. */
struct weft_an_arm_with_a_result_needs_weft_into_or_weft_ignore_ {
    char unused;
};
#define WEFT_EXPLAIN_ARMS_(a, b, c, d, ...)                                                        \
    (0 + __builtin_choose_expr(                                                                    \
             WEFT_IS_ARM_(a) & WEFT_IS_ARM_(b) & WEFT_IS_ARM_(c) & WEFT_IS_ARM_(d), 0,             \
             (struct weft_an_arm_with_a_result_needs_weft_into_or_weft_ignore_){0}))
#define WEFT_IS_ARM_(arm)                                                                          \
    (WEFT_SAME_(__typeof__(arm), weft_future(void)) | WEFT_IS_UNTYPED_POINTER_(arm))

#define WEFT_LIST_(F, ...) (void *)(F[]){__VA_ARGS__}, sizeof((F[]){__VA_ARGS__}) / sizeof(void *)
#define WEFT_GROUP_(kind, ...)                                                                     \
    WEFT_TYPED_(void, ((void)WEFT_EXPLAIN_ARMS_(__VA_ARGS__, NULL, NULL, NULL, NULL),              \
                       weft_group_(kind, WEFT_LIST_(weft_future(void), __VA_ARGS__),               \
                                   WEFT_NO_DESTINATIONS_)))
#define WEFT_GROUP_OVER_(kind, futures, count, slots)                                              \
    WEFT_TYPED_(void,                                                                              \
                weft_group_(kind, (void *)(futures), count, WEFT_SLOTS_FOR_(*(futures), slots)))

WEFT_API
WEFT_MUST_USE weft_future_header *weft_into_(void *slot, size_t slot_size, size_t value_offset,
                                             weft_future_header *future);
WEFT_API WEFT_MUST_USE weft_future_header *weft_group_(enum weft_group_kind_ kind, void *futures,
                                                       size_t count, void *destinations,
                                                       size_t stride, size_t value_offset);

#endif
