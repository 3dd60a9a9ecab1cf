/* Compile-time tests of types and expressions. None of these evaluates its argument. */
#ifndef WEFT_DETAIL_TYPES_H
#define WEFT_DETAIL_TYPES_H

#include <stddef.h>

#ifdef __cplusplus

extern "C++" {
template <class T> struct weft_size_ {
    static const size_t value = sizeof(T);
};
template <> struct weft_size_<void> {
    static const size_t value = 0;
};
template <class T> inline void *weft_pointer_to_(T *pointer)
{
    return pointer;
}
}
#define WEFT_SIZE_OF_(T) weft_size_<T>::value
#define WEFT_POINTER_TO_(T, pointer) weft_pointer_to_<T>(pointer)
#define WEFT_IF_SAME_(A, B, x) ((void)weft_pointer_to_<A>((B *)0), (x))

#else

#define WEFT_SAME_(A, B) __builtin_types_compatible_p(A, B)
#define WEFT_IS_VOID_(T) WEFT_SAME_(T, void)
/* The sizeof shows static analysers too that `x` is not evaluated. */
#define WEFT_IS_LIKE_(x, model)                                                                    \
    (sizeof(char[1 + (__builtin_classify_type(x) == __builtin_classify_type(model))]) == 2)
#define WEFT_IS_POINTER_(x) WEFT_IS_LIKE_(x, (void *)0)
#define WEFT_IS_STRUCT_(x) WEFT_IS_LIKE_(x, *(max_align_t *)0)
#define WEFT_DECAYED_TYPE_(x) __typeof__((void)0, (x))
#define WEFT_IS_ARRAY_(x) (!WEFT_SAME_(__typeof__(x), WEFT_DECAYED_TYPE_(x)))

/* T without its qualifiers, or char in place of void. */
#define WEFT_STORAGE_(T)                                                                           \
    __typeof_unqual__(*__builtin_choose_expr(WEFT_IS_VOID_(T), (char *)0, (__typeof__(T) *)0))
#define WEFT_SIZE_OF_(T) (WEFT_IS_VOID_(T) ? 0 : sizeof(WEFT_STORAGE_(T)))

/*
 * A future is the one kind of value that points to a `const volatile` pointer. A conditional with
 * `void *` yields the target's qualifiers without a dereference, as the target may be incomplete.
 */
#define WEFT_AS_POINTER_(x) __builtin_choose_expr(WEFT_IS_POINTER_(x), (x), (char *)0)
#define WEFT_HAS_MARKED_TARGET_(x)                                                                 \
    (WEFT_SAME_(__typeof__(__extension__(1 ? WEFT_AS_POINTER_(x) : (void *)"")),                   \
                const volatile void *) &&                                                          \
     !WEFT_SAME_(__typeof__(x), const volatile void *))
#define WEFT_IS_FUTURE_(x)                                                                         \
    WEFT_IS_POINTER_(*__builtin_choose_expr(WEFT_HAS_MARKED_TARGET_(x), (x), (char *)0))

/* Gives `x`, or else something that has the compiler's message name this type. */
typedef struct {
    char unused;
} weft_argument_of_the_wrong_type_;
#define WEFT_REQUIRE_(condition, x)                                                                \
    __builtin_choose_expr(condition, (x), (weft_argument_of_the_wrong_type_){0})
#define WEFT_IF_SAME_(A, B, x) WEFT_REQUIRE_(WEFT_SAME_(A, B), x)

/* Whether `x` has the type of NULL or of nullptr. */
#if __STDC_VERSION__ >= 202311L
#define WEFT_IS_UNTYPED_POINTER_(x)                                                                \
    (WEFT_SAME_(typeof(x), void *) | WEFT_SAME_(typeof(x), typeof(nullptr)))
#else
#define WEFT_IS_UNTYPED_POINTER_(x) WEFT_SAME_(__typeof__(x), void *)
#endif

/* `pointer` must be null or point to a T. */
#define WEFT_POINTER_TO_(T, pointer)                                                               \
    WEFT_REQUIRE_(WEFT_SAME_(WEFT_DECAYED_TYPE_(pointer), __typeof__(T) *) ||                      \
                      WEFT_IS_UNTYPED_POINTER_(pointer),                                           \
                  pointer)

#endif
#endif
