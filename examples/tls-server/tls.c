/*
 * OpenSSL reads and writes memory, and this moves that to and from the socket. So OpenSSL never
 * waits, and whatever is half sent when a future is cancelled stays here for the next.
 */
#include "tls.h"

#include <openssl/err.h>
#include <pthread.h>
#include <stdlib.h>

constexpr int RECORD_SIZE = 16 << 10;

struct tls {
    weft_stream stream;
    weft_stream *socket;

    pthread_mutex_t lock; /* guards `ssl`, which a reader and a writer share */
    SSL *ssl;

    weft_mutex sending; /* guards the rest, across awaits */
    size_t sent, size;
    char outgoing[2 * RECORD_SIZE];
};

static WEFT_ASYNC(void, tls_flush, ((weft_stream *, self)),
                  ((weft_guard, guard, weft_guard_release)),
                  struct tls *tls; size_t count;)
{
    my->tls = (struct tls *)my->self;
    WEFT_TRY(weft_lock(&my->tls->sending, &my->guard));
    do {
        for (; my->tls->sent < my->tls->size; my->tls->sent += my->count)
            WEFT_TRY(my->count, weft_write(my->tls->socket, my->tls->outgoing + my->tls->sent,
                                           my->tls->size - my->tls->sent));
        my->tls->sent = my->tls->size = 0;
        pthread_mutex_lock(&my->tls->lock);
        BIO_read_ex(SSL_get_wbio(my->tls->ssl), my->tls->outgoing, sizeof my->tls->outgoing,
                    &my->tls->size);
        pthread_mutex_unlock(&my->tls->lock);
    } while (my->tls->size);
}
WEFT_END

struct attempt {
    int status; /* -EAGAIN if it needs more from the peer */
    size_t count;
    bool has_response; /* which must be sent before the peer will go on */
};

/* Gives OpenSSL the input, and reads into `buffer` or, if that is NULL, runs the handshake. */
static struct attempt try_read(struct tls *tls, weft_bytes input, void *buffer, size_t size)
{
    struct attempt attempt = {.status = -ENOMEM};
    pthread_mutex_lock(&tls->lock);
    size_t unsent = BIO_ctrl_pending(SSL_get_wbio(tls->ssl));
    if (!input.size || BIO_write(SSL_get_rbio(tls->ssl), input.data, (int)input.size) > 0) {
        ERR_clear_error();
        int ssl_error =
            SSL_get_error(tls->ssl, buffer ? SSL_read_ex(tls->ssl, buffer, size, &attempt.count)
                                           : SSL_accept(tls->ssl));
        bool has_succeeded =
            ssl_error == SSL_ERROR_NONE || (buffer && ssl_error == SSL_ERROR_ZERO_RETURN);
        attempt.status = has_succeeded ? 0 : ssl_error == SSL_ERROR_WANT_READ ? -EAGAIN : -EPROTO;
    }
    attempt.has_response = BIO_ctrl_pending(SSL_get_wbio(tls->ssl)) > unsent;
    pthread_mutex_unlock(&tls->lock);
    return attempt;
}

static WEFT_ASYNC(size_t, tls_read, ((weft_stream *, self), (void *, buffer), (size_t, size)),
                  struct tls *tls; weft_bytes input; struct attempt attempt;)
{
    for (my->tls = (struct tls *)my->self;;) {
        my->attempt = try_read(my->tls, my->input, my->buffer, my->size);
        WEFT_CHECK(weft_stream_consume(my->tls->socket, my->input.size));
        if (my->attempt.status == 0) /* with no further await, at which the bytes could be lost */
            WEFT_RETURN(my->attempt.count);
        if (my->attempt.has_response)
            WEFT_TRY(tls_flush(my->self));
        WEFT_CHECK(my->attempt.status == -EAGAIN ? 0 : my->attempt.status);
        WEFT_TRY(my->input, weft_peek(my->tls->socket, 1));
        WEFT_CHECK(my->input.size ? 0 : -ECONNRESET);
    }
}
WEFT_END

static WEFT_ASYNC(size_t, tls_write,
                  ((weft_stream *, self), (const struct iovec *, parts), (size_t, count)))
{
    WEFT_TRY(tls_flush(my->self)); /* first, so that a cancelled write has taken nothing */
    struct tls *tls = (struct tls *)my->self;
    size_t size = my->parts->iov_len < RECORD_SIZE ? my->parts->iov_len : RECORD_SIZE;
    pthread_mutex_lock(&tls->lock);
    bool has_succeeded = SSL_write_ex(tls->ssl, my->parts->iov_base, size, &size);
    pthread_mutex_unlock(&tls->lock);
    WEFT_CHECK(has_succeeded ? 0 : -EPROTO);
    WEFT_RETURN(size);
}
WEFT_END

static WEFT_ASYNC(void, tls_half_close, ((weft_stream *, self)), struct tls *tls;)
{
    my->tls = (struct tls *)my->self;
    pthread_mutex_lock(&my->tls->lock);
    if (!(SSL_get_shutdown(my->tls->ssl) & SSL_SENT_SHUTDOWN))
        SSL_shutdown(my->tls->ssl);
    pthread_mutex_unlock(&my->tls->lock);
    WEFT_TRY(tls_flush(my->self));
    WEFT_TRY(weft_half_close(my->tls->socket));
}
WEFT_END

static void tls_destroy(weft_stream *self)
{
    struct tls *tls = (struct tls *)self;
    SSL_free(tls->ssl);
    weft_stream_close(tls->socket);
    free(tls);
}

static const weft_stream_vtable vtable = {
    .read = tls_read,
    .write = tls_write,
    .flush = tls_flush,
    .half_close = tls_half_close,
    .destroy = tls_destroy,
};

WEFT_ASYNC((weft_stream *, weft_stream_close), tls_accept,
           ((SSL_CTX *, context), (weft_stream *, socket, weft_stream_close)),
           ((weft_stream *, stream, weft_stream_close)),
           struct tls *tls;)
{
    my->tls = malloc(sizeof *my->tls);
    if (!my->tls)
        WEFT_FAIL(-ENOMEM);
    *my->tls = (struct tls){.socket = weft_take(my->socket),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .ssl = SSL_new(my->context)};
    my->stream = weft_stream_init(&my->tls->stream, &vtable);
    WEFT_CHECK(my->tls->ssl ? 0 : -ENOMEM);
    SSL_set_bio(my->tls->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    WEFT_CHECK(SSL_get_rbio(my->tls->ssl) && SSL_get_wbio(my->tls->ssl) ? 0 : -ENOMEM);

    WEFT_TRY(tls_read(my->stream, nullptr, 0));
    WEFT_TRY(tls_flush(my->stream));
    WEFT_RETURN(weft_take(my->stream));
}
WEFT_END
