/* How Weft's functions are declared. Names that end in an underscore are for the macros' use. */
#ifndef WEFT_DETAIL_API_H
#define WEFT_DETAIL_API_H

#ifdef __cplusplus
#define WEFT_API extern "C" __attribute__((visibility("default")))
#define WEFT_EXTERN_
#else
#define WEFT_EXTERN_ extern
#define WEFT_API __attribute__((visibility("default")))
#endif

#define WEFT_MUST_USE __attribute__((warn_unused_result))

/* The parameters at these positions must not be NULL. */
#define WEFT_NONNULL_(...) __attribute__((nonnull(__VA_ARGS__)))

/*
 * Has gcc check an array against its element count. The mode is `none`, since the caller may fill
 * the array between a future's construction and its first poll. Byte buffers do not have this: one
 * may span several members of a struct, which gcc would report.
 */
#if __has_attribute(access)
#define WEFT_ARRAY_(array, count) __attribute__((access(none, array, count)))
#else
#define WEFT_ARRAY_(array, count)
#endif

/* Storage for a struct that is private to the library. */
#define WEFT_OPAQUE_(words) unsigned char private_[(words) * 8] __attribute__((aligned(8)))

/* "file:line" of the macro that is being expanded. */
#define WEFT_HERE_ __FILE__ ":" WEFT_QUOTE_(__LINE__)
#define WEFT_QUOTE_(x) WEFT_QUOTE_NOW_(x)
#define WEFT_QUOTE_NOW_(x) #x

/* The library's one thread-local variable. The initial-exec model draws on a small reserve when the
 * library is loaded by dlopen, so it must stay small. */
WEFT_API WEFT_EXTERN_ __thread struct weft_thread_ weft_thread_
    __attribute__((tls_model("initial-exec")));

/* Reports a programming error on standard error, and aborts. */
WEFT_API __attribute__((noreturn, cold, format(printf, 1, 2))) void weft_panic_(const char *format,
                                                                                ...);

#endif
