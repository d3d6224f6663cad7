/*
 * Python's contexts. The pool keeps each one's variables under its id, and the sandbox's record
 * has a file for each, which names its starting folder.
 */
#pragma once

#include "ops/command/gateway/e2b/sandbox.h"

/* The id of the one that every sandbox has. */
#define CONTEXTS_USUAL "default"

/* Whether `language`, which may be NULL, means Python. */
bool contexts_is_python(const char *language);
/* A context's starting folder as a clean path, or NULL with a fault such as `not_found`. */
const char *contexts_folder(struct http_request *request, const struct e2b_sandbox *sandbox,
                            const char *id);

int contexts_create(struct http_request *request);
int contexts_list(struct http_request *request);
int contexts_restart(struct http_request *request);
int contexts_remove(struct http_request *request);
