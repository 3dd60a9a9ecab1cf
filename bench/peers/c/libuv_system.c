/* `file_read` and `child` on libuv. Each is one chain of callbacks, so it has no use for a second
 * loop. */
#include "libuv_system.h"

#include "bare.h"
#include "system.h"

#include <uv.h>

static uint64_t started, requested, check;
static int file;

static void read_next(uv_fs_t *request)
{
    static char buffer[READ_SIZE];
    if (started) {
        check += (uint64_t)MUST(request->result);
        uv_fs_req_cleanup(request);
    }
    if (started < requested)
        MUST(uv_fs_read(uv_default_loop(), request, file, &(uv_buf_t){buffer, READ_SIZE}, 1,
                        (int64_t)(started++ * READ_SIZE % FILE_SIZE), read_next));
}

static void start_next(uv_handle_t *handle);

static void on_child_exit(uv_process_t *child, int64_t code, int signal)
{
    check += !code && !signal;
    uv_close((uv_handle_t *)child, start_next);
}

static void start_next(uv_handle_t *handle)
{
    uv_stdio_container_t inherited[] = {
        {UV_INHERIT_FD, {.fd = 0}}, {UV_INHERIT_FD, {.fd = 1}}, {UV_INHERIT_FD, {.fd = 2}}};
    uv_process_options_t options = {.exit_cb = on_child_exit,
                                    .file = CHILD_PROGRAM,
                                    .args = (char *[]){CHILD_PROGRAM, nullptr},
                                    .stdio_count = 3,
                                    .stdio = inherited};
    if (started++ < requested)
        MUST(uv_spawn(uv_default_loop(), (uv_process_t *)handle, &options));
}

int run_system_workload(const char *name, uint64_t size)
{
    static uv_fs_t request;
    static uv_process_t child;
    uv_loop_t *loop = uv_default_loop();
    int64_t start = now();
    requested = size;
    if (strcmp(name, "file_read") == 0) {
        file = MUST(create_cached_file());
        read_next(&request);
    } else if (strcmp(name, "child") == 0) {
        start_next((uv_handle_t *)&child);
    } else {
        return EX_USAGE;
    }
    uv_run(loop, UV_RUN_DEFAULT);
    report(now() - start, check);
    return EXIT_SUCCESS;
}
