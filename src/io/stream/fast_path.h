/*
 * A read or write that the stream's buffer can serve needs neither a frame nor the read guard or
 * write mutex. Its future is a fast path: a leaf that completes the operation under its half's
 * lock, or changes nothing. If the buffer cannot serve it when polled, it falls back to the slow
 * path.
 */
#ifndef WEFT_IO_STREAM_FAST_PATH_H
#define WEFT_IO_STREAM_FAST_PATH_H

#include "io/stream/half.h"

/* The union of the operations' arguments. */
struct request {
    struct stream *stream; /* owns a reference on the operation's half */
    void *data;
    size_t size;
    size_t max;
    size_t *done;
};

struct fast_path_kind {
    weft_future_vtable vtable;
    weft_future_header *(*make_slow_path)(const struct request *request); /* takes the reference */
};

struct fast_path {
    weft_future_header header;
    struct request request;
};

#define FAST_PATH_KIND(function, result_size, data_name, poll_function, destroy_function,          \
                       slow_path)                                                                  \
    {{.poll = (poll_function),                                                                     \
      .self = WEFT_TYPE(struct fast_path, destroy_function),                                       \
      .result = {result_size, alignof(size_t), nullptr},                                           \
      .name = #function,                                                                           \
      .arguments =                                                                                 \
          (const weft_argument[]){                                                                 \
              {"stream", offsetof(struct fast_path, request.stream), WEFT_ARGUMENT_POINTER},       \
              {data_name, offsetof(struct fast_path, request.data), WEFT_ARGUMENT_POINTER},        \
              {"done", offsetof(struct fast_path, request.done), WEFT_ARGUMENT_POINTER},           \
              {0}}},                                                                               \
     slow_path}

static ALWAYS_INLINE bool may_point_to_stack(const void *pointer)
{
    return pointer && weft_is_near_stack_(pointer);
}

/* Returns a fast path if `is_ready`, and otherwise the slow path. */
static ALWAYS_INLINE weft_future_header *fast_path_new(const struct fast_path_kind *kind,
                                                       bool is_ready, struct request request)
{
    struct fast_path *fast_path =
        is_ready ? block_alloc(sizeof *fast_path, alignof(struct fast_path)) : nullptr;
    /* Copied field by field: a struct copy goes through the stack, and stalls store forwarding. */
    if (unlikely(!fast_path))
        return kind->make_slow_path(&(struct request){request.stream, request.data, request.size,
                                                      request.max, request.done});
    *fast_path = (struct fast_path){
        {&kind->vtable}, {request.stream, request.data, request.size, request.max, request.done}};
    return check_new_future(&fast_path->header, weft_is_near_stack_(request.stream) ||
                                                    may_point_to_stack(request.data) ||
                                                    may_point_to_stack(request.done));
}

/* Runs under the half's lock. If it returns false, it has changed nothing. */
typedef bool fast_path_try_function(const struct request *request, void *result);

int weft__fast_path_fall_back(struct fast_path *fast_path, weft_context *cx, void *result);

static ALWAYS_INLINE int fast_path_poll(struct fast_path *fast_path, struct stream_half *half,
                                        struct lock *lock, fast_path_try_function *try_operation,
                                        weft_context *cx, void *result)
{
    lock_acquire(lock);
    if (unlikely(!half_is_counting(half) || !try_operation(&fast_path->request, result))) {
        lock_release(lock);
        return weft__fast_path_fall_back(fast_path, cx, result);
    }
    half->reference_count--;
    lock_release(lock);
    return leaf_succeed(fast_path, sizeof *fast_path);
}

#endif
