#ifndef KV_COMMANDS_H
#define KV_COMMANDS_H

#include "request.h"
#include "topics.h"

/* Carries out a request that has words, and replies to `client`. Returns 0, or an error that must
 * end the connection. */
int command_run(struct subscriber *client, const struct request *request);

#endif
