/*
 * An event count lets a thread sleep until another notifies it: read the epoch, test the condition,
 * and wait for the epoch to change.
 *
 * Event counts live in a fixed table, and are found by hashing the address of what is waited for.
 * So a waker for one needs neither memory nor a reference count, and notifying is harmless after
 * the waiter has gone. A collision costs a spurious wake-up at worst.
 */
#ifndef WEFT_BASE_EVENT_COUNT_H
#define WEFT_BASE_EVENT_COUNT_H

#include <stdint.h>
#include <weft/time.h>
#include <weft/waker.h>

struct event_count;

/* `key` is never dereferenced. */
[[gnu::returns_nonnull]] struct event_count *weft__get_event_count(const void *key);

[[gnu::nonnull]] weft_waker weft__event_count_get_waker(struct event_count *event);
[[gnu::nonnull]] void weft__event_count_notify(struct event_count *event);
[[gnu::nonnull]] uint32_t weft__event_count_get_epoch(struct event_count *event);

/* Each returns true once the epoch differs from `epoch`, or false when its time is up. */
[[gnu::nonnull]] bool weft__event_count_spin(struct event_count *event, uint32_t epoch,
                                             weft_duration duration);
[[gnu::nonnull]] bool weft__event_count_wait(struct event_count *event, uint32_t epoch,
                                             weft_instant deadline);

static inline void notify_event_count(const void *key)
{
    weft__event_count_notify(weft__get_event_count(key));
}

#endif
