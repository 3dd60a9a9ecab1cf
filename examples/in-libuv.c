/* in-libuv PATH... runs Weft inside a libuv loop, on that loop's thread. A task prints the sizes of
 * the files, awaiting its own timers and libuv's callbacks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>
#include <weft/weft.h>

static weft_runtime *runtime;
static uv_poll_t watcher;
static int app_status;

static void on_stat(uv_fs_t *request)
{
    weft_completion(uint64_t) completion = request->data;
    if (request->result < 0)
        weft_complete_with_error(completion, (int)request->result);
    else
        weft_complete(completion, &request->statbuf.st_size);
    uv_fs_req_cleanup(request);
}

/* A callback API, as a future. The request is in the frame, so the await is shielded. */
static WEFT_ASYNC(uint64_t, stat_size_with_libuv, ((const char *, path)),
                  ((weft_future(uint64_t), answer)),
                  weft_completion(uint64_t) completion; uv_fs_t request; uint64_t size; int status;)
{
    WEFT_CHECK(weft_completion_new(&my->completion, &my->answer, nullptr));
    my->answer = weft_shield(my->answer);
    my->request.data = my->completion;
    my->status =
        my->answer ? uv_fs_stat(uv_default_loop(), &my->request, my->path, on_stat) : -ENOMEM;
    if (my->status < 0)
        weft_complete_with_error(my->completion, my->status);
    WEFT_TRY(my->size, my->answer);
    WEFT_RETURN(my->size);
}
WEFT_END

static WEFT_ASYNC(void, app, ((char **, paths)), uint64_t size; int status;)
{
    for (; *my->paths; my->paths++) {
        WEFT_TRY(weft_sleep(WEFT_MILLISECONDS(10)));
        WEFT_AWAIT(my->status, my->size, stat_size_with_libuv(*my->paths));
        if (my->status < 0)
            printf("%s: %s\n", *my->paths, strerror(-my->status));
        else
            printf("%s: %llu bytes\n", *my->paths, (unsigned long long)my->size);
        WEFT_CHECK(weft_status_of(fflush(stdout)));
    }
}
WEFT_FINALLY
{
    app_status = WEFT_EXIT_STATUS;
    uv_close((uv_handle_t *)&watcher, nullptr); /* which lets the loop end */
}
WEFT_END

static void on_readable(uv_poll_t *, int, int)
{
    weft_runtime_step(runtime);
}

int main(int argc, char **argv)
{
    if (weft_runtime_new(&runtime, &(weft_config){.embedded = true}) < 0 ||
        uv_poll_init(uv_default_loop(), &watcher, weft_runtime_fd(runtime)) < 0 ||
        uv_poll_start(&watcher, UV_READABLE, on_readable) < 0 ||
        weft_task_detach(weft_spawn_on(runtime, app(argv + (argc > 0)))) < 0)
        return EXIT_FAILURE;
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    uv_loop_close(uv_default_loop());
    weft_runtime_destroy(runtime);
    if (app_status < 0)
        fprintf(stderr, "in-libuv: %s\n", strerror(-app_status));
    return app_status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
