/* Attributes and other compiler extensions. */
#ifndef WEFT_BASE_COMPILER_H
#define WEFT_BASE_COMPILER_H

/* The build defines this as 1 to enable DEBUG_ASSERT and the checks of lock ownership. */
#ifndef WEFT_ASSERTIONS
#define WEFT_ASSERTIONS 0
#endif

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))

/* Has GCC check the size of a buffer argument. clang has no such attribute. */
#if __has_attribute(access)
#define ACCESS(...) __attribute__((access(__VA_ARGS__)))
#else
#define ACCESS(...)
#endif

/* Starts a group of fields with another writer. Processors fetch lines in pairs, hence 128. */
#define OWN_CACHE_LINE __attribute__((aligned(128)))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* The `type` whose `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)((char *)(1 ? (pointer) : &((type *)0)->member) - __builtin_offsetof(type, member)))

/* Checks that an opaque public type can store the internal struct that it stands for. */
#define ASSERT_OPAQUE_SIZE(opaque, internal)                                                       \
    static_assert(sizeof(opaque) >= sizeof(internal) && alignof(opaque) >= alignof(internal),      \
                  #opaque " is too small for " #internal)

#endif
