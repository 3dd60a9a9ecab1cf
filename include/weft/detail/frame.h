/* What an async function's generated code shares with the driver in the library. */
#ifndef WEFT_DETAIL_FRAME_H
#define WEFT_DETAIL_FRAME_H

#include <stdbool.h>
#include <stdint.h>
#include <weft/future.h>

/* The start of every frame. The result, the parameters and the fields follow it. */
typedef struct weft_frame_ {
    weft_future_header header;
    weft_future_header *awaited; /* while suspended, in the innermost frame */
    struct weft_frame_ *link;    /* the awaiting frame; in the outermost frame, the innermost */
    weft_future_header *scopes;  /* the latest that is open; awaiting it closes it */
    int status;
    uint16_t resume; /* 0 until the first await; then its number, with the bits below */
    uint16_t flags;
} weft_frame_;

enum {
    WEFT_RESUME_CLOSING_ =
        1 << 13, /* in place of a number: the body has ended, and awaits a scope */
    WEFT_RESUME_DISCARDED_ = 1 << 14, /* the await has no destination for the result */
    WEFT_RESUME_LARGE_ = 1 << 15,     /* the result does not fit the driver's buffer */
    WEFT_BUFFER_SIZE_ = 64,
    WEFT_BUFFER_ALIGN_ = 16,

    WEFT_FRAME_SHIELDED_ = 1 << 0,
    WEFT_FRAME_ENDED_ = 1 << 1,
    WEFT_FRAME_INTERRUPTIBLE_ = 1 << 2, /* it has a scope that may cancel its awaits */
    WEFT_FRAME_INTERRUPTED_ = 1 << 3,   /* one has cancelled the current await */
    /*
     * Zero marks an owned slot as empty, yet a descriptor or an id may be 0. This bit, shifted by a
     * parameter's index, says that the caller passed a zero that is still to be destroyed.
     */
    WEFT_FRAME_OWNS_ZERO_ = 1 << 4,
};

#define WEFT_RESUME_FLAGS_(size, align)                                                            \
    ((size) > WEFT_BUFFER_SIZE_ || (align) > WEFT_BUFFER_ALIGN_ ? WEFT_RESUME_LARGE_ : 0)

/* What a body returns to the driver: the future to await, or its own frame when it has ended. */
typedef struct {
    weft_future_header *next;
} weft_leave_with_WEFT_RETURN_not_return_;
typedef weft_leave_with_WEFT_RETURN_not_return_ weft_step_;

/* Runs to the next await. The last three arguments are the result of the previous one. */
typedef weft_step_ weft_body_(weft_frame_ *frame, int status, void *value, bool cancelled);

/* An await's source location. The linker gathers these, so that a frame needs only the number. */
typedef struct weft_await_site_ {
    const struct weft_unit_ *unit; /* the numbers start again in each */
    const char *file;
    int line;
    int number;
} weft_await_site_;

/* A translation unit, and all the await sites of the program or library that it is linked into. */
typedef struct weft_unit_ {
    const weft_await_site_ *sites, *sites_end;
} weft_unit_;

/* A vtable without `poll` is the start of one of these. `self.destroy` releases the owned slots. */
typedef struct weft_function_ {
    weft_future_vtable vtable;
    weft_body_ *body;
    const weft_unit_ *unit;
    size_t result_offset;
    uint8_t parameter_count;
    bool owns_futures;
    bool starts_cancelled; /* its body passes cancellation on, so it must run */
} weft_function_;

/* Checks a new future's pointer arguments, and moves its future arguments from the caller. */
WEFT_API void weft_adopt_arguments_(const weft_future_header *future);
/* Empties whichever owned slots of the running frame hold `future`. */
WEFT_API void weft_disown_(const weft_future_header *future);
/* Tells the running frame that the zero in `slot` has been moved on. */
WEFT_API void weft_disown_zero_(const void *slot);
WEFT_API void weft_frame_report_(weft_frame_ *frame, int status);
WEFT_API void weft_scrub_stack_(void);

static inline bool weft_is_zero_(const void *value, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)value;
    uintptr_t word = 0;
    size_t offset = 0;
    for (; offset + sizeof word <= size && !word; offset += sizeof word)
        __builtin_memcpy(&word, bytes + offset, sizeof word);
    for (; offset < size && !word; offset++)
        word = bytes[offset];
    return !word;
}

__attribute__((always_inline)) static inline void weft_zero_(void *frame, size_t size)
{
    /* For a known size past a few vector stores, gcc emits `rep stos`, which is slow to start. */
    enum { CHUNK_SIZE = 64, MAX_CHUNK_COUNT = 4 };
    if (size > (size_t)MAX_CHUNK_COUNT * CHUNK_SIZE) {
        __asm__("" : "+r"(size));
        __builtin_memset(frame, 0, size);
        return;
    }
#pragma GCC unroll 4
    for (size_t offset = 0; offset < size; offset += CHUNK_SIZE)
        __builtin_memset((char *)frame + offset, 0,
                         size - offset < CHUNK_SIZE ? size - offset : (size_t)CHUNK_SIZE);
}

/* Reads a slot that holds a pointer of any type. */
static inline void *weft_load_pointer_(const void *slot, size_t size)
{
    void *pointer = NULL;
    if (size == sizeof pointer)
        __builtin_memcpy(&pointer, slot, sizeof pointer);
    return pointer;
}

/* A cheap filter that spares most pointer arguments the exact check. */
static inline bool weft_is_near_stack_(const void *pointer)
{
    const uintptr_t max_distance = (uintptr_t)8 << 20;
    return (uintptr_t)pointer - (uintptr_t)__builtin_dwarf_cfa() + max_distance < 2 * max_distance;
}

static inline int weft_check_status_(int status, int max_status, const char *function)
{
    if (__builtin_expect(status > max_status, 0))
        weft_panic_("%s: %d is not an error: use a negative errno, such as -EINVAL", function,
                    status);
    return status;
}

#endif
