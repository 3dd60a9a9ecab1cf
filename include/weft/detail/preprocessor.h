/* List handling for the async macros. */
#ifndef WEFT_DETAIL_PREPROCESSOR_H
#define WEFT_DETAIL_PREPROCESSOR_H

/* Before C23, -Wpedantic accepts __VA_OPT__ only in a system header. */
#pragma GCC system_header

#define WEFT_PASTE_(a, b) WEFT_PASTE_NOW_(a, b)
#define WEFT_PASTE_NOW_(a, b) a##b
#define WEFT_UNWRAP_(...) __VA_ARGS__
#define WEFT_FIRST_(...) WEFT_FIRST_NOW_(__VA_ARGS__, )
#define WEFT_FIRST_NOW_(first, ...) first
#define WEFT_SECOND_(...) WEFT_SECOND_NOW_(__VA_ARGS__, )
#define WEFT_SECOND_NOW_(first, second, ...) second
#define WEFT_AFTER_FIRST_(...)                                                                     \
    WEFT_BY_EMPTINESS_(WEFT_AFTER_FIRST_, WEFT_SECOND_(__VA_ARGS__, ))(__VA_ARGS__)
#define WEFT_AFTER_FIRST_EMPTY_(...)
#define WEFT_AFTER_FIRST_FULL_(first, ...) __VA_ARGS__
#define WEFT_UNLESS_EMPTY_(text, ...) __VA_OPT__(WEFT_UNWRAP_ text)
/* One argument and an optional pointer, as two arguments. */
#define WEFT_LAST_OPTIONAL_(...)                                                                   \
    WEFT_BY_EMPTINESS_(WEFT_LAST_OPTIONAL_, WEFT_SECOND_(__VA_ARGS__, ))(__VA_ARGS__)
#define WEFT_LAST_OPTIONAL_EMPTY_(...) __VA_ARGS__, NULL
#define WEFT_LAST_OPTIONAL_FULL_(...) __VA_ARGS__

/* `prefix` joined to whether there are arguments, how many, or whether they open with a `(`. */
#define WEFT_BY_EMPTINESS_(prefix, ...) WEFT_PASTE_(prefix, WEFT_FIRST_(__VA_OPT__(FULL_, ) EMPTY_))
#define WEFT_BY_COUNT_(prefix, ...) WEFT_PASTE_(prefix, WEFT_COUNT_(__VA_ARGS__))
#define WEFT_BY_WRAPPING_(prefix, ...) WEFT_PASTE_(prefix, WEFT_WRAPPING_(WEFT_FIRST_(__VA_ARGS__)))
#define WEFT_WRAPPING_(item) WEFT_SECOND_(WEFT_PROBE_ item, BARE_)
#define WEFT_PROBE_(...) ~, WRAPPED_,

#define WEFT_COUNT_(...)                                                                           \
    WEFT_COUNT_NOW_(__VA_ARGS__ __VA_OPT__(, ) 13_IS_TOO_MANY_, 12_, 11_, 10_, 9_, 8_, 7_, 6_, 5_, \
                    4_, 3_, 2_, 1_, 0_, )
#define WEFT_COUNT_NOW_(a, b, c, d, e, f, g, h, i, j, k, l, m, count, ...) count

/*
 * Expands macro(function, index, type, name, destructor, has_destructor) for each (type, name) or
 * (type, name, destructor) in `list`. The index counts down to 0. () and (void) are empty lists.
 */
#define WEFT_EACH_(macro, function, list)                                                          \
    WEFT_EACH_BY_(WEFT_FORWARD_, macro, function, WEFT_UNWRAP_ list)
#define WEFT_EACH_REVERSED_(macro, function, list)                                                 \
    WEFT_EACH_BY_(WEFT_BACKWARD_, macro, function, WEFT_UNWRAP_ list)
#define WEFT_FORWARD_(head, tail) WEFT_UNWRAP_ head WEFT_UNWRAP_ tail
#define WEFT_BACKWARD_(head, tail) WEFT_UNWRAP_ tail WEFT_UNWRAP_ head

#define WEFT_EACH_BY_(order, m, f, ...)                                                            \
    WEFT_BY_WRAPPING_(WEFT_EACH_, __VA_ARGS__)(order, m, f, __VA_ARGS__)
#define WEFT_EACH_BARE_(order, m, f, ...)                                                          \
    WEFT_EACH_PARAMETER_NEEDS_ITS_OWN_PARENTHESES_##__VA_ARGS__
#define WEFT_EACH_PARAMETER_NEEDS_ITS_OWN_PARENTHESES_
#define WEFT_EACH_PARAMETER_NEEDS_ITS_OWN_PARENTHESES_void
#define WEFT_EACH_WRAPPED_(order, m, f, ...)                                                       \
    WEFT_BY_COUNT_(WEFT_EACH_, __VA_ARGS__)(order, m, f, __VA_ARGS__)

#define WEFT_ENTRY_(m, f, index, ...)                                                              \
    WEFT_BY_COUNT_(WEFT_ENTRY_, __VA_ARGS__)(m, f, index, __VA_ARGS__)
#define WEFT_ENTRY_2_(m, f, index, T, name) m(f, index, T, name, , 0)
#define WEFT_ENTRY_3_(m, f, index, T, name, destructor) m(f, index, T, name, destructor, 1)

#define WEFT_EACH_1_(o, m, f, e) WEFT_ENTRY_(m, f, 0, WEFT_UNWRAP_ e)
#define WEFT_EACH_2_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 1, WEFT_UNWRAP_ e)), (WEFT_EACH_1_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_3_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 2, WEFT_UNWRAP_ e)), (WEFT_EACH_2_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_4_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 3, WEFT_UNWRAP_ e)), (WEFT_EACH_3_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_5_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 4, WEFT_UNWRAP_ e)), (WEFT_EACH_4_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_6_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 5, WEFT_UNWRAP_ e)), (WEFT_EACH_5_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_7_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 6, WEFT_UNWRAP_ e)), (WEFT_EACH_6_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_8_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 7, WEFT_UNWRAP_ e)), (WEFT_EACH_7_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_9_(o, m, f, e, ...)                                                              \
    o((WEFT_ENTRY_(m, f, 8, WEFT_UNWRAP_ e)), (WEFT_EACH_8_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_10_(o, m, f, e, ...)                                                             \
    o((WEFT_ENTRY_(m, f, 9, WEFT_UNWRAP_ e)), (WEFT_EACH_9_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_11_(o, m, f, e, ...)                                                             \
    o((WEFT_ENTRY_(m, f, 10, WEFT_UNWRAP_ e)), (WEFT_EACH_10_(o, m, f, __VA_ARGS__)))
#define WEFT_EACH_12_(o, m, f, e, ...)                                                             \
    o((WEFT_ENTRY_(m, f, 11, WEFT_UNWRAP_ e)), (WEFT_EACH_11_(o, m, f, __VA_ARGS__)))

#endif
