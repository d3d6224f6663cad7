/* Tokens, public keys and the base64 that they are written in. The input is tried as each. */
#include "ops/command/gateway/http/jwt.h"

#include "common/base/base64.h"
#include "tests/fuzz/fuzz.h"

/* Nothing that a fuzzer sees was signed with this Ed25519 key. */
#define PUBLIC_KEY "MCowBQYDK2VwAyEAANOXA317IAzyIpRF6mEDA1cQP/8FH7wEcAFUjThg/3M="

static void try_base64(struct arena *arena, const char *data, size_t size,
                       enum base64_alphabet alphabet)
{
    size_t count = 0;
    const char *text = base64_encode(arena, data, size, alphabet);
    const char *bytes = base64_decode(arena, text, strlen(text), alphabet, &count);
    REQUIRE(bytes && count == size && memcmp(bytes, data, size) == 0);
    bytes = base64_decode(arena, data, size, alphabet, &count);
    REQUIRE(!bytes || (count <= size && bytes[count] == '\0' && !memchr(data, ' ', size)));
}

static void try_token(struct arena *arena, const char *text, const struct jwt_key *key)
{
    struct jwt token;
    if (!jwt_parse(arena, text, &token))
        return;
    REQUIRE(text[token.signed_size] == '.' && !jwt_is_signed_by(&token, key));
    const char *user = jwt_claim(&token, "sub");
    REQUIRE(!user || (*user && fuzz_is_text(user)));
    struct fault fault = {0};
    if (jwt_check_claims(&token, &(struct jwt_rules){"a", "b", 1000, 300}, &fault) < 0)
        fuzz_check_fault(&fault);
    else
        REQUIRE(same(jwt_claim(&token, "iss"), "a") && value_get(token.claims, "aud") &&
                value_get(token.claims, "exp"));
}

/* Its three parts are encoded here, so that the fuzzer can work on their JSON. */
static const char *assemble(struct arena *arena, struct span input)
{
    const char *parts[3];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct span part = fuzz_take(&input);
        parts[i] = base64_encode(arena, part.data, part.size, BASE64_URL_SAFE);
    }
    return arena_printf(arena, "%s.%s.%s", parts[0], parts[1], parts[2]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct jwt_key *key;
    struct fault fault = {0};
    if (!key)
        REQUIRE((key = jwt_key_read(PUBLIC_KEY, &fault)));
    AUTO_ARENA struct arena arena = {0};
    const char *text = arena_copy(&arena, data, size);
    try_base64(&arena, text, size, BASE64_STANDARD);
    try_base64(&arena, text, size, BASE64_URL_SAFE);
    try_token(&arena, text, key);
    try_token(&arena, assemble(&arena, (struct span){text, size}), key);
    jwt_key_free(jwt_key_read(text, &fault));
    return 0;
}
