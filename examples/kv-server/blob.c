#include "blob.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct blob *blob_new(const void *data, size_t size)
{
    struct blob *blob = malloc(sizeof *blob + size + 1);
    if (!blob)
        return nullptr;
    atomic_init(&blob->references, 1);
    blob->size = size;
    if (data)
        memcpy(blob->data, data, size);
    blob->data[size] = '\0';
    return blob;
}

struct blob *blob_share(struct blob *blob)
{
    atomic_fetch_add(&blob->references, 1);
    return blob;
}

void blob_release(struct blob *blob)
{
    if (blob && atomic_fetch_sub(&blob->references, 1) == 1)
        free(blob);
}

int blob_compare(const struct blob *a, const struct blob *b)
{
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->data, b->data, a->size);
}

bool blob_is(const struct blob *blob, const char *word)
{
    return blob->size == strlen(word) && strcasecmp(blob->data, word) == 0;
}

bool parse_integer(const char *text, size_t size, int64_t *number)
{
    char first_digit = text[*text == '-'];
    if (first_digit > '9' || first_digit < (size == 1 ? '0' : '1'))
        return false;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return end == text + size && !errno;
}
