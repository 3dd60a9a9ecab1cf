#include "future/future.h"
#include "sync/latch.h"

#include <weft/completion.h>

/* One allocation serves as both the future and the completion handle. The value follows the struct,
 * and is accessed only by memcpy. */
struct completion {
    weft_future_header header;
    weft_type type;
    SHARED(int) reference_count; /* one each for the future and the handle */
    bool has_value;              /* set before the latch, and cleared by the future */
    struct latch latch;
};

static NOINLINE void destroy_value(struct completion *completion)
{
    ASSERT_NO_LOCK_HELD();
    void *value = memcpy(RESULT_BUFFER(completion->type), completion + 1, completion->type.size);
    completion->type.destroy(value);
}

static void release_reference(struct completion *completion)
{
    /* acq_rel pairs with itself: the second decrement acquires the first. */
    int previous = shared_sub(&completion->reference_count, 1, acq_rel);
    DEBUG_ASSERT(previous == 1 || previous == 2);
    if (previous > 1)
        return;
    if (completion->has_value && completion->type.destroy)
        destroy_value(completion);
    block_free(completion, sizeof *completion + completion->type.size, alignof(struct completion));
}

static int poll_latch(struct completion *completion, weft_waker waker, void *result)
{
    int status = latch_poll(&completion->latch, waker);
    if (status == 0) {
        result_copy(result, completion + 1, completion->type.size);
        completion->has_value = false;
    }
    return status;
}

static int completion_poll(void *self, weft_context *cx, void *result)
{
    return poll_latch(self, weft_waker_clone(cx->waker), result);
}

static int completion_cancel(void *self, weft_context *, void *result)
{
    int status = poll_latch(self, weft_waker_noop(), result);
    return status == WEFT_PENDING ? -ECANCELED : status;
}

static void completion_destroy(void *self)
{
    latch_poll(&((struct completion *)self)->latch, weft_waker_noop());
    release_reference(self);
}

static weft_type completion_get_result_type(const void *self)
{
    return ((const struct completion *)self)->type;
}

int weft_completion_new_(void *completion, void *future, size_t size, const weft_type *type)
{
    static const weft_argument no_arguments[] = {{0}};
    static const weft_future_vtable vtable = {
        .poll = completion_poll,
        .cancel = completion_cancel,
        .self.destroy = completion_destroy,
        .result_of = completion_get_result_type,
        .name = "a completion",
        .arguments = no_arguments,
    };
    bool is_valid = !type || type->size == size;
    struct completion *self =
        is_valid ? block_alloc(sizeof *self + size, alignof(struct completion)) : nullptr;
    memcpy(completion, (void *)&self, sizeof self);
    memcpy(future, (void *)&self, sizeof self);
    if (!self)
        return is_valid ? -ENOMEM : -EINVAL;
    /* A type's alignment divides its size. */
    *self = (struct completion){.header = {&vtable},
                                .type = type ? *type : (weft_type){size, size & -size, nullptr},
                                .reference_count = 2,
                                .latch.status = WEFT_PENDING};
    return 0;
}

void weft_complete_(void *completion, int status, void *value)
{
    struct completion *self = completion;
    if (status == 0 && self->type.size) {
        memcpy(self + 1, value, self->type.size);
        memset(value, 0, self->type.size);
        self->has_value = true;
    }
    weft_waker waker = latch_set(&self->latch, status);
    release_reference(self);
    weft_waker_wake(waker);
}

void weft_complete_with_error_(void *completion, int error)
{
    weft_complete_(completion, weft_check_status_(error, -1, "weft_complete_with_error"), nullptr);
}

bool weft_completion_is_abandoned(const void *completion)
{
    /* Relaxed: the result is only a hint. */
    return shared_load(&((struct completion *)completion)->reference_count, relaxed) == 1;
}
