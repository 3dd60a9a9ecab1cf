/* Borrow checks: a future must not keep a pointer to a C local of an async body, and spawned work
 * must not keep one into the spawner's frame. */
#include "future/composite.h"
#include "future/driver.h"

/* The number of nested wrappers that are searched for a borrowed pointer. */
constexpr int MAX_BORROW_SEARCH_DEPTH = 8;

static bool is_in_range(const void *pointer, const void *start, const void *end)
{
    return (uintptr_t)start <= (uintptr_t)pointer && (uintptr_t)pointer < (uintptr_t)end;
}

/* A cursor over the pointers and futures that a future holds. */
struct argument_cursor {
    size_t index;
    const char *name;
    bool is_future;
    const void *pointer;
};

static ALWAYS_INLINE bool advance_cursor(const weft_future_header *future,
                                         struct argument_cursor *cursor)
{
    size_t index = cursor->index++;
    const struct composite_vtable *composite = get_composite_vtable(future);
    if (composite) {
        /* Each child yields two entries: its destination, then its future. */
        struct composite_child child;
        if (!composite->get_child(future, index / 2, &child))
            return false;
        cursor->name = "slot";
        cursor->is_future = index % 2;
        cursor->pointer = cursor->is_future ? child.future : child.destination;
        return true;
    }
    const weft_argument *arguments = future->vtable->arguments;
    if (!arguments || !arguments[index].name)
        return false;
    cursor->name = arguments[index].name;
    cursor->is_future = arguments[index].kind == WEFT_ARGUMENT_FUTURE;
    cursor->pointer = arguments[index].kind == WEFT_ARGUMENT_VALUE
                          ? nullptr
                          : get_pointer_argument(future, &arguments[index]);
    return true;
}

/* Moves future arguments out of the running frame, and records any pointer to a C local. Not
 * inlined, so that its stack frame is below every live local. */
NOINLINE void weft_adopt_arguments_(const weft_future_header *future)
{
    struct drive *drive = get_thread_context()->drive;
    for (struct argument_cursor cursor = {0}; drive && advance_cursor(future, &cursor);) {
        if (cursor.is_future) {
            disown(cursor.pointer);
        } else if (is_in_range(cursor.pointer, __builtin_frame_address(0), drive)) {
            drive->borrower = future;
            drive->borrower_name = get_future_name(future);
            drive->borrowed_argument = cursor.name;
        }
    }
}

weft_future_header *weft__check_new_future(weft_future_header *future)
{
    weft_adopt_arguments_(future);
    return future;
}

bool weft__future_may_own(const weft_future_header *future, const weft_future_header *inner,
                          int depth)
{
    bool is_opaque_wrapper = future->vtable->cancel && !future->vtable->arguments;
    if (future == inner || is_opaque_wrapper || depth == MAX_BORROW_SEARCH_DEPTH)
        return true;
    for (struct argument_cursor cursor = {0}; advance_cursor(future, &cursor);) {
        if (cursor.is_future && cursor.pointer &&
            weft__future_may_own(cursor.pointer, inner, depth + 1))
            return true;
    }
    return false;
}

void weft__panic_stack_borrow(const struct drive *drive)
{
    weft_panic_("%s: argument `%s` points to a C local of %s, which goes out of scope before the "
                "future is polled: declare it as a field of `my`",
                drive->borrower_name, drive->borrowed_argument,
                get_future_name(&drive->frame->header));
}

static void check_frame_borrows(const weft_frame_ *spawner, const weft_future_header *future,
                                int depth)
{
    const char *end = (const char *)spawner + spawner->header.vtable->self.size;
    for (struct argument_cursor cursor = {0}; advance_cursor(future, &cursor);) {
        if (is_in_range(cursor.pointer, spawner, end))
            weft_panic_(
                "%s: argument `%s` points into the frame of %s, which spawned work can outlive: "
                "spawn it in a scope of that function, or pass memory that the task owns",
                get_future_name(future), cursor.name, get_future_name(&spawner->header));
        if (cursor.is_future && cursor.pointer && depth < MAX_BORROW_SEARCH_DEPTH)
            check_frame_borrows(spawner, cursor.pointer, depth + 1);
    }
}

void weft__check_no_borrows(const struct drive *drive, const weft_future_header *future)
{
    if (drive->borrowed_argument)
        weft__panic_stack_borrow(drive);
    check_frame_borrows(drive->frame, future, 0);
}
