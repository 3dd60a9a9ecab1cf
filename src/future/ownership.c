/* Moving a value out of the running frame, so that the frame's destructor skips it. */
#include "future/driver.h"

void weft_disown_(const weft_future_header *future)
{
    struct drive *drive = get_thread_context()->drive;
    if (!drive)
        return;
    weft_future_header *owner = &drive->frame->header;
    FOR_EACH_ARGUMENT (slot, owner) {
        if (slot->kind == WEFT_ARGUMENT_FUTURE && get_pointer_argument(owner, slot) == future)
            clear_argument(owner, slot);
    }
}

void weft_disown_zero_(const void *slot)
{
    struct drive *drive = get_thread_context()->drive;
    if (!drive)
        return;
    weft_frame_ *frame = drive->frame;
    const weft_argument *parameters = frame->header.vtable->arguments;
    unsigned count = parameters ? get_frame_function(frame)->parameter_count : 0;
    for (unsigned i = 0; i < count; i++) {
        if ((char *)frame + parameters[i].offset == slot)
            frame->flags &= (uint16_t)~(WEFT_FRAME_OWNS_ZERO_ << (count - 1 - i));
    }
}
