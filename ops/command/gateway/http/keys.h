/*
 * The keys file, with a line `KEY TENANT` for each key. Only hashes of the keys are kept. A line
 * `jwt:PUBLIC_KEY TENANT` names a signer of tokens instead, and is no key that a client could send.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/digest.h"
#include "ops/command/gateway/http/jwt.h"

struct tenant_key {
    char digest[DIGEST_SIZE];
    const char *tenant;
    const char *public_key; /* of a signer, which has no digest */
    struct jwt_key *signer; /* the same, once keys_load has read it */
    size_t line;
    bool is_short; /* enough to be guessed */
};

/* Start from {0}, and free its arena. */
struct key_list {
    struct arena arena;
    struct tenant_key *keys;
    size_t count, room;
};

/* A fault names the line, and never quotes it. */
int keys_parse(struct key_list *list, const char *data, size_t size, struct fault *fault);

/*
 * Replaces the keys in force and returns their number, or keeps them and returns -1. `fd` is what
 * opening `file` gave, which may be -1 with errno.
 */
int keys_load(int fd, const char *file, struct fault *fault);
/* NULL for an unknown key. The time depends on neither its likeness to a key nor that key's place.
 */
const char *keys_tenant(struct arena *arena, const char *key);

/*
 * A seal shows that `text` was approved by someone with this key. Every gateway that has the key
 * can check it, nothing is stored, and it is void once the key is withdrawn.
 */
const char *keys_seal(struct arena *arena, const char *key, const char *text);
/* NULL unless it is a seal of `text` by a key in force. */
const char *keys_tenant_of_seal(struct arena *arena, const char *seal, const char *text);

/* NULL unless one of the signers made the token. Its claims are not looked at. */
const char *keys_tenant_of_token(struct arena *arena, const struct jwt *token);
