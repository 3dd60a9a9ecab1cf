/*
 * A new child has a copy of every file descriptor, so closing one in the parent does not release
 * its port, or its write access to a file, until the child has closed the copy too.
 *
 * The spawn gate is held from before a clone until the child has closed its close-on-exec copies,
 * which it does before any call that depends on a file system. Children hold it one at a time, so
 * no child's exec is affected by the copies of an earlier child.
 */
#ifndef WEFT_IO_FD_SPAWN_GATE_H
#define WEFT_IO_FD_SPAWN_GATE_H

#include <stdint.h>

/* Returns the generation to pass to weft__spawn_gate_release. */
[[nodiscard]] uint32_t weft__spawn_gate_acquire(void);

/* Idempotent, so that the parent can call it for a child that died first. */
void weft__spawn_gate_release(uint32_t generation);

/* Call after close(2). Returns once no child that Weft is starting has a copy of the descriptor.
 * It is one load unless the gate is held. */
void weft__wait_for_spawn_gate(void);

#endif
