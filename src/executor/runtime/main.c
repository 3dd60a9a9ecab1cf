/* The body of WEFT_MAIN. */
#include "executor/runtime/shutdown.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/runtime.h>

constexpr weft_duration SHUTDOWN_TIMEOUT = WEFT_SECONDS(10);

static int report_failure(const char *prefix, int error)
{
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, prefix, strerror(-error));
    return EXIT_FAILURE;
}

static void print_lost_writes(weft_lost_writes lost_writes, int error)
{
    fprintf(stderr,
            "%s: %" PRIu64 " closed stream(s) lost written data (%" PRIu64 " buffered bytes): %s\n",
            program_invocation_short_name, lost_writes.stream_count, lost_writes.byte_count,
            strerror(-error));
}

int weft_main_(weft_future_header *future, const weft_config *config, size_t config_size,
               const char *site)
{
    weft_runtime *runtime;
    int status = weft_runtime_new_(&runtime, config, config_size);
    if (status < 0) {
        weft_discard_(future);
        return report_failure("cannot start the runtime: ", status);
    }

    int exit_status = EXIT_SUCCESS;
    status = weft_block_on_(runtime, future, &exit_status, site);
    if (status < 0)
        exit_status = report_failure("", status);

    int close_error;
    status = weft__runtime_shut_down_for_exit(runtime, weft_after(SHUTDOWN_TIMEOUT), &close_error);
    weft_lost_writes lost_writes = weft_runtime_get_lost_writes(runtime);
    if (lost_writes.stream_count)
        print_lost_writes(lost_writes, close_error ? close_error : lost_writes.last_error);
    if (close_error)
        exit_status = EXIT_FAILURE;
    else if (status < 0)
        return report_failure("work was still running at exit: ", status);
    if (!weft__runtime_has_lookups(get_runtime(runtime)))
        weft_runtime_destroy(runtime);
    weft_trim_memory();
    return exit_status;
}
