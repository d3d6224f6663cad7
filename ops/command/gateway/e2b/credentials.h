/*
 * Who may reach a sandbox. The SDKs send no key to the routes within one, but only its id and a
 * token. The token is the key's seal of that id, so it also tells the tenant.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

int credentials_accept_key(struct http_request *request);
int credentials_accept_token(struct http_request *request);

/* These two are for a request whose key was accepted. */
const char *credentials_token(struct http_request *request, const char *id);
/* It is random, unless the request has an Idempotency-Key; even then only the key can tell it. */
const char *credentials_new_id(struct http_request *request);

bool credentials_is_id(const char *text);
/* The id of the sandbox whose token was accepted. */
const char *credentials_sandbox(const struct http_request *request);
