/* The store's root folder, and durable writes within it. ops/docs/store.md gives the layout. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* Makes a new store, or checks that an existing one has a format that this version reads. */
int store_prepare(const char *path, struct fault *fault);

/* Like system calls, these return -1 and set errno. */
/* Creates a file and starts writing it out. It is durable only after store_sync. */
int store_create(int dir, const char *path, const struct value *content);
int store_create_bytes(int dir, const char *path, const void *data, size_t size);
int store_sync(int dir, const char *path);
/* Atomically puts bytes at `folder`/`name`, by way of `scratch`. Sync `folder` afterwards. */
int store_replace(int scratch, int folder, const char *name, const struct buffer *bytes);

/* Removes what has been in `dir`/tmp for a day. */
int store_clear_scratch(int dir);

/* Returns NULL and sets errno, to EBADMSG if the file is not a msgpack map. */
struct value *store_read(struct arena *arena, int dir, const char *path);
