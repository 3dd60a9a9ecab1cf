/* What WEFT_ASYNC generates around a body: the frame, its constructor and its destructors. */
#ifndef WEFT_DETAIL_DEFINE_H
#define WEFT_DETAIL_DEFINE_H

/* See the same lines in body.h. */
#ifndef __clang__
#pragma GCC system_header
# 9 __FILE__
#endif

#include <weft/detail/body.h>
#include <weft/detail/frame.h>
#include <weft/detail/preprocessor.h>
#include <weft/memory.h>

/* clang-format off */

/* ---- Bringing the optional parts of WEFT_ASYNC into one form ---- */

#define WEFT_CALL_(macro, ...) macro(__VA_ARGS__)
#define WEFT_RESULT_BARE_(T) T, , 0
#define WEFT_RESULT_WRAPPED_(pair) WEFT_UNWRAP_ pair, 1
#define WEFT_FIELDS_BARE_(...) (), __VA_ARGS__
#define WEFT_FIELDS_WRAPPED_(...) WEFT_FIRST_(__VA_ARGS__), WEFT_AFTER_FIRST_(__VA_ARGS__)

#define WEFT_ASYNC_(result, name, parameters, ...)                                                 \
    WEFT_CALL_(WEFT_DEFINE_, name, WEFT_BY_WRAPPING_(WEFT_RESULT_, result)(result), parameters,    \
               WEFT_BY_WRAPPING_(WEFT_FIELDS_, __VA_ARGS__)(__VA_ARGS__))

/* ---- Destroying one value ---- */

/* A destructor takes the value, or a pointer to it. */
#define WEFT_DESTROY_0(value, destructor) (void)0
#define WEFT_DESTROY_1(value, destructor)                                                          \
    (void)(destructor)(__builtin_choose_expr(                                                      \
        WEFT_SAME_(__typeof__(destructor), void(__typeof__(value) *)) ||                           \
        WEFT_SAME_(__typeof__(destructor), int(__typeof__(value) *)) ||                            \
        (WEFT_SAME_(__typeof__(destructor), void(void *)) && WEFT_IS_STRUCT_(value)),              \
        &(value), (value)))

#define WEFT_DESTROY_UNLESS_NULL_(value, destructor, owned)                                        \
    if (!WEFT_IS_POINTER_(value) || WEFT_LOAD_POINTER_(value))                                     \
        WEFT_DESTROY_##owned(value, destructor);

/* Futures go before other values, since they may have borrowed those. */
#define WEFT_DISCARD_IF_FUTURE_(value, owned)                                                      \
    if (((owned) == 0) & WEFT_IS_FUTURE_(value))                                                   \
        weft_discard_(WEFT_LOAD_POINTER_(value));

/* ---- For each parameter or owned field ---- */

#define WEFT_SLOT_(function, name) (((struct function##_frame_ *)0)->name)
#define WEFT_KIND_(value)                                                                          \
    (WEFT_IS_FUTURE_(value)    ? WEFT_ARGUMENT_FUTURE                                              \
     : WEFT_IS_POINTER_(value) ? WEFT_ARGUMENT_POINTER                                             \
                               : WEFT_ARGUMENT_VALUE)

#define WEFT_PARAMETER_(function, index, T, name, destructor, owned) , __typeof__(T) name
#define WEFT_PARAMETERS_BARE_(list) void
#define WEFT_PARAMETERS_WRAPPED_(list) WEFT_AFTER_FIRST_(~ WEFT_EACH_(WEFT_PARAMETER_, ~, list))
#define WEFT_PARAMETERS_(list) WEFT_BY_WRAPPING_(WEFT_PARAMETERS_, WEFT_UNWRAP_ list)(list)

#define WEFT_MEMBER_(function, index, T, name, destructor, owned) __typeof__(T) name;

