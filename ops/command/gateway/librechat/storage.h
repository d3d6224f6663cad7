/*
 * LibreChat's storage sessions: the files of one upload, or those that one run wrote. Each is a
 * conversation that is filled once and expires. LibreChat names a file by a pair of ids. The
 * session's is random, and the file's is a hash of that and its path, so nothing has to be
 * recorded.
 */
#pragma once

#include "ops/command/gateway/http/request.h"

enum { STORAGE_MOST_FILES = 1000 };

struct storage {
    const char *id;
    const char *conversation;
    bool is_shared;    /* it is an agent's or a skill's, and not a user's own */
    bool is_read_only; /* a run's changes to its files are dropped */
};

/* A session with a new id, which is not stored yet. */
struct storage storage_new(struct http_request *request, bool is_shared, bool is_read_only);
/* What the id means to this caller. False if it is none that storage_new could have made. */
bool storage_named(struct http_request *request, const char *id, struct storage *storage);

/* Makes a conversation that is erased once it has gone unused for a day. */
int storage_make_expiring(struct http_request *request, const char *conversation);

/* The path under which a session holds a file of that name, or NULL with a fault. */
const char *storage_path(struct arena *arena, const struct value *name, struct fault *fault);
const char *storage_file_id(struct arena *arena, const struct storage *storage, const char *path);
/* The session's file entries, each with its `id` too; or NULL with the request's fault. */
struct value *storage_list(struct http_request *request, const struct storage *storage);

/* Puts the session's id in an answer, under its present name and its former one. */
void storage_label(const struct storage *storage, struct value *map);
