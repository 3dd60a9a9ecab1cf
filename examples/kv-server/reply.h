/* Replies in the Redis protocol. */
#ifndef KV_REPLY_H
#define KV_REPLY_H

#include "blob.h"
#include "outbox.h"

#define NOT_AN_INTEGER "value is not an integer or out of range"

/* Text that is in the protocol already. */
void reply_raw(struct outbox *outbox, const char *text);
__attribute__((format(printf, 2, 3))) void reply_error(struct outbox *outbox, const char *format,
                                                       ...);
void reply_integer(struct outbox *outbox, int64_t number);

/* NULL is the null reply. */
void reply_blob(struct outbox *outbox, const struct blob *blob);

/* A subscriber's replies, each in one piece, since other threads add to its outbox too. `echo` may
 * be NULL. */
void reply_pong(struct outbox *outbox, const struct blob *echo);
void reply_message(struct outbox *outbox, const struct blob *topic, const struct blob *message);

#endif
