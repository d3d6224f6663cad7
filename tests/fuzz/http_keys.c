/* The gateway's keys file. The input is its content. */
#include "common/protocol/job.h"
#include "ops/command/gateway/http/keys.h"
#include "tests/fuzz/fuzz.h"

/* No input has it, but by a chance that the fuzzer does not have. */
static const char *secret(void)
{
    static char token[TOKEN_SIZE];
    if (!*token)
        digest_token(token);
    return token;
}

static void check_list(const struct key_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct tenant_key *key = &list->keys[i];
        REQUIRE(job_is_name(key->tenant));
        REQUIRE(i == 0 || key->line > key[-1].line);
        /* What is public must never open the door by itself. */
        REQUIRE(!key->public_key != !*key->digest);
        for (size_t j = 0; j < i && *key->digest; j++)
            REQUIRE(!same(key->digest, list->keys[j].digest));
    }
}

/* Whatever follows a key, the key is in no message, and belongs to nobody but its tenant. */
static void check_after_secret(const char *data, size_t size)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s acme", secret());
    buffer_add(&text, data, size);
    struct key_list list = {0};
    struct fault fault;
    if (keys_parse(&list, text.data, text.size, &fault) < 0)
        REQUIRE(!strstr(fault.message, secret()));
    else
        REQUIRE(list.count && starts_with(list.keys[0].tenant, "acme"));
    arena_free(&list.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct key_list list = {0};
    struct fault fault;
    if (keys_parse(&list, (const char *)data, size, &fault) == 0)
        check_list(&list);
    else
        REQUIRE(*fault.message && fuzz_is_text(fault.message));
    arena_free(&list.arena);
    check_after_secret((const char *)data, size);
    return 0;
}
