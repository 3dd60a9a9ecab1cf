/*
 * The inside of an async body, and the checks that reject its classic mistakes.
 *
 * Every await returns to the driver, so C locals do not outlive it. The body resumes by a chain of
 * gotos, from each await to the next until the number matches. Unlike a switch, that works inside
 * the user's own switch; unlike a computed goto, it lets the compiler see which locals it skips.
 */
#ifndef WEFT_DETAIL_BODY_H
#define WEFT_DETAIL_BODY_H

/*
 * gcc's checks are warnings made into errors, and it drops warnings from a system header's macros.
 * The line marker makes this an ordinary header wherever it is installed, and the pragma stops
 * -Wpedantic from objecting to the marker.
 */
#ifndef __clang__
#pragma GCC system_header
# 19 __FILE__
#endif

#include <weft/detail/frame.h>
#include <weft/detail/preprocessor.h>
#include <weft/detail/successor.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker names them */
extern weft_await_site_ __start_weft_awaits[] __attribute__((weak, visibility("hidden")));
extern weft_await_site_ __stop_weft_awaits[] __attribute__((weak, visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */
__attribute__((unused)) static weft_unit_ weft_this_unit_ = {__start_weft_awaits,
                                                             __stop_weft_awaits};

/* clang-format off */

#define WEFT_LOAD_POINTER_(slot) weft_load_pointer_(&(slot), sizeof(__typeof__(slot)))

/* These stay errors in a program that is built with -fpermissive or -Wno-error. */
#define WEFT_CONVERSION_CHECKS_                                                                    \
    _Pragma("GCC diagnostic error \"-Wint-conversion\"")                                           \
    _Pragma("GCC diagnostic error \"-Wincompatible-pointer-types\"")

#ifdef __clang__
/* Each local gets an empty cleanup, and a goto may not enter the scope of a cleanup. */
__attribute__((always_inline, nodebug, unused)) static inline void
weft_no_local_may_span_an_await_(const volatile void *local)
{
    (void)local;
}
#define WEFT_LOCAL_CHECKS_                                                                         \
    _Pragma("GCC diagnostic ignored \"-Wc2y-extensions\"")
#define WEFT_MARK_LOCALS_                                                                          \
    _Pragma("clang attribute weft.push(__attribute__((cleanup(weft_no_local_may_span_an_await_))), apply_to = variable(is_local))") \
    { __attribute__((unused)) char weft_uses_the_pragma_; }
#define WEFT_UNMARK_LOCALS_ _Pragma("clang attribute weft.pop")
#else
/* A goto may not skip an initialiser, and data flow finds locals that were assigned later. */
#define WEFT_LOCAL_CHECKS_                                                                         \
    _Pragma("GCC diagnostic error \"-Wjump-misses-init\"")                                         \
    _Pragma("GCC diagnostic error \"-Wuninitialized\"")                                            \
    _Pragma("GCC diagnostic error \"-Wmaybe-uninitialized\"")
#define WEFT_MARK_LOCALS_
#define WEFT_UNMARK_LOCALS_
#endif

#define WEFT_BODY_CHECKS_                                                                          \
    WEFT_CONVERSION_CHECKS_                                                                        \
    WEFT_LOCAL_CHECKS_                                                                             \
    _Pragma("GCC diagnostic error \"-Wreturn-type\"")

/* These two are named for the error messages that quote them. */
#define WEFT_AWAIT_LABEL_(n) WEFT_PASTE_(weft_no_local_may_span_an_await_, n)
#define WEFT_NO_LOCAL_MAY_SPAN_AN_AWAIT_(n)                                                        \
    goto WEFT_AWAIT_LABEL_(WEFT_PASTE_(WEFT_AFTER_, n)) /* a C local spans an await: make it a field of `my` */

#define WEFT_BODY_BEGIN_(function)                                                                 \
    _Pragma("GCC diagnostic push")                                                                 \
    WEFT_BODY_CHECKS_                                                                              \
    static weft_step_ function##_body_(weft_frame_ *weft_self_,                                    \
                                       __attribute__((unused)) int weft_status_,                   \
                                       __attribute__((unused)) void *weft_value_,                  \
                                       __attribute__((unused)) bool weft_cancelled_)               \
    {                                                                                              \
        enum {                                                                                     \
            weft_returns_void_ = function##_returns_void_,                                         \
            weft_returns_future_ = function##_returns_future_                                      \
        };                                                                                         \
        struct function##_frame_ *const my = (void *)weft_self_;                                   \
        void (*const weft_release_)(void *) = function##_release_;                                 \
        const char *const weft_name_ = #function;                                                  \
        bool weft_leaving_ = false;                                                                \
        if (my->weft_.resume)                                                                      \
            WEFT_NO_LOCAL_MAY_SPAN_AN_AWAIT_(__COUNTER__);                                         \
        WEFT_MARK_LOCALS_                                                                          \
        if (0) {                                                                                   \
        weft_leave_:                                                                               \
            if (__builtin_expect(my->weft_.scopes != NULL, 0)) {                                   \
                my->weft_.resume = WEFT_RESUME_CLOSING_;                                           \
                return (weft_step_){my->weft_.scopes};                                             \
            }                                                                                      \
            weft_leaving_ = true;                                                                  \
        }                                                                                          \
        if (!weft_leaving_) {                                                                      \
            enum { weft_in_finally_ = 0 };

#define WEFT_SECTION_END_                                                                          \
            if (!weft_in_finally_) {                                                               \
                if (!weft_returns_void_)                                                           \
                    weft_panic_("%s: reached its end without WEFT_RETURN", weft_name_);            \
                goto weft_leave_;                                                                  \
            }                                                                                      \
        }

#define WEFT_FINALLY_                                                                              \
        WEFT_SECTION_END_                                                                          \
        else {                                                                                     \
            enum { weft_in_finally_ = 1 };                                                         \
            my->weft_.flags |= WEFT_FRAME_SHIELDED_;

#define WEFT_BODY_END_                                                                             \
        WEFT_SECTION_END_                                                                          \
        weft_release_(my);                                                                         \
        return (weft_step_){&my->weft_.header};                                                    \
    WEFT_AWAIT_LABEL_(__COUNTER__):                                                                \
        goto weft_leave_; /* no await matched, so a scope has closed */                            \
    }                                                                                              \
    WEFT_UNMARK_LOCALS_                                                                            \
    _Pragma("GCC diagnostic pop")

/* ---- Leaving ---- */

#define WEFT_ONLY_IN_BODY_(macro_name)                                                             \
    _Static_assert(!weft_in_finally_, macro_name " cannot be used in WEFT_FINALLY, which runs "    \
                                      "to its end: use WEFT_AWAIT and WEFT_REPORT")
#define WEFT_ONLY_IN_FINALLY_(macro_name)                                                          \
    _Static_assert(weft_in_finally_, macro_name " can be used only in WEFT_FINALLY")
#define WEFT_ASSERT_MAX_STATUS_(max, status)                                                       \
    _Static_assert(__builtin_choose_expr(__builtin_constant_p(status), (status) <= (max), 1),      \
                   "an error is a negative errno: write -EINVAL, not EINVAL")

#define WEFT_LEAVE_IF_(condition, final_status)                                                    \
    if (condition) {                                                                               \
        my->weft_.status = (final_status);                                                         \
        goto weft_leave_;                                                                          \
    }

#define WEFT_RETURN_(...)                                                                          \
    do {                                                                                           \
        WEFT_ONLY_IN_BODY_("WEFT_RETURN");                                                         \
        _Static_assert(weft_returns_void_ == (1 WEFT_UNLESS_EMPTY_((- 1), __VA_ARGS__)),           \
                       "WEFT_RETURN takes a value unless the function's result is void");          \
        WEFT_UNLESS_EMPTY_((my->weft_result_[0] = (__VA_ARGS__);                                   \
                            if (weft_returns_future_)                                              \
                                weft_disown_(WEFT_LOAD_POINTER_(my->weft_result_[0]));), __VA_ARGS__) \
        goto weft_leave_;                                                                          \
    } while (0)

#define WEFT_LEAVE_ON_ERROR_(macro_name, max_status, status)                                       \
    do {                                                                                           \
        WEFT_ONLY_IN_BODY_(macro_name);                                                            \
        WEFT_ASSERT_MAX_STATUS_(max_status, status);                                               \
        weft_status_ = weft_check_status_(status, max_status, weft_name_);                         \
        WEFT_LEAVE_IF_((max_status) < 0 || weft_status_ < 0, weft_status_)                         \
    } while (0)

#define WEFT_REPORT_(status)                                                                       \
    do {                                                                                           \
        WEFT_ONLY_IN_FINALLY_("WEFT_REPORT");                                                      \
        WEFT_ASSERT_MAX_STATUS_(0, status);                                                        \
        weft_frame_report_(&my->weft_, weft_check_status_(status, 0, weft_name_));                 \
    } while (0)

/* ---- Awaiting ---- */

/* The numbers must be consecutive, so nothing else in a body may use __COUNTER__. */
#define WEFT_AWAIT_(n, future, has_destination, on_resume)                                         \
    do {                                                                                           \
        typedef WEFT_RESULT_OF(future) weft_awaited_; /* an error here: this is not a future */    \
        typedef WEFT_STORAGE_(weft_awaited_) weft_storage_;                                        \
        enum {                                                                                     \
            weft_has_value_ = !WEFT_IS_VOID_(weft_awaited_),                                       \
            weft_resume_ = (n) |                                                                   \
                           (weft_has_value_ && !(has_destination) ? WEFT_RESUME_DISCARDED_ : 0) |  \
                           WEFT_RESUME_FLAGS_(sizeof(weft_storage_), _Alignof(weft_storage_))      \
        };                                                                                         \
        _Static_assert((n) < WEFT_AWAIT_LIMIT_, "too many awaits in one source file");             \
        __attribute__((section("weft_awaits"), aligned(8), used, retain))                          \
        static weft_await_site_ weft_site_ = {&weft_this_unit_, __FILE__, __LINE__, n};            \
        my->weft_.resume = weft_resume_;                                                           \
        return (weft_step_){WEFT_HEADER_(future)};                                                 \
    WEFT_AWAIT_LABEL_(n):                                                                          \
        if (my->weft_.resume != weft_resume_)                                                      \
            WEFT_NO_LOCAL_MAY_SPAN_AN_AWAIT_(n);                                                   \
        on_resume                                                                                  \
    } while (0)

#define WEFT_OR_FAIL_                                                                              \
    WEFT_ONLY_IN_BODY_("WEFT_TRY");                                                                \
    WEFT_LEAVE_IF_(__builtin_expect(weft_status_ < 0, 0), weft_status_)

#define WEFT_UNWIND_IF_CANCELLED_                                                                  \
    WEFT_LEAVE_IF_(!weft_in_finally_ && weft_cancelled_ && weft_status_ == -ECANCELED, -ECANCELED)

#define WEFT_OR_UNWIND_(status)                                                                    \
    _Static_assert(WEFT_SAME_(__typeof__(status), int), "a status is an int");                     \
    WEFT_UNWIND_IF_CANCELLED_                                                                      \
    (status) = weft_status_;

#define WEFT_RECEIVE_(destination, value)                                                          \
    _Static_assert(weft_has_value_, "this future has no result to store");                         \
    _Static_assert(WEFT_SAME_(__typeof__(destination), weft_storage_) ||                           \
                       (WEFT_IS_POINTER_(destination) && WEFT_IS_POINTER_(*(weft_storage_ *)0)),   \
                   "wrong result type: store it in the type that this future gives");              \
    (destination) = (value);

#define WEFT_TRY_1_(future) WEFT_AWAIT_(__COUNTER__, future, 0, WEFT_OR_FAIL_)
#define WEFT_TRY_2_(destination, future)                                                           \
    WEFT_AWAIT_(__COUNTER__, future, 1,                                                            \
                WEFT_OR_FAIL_ WEFT_RECEIVE_(destination, *(weft_storage_ *)weft_value_))
#define WEFT_AWAIT_1_(future) WEFT_AWAIT_(__COUNTER__, future, 0, WEFT_UNWIND_IF_CANCELLED_)
#define WEFT_AWAIT_2_(status, future)                                                              \
    WEFT_AWAIT_(__COUNTER__, future, 0,                                                            \
                _Static_assert(!WEFT_SAME_(weft_awaited_, int),                                    \
                               "this stores the status, not the int: add a destination, or "       \
                               "use weft_ignore");                                                 \
                WEFT_OR_UNWIND_(status))
/* For WEFT_RETRY, whose status the user does not see. */
#define WEFT_ATTEMPT_2_(status, future) WEFT_AWAIT_(__COUNTER__, future, 0, WEFT_OR_UNWIND_(status))
#define WEFT_ATTEMPT_3_ WEFT_AWAIT_3_
#define WEFT_AWAIT_3_(status, destination, future)                                                 \
    WEFT_AWAIT_(__COUNTER__, future, 1,                                                            \
                WEFT_OR_UNWIND_(status)                                                            \
                if (weft_status_ < 0) {                                                            \
                    __builtin_memset(&(destination), 0, sizeof(weft_storage_));                    \
                } else {                                                                           \
                    WEFT_RECEIVE_(destination, *(weft_storage_ *)weft_value_)                      \
                })

/* clang-format on */

#endif
