/* Starting a child on the file pool, since an exec blocks on the file system. */
#include "base/settings.h"
#include "io/fs/file_pool.h"
#include "io/process/child.h"

#include <weft/combine.h>
#include <weft/simple.h>

static WEFT_ASYNC(void, start_child_job,
                  ((weft_process **, process), (const weft_command *, command),
                   (struct exec_cancellation *, cancellation)))
{
    WEFT_CHECK(weft__start_child(my->process, my->command, my->cancellation));
    /* Linux sends a child its PR_SET_PDEATHSIG when the thread that created it exits. */
    weft__keep_blocking_thread();
}
WEFT_END

/* Cancelling a running job only waits for it, so this runs beside the job to interrupt it. */
static WEFT_ASYNC(void, forward_cancellation, ((struct exec_cancellation *, cancellation)))
{
    WEFT_TRY(weft_pending(void));
}
WEFT_FINALLY
{
    weft__cancel_exec(my->cancellation);
}
WEFT_END

static WEFT_ASYNC((weft_process *, weft_process_close), process_spawn, (COMMAND_PARAMETERS),
                  ((weft_process *, process, weft_process_close)),
                  struct exec_cancellation cancellation;)
{
    my->cancellation = (struct exec_cancellation)EXEC_CANCELLATION_INITIALIZER;
    WEFT_TRY(weft_select_biased(
        forward_cancellation(&my->cancellation),
        RUN_ON_FILE_POOL(start_child_job(&my->process, &my->command, &my->cancellation))));
    WEFT_CHECK(my->process ? 0 : -ECANCELED);
    WEFT_RETURN(weft_take(my->process));
}
WEFT_END

weft_future(weft_process *) weft_process_spawn_(size_t command_size, const weft_command *command)
{
    weft_command copy;
    int status = copy_settings(&copy, sizeof copy, command, command_size);
    return status < 0 ? weft_failed(weft_process *, status)
                      : process_spawn(COMMAND_ARGUMENTS(copy));
}
