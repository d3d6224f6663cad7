/*
 * TLS to Redis. hiredis does the reading and writing. It checks no name, though, and cannot say why
 * a handshake failed, so the session that it uses is made here. A process has one set of files.
 */
#pragma once

#include "common/config/settings.h"

struct redisContext;
struct ssl_st;

/* Reads the CA, the certificate and the key. Fails in a build whose hiredis has no TLS. */
int tls_load(const struct settings *settings, struct fault *fault);

/*
 * Begins a handshake, without waiting, in which the server must prove to be `host`: a name or an
 * address. `hiredis` owns the session. Returns NULL, with the reason in `hiredis`, on failure.
 */
struct ssl_st *tls_begin(struct redisContext *hiredis, const char *host);

/* To be called before hiredis reads or writes, or it takes another's old error for its own. */
void tls_forget_errors(void);

/* Why the session has just been lost, if TLS is the cause; or else NULL. Free it. */
char *tls_explain(struct ssl_st *session);
