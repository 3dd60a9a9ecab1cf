#include "transfers.h"

#include <stdlib.h>

static CURLM *multi;
static weft_timer timer;
static weft_notify has_failed; /* after which libcurl completes no transfer */

struct completion {
    weft_notify is_done;
    CURLcode code;
};

/* The events that libcurl requests for one socket: a task for each direction. */
struct watch {
    weft_readiness *readiness;
    weft_future(void) reader;
    weft_future(void) writer;
};

static void act(curl_socket_t fd, int event)
{
    int count;
    if (curl_multi_socket_action(multi, fd, event, &count) != CURLM_OK)
        weft_notify_one(&has_failed);
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
        struct completion *completion;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &completion);
        completion->code = message->data.result;
        weft_notify_one(&completion->is_done);
    }
}

/* Once it is cancelled, the readiness may be gone, and the number another socket's. */
static WEFT_ASYNC(void, report_events,
                  ((weft_readiness *, readiness), (curl_socket_t, fd), (int, event)),
                  int status;)
{
    while (my->status == 0 && !weft_is_cancelled()) {
        WEFT_AWAIT(my->status, my->event == CURL_CSELECT_IN ? weft_readable(my->readiness)
                                                            : weft_writable(my->readiness));
        if (!weft_is_cancelled())
            act(my->fd, my->status == 0 ? my->event : CURL_CSELECT_ERR);
    }
}
WEFT_END

static int on_socket(CURL *, curl_socket_t fd, int requested_events, void *, void *state)
{
    struct watch *watch = state ? state : calloc(1, sizeof *watch);
    if (!watch || (!state && weft_readiness_open(&watch->readiness, fd) < 0)) {
        free(watch);
        return -1;
    }
    weft_discard(weft_take(watch->reader));
    weft_discard(weft_take(watch->writer));
    if (requested_events == CURL_POLL_REMOVE) {
        weft_readiness_close(watch->readiness);
        free(watch);
        return 0;
    }
    curl_multi_assign(multi, fd, watch);
    if ((requested_events & CURL_POLL_IN) &&
        !(watch->reader = weft_spawn(report_events(watch->readiness, fd, CURL_CSELECT_IN))))
        return -1;
    if ((requested_events & CURL_POLL_OUT) &&
        !(watch->writer = weft_spawn(report_events(watch->readiness, fd, CURL_CSELECT_OUT))))
        return -1;
    return 0;
}

static int on_timer(CURLM *, long milliseconds, void *)
{
    weft_timer_reset(&timer,
                     milliseconds < 0 ? weft_never() : weft_after(WEFT_MILLISECONDS(milliseconds)));
    return 0;
}

static WEFT_ASYNC(void, report_timeouts, ())
{
    for (;;) {
        WEFT_TRY(weft_timer_wait(&timer));
        weft_timer_reset(&timer, weft_never());
        act(CURL_SOCKET_TIMEOUT, 0);
    }
}
WEFT_END

WEFT_ASYNC(void, transfers_serve, ())
{
    multi = curl_multi_init();
    WEFT_CHECK(multi ? 0 : -ENOMEM);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer);
    WEFT_TRY(weft_select(report_timeouts(), weft_notify_wait(&has_failed)));
    WEFT_FAIL(-EIO);
}
WEFT_FINALLY
{
    curl_multi_cleanup(weft_take(multi));
}
WEFT_END

WEFT_ASYNC(CURLcode, transfer, ((CURL *, easy)), struct completion completion;)
{
    curl_easy_setopt(my->easy, CURLOPT_PRIVATE, &my->completion);
    WEFT_CHECK(curl_multi_add_handle(multi, my->easy) == CURLM_OK ? 0 : -EINVAL);
    WEFT_TRY(weft_notify_wait(&my->completion.is_done));
    WEFT_RETURN(my->completion.code);
}
WEFT_FINALLY
{
    curl_multi_remove_handle(multi, my->easy);
}
WEFT_END
