/*
 * Checks of what a request's body gives. An absent or null member passes, unless it is needed.
 * Those that return an int give 0, or -1 with the request's fault.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

/* Where E2B's programs start. It is one of the workspace's names. */
#define GIVEN_HOME "/home/user"

/* Text without NUL. */
int given_text(struct http_request *request, const struct value *from, const char *name);
/* A map of such texts. */
int given_texts(struct http_request *request, const struct value *from, const char *name);
/* Sets `number` if the member is there. */
int given_number(struct http_request *request, const struct value *from, const char *name,
                 int64_t least, int64_t most, int64_t *number);

/* A clean path, where "" is the top folder and stands for an absent member too. Or NULL. */
const char *given_path(struct http_request *request, const struct value *from, const char *name);
const char *given_clean_path(struct http_request *request, const char *path);
/* The way back, from a clean path to the one that E2B's clients know. */
const char *given_absolute(struct arena *arena, const char *path);
