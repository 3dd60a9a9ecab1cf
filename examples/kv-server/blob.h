/* Immutable strings of bytes, which a request can share with the store. */
#ifndef KV_BLOB_H
#define KV_BLOB_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct blob {
    atomic_size_t references;
    size_t size;
    char data[]; /* with a NUL after it */
};

/* With no `data`, the caller fills it. Returns NULL when out of memory. */
struct blob *blob_new(const void *data, size_t size);
struct blob *blob_share(struct blob *blob);
void blob_release(struct blob *blob);

/* Orders by length first, as only a search tree needs it. */
int blob_compare(const struct blob *a, const struct blob *b);

/* Whether it is `word`, in any letter case. */
bool blob_is(const struct blob *blob, const char *word);

/* As Redis reads a number: the one spelling that printing it would give. A NUL follows `text`. */
bool parse_integer(const char *text, size_t size, int64_t *number);

#endif
