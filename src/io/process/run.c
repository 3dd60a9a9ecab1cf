/* Running a child to completion, and capturing its output. */
#include "base/settings.h"
#include "io/process/child.h"

#include <stdlib.h>
#include <weft/async.h>
#include <weft/combine.h>
#include <weft/process.h>
#include <weft/simple.h>

void weft_output_free(weft_output *output)
{
    weft_contents_free(&output->out);
    weft_contents_free(&output->err);
}

static WEFT_ASYNC(void, write_input,
                  ((weft_stream *, in, weft_stream_close), (const void *, input), (size_t, size)),
                  int status;)
{
    if (my->in)
        WEFT_AWAIT(my->status, weft_write_all(my->in, my->input, my->size));
    WEFT_CHECK(my->status == -EPIPE ? 0 : my->status);
}
WEFT_END

static WEFT_ASYNC(void, collect_output,
                  ((weft_stream *, stream), (size_t, max), (weft_contents *, contents)))
{
    if (my->stream)
        WEFT_TRY(*my->contents, weft_read_to_end(my->stream, my->max));
    else if (!(my->contents->data = calloc(1, 1)))
        WEFT_FAIL(-ENOMEM);
}
WEFT_END

static WEFT_ASYNC((weft_output, weft_output_free), process_run,
                  (COMMAND_PARAMETERS, (const void *, input), (size_t, size), (size_t, max)),
                  ((weft_process *, child, weft_process_close),
                   (weft_output, output, weft_output_free)), int status;)
{
    my->command.in = my->size ? WEFT_STDIO_PIPE : WEFT_STDIO_NULL;
    my->command.out = my->command.err = WEFT_STDIO_PIPE;
    WEFT_TRY(my->child, weft_process_spawn(&my->command));
    WEFT_TRY(weft_try_join(write_input(weft_take(my->child->in), my->input, my->size),
                           collect_output(my->child->out, my->max, &my->output.out),
                           collect_output(my->child->err, my->max, &my->output.err)));
    WEFT_AWAIT(my->status, my->output.exit, weft_process_wait(my->child));
    if (my->status == -ECHILD)
        my->output.exit = (weft_exit){.code = WEFT_EXIT_UNKNOWN};
    else
        WEFT_CHECK(my->status);
    WEFT_RETURN(weft_take(my->output));
}
WEFT_END

weft_future(weft_output) weft_process_run_(size_t command_size, const weft_command *command,
                                           const void *input, size_t size, size_t max)
{
    weft_command copy;
    int status = copy_settings(&copy, sizeof copy, command, command_size);
    return status < 0 ? weft_failed(weft_output, status)
                      : process_run(COMMAND_ARGUMENTS(copy), input, size, max);
}
