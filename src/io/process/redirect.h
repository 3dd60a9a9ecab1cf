/* Opening the descriptors that become a child's standard streams. */
#ifndef WEFT_IO_PROCESS_REDIRECT_H
#define WEFT_IO_PROCESS_REDIRECT_H

#include "io/process/exec.h"

/* weft__exec_child, with the standard streams that `command` specifies. Sets the streams of the
 * zeroed `process`, which the caller closes even on failure. */
[[nodiscard, gnu::nonnull]] int weft__exec_redirected(weft_process *process,
                                                      const weft_command *command,
                                                      struct exec_cancellation *cancellation,
                                                      struct exec_result *result);

#endif
