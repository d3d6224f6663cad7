/*
 * Storing files of any size as they arrive, all of them or none:
 *
 *     AUTO_INCOMING struct incoming *files = incoming_open(request, job);
 *     if (incoming_add_body(files, path) < 0)
 *         return -1;
 *     struct value *result = incoming_finish(files);
 *
 * Every failure is told in the request's fault, with the pool's code if it was the pool's refusal.
 */
#pragma once

#include "ops/command/gateway/http/multipart.h"
#include "ops/command/gateway/http/request.h"

struct incoming;

#define AUTO_INCOMING __attribute__((cleanup(incoming_close)))

/* The request's body as a form, or NULL. */
struct multipart *incoming_form(struct http_request *request);

/* `job` is an `upload` without files, from jobs_new. */
struct incoming *incoming_open(struct http_request *request, const struct value *job);
/* Drops what was staged and not stored. */
void incoming_close(struct incoming **files);

/* Each adds one file and returns its size, or -1. After -1 the whole upload has failed. */
int64_t incoming_add_body(struct incoming *files, const char *path);
int64_t incoming_add_part(struct incoming *files, const char *path, struct multipart *form);
int64_t incoming_add_bytes(struct incoming *files, const char *path, const void *bytes,
                           size_t size);

/* Returns the result of the `upload`, which is `ok`, or NULL. */
struct value *incoming_finish(struct incoming *files);
