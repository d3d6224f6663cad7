/* The stored files that a call of /exec names, and putting them in its workspace. */
#pragma once

#include "common/base/table.h"
#include "ops/command/gateway/librechat/storage.h"

struct input {
    const char *name; /* as LibreChat spells it, and merges files by it */
    const char *path; /* as storage_path spells that */
    const char *file_id;
    struct storage storage; /* its id is NULL if there can be no such session */
};

/* Start from {0}. */
struct inputs {
    struct input *items;
    size_t count;
    struct table by_path;
};

#define AUTO_INPUTS __attribute__((cleanup(inputs_free)))

/* Reads the request's `files`. Of several with one name, the last is taken. */
int inputs_read(struct http_request *request, const struct value *body, struct inputs *inputs);
void inputs_free(struct inputs *inputs);

/*
 * A file that is gone or does not fit is no failure, because a model cannot stop LibreChat from
 * naming it in every call. A sentence about it is added to `notes`.
 */
int inputs_copy(struct http_request *request, const struct inputs *inputs, const char *workspace,
                struct value *notes);
