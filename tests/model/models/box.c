#include "model.h"

box box_new(int value)
{
    box result = weft_alloc(sizeof *result, alignof(int));
    *result = value;
    return result;
}

int box_take(box value_box)
{
    int value = *value_box;
    weft_free(value_box, sizeof *value_box, alignof(int));
    return value;
}

static void destroy_box(void *slot)
{
    if (*(box *)slot)
        box_take(*(box *)slot);
}

const weft_type box_type = WEFT_TYPE(box, destroy_box);
