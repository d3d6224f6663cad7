/* A SHA-256 that is plain data, so that one process can begin it and another go on with it. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/digest.h"

enum { RUNNING_HASH_WORDS = 8, RUNNING_HASH_BLOCK = 64 };

struct running_hash {
    int64_t size; /* of all that was added */
    uint32_t words[RUNNING_HASH_WORDS];
    unsigned char rest[RUNNING_HASH_BLOCK]; /* the bytes after the last whole block */
};

struct running_hash running_hash_start(void);
void running_hash_add(struct running_hash *hash, const void *data, size_t size);
/* The SHA-256 of what was added so far. */
void running_hash_result(const struct running_hash *hash, char hex[DIGEST_SIZE]);

/* As one word of ASCII, which is the same on every kind of machine. */
void running_hash_format(const struct running_hash *hash, struct buffer *out);
bool running_hash_parse(struct running_hash *hash, const char *text);
