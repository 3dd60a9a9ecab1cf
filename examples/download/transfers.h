/*
 * libcurl's multi-socket API, on Weft's readiness and timers. libcurl is not thread-safe, so only
 * pinned tasks may call these.
 */
#ifndef TRANSFERS_H
#define TRANSFERS_H

#include <curl/curl.h>
#include <weft/weft.h>

/* Serves libcurl until it is cancelled, which must come after every transfer has ended. Poll it
 * first. Fails with -EIO if libcurl can no longer run transfers. */
weft_future(void) transfers_serve(void);

/* Runs one transfer, as curl_easy_perform would. It uses CURLOPT_PRIVATE. Cancellation: stops it.
 */
weft_future(CURLcode) transfer(CURL *easy);

#endif
