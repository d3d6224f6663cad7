#include "ops/command/gateway/http/keys.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/encoding.h"
#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/protocol/job.h"

enum { MOST_FILE_BYTES = 4 << 20, SAFE_KEY_BYTES = 16, RANDOM_NAME_BYTES = 32 };

/* A seal begins as its key's hash does, so that only a few keys need be tried. */
enum { SEAL_HINT_DIGITS = 3 };

#define BLANKS " \t"
#define SIGNER_MARK "jwt:"

static struct key_list in_force;

/* Quotes or a separator were surely not meant as a part of the key. */
static bool is_key(const char *word)
{
    for (const char *at = word; *at; at++)
        if (!isascii(*at) || !isgraph(*at) || strchr("\"'", *at))
            return false;
    return !strchr(",:;", word[strlen(word) - 1]);
}

/* Otherwise the tenant's name would be a working key, and the secret would be shown as a tenant. */
static bool are_swapped(const char *key, const char *tenant)
{
    return strlen(key) < SAFE_KEY_BYTES && strlen(tenant) >= RANDOM_NAME_BYTES &&
           strpbrk(tenant, "0123456789") && !strpbrk(tenant, ".:-");
}

/* Returns what is wrong with the line, or NULL. */
static const char *take_line(struct key_list *list, struct table *tenants, char *line,
                             size_t number)
{
    char *rest;
    const char *key = strtok_r(line, BLANKS, &rest);
    if (!key || *key == '#')
        return NULL;
    const char *tenant = strtok_r(NULL, BLANKS, &rest), *more = strtok_r(NULL, BLANKS, &rest);
    if (!tenant || *tenant == '#' || (more && *more != '#'))
        return "it must be a key and a tenant, with a space between them";
    if (!is_key(key))
        return "a key must be printable ASCII without quotes, and not end in , : or ;";
    if (!job_is_name(tenant))
        return "a tenant must be " JOB_NAME_RULE;
    if (are_swapped(key, tenant))
        return "the key comes first, and here the tenant looks like one";
    const char *earlier = table_get(tenants, key);
    if (earlier)
        return same(earlier, tenant) ? NULL : "an earlier line gives this key to another tenant";
    char *kept = arena_text(&list->arena, tenant);
    table_put(tenants, key, kept);
    list->keys =
        arena_extend(&list->arena, list->keys, list->count, &list->room, sizeof *list->keys);
    struct tenant_key *entry = &list->keys[list->count++];
    *entry = (struct tenant_key){
        .tenant = kept, .line = number, .is_short = strlen(key) < SAFE_KEY_BYTES};
    if (starts_with(key, SIGNER_MARK))
        entry->public_key = arena_text(&list->arena, key + strlen(SIGNER_MARK));
    else
        digest_bytes(key, strlen(key), entry->digest);
    return NULL;
}

int keys_parse(struct key_list *list, const char *data, size_t size, struct fault *fault)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_TABLE struct table tenants = {0};
    if (!encoding_decode(&text, data, size) || strlen(buffer_text(&text)) != text.size)
        return FAULT(fault, NULL, "it is not text");
    size_t number = 1;
    for (char *line = text.data, *next; line && *line; line = next, number++) {
        char *end = line + strcspn(line, "\r\n");
        next = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        const char *flaw = take_line(list, &tenants, line, number);
        if (flaw)
            return FAULT(fault, NULL, "line %zu: %s", number, flaw);
    }
    return 0;
}

static int read_signers(struct key_list *list, struct fault *fault)
{
    for (struct tenant_key *key = list->keys; key && key < list->keys + list->count; key++) {
        struct fault flaw;
        if (key->public_key && !(key->signer = jwt_key_read(key->public_key, &flaw)))
            return FAULT(fault, NULL, "line %zu: %s", key->line, flaw.message);
    }
    return 0;
}

static void release(struct key_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        jwt_key_free(list->keys[i].signer);
    arena_free(&list->arena);
}

static void warn_of_weakness(const char *file, const struct key_list *list)
{
    if (!list->count)
        LOG_WARNING("keys.none", "file", file);
    for (size_t i = 0; i < list->count; i++)
        if (list->keys[i].is_short)
            LOG_WARNING("keys.short", "file", file, "line", DECIMAL(list->keys[i].line));
}

int keys_load(int fd, const char *file, struct fault *fault)
{
    AUTO_BUFFER struct buffer content = {0};
    if (fd < 0 || io_read_all(fd, &content, MOST_FILE_BYTES) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read the keys in %s", file);
    struct key_list list = {0};
    struct fault flaw;
    if (keys_parse(&list, buffer_text(&content), content.size, &flaw) < 0 ||
        read_signers(&list, &flaw) < 0) {
        release(&list);
        return FAULT(fault, NULL, "%s: %s", file, flaw.message);
    }
    warn_of_weakness(file, &list);
    release(&in_force);
    in_force = list;
    return (int)list.count;
}

const char *keys_tenant(struct arena *arena, const char *key)
{
    char digest[DIGEST_SIZE];
    digest_bytes(key, strlen(key), digest);
    const char *tenant = NULL;
    for (size_t i = 0; i < in_force.count; i++)
        if (CRYPTO_memcmp(digest, in_force.keys[i].digest, DIGEST_SIZE) == 0)
            tenant = in_force.keys[i].tenant;
    return tenant ? arena_text(arena, tenant) : NULL;
}

static const char *seal_with(struct arena *arena, const char *digest, const char *text)
{
    unsigned char code[EVP_MAX_MD_SIZE];
    unsigned size;
    char hex[DIGEST_SIZE];
    if (!HMAC(EVP_sha256(), digest, DIGEST_SIZE - 1, (const unsigned char *)text, strlen(text),
              code, &size))
        abort();
    digest_to_hex(code, size, hex);
    return arena_printf(arena, "%.*s%s", SEAL_HINT_DIGITS, digest, hex);
}

const char *keys_seal(struct arena *arena, const char *key, const char *text)
{
    char digest[DIGEST_SIZE];
    digest_bytes(key, strlen(key), digest);
    return seal_with(arena, digest, text);
}

const char *keys_tenant_of_seal(struct arena *arena, const char *seal, const char *text)
{
    size_t size = strlen(seal);
    for (size_t i = 0; size == SEAL_HINT_DIGITS + DIGEST_SIZE - 1 && i < in_force.count; i++) {
        const struct tenant_key *key = &in_force.keys[i];
        if (!key->public_key && memcmp(seal, key->digest, SEAL_HINT_DIGITS) == 0 &&
            CRYPTO_memcmp(seal, seal_with(arena, key->digest, text), size) == 0)
            return arena_text(arena, key->tenant);
    }
    return NULL;
}

const char *keys_tenant_of_token(struct arena *arena, const struct jwt *token)
{
    for (size_t i = 0; i < in_force.count; i++)
        if (in_force.keys[i].signer && jwt_is_signed_by(token, in_force.keys[i].signer))
            return arena_text(arena, in_force.keys[i].tenant);
    return NULL;
}
