/*
 * Checking JSON Web Tokens against a public key. The key decides the algorithm, which is EdDSA or
 * RS256. A token can neither choose another nor bring a key of its own.
 */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

struct jwt_key;

/* `base64` is the key's DER, as between the first and last lines of a public key's PEM file. */
struct jwt_key *jwt_key_read(const char *base64, struct fault *fault);
void jwt_key_free(struct jwt_key *key);

/* A token that has been taken apart. Nothing in it is to be believed until both checks pass. */
struct jwt {
    const struct value *header, *claims;
    const char *signed_text, *signature;
    size_t signed_size, signature_size;
};

struct jwt_rules {
    const char *issuer, *audience;
    int64_t now_s;
    int64_t longest_s; /* the most time that a token may have left */
};

/* False unless `text` has the form of a token. `token` borrows it. */
bool jwt_parse(struct arena *arena, const char *text, struct jwt *token);
bool jwt_is_signed_by(const struct jwt *token, const struct jwt_key *key);
/* Fails as `unauthorized`. It allows for clocks that differ by a few seconds. */
int jwt_check_claims(const struct jwt *token, const struct jwt_rules *rules, struct fault *fault);
/* A claim that is text, not empty and without NUL; or NULL. */
const char *jwt_claim(const struct jwt *token, const char *name);
