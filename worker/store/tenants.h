/*
 * An index of each tenant's conversations, so that listing them costs nothing for other tenants'.
 * It only repeats what the journals say. It may name too many, so a reader checks each; and it is
 * trusted to name them all only once a sweep has checked it since a node last started. So it needs
 * no syncing, and survives a power cut or a time under a version that does not keep it.
 */
#pragma once

#include "worker/store/conversation.h"

/* Before the entry that gives a conversation its owner. */
int tenants_add(const struct conversation *conversation, const char *tenant, struct fault *fault);
/* Before its life ends. */
int tenants_remove(const struct conversation *conversation, struct fault *fault);

/* Sorted names among which are all of a tenant's conversations, or of anyone's for NULL. */
struct value *tenants_candidates(struct arena *arena, int store, const char *tenant,
                                 struct fault *fault);

/* Like system calls, these return -1 and set errno. */
int tenants_distrust(int store);
/*
 * Returns 1 if a check is needed: then add every conversation, and end the check with the same
 * token. That has no effect if the index was distrusted meanwhile.
 */
int tenants_begin_check(int store, char token[TOKEN_SIZE]);
int tenants_end_check(int store, const char *token);

/* Removes a tenant's entries whose lives have ended, and its folder if nothing is left. */
int tenants_tidy(int store, const char *tenant, struct fault *fault);
