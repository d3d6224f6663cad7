#include "ops/command/gateway/http/jwt.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/base/json.h"

enum {
    MOST_TOKEN_BYTES = 4096,
    LEAST_RSA_BITS = 2048,
    CLOCK_SLACK_S = 30,
};

struct jwt_key {
    EVP_PKEY *public_key;
    const char *algorithm;
    const char *digest; /* NULL if the algorithm has its own */
};

static EVP_PKEY *decode_key(const char *base64)
{
    AUTO_ARENA struct arena arena = {0};
    size_t size = 0;
    const char *der = base64_decode(&arena, base64, strlen(base64), BASE64_STANDARD, &size);
    const unsigned char *at = (const unsigned char *)der;
    EVP_PKEY *public_key = der ? d2i_PUBKEY(NULL, &at, (long)size) : NULL;
    ERR_clear_error();
    return public_key;
}

struct jwt_key *jwt_key_read(const char *base64, struct fault *fault)
{
    EVP_PKEY *public_key = decode_key(base64);
    if (!public_key) {
        fault_format(fault, NULL,
                     "this is not a public key; `openssl pkey -in PRIVATE.pem -pubout "
                     "-outform DER | base64 -w0` prints one");
        return NULL;
    }
    bool is_edwards = EVP_PKEY_is_a(public_key, "ED25519") || EVP_PKEY_is_a(public_key, "ED448");
    if (!is_edwards &&
        !(EVP_PKEY_is_a(public_key, "RSA") && EVP_PKEY_get_bits(public_key) >= LEAST_RSA_BITS)) {
        fault_format(fault, NULL, "a public key must be Ed25519, Ed448, or RSA of at least %d bits",
                     LEAST_RSA_BITS);
        EVP_PKEY_free(public_key);
        return NULL;
    }
    struct jwt_key *key = must_alloc(sizeof *key);
    *key = is_edwards ? (struct jwt_key){public_key, "EdDSA", NULL}
                      : (struct jwt_key){public_key, "RS256", "SHA256"};
    return key;
}

void jwt_key_free(struct jwt_key *key)
{
    if (key)
        EVP_PKEY_free(key->public_key);
    free(key);
}

static const struct value *decode_map(struct arena *arena, const char *start, const char *end)
{
    size_t size = 0;
    const char *json = base64_decode(arena, start, (size_t)(end - start), BASE64_URL_SAFE, &size);
    struct fault ignored;
    const struct value *map = json ? json_decode(arena, json, size, &ignored) : NULL;
    return value_is(map, VALUE_MAP) ? map : NULL;
}

bool jwt_parse(struct arena *arena, const char *text, struct jwt *token)
{
    const char *first = strchr(text, '.'), *last = strrchr(text, '.');
    if (first == last || strlen(text) > MOST_TOKEN_BYTES)
        return false;
    *token = (struct jwt){
        .header = decode_map(arena, text, first),
        .claims = decode_map(arena, first + 1, last),
        .signed_text = text,
        .signed_size = (size_t)(last - text),
    };
    token->signature =
        base64_decode(arena, last + 1, strlen(last + 1), BASE64_URL_SAFE, &token->signature_size);
    return token->header && token->claims && token->signature;
}

static const char *whole_text(const struct value *value)
{
    const char *text = value_str(value);
    return text && *text && strlen(text) == value->size ? text : NULL;
}

bool jwt_is_signed_by(const struct jwt *token, const struct jwt_key *key)
{
    /* `crit` names extensions that a reader must understand, and this one knows none. */
    if (!same(whole_text(value_get(token->header, "alg")), key->algorithm) ||
        value_get(token->header, "crit"))
        return false;
    EVP_MD_CTX *check = EVP_MD_CTX_new();
    bool is_signed =
        check &&
        EVP_DigestVerifyInit_ex(check, NULL, key->digest, NULL, NULL, key->public_key, NULL) == 1 &&
        EVP_DigestVerify(check, (const unsigned char *)token->signature, token->signature_size,
                         (const unsigned char *)token->signed_text, token->signed_size) == 1;
    EVP_MD_CTX_free(check);
    ERR_clear_error();
    return is_signed;
}

const char *jwt_claim(const struct jwt *token, const char *name)
{
    return whole_text(value_get(token->claims, name));
}

static bool is_meant_for(const struct jwt *token, const char *audience)
{
    const struct value *named = value_get(token->claims, "aud");
    for (size_t i = 0; value_is(named, VALUE_LIST) && i < value_count(named); i++)
        if (same(whole_text(value_at(named, i)), audience))
            return true;
    return same(whole_text(named), audience);
}

static bool read_time(const struct value *claim, double *seconds)
{
    if (value_is(claim, VALUE_INT))
        *seconds = (double)claim->number;
    else if (value_is(claim, VALUE_FLOAT))
        *seconds = claim->real;
    else
        return false;
    return true;
}

static int check_times(const struct jwt *token, const struct jwt_rules *rules, struct fault *fault)
{
    const struct value *not_before = value_get(token->claims, "nbf");
    double now = (double)rules->now_s, start = now, end = 0;
    if (!read_time(value_get(token->claims, "exp"), &end) ||
        (not_before && !read_time(not_before, &start)))
        return FAULT(fault, "unauthorized",
                     "the token needs an exp, and its times must be numbers");
    if (end <= now - CLOCK_SLACK_S)
        return FAULT(fault, "unauthorized",
                     "the token has expired; if it is new, a clock is wrong");
    if (start > now + CLOCK_SLACK_S)
        return FAULT(fault, "unauthorized", "the token is not valid yet; a clock may be wrong");
    if (end > now + (double)rules->longest_s + CLOCK_SLACK_S)
        return FAULT(fault, "unauthorized", "the token lasts longer than %" PRId64 " s",
                     rules->longest_s);
    return 0;
}

int jwt_check_claims(const struct jwt *token, const struct jwt_rules *rules, struct fault *fault)
{
    if (!same(jwt_claim(token, "iss"), rules->issuer))
        return FAULT(fault, "unauthorized", "the token's issuer is not \"%s\"", rules->issuer);
    if (!is_meant_for(token, rules->audience))
        return FAULT(fault, "unauthorized", "the token's audience is not \"%s\"", rules->audience);
    return check_times(token, rules, fault);
}
