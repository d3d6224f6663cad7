/*
 * What the file browser needs a program for, because it reads many files or parses documents. The
 * programs are in programs/. Each is a run whose changes are not stored.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

/* The search box, by name and content. */
int sandboxed_matches(struct http_request *request);
/* Two documents. The browser compares plain text by itself. */
int sandboxed_compare(struct http_request *request);
/* A document as a PDF, in a bin, or NULL if that cannot be had. */
const struct value *sandboxed_preview(struct http_request *request, const char *path);
/* Appends the bytes of many files, if it can. `paths` are absolute, and each ends with a NUL. */
bool sandboxed_join(struct http_request *request, int64_t revision, const struct buffer *paths,
                    struct buffer *out);
