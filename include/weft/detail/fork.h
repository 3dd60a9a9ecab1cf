/*
 * The fast paths of fork and join, and what WEFT_FORKABLE generates. src/executor/compute/ has
 * the protocol.
 */
#ifndef WEFT_DETAIL_FORK_H
#define WEFT_DETAIL_FORK_H

#include <weft/detail/define.h>

typedef struct weft_call_ weft_call_;

typedef struct weft_call_kind_ {
    void (*run)(weft_call_ *call);
    size_t size;
} weft_call_kind_;

/*
 * The start of a forked call, as a thief sees it. The result and the arguments follow. It lies on
 * the thread's fork stack, so that no local's address escapes, and the compiler can still
 * inline and loop a recursion.
 */
struct __attribute__((aligned(16))) weft_call_ {
    const weft_call_kind_ *kind;
    WEFT_OPAQUE_(3);
};

/* Addresses in a thread's fork stack. */
typedef struct weft_fork_stack_ {
    uintptr_t next;
    uintptr_t end;
    uintptr_t boundary;     /* joining a call below this takes the slow path */
    bool is_work_requested; /* by a thread that has no work */
} weft_fork_stack_;

/* A local fork holds the end of its call, or one of these. A deferred one found the fork stack
 * full, and is called at its join. */
enum { WEFT_FORK_IDLE_ = 1, WEFT_FORK_DEFERRED_ = 2 };

/* The first member of the thread context. Off the compute pool, that stack is always full. */
#define WEFT_THREAD_FORK_STACK_ (*(weft_fork_stack_ **)&weft_thread_)

WEFT_API __attribute__((cold)) void weft_share_forks_(void);
WEFT_API __attribute__((cold)) void *weft_join_slow_path_(uintptr_t end, size_t size);

#define WEFT_INLINE_ __attribute__((always_inline, unused)) static inline

/* Returns NULL if the stack is full. */
WEFT_INLINE_ void *weft_reserve_call_(size_t size)
{
    weft_fork_stack_ *forks = WEFT_THREAD_FORK_STACK_;
    uintptr_t start = __atomic_load_n(&forks->next, __ATOMIC_RELAXED);
    if (__builtin_expect(start + size > forks->end, 0))
        return NULL;
    if (!start)
        __builtin_unreachable();
    return (void *)start;
}

WEFT_INLINE_ uintptr_t weft_push_call_(void *call, size_t size)
{
    weft_fork_stack_ *forks = WEFT_THREAD_FORK_STACK_;
    uintptr_t end = (uintptr_t)call + size;
    __atomic_store_n(&forks->next, end, __ATOMIC_RELEASE); /* pairs with a thief's load */
    if (__builtin_expect(__atomic_load_n(&forks->is_work_requested, __ATOMIC_RELAXED), 0))
        weft_share_forks_();
    return end;
}

/* Returns NULL if the caller must run the call; or else the call, whose result lasts until the
 * next fork. */
WEFT_INLINE_ void *weft_pop_call_(uintptr_t end, size_t size)
{
    weft_fork_stack_ *forks = WEFT_THREAD_FORK_STACK_;
    if (__builtin_expect(end == __atomic_load_n(&forks->next, __ATOMIC_RELAXED), 1)) {
        __atomic_store_n(&forks->next, end - size, __ATOMIC_RELEASE); /* as in a push */
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* pairs with a thief's membarrier */
        if (__builtin_expect(end - size >= __atomic_load_n(&forks->boundary, __ATOMIC_RELAXED), 1))
            return NULL;
    }
    return weft_join_slow_path_(end, size);
}

/* The start of a weft_compute future. */
typedef struct weft_computation_ {
    weft_future_header header;
    weft_call_ *call;
    void *result;
    WEFT_OPAQUE_(8);
} weft_computation_;

WEFT_API int weft_computation_poll_(void *self, weft_context *cx, void *result);
WEFT_API void weft_computation_destroy_(void *self);

/* clang-format off */

/* A join is given only the fork's name. The compiler turns calls through these into direct ones. */
#define WEFT_ALIAS_(alias, target) __attribute__((unused)) __typeof__(target) *const alias = target

