/* Who is calling: a tenant by its key, or one of a tenant's users by a token from LibreChat. */
#pragma once

#include "ops/command/gateway/http/request.h"

enum identity_scope {
    IDENTITY_USER,         /* under a key, all of the tenant's users are one */
    IDENTITY_ORGANISATION, /* the users of one `tenant_id` in LibreChat */
};

/* Sets the request's tenant, user and context. Every credential that it carries must be good. */
int identity_establish(struct http_request *request);

/*
 * The conversation that holds what the caller calls `name`. Callers outside the scope get other
 * conversations for the same name, and that is all that keeps them from each other's files.
 */
const char *identity_conversation(struct http_request *request, enum identity_scope scope,
                                  const char *purpose, const char *name);
