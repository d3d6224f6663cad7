/* Where a monitor listens, and whom it answers. */
#pragma once

#include "common/base/digest.h"
#include "common/base/fault.h"

#define ACCESS_TOKEN_VARIABLE "SANDPOOL_DASHBOARD_TOKEN"

/* Start from {0}. */
struct access {
    bool is_guarded; /* by keys of the server's own, so any address will do without a token */
    char token_digest[DIGEST_SIZE]; /* empty if no token is needed */
    char host[256];                 /* as given, without brackets */
    char url[320];                  /* with the port that was really bound */
};

/* Takes the token from `file`, or if that is NULL from the environment, where it may be absent. */
int access_load_token(struct access *access, const char *file, struct fault *fault);
/* Returns a socket that listens on HOST:PORT. Without a token it must be a loopback address. */
int access_listen(struct access *access, const char *address, struct fault *fault);

/* Takes the same time wherever a wrong token differs. `offered` may be NULL. */
bool access_token_matches(const struct access *access, const char *offered);
/*
 * Whether a Host header names this machine. A web page can point a name of its own at loopback,
 * and the visitor's browser would then let it read the dashboard.
 */
bool access_host_is_local(const struct access *access, const char *header);