#define WEFT_NO_ARRAY_(function, index, T, name, destructor, owned)                                \
    _Static_assert(!WEFT_IS_ARRAY_(WEFT_SLOT_(function, name)),                                    \
                   "`" #name "` cannot be an array: use a pointer, or a plain field");

#define WEFT_DESCRIBE_(function, index, T, name, destructor, owned)                                \
    {#name, offsetof(struct function##_frame_, name), WEFT_KIND_(WEFT_SLOT_(function, name))},

#define WEFT_PLUS_ONE_(function, index, T, name, destructor, owned) + 1
#define WEFT_OR_FUTURE_(function, index, T, name, destructor, owned)                               \
    | WEFT_IS_FUTURE_(WEFT_SLOT_(function, name))
#define WEFT_OR_TRACKED_(function, index, T, name, destructor, owned)                              \
    | (owned) | WEFT_IS_POINTER_(WEFT_SLOT_(function, name))

#define WEFT_RELEASE_FUTURE_(function, index, T, name, destructor, owned)                          \
    WEFT_DISCARD_IF_FUTURE_(my->name, owned)

#define WEFT_RELEASE_FIELD_(function, index, T, name, destructor, owned)                           \
    if (!weft_is_zero_(&my->name, sizeof(T)))                                                      \
        WEFT_DESTROY_##owned(my->name, destructor);

#define WEFT_RELEASE_PARAMETER_(function, index, T, name, destructor, owned)                       \
    if (!weft_is_zero_(&my->name, sizeof(T)) ||                                                    \
        (!WEFT_IS_POINTER_(my->name) && (my->weft_.flags & (WEFT_FRAME_OWNS_ZERO_ << (index)))))   \
        WEFT_DESTROY_##owned(my->name, destructor);

#define WEFT_REJECT_FUTURE_(function, index, T, name, destructor, owned)                           \
    WEFT_DISCARD_IF_FUTURE_(name, owned)

#define WEFT_REJECT_(function, index, T, name, destructor, owned)                                  \
    WEFT_DESTROY_UNLESS_NULL_(name, destructor, owned)

#define WEFT_STORE_(function, index, T, name, destructor, owned)                                   \
    __builtin_memcpy((char *)weft_new_ + offsetof(struct function##_frame_, name), &name,          \
                     sizeof(T));                                                                   \
    if ((owned) && !WEFT_IS_POINTER_(name) && weft_is_zero_(&name, sizeof(T)))                     \
        weft_new_->flags |= WEFT_FRAME_OWNS_ZERO_ << (index);                                      \
    if (WEFT_IS_FUTURE_(name) ||                                                                   \
        (WEFT_IS_POINTER_(name) && weft_is_near_stack_(WEFT_LOAD_POINTER_(name))))                 \
        weft_adopt_ = true;

/* ---- The definition ---- */

/* At -O0, a local that gcc did not diagnose could survive an await, hiding the bug. */
#if defined __OPTIMIZE__ || defined __clang__
#define WEFT_DEFINE_ENTRY_(name)
#define WEFT_ENTRY_OF_(name) name##_body_
#else
#define WEFT_DEFINE_ENTRY_(name)                                                                   \
    static weft_step_ name##_scrubbed_(weft_frame_ *weft_self_, int weft_status_,                  \
                                       void *weft_value_, bool weft_cancelled_)                    \
    {                                                                                              \
        weft_scrub_stack_();                                                                       \
        return name##_body_(weft_self_, weft_status_, weft_value_, weft_cancelled_);               \
    }
#define WEFT_ENTRY_OF_(name) name##_scrubbed_
#endif

/* WEFT_IS_FUTURE_ mixes a function pointer with `void *`, which __extension__ permits in gcc. */
#ifdef __clang__
#define WEFT_ALLOW_TYPE_PROBES_ _Pragma("clang diagnostic ignored \"-Wpointer-type-mismatch\"")
#else
#define WEFT_ALLOW_TYPE_PROBES_
#endif

/* A destructor for another type is an error; one whose status must be used is not. */
#define WEFT_DEFINITION_CHECKS_                                                                    \
    _Pragma("GCC diagnostic push")                                                                 \
    WEFT_CONVERSION_CHECKS_                                                                        \
    WEFT_ALLOW_TYPE_PROBES_                                                                        \
    _Pragma("GCC diagnostic ignored \"-Wunused-result\"")

/* The prototype comes first, to take the caller's `static`. */
#define WEFT_DEFINE_(function, T, destructor, owned, parameters, owned_fields, ...)                \
    WEFT_MUST_USE weft_future(T) function(WEFT_PARAMETERS_(parameters));                           \
    struct function##_frame_ {                                                                     \
        weft_frame_ weft_;                                                                         \
        __extension__ WEFT_STORAGE_(T) weft_result_[!WEFT_IS_VOID_(T)];                            \
        WEFT_EACH_(WEFT_MEMBER_, function, parameters)                                             \
        WEFT_EACH_(WEFT_MEMBER_, function, owned_fields)                                           \
        __VA_ARGS__                                                                                \
    };                                                                                             \
    WEFT_EACH_(WEFT_NO_ARRAY_, function, parameters)                                               \
    WEFT_EACH_(WEFT_NO_ARRAY_, function, owned_fields)                                             \
    WEFT_DEFINITION_CHECKS_                                                                        \
    enum {                                                                                         \
        function##_returns_void_ = WEFT_IS_VOID_(T),                                               \
        function##_returns_future_ = WEFT_IS_FUTURE_(WEFT_SLOT_(function, weft_result_[0]))        \
    };                                                                                             \
    static weft_body_ function##_body_;                                                            \
    WEFT_DEFINE_ENTRY_(function)                                                                   \
    static void function##_release_(void *weft_self_)                                              \
    {                                                                                              \
        __attribute__((unused)) struct function##_frame_ *my = weft_self_;                         \
        WEFT_EACH_REVERSED_(WEFT_RELEASE_FUTURE_, function, owned_fields)                          \
        WEFT_EACH_REVERSED_(WEFT_RELEASE_FUTURE_, function, parameters)                            \
        WEFT_EACH_REVERSED_(WEFT_RELEASE_FIELD_, function, owned_fields)                           \
        WEFT_EACH_REVERSED_(WEFT_RELEASE_PARAMETER_, function, parameters)                         \
    }                                                                                              \
    WEFT_DESTROYER_(function##_result, WEFT_STORAGE_(T), destructor, owned)                        \
    weft_future(T) function(WEFT_PARAMETERS_(parameters))                                          \
    {                                                                                              \
        static const weft_argument weft_slots_[] = {                                               \
            WEFT_EACH_(WEFT_DESCRIBE_, function, parameters)                                       \
            WEFT_EACH_(WEFT_DESCRIBE_, function, owned_fields)                                     \
            {NULL, 0, WEFT_ARGUMENT_VALUE}};                                                       \
        static const weft_function_ weft_info_ = {                                                 \
            .vtable.self = WEFT_TYPE(struct function##_frame_, function##_release_),               \
            .vtable.result = {WEFT_SIZE_OF_(T), _Alignof(WEFT_STORAGE_(T)),                        \
                              ((owned) | function##_returns_future_)                               \
                                  ? function##_result_destroy_ : NULL},                            \
            .vtable.name = #function,                                                              \
            .vtable.arguments = (0 WEFT_EACH_(WEFT_OR_TRACKED_, function, parameters)              \
                                   WEFT_EACH_(WEFT_OR_FUTURE_, function, owned_fields))            \
                                    ? weft_slots_ : NULL,                                          \
            .body = WEFT_ENTRY_OF_(function),                                                      \
            .unit = &weft_this_unit_,                                                              \
            .result_offset = offsetof(struct function##_frame_, weft_result_),                     \
            .parameter_count = 0 WEFT_EACH_(WEFT_PLUS_ONE_, function, parameters),                 \
            .owns_futures = 0 WEFT_EACH_(WEFT_OR_FUTURE_, function, parameters)                    \
                              WEFT_EACH_(WEFT_OR_FUTURE_, function, owned_fields)};                \
        bool weft_adopt_ = false;                                                                  \
        weft_frame_ *weft_new_ =                                                                   \
            weft_alloc(sizeof(struct function##_frame_), _Alignof(struct function##_frame_));      \
        if (__builtin_expect(!weft_new_, 0)) {                                                     \
            WEFT_EACH_REVERSED_(WEFT_REJECT_FUTURE_, function, parameters)                         \
            WEFT_EACH_REVERSED_(WEFT_REJECT_, function, parameters)                                \
            return NULL;                                                                           \
        }                                                                                          \
        weft_zero_(weft_new_, sizeof(struct function##_frame_));                                   \
        weft_new_->header.vtable = &weft_info_.vtable;                                             \
        WEFT_EACH_(WEFT_STORE_, function, parameters)                                              \
        if (weft_adopt_)                                                                           \
            weft_adopt_arguments_(&weft_new_->header);                                             \
        return WEFT_TYPED_(T, weft_new_);                                                          \
    }                                                                                              \
    _Pragma("GCC diagnostic pop")

/* Defines name_destroy_, the `destroy` of a weft_type, from a destructor as WEFT_ASYNC takes it. */
#define WEFT_DESTROYER_(name, T, destructor, owned)                                                \
    WEFT_DEFINITION_CHECKS_                                                                        \
    static void name##_destroy_(void *weft_value_)                                                 \
    {                                                                                              \
        __typeof__(T) *weft_typed_ = weft_value_;                                                  \
        WEFT_DISCARD_IF_FUTURE_(*weft_typed_, owned)                                               \
        WEFT_DESTROY_UNLESS_NULL_(*weft_typed_, destructor, owned)                                 \
    }                                                                                              \
    _Pragma("GCC diagnostic pop")
#define WEFT_DESTROYER_1_(name, T) WEFT_DESTROYER_(name, T, , 0)
#define WEFT_DESTROYER_2_(name, T, destructor) WEFT_DESTROYER_(name, T, destructor, 1)
#define WEFT_DEFINE_DESTROY_(name, ...)                                                            \
    WEFT_BY_COUNT_(WEFT_DESTROYER_, __VA_ARGS__)(name, __VA_ARGS__)

/* clang-format on */

#endif
