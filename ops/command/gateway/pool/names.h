/*
 * What keeps tenants apart. The pool has one set of conversations' names, and reply streams that
 * are named after them, so each tenant's names get a prefix of its own there: `acme:chat-1`. Every
 * job passes through here on its way in, and every event on its way out.
 */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* The pool's name for a tenant's conversation, or NULL with a fault if `name` is no valid name. */
const char *names_conversation(struct arena *arena, const char *tenant, const char *name,
                               struct fault *fault);

/* A copy of `job` that can reach only what is the tenant's, or NULL with a fault. */
struct value *names_confine_job(struct arena *arena, const char *tenant, const struct value *job,
                                struct fault *fault);
/* Changes the pool's names in a result back to the tenant's own. */
void names_restore_result(const char *tenant, struct value *result);
