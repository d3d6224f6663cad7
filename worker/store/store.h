/* The store's root folder, and durable writes within it. ops/docs/store.md gives the layout. */
#pragma once

#include "common/fault.h"
#include "common/value.h"

/* Makes a new store, or checks that an existing one has a format that this version reads. */
int store_prepare(const char *path, struct fault *fault);

/* Like system calls, these return -1 and set errno. */
/* Creates a file and starts writing it out. It is durable only after store_sync. */
int store_create(int dir, const char *path, const struct value *content);
int store_sync(int dir, const char *path);
/* Atomically and durably puts `content` at `folder`/`name`, by way of `scratch`/tmp. */
int store_replace(int scratch, int folder, const char *name, const struct value *content);

enum { STORE_ABANDONED_S = 24 * 3600 };
/* Removes what has been in `dir`/tmp for that long, or everything for 0. */
int store_clear_scratch(int dir, int64_t age_s);

/* Returns NULL and sets errno, to EBADMSG if the file is not a msgpack map. */
struct value *store_read(struct arena *arena, int dir, const char *path);
