/* Many small hash tables, each with a lock, so that neither a wait nor a resize takes long. */
#include "store.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

constexpr int SHARD_COUNT = 1024;
constexpr int INITIAL_BUCKET_COUNT = 8;

static struct shard {
    pthread_mutex_t lock; /* guards the rest */
    struct record **buckets;
    uint32_t bucket_count; /* 0, or a power of two */
    uint32_t count;
    bool may_expire;
} shards[SHARD_COUNT];

/* ---- Hashing ---- */

constexpr uint64_t PRIME = ((uint64_t)1 << 61) - 1;

static uint64_t secret;

int store_init(void)
{
    if (getentropy(&secret, sizeof secret) < 0)
        return -errno;
    secret %= PRIME;
    return 0;
}

/* The key as a polynomial, at a secret point, so that clients cannot choose keys that collide. */
static uint64_t hash_key(const struct blob *key)
{
    constexpr int DIGIT_SIZE = 4;
    uint64_t hash = key->size << 8 * DIGIT_SIZE; /* for keys that differ only in trailing zeros */
    for (size_t at = 0; at < key->size; at += DIGIT_SIZE) {
        uint32_t digit = 0;
        if (key->size - at >= DIGIT_SIZE)
            memcpy(&digit, key->data + at, DIGIT_SIZE);
        else
            memcpy(&digit, key->data + at, key->size - at);
        __uint128_t product = (__uint128_t)(hash + digit) * secret;
        hash = (uint64_t)(product & PRIME) + (uint64_t)(product >> 61);
        hash -= hash >= PRIME ? PRIME : 0;
    }
    return hash;
}

static struct record **find_bucket(const struct shard *shard, uint64_t hash)
{
    return &shard->buckets[hash / SHARD_COUNT & (shard->bucket_count - 1)];
}

/* ---- Under a shard's lock ---- */

static void link_record(struct shard *shard, struct record *record)
{
    struct record **bucket = find_bucket(shard, record->hash);
    record->next = *bucket;
    *bucket = record;
}

static bool grow(struct shard *shard)
{
    struct record **old = shard->buckets;
    uint32_t old_count = shard->bucket_count,
             count = old_count ? 2 * old_count : INITIAL_BUCKET_COUNT;
    struct record **buckets = (struct record **)calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    shard->buckets = buckets;
    shard->bucket_count = count;
    for (uint32_t i = 0; i < old_count; i++) {
        for (struct record *record; (record = old[i]); link_record(shard, record))
            old[i] = record->next;
    }
    free((void *)old);
    return true;
}

static struct record *find(const struct shard *shard, uint64_t hash, const struct blob *key)
{
    struct record *record = shard->count ? *find_bucket(shard, hash) : nullptr;
    while (record && (record->hash != hash || record->key_size != key->size ||
                      memcmp(record->key, key->data, key->size) != 0))
        record = record->next;
    return record;
}

static struct record *insert(struct shard *shard, uint64_t hash, const struct blob *key)
{
    bool has_capacity = shard->count < shard->bucket_count / 2 || grow(shard);
    struct record *record = has_capacity ? malloc(sizeof *record + key->size) : nullptr;
    if (!record)
        return nullptr;
    *record = (struct record){.hash = hash, .key_size = key->size};
    memcpy(record->key, key->data, key->size);
    link_record(shard, record);
    shard->count++;
    return record;
}

static void erase(struct shard *shard, struct record *record)
{
    struct record **link = find_bucket(shard, record->hash);
    while (*link != record)
        link = &(*link)->next;
    *link = record->next;
    shard->count--;
    blob_release(record->value);
    free(record);
}

static bool has_expired(const struct record *record)
{
    return record->expiry && record->expiry < store_now();
}

static void erase_expired(struct shard *shard)
{
    shard->may_expire = false;
    for (uint32_t i = 0; i < shard->bucket_count; i++) {
        for (struct record *record = shard->buckets[i], *next; record; record = next) {
            next = record->next;
            if (has_expired(record))
                erase(shard, record);
            else if (record->expiry)
                shard->may_expire = true;
        }
    }
}

/* ---- The store ---- */

int64_t store_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void record_set(struct record *record, struct blob *value)
{
    blob_release(record->value);
    record->value = value;
}

struct record *store_open(const struct blob *key)
{
    uint64_t hash = hash_key(key);
    struct shard *shard = &shards[hash % SHARD_COUNT];
    pthread_mutex_lock(&shard->lock);
    struct record *record = find(shard, hash, key);
    if (!record && !(record = insert(shard, hash, key))) {
        pthread_mutex_unlock(&shard->lock);
    } else if (has_expired(record)) {
        record_set(record, nullptr);
        record->expiry = 0;
    }
    return record;
}

void store_close(struct record *record)
{
    struct shard *shard = &shards[record->hash % SHARD_COUNT];
    if (!record->value)
        erase(shard, record);
    else if (record->expiry)
        shard->may_expire = true;
    pthread_mutex_unlock(&shard->lock);
}

void store_sweep(void)
{
    static size_t next;
    for (size_t i = 0; i < SHARD_COUNT / 64; i++) {
        struct shard *shard = &shards[next++ % SHARD_COUNT];
        pthread_mutex_lock(&shard->lock);
        if (shard->may_expire)
            erase_expired(shard);
        pthread_mutex_unlock(&shard->lock);
    }
}