/* gcc lets a jump skip a cleanup's initialiser, but not enter the scope of a variable type. */
#ifdef __clang__
#define WEFT_FORBID_JUMPS_(name)
#else
#define WEFT_FORBID_JUMPS_(name)                                                                   \
    _Pragma("GCC diagnostic push")                                                                 \
    _Pragma("GCC diagnostic ignored \"-Wvla\"")                                                    \
    __attribute__((unused)) typedef char (*name##_is_a_fork_that_no_jump_may_skip_)[((void)0, 1)]; \
    _Pragma("GCC diagnostic pop")
#endif

#define WEFT_NAME_FORKS_(name, function)                                                           \
    WEFT_FORBID_JUMPS_(name)                                                                       \
    WEFT_ALIAS_(name##_own_join_, function##_join_);                                               \
    __attribute__((unused)) typedef function##_result_ name##_own_result_

#define WEFT_FORK_(name, function, ...)                                                            \
    __attribute__((unused, cleanup(function##_finish_))) struct function##_fork_ name =            \
        function##_start_(__VA_ARGS__);                                                            \
    WEFT_NAME_FORKS_(name, function)

#define WEFT_FORKS_(name, function, count)                                                         \
    struct function##_fork_ name##_array_[count];                                                  \
    __attribute__((unused, cleanup(function##_finish_all_))) struct function##_forks_ name = {     \
        name##_array_, sizeof name##_array_ / sizeof *name##_array_, 0};                           \
    WEFT_ALIAS_(name##_own_start_, function##_start_);                                             \
    WEFT_ALIAS_(name##_own_put_, function##_put_);                                                 \
    WEFT_ALIAS_(name##_own_at_, function##_at_);                                                   \
    WEFT_NAME_FORKS_(name, function)

#define WEFT_FORK_AT_(name, ...)                                                                   \
    name##_own_put_(name##_own_at_(&name, WEFT_FIRST_(__VA_ARGS__)),                               \
                name##_own_start_(WEFT_AFTER_FIRST_(__VA_ARGS__)))

#define WEFT_JOIN_FORK_1_(name) WEFT_RESULT_OF_JOIN_(name, name##_own_join_(&name))
#define WEFT_JOIN_FORK_2_(name, index)                                                             \
    WEFT_RESULT_OF_JOIN_(name, name##_own_join_(name##_own_at_(&name, index)))
#define WEFT_RESULT_OF_JOIN_(name, join)                                                           \
    __builtin_choose_expr(WEFT_IS_VOID_(name##_own_result_), (void)join, join)

/* A struct with a const member cannot be assigned. */
#define WEFT_ASSIGN_(to, from) __builtin_memcpy((void *)&(to), (const void *)&(from), sizeof(to))

/* ---- For each parameter ---- */

#define WEFT_CALL_MEMBER_(function, index, T, name, destructor, owned)                             \
    _Static_assert(!(owned), "a forkable function's parameters have no destructors");              \
    WEFT_DECAYED_TYPE_(*(__typeof__(T) *)0) name;
#define WEFT_CALL_STORE_(function, index, T, name, destructor, owned)                              \
    WEFT_ASSIGN_(weft_to_->name, name);
#define WEFT_CALL_LOAD_(function, index, T, name, destructor, owned) , weft_from_->name
#define WEFT_CALL_DESCRIBE_(function, index, T, name, destructor, owned)                           \
    {#name, offsetof(struct function##_future_, call.name),                                        \
     WEFT_IS_POINTER_(weft_to_->name) ? WEFT_ARGUMENT_POINTER : WEFT_ARGUMENT_VALUE},

/* With the arguments in `*weft_from_`. A void result is given as a char. */
#define WEFT_INVOKE_(T, function, parameters)                                                      \
    __builtin_choose_expr(WEFT_IS_VOID_(T),                                                        \
                          ((void)WEFT_INVOKE_NOW_(function, parameters), (char)0),                 \
                          WEFT_INVOKE_NOW_(function, parameters))
#define WEFT_INVOKE_NOW_(function, parameters)                                                     \
    function(WEFT_AFTER_FIRST_(~ WEFT_EACH_(WEFT_CALL_LOAD_, function, parameters)))

/* ---- The definition ---- */

/* The prototype comes first, to take the caller's `static`. */
#define WEFT_FORKABLE_(T, function, parameters)                                                    \
    __typeof__(T) function(WEFT_PARAMETERS_(parameters));                                          \
    WEFT_DEFINITION_CHECKS_                                                                        \
    WEFT_DEFINE_CALL_(T, function, parameters)                                                     \
    WEFT_DEFINE_FORK_(T, function, parameters)                                                     \
    WEFT_DEFINE_FORKS_(function)                                                                   \
    WEFT_DEFINE_COMPUTE_(T, function, parameters)                                                  \
    _Pragma("GCC diagnostic pop")                                                                  \
    _Static_assert(_Alignof(struct function##_call_) == _Alignof(weft_call_),                      \
                   "a fork's values may be aligned to at most 16 bytes: pass a pointer")

#define WEFT_DEFINE_CALL_(T, function, parameters)                                                 \
    typedef __typeof__(T) function##_result_;                                                      \
    struct function##_call_ {                                                                      \
        weft_call_ weft_;                                                                          \
        WEFT_STORAGE_(T) weft_result_;                                                             \
        WEFT_EACH_(WEFT_CALL_MEMBER_, function, parameters)                                        \
    };                                                                                             \
    static inline void function##_run_(weft_call_ *weft_self_)                                     \
    {                                                                                              \
        struct function##_call_ *weft_from_ = (struct function##_call_ *)weft_self_;               \
        WEFT_STORAGE_(T) weft_value_ = WEFT_INVOKE_(function##_result_, function, parameters);     \
        WEFT_ASSIGN_(weft_from_->weft_result_, weft_value_);                                       \
    }                                                                                              \
    WEFT_INLINE_ const weft_call_kind_ *function##_kind_(void)                                     \
    {                                                                                              \
        static const weft_call_kind_ weft_kind_ = {function##_run_,                                \
                                                   sizeof(struct function##_call_)};               \
        return &weft_kind_;                                                                        \
    }

/* A fork keeps its own copy of the arguments, which usually stays in registers. */
#define WEFT_DEFINE_FORK_(T, function, parameters)                                                 \
    struct function##_fork_ {                                                                      \
        uintptr_t weft_end_;                                                                       \
        WEFT_EACH_(WEFT_CALL_MEMBER_, function, parameters)                                        \
    };                                                                                             \
    WEFT_INLINE_ struct function##_fork_ function##_start_(WEFT_PARAMETERS_(parameters))           \
    {                                                                                              \
        struct function##_fork_ weft_fork_ = {.weft_end_ = WEFT_FORK_DEFERRED_};                   \
        {                                                                                          \
            __attribute__((unused)) struct function##_fork_ *weft_to_ = &weft_fork_;               \
            WEFT_EACH_(WEFT_CALL_STORE_, function, parameters)                                     \
        }                                                                                          \
        struct function##_call_ *weft_to_ = weft_reserve_call_(sizeof *weft_to_);                  \
        if (weft_to_) {                                                                            \
            weft_to_->weft_.kind = function##_kind_();                                             \
            WEFT_EACH_(WEFT_CALL_STORE_, function, parameters)                                     \
            weft_fork_.weft_end_ = weft_push_call_(weft_to_, sizeof *weft_to_);                    \
        }                                                                                          \
        return weft_fork_;                                                                         \
    }                                                                                              \
    WEFT_INLINE_ WEFT_STORAGE_(T) function##_join_(struct function##_fork_ *weft_from_)            \
    {                                                                                              \
        struct function##_call_ *weft_completed_ =                                                 \
            weft_pop_call_(weft_from_->weft_end_, sizeof *weft_completed_);                        \
        weft_from_->weft_end_ = WEFT_FORK_IDLE_;                                                   \
        if (weft_completed_)                                                                       \
            return weft_completed_->weft_result_;                                                  \
        return WEFT_INVOKE_(function##_result_, function, parameters);                             \
    }                                                                                              \
    WEFT_INLINE_ void function##_finish_(struct function##_fork_ *weft_fork_)                      \
    {                                                                                              \
        if (weft_fork_->weft_end_ != WEFT_FORK_IDLE_)                                              \
            (void)function##_join_(weft_fork_);                                                    \
    }

/* An array's forks are set up only as far as it is used. */
#define WEFT_DEFINE_FORKS_(function)                                                               \
    struct function##_forks_ {                                                                     \
        struct function##_fork_ *array;                                                            \
        size_t count;                                                                              \
        size_t used;                                                                               \
    };                                                                                             \
    WEFT_INLINE_ struct function##_fork_ *function##_at_(struct function##_forks_ *weft_all_,      \
                                                         size_t weft_index_)                       \
    {                                                                                              \
        if (weft_index_ >= weft_all_->count)                                                       \
            weft_panic_("%s: index %zu is past its WEFT_FORKS", #function, weft_index_);           \
        for (; weft_all_->used <= weft_index_; weft_all_->used++)                                  \
            WEFT_ASSIGN_(weft_all_->array[weft_all_->used],                                        \
                         (struct function##_fork_){.weft_end_ = WEFT_FORK_IDLE_});                 \
        return &weft_all_->array[weft_index_];                                                     \
    }                                                                                              \
    WEFT_INLINE_ void function##_put_(struct function##_fork_ *weft_destination_,                  \
                                      struct function##_fork_ weft_fork_)                          \
    {                                                                                              \
        if (weft_destination_->weft_end_ != WEFT_FORK_IDLE_)                                       \
            weft_panic_("%s: WEFT_FORK_AT on a fork that has not been joined", #function);         \
        WEFT_ASSIGN_(*weft_destination_, weft_fork_);                                              \
    }                                                                                              \
    WEFT_INLINE_ void function##_finish_all_(struct function##_forks_ *weft_all_)                  \
    {                                                                                              \
        while (weft_all_->used)                                                                    \
            function##_finish_(&weft_all_->array[--weft_all_->used]);                              \
    }

#define WEFT_DEFINE_COMPUTE_(T, function, parameters)                                              \
    struct function##_future_ {                                                                    \
        weft_computation_ head;                                                                    \
        struct function##_call_ call;                                                              \
    };                                                                                             \
    WEFT_MUST_USE __attribute__((unused))                                                          \
    static inline weft_future(T) function##_compute_(WEFT_PARAMETERS_(parameters))                 \
    {                                                                                              \
        struct function##_call_ *weft_to_;                                                         \
        static const weft_argument weft_arguments_[] = {                                           \
            WEFT_EACH_(WEFT_CALL_DESCRIBE_, function, parameters)                                  \
            {NULL, 0, WEFT_ARGUMENT_VALUE}};                                                       \
        static const weft_future_vtable weft_vtable_ = {                                           \
            .poll = weft_computation_poll_,                                                        \
            .cancel = weft_computation_poll_,                                                      \
            .self = WEFT_TYPE(struct function##_future_, weft_computation_destroy_),               \
            .result = {WEFT_SIZE_OF_(function##_result_),                                          \
                       _Alignof(WEFT_STORAGE_(function##_result_)), NULL},                         \
            .name = #function,                                                                     \
            .arguments = weft_arguments_};                                                         \
        struct function##_future_ *weft_new_ = weft_future_new(&weft_vtable_);                     \
        if (weft_new_) {                                                                           \
            weft_to_ = &weft_new_->call;                                                           \
            weft_to_->weft_.kind = function##_kind_();                                             \
            WEFT_EACH_(WEFT_CALL_STORE_, function, parameters)                                     \
            weft_new_->head.call = &weft_to_->weft_;                                               \
            weft_new_->head.result = (void *)&weft_to_->weft_result_;                              \
        }                                                                                          \
        return weft_as_future(function##_result_, weft_new_);                                      \
    }

/* clang-format on */

#endif
