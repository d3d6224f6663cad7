/* Hashes and random names, as lower-case hex strings. */
#pragma once

#include "common/base/base.h"

enum {
    DIGEST_SIZE = 65, /* SHA-256, with the NUL */
    SHA1_SIZE = 41,
    TOKEN_SIZE = 25, /* 96 random bits */
};

/* An incremental SHA-256. digest_finish releases it. */
struct digest;
struct digest *digest_start(void);
void digest_add(struct digest *digest, const void *data, size_t size);
void digest_finish(struct digest *digest, char hex[DIGEST_SIZE]);

void digest_bytes(const void *data, size_t size, char hex[DIGEST_SIZE]);
/* Only because Redis names its scripts this way. */
void digest_sha1(const void *data, size_t size, char hex[SHA1_SIZE]);
/* `hex` needs room for two digits a byte, and a NUL. */
void digest_to_hex(const unsigned char *bytes, size_t size, char *hex);
void digest_token(char hex[TOKEN_SIZE]);
