#ifndef KV_SET_H
#define KV_SET_H

#include "topics.h"

/* SET key value [NX | XX] [GET] [EX seconds | PX ms | EXAT seconds | PXAT ms | KEEPTTL] */
int run_set(struct subscriber *client, struct blob **words, size_t count);

#endif
