/*
 * download URL FILE [URL FILE...] fetches the URLs concurrently, over HTTP or FTP, and saves them.
 *
 * A transfer pauses while its buffer is written, so memory use does not depend on the body's size.
 * As with curl, a transfer that fails part way can leave a partial file.
 */
#include "transfers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

constexpr int MAX_CONCURRENT_DOWNLOADS = 32;
constexpr long MAX_REDIRECTS = 30;
constexpr long STALL_TIMEOUT_SECONDS = 60;

/* The part of a response that is not yet in the file. */
struct body {
    weft_notify is_ready; /* the buffer is full, or the transfer has ended */
    bool is_paused;
    bool has_ended;
    CURLcode code;
    size_t size;
    char buffer[16 * CURL_MAX_WRITE_SIZE];
};

static int failures;

static void print_error(const char *subject, const char *problem)
{
    fprintf(stderr, "download: %s: %s\n", subject, problem);
    failures++;
}

static size_t on_data(char *data, size_t, size_t size, void *user)
{
    struct body *body = user;
    if (body->is_paused || size > sizeof body->buffer - body->size) {
        body->is_paused = true;
        weft_notify_one(&body->is_ready);
        return CURL_WRITEFUNC_PAUSE; /* libcurl delivers `data` again when it is resumed */
    }
    memcpy(body->buffer + body->size, data, size);
    body->size += size;
    return size;
}

static WEFT_ASYNC(void, receive_body, ((struct body *, body), (CURL *, easy)))
{
    WEFT_TRY(my->body->code, transfer(my->easy));
    my->body->has_ended = true;
    weft_notify_one(&my->body->is_ready);
}
WEFT_END

/* Opens the file only when there is data for it, so that a failed request does not truncate it. */
static WEFT_ASYNC(void, save_body, ((struct body *, body), (CURL *, easy), (const char *, path)),
                  ((weft_stream *, file, weft_stream_close)),
                  bool is_last;)
{
    while (!my->is_last) {
        WEFT_TRY(weft_notify_wait(&my->body->is_ready));
        if (my->body->code != CURLE_OK)
            WEFT_RETURN();
        my->is_last = my->body->has_ended;
        if (!my->file)
            WEFT_TRY(my->file, weft_open(my->path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
        WEFT_TRY(weft_write_all(my->file, my->body->buffer, my->body->size));
        my->body->size = 0;
        my->body->is_paused = false;
        if (!my->body->has_ended)
            WEFT_CHECK(curl_easy_pause(my->easy, CURLPAUSE_CONT) == CURLE_OK ? 0 : -EIO);
    }
    WEFT_TRY(weft_flush_and_close(weft_take(my->file))); /* NFS reports a full disk only here */
}
WEFT_END

static WEFT_ASYNC(void, download, ((const char *, url), (const char *, path)),
                  ((struct body *, body, free), (CURL *, easy, curl_easy_cleanup)),
                  int status;)
{
    /* Not a field, since the downloads that wait for their turn have frames too. */
    my->body = calloc(1, sizeof *my->body);
    my->easy = curl_easy_init();
    WEFT_CHECK(my->body && my->easy ? 0 : -ENOMEM);
    curl_easy_setopt(my->easy, CURLOPT_URL, my->url);
    /* file:// would block the worker, and cannot be paused. */
    curl_easy_setopt(my->easy, CURLOPT_PROTOCOLS_STR, "http,https,ftp,ftps");
    curl_easy_setopt(my->easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(my->easy, CURLOPT_WRITEDATA, my->body);
    curl_easy_setopt(my->easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(my->easy, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(my->easy, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
    curl_easy_setopt(my->easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(my->easy, CURLOPT_LOW_SPEED_TIME, STALL_TIMEOUT_SECONDS);
    curl_easy_setopt(my->easy, CURLOPT_NOSIGNAL, 1L);

    WEFT_AWAIT(my->status, weft_try_join(receive_body(my->body, my->easy),
                                         save_body(my->body, my->easy, my->path)));
    if (my->body->code != CURLE_OK)
        print_error(my->url, curl_easy_strerror(my->body->code));
    else if (my->status < 0)
        print_error(my->path, strerror(-my->status));
}
WEFT_END

static WEFT_ASYNC(void, download_all, ((char **, words)), weft_scope downloads;)
{
    WEFT_SCOPE(&my->downloads, .limit = MAX_CONCURRENT_DOWNLOADS);
    for (; *my->words; my->words += 2)
        weft_scope_spawn(&my->downloads, download(my->words[0], my->words[1]));
    WEFT_TRY(weft_scope_join(&my->downloads));
}
WEFT_END

static WEFT_ASYNC(int, run, ((int, argc), (char **, argv)))
{
    if (my->argc < 3 || my->argc % 2 == 0) {
        fputs("usage: download URL FILE [URL FILE...]\n", stderr);
        WEFT_RETURN(EX_USAGE);
    }
    WEFT_TRY(weft_spawn_pinned(weft_select_biased(transfers_serve(), download_all(my->argv + 1))));
    WEFT_RETURN(failures ? EXIT_FAILURE : EXIT_SUCCESS);
}
WEFT_END

/* Not WEFT_MAIN: libcurl must be initialized before other threads start, and cleaned up after they
 * have ended. */
int main(int argc, char **argv)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (code != CURLE_OK) {
        print_error("curl_global_init", curl_easy_strerror(code));
        return EXIT_FAILURE;
    }
    int exit_status = EXIT_FAILURE;
    weft_runtime *runtime;
    int status = weft_runtime_new(&runtime, &(weft_config){});
    if (status == 0) {
        status = weft_block_on(runtime, run(argc, argv), &exit_status);
        int shutdown_status = weft_runtime_destroy(runtime);
        status = status < 0 ? status : shutdown_status;
    }
    curl_global_cleanup();
    if (status < 0)
        fprintf(stderr, "download: %s\n", strerror(-status));
    return status < 0 ? EXIT_FAILURE : exit_status;
}
