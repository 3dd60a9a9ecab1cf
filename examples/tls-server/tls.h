/* OpenSSL behind the stream interface. */
#ifndef TLS_H
#define TLS_H

#include <openssl/ssl.h>
#include <weft/weft.h>

/*
 * Consumes `socket`, performs the server handshake, and gives a stream of the plain text. Flush
 * that after writing, and half-close it to send close_notify. A fault in the protocol is -EPROTO,
 * and an end with no close_notify is -ECONNRESET.
 */
weft_future(weft_stream *) tls_accept(SSL_CTX *context, weft_stream *socket);

#endif
