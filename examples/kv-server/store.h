/* The keys and their values. Any thread may use them. */
#ifndef KV_STORE_H
#define KV_STORE_H

#include "blob.h"

/* A key's record, to which the caller has exclusive access until it closes it. */
struct record {
    struct blob *value; /* owned by the record; NULL if the key is absent, or to delete it */
    int64_t expiry;     /* in milliseconds since 1970, or 0 for never */

    /* Private to store.c. */
    struct record *next;
    uint64_t hash;
    size_t key_size;
    char key[] __attribute__((counted_by(key_size)));
};

/* Comes before any other use. Returns 0, or a negative errno. */
int store_init(void);

/* Returns NULL when out of memory. Open one at a time, and never across an await. */
struct record *store_open(const struct blob *key);
void store_close(struct record *record);

/* Replaces the value, and consumes the new one, which may be NULL. */
void record_set(struct record *record, struct blob *value);

/* Frees the expired keys in the next 64th of the store. One caller at a time. */
void store_sweep(void);

/* The clock of `expiry`. */
int64_t store_now(void);

#endif
