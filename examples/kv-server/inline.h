#ifndef KV_INLINE_H
#define KV_INLINE_H

#include "request.h"

/* Adds the words of a line, which it overwrites. They may be quoted as in redis-cli. */
int inline_split(struct request *request, weft_bytes line);

#endif
