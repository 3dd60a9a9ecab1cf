/* A line on its way out. A room's members share one copy, so it counts its references. */
#ifndef MESSAGE_H
#define MESSAGE_H

#include <stdatomic.h>
#include <stddef.h>

struct message {
    atomic_uint references;
    size_t size;
    char text[];
};

/* As printf. Returns NULL when out of memory. */
__attribute__((format(printf, 1, 2))) struct message *message_new(const char *format, ...);
struct message *message_clone(struct message *message);
void message_close(struct message *message);

#endif
