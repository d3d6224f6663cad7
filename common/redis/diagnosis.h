/* What it means when a server fails a connection or a command, and what an operator can do. */
#pragma once

#include "common/base/value.h"

enum { OLDEST_REDIS = 7 };

/* The words with which tls.c begins a reason. */
#define TLS_WRONG_NAME "its TLS certificate is for another host"
#define TLS_OUT_OF_DATE "its TLS certificate is out of date"
#define TLS_NOT_TRUSTED "its TLS certificate is not trusted"
#define TLS_CLIENT_REFUSED "it wants a client certificate that it trusts"
#define TLS_NO_HANDSHAKE "the TLS handshake failed"

struct diagnosis {
    const char *sign;    /* words of the failure's reason */
    const char *meaning; /* to be put before a reason that does not speak for itself; or NULL */
    const char *remedy;
    bool lasting; /* trying again is futile until someone changes something */
};

/* Never NULL. A reason keeps its diagnosis when its meaning is put before it. */
const struct diagnosis *diagnosis_of(const char *reason);

/* The reason with its meaning, and without the arguments that Redis repeats. Free it. */
char *diagnosis_explain(const char *reason);

/* Why a daemon that meets a lasting failure gives up, and what to do. Free it. */
char *diagnosis_advise(const char *reason);

/* The questions that tell what a server is, best first. A server may lack any but the last. */
enum probe { PROBE_HELLO, PROBE_ROLE, PROBE_PING };

/* Returns why the server that gave this reply cannot hold a pool, or NULL. */
const char *diagnosis_of_probe(struct arena *arena, enum probe probe, const struct value *reply);
