/* Parsing requests in the Redis protocol: framed, or inline as a person types them. */
#ifndef KV_REQUEST_H
#define KV_REQUEST_H

#include "blob.h"

#include <weft/weft.h>

constexpr int MAX_VALUE = 512 << 20;
constexpr int MAX_REQUEST = 1 << 30; /* bytes of memory, for all its words */
constexpr int MAX_LINE = 64 << 10;

/* A zeroed one is empty. */
struct request {
    struct blob **words;
    size_t count;
    size_t capacity;
    size_t bytes;
    int64_t remaining_words;
    size_t remaining_bytes; /* of the last word */
    char error_message[48]; /* why it is malformed */
};

/*
 * Takes what it can from the start of `input`. Returns 0 once the request is whole, though it may
 * have no words; -EAGAIN if it needs more; -EPROTO with `error_message` set; or -ENOMEM.
 */
int request_parse(struct request *request, weft_bytes *input);

/* Makes a whole request ready to be the next. */
void request_clear(struct request *request);

/* Adds a word of `size` bytes, for the caller to fill unless there is `data`. */
int request_add(struct request *request, const void *data, size_t size);

/* Stores `error_message`, and returns -EPROTO. */
int request_reject(struct request *request, const char *error_message);

void request_free(struct request *request);

#endif
