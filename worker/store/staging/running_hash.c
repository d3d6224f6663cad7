#include "worker/store/staging/running_hash.h"

/* OpenSSL 3's own interface cannot give out the state of a hash, but that of 1.1 can. */
#define OPENSSL_API_COMPAT 10101

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE_DIGITS = 15, WORD_DIGITS = 8, BYTE_DIGITS = 2 };

static size_t rest_size(const struct running_hash *hash)
{
    return (size_t)(hash->size % RUNNING_HASH_BLOCK);
}

static SHA256_CTX resume(const struct running_hash *hash)
{
    SHA256_CTX context;
    uint64_t bits = ((uint64_t)hash->size - rest_size(hash)) * 8;
    SHA256_Init(&context);
    memcpy(context.h, hash->words, sizeof hash->words);
    context.Nl = (uint32_t)bits;
    context.Nh = (uint32_t)(bits >> 32);
    SHA256_Update(&context, hash->rest, rest_size(hash));
    return context;
}

struct running_hash running_hash_start(void)
{
    SHA256_CTX context;
    struct running_hash hash = {0};
    SHA256_Init(&context);
    memcpy(hash.words, context.h, sizeof hash.words);
    return hash;
}

void running_hash_add(struct running_hash *hash, const void *data, size_t size)
{
    SHA256_CTX context = resume(hash);
    SHA256_Update(&context, data, size);
    hash->size += (int64_t)size;
    memcpy(hash->words, context.h, sizeof hash->words);
    memcpy(hash->rest, context.data, rest_size(hash));
}

void running_hash_result(const struct running_hash *hash, char hex[DIGEST_SIZE])
{
    SHA256_CTX context = resume(hash);
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    SHA256_Final(bytes, &context);
    digest_to_hex(bytes, sizeof bytes, hex);
}

void running_hash_format(const struct running_hash *hash, struct buffer *out)
{
    char rest[RUNNING_HASH_BLOCK * BYTE_DIGITS + 1];
    buffer_printf(out, "%0*" PRIx64, SIZE_DIGITS, (uint64_t)hash->size);
    for (size_t i = 0; i < RUNNING_HASH_WORDS; i++)
        buffer_printf(out, "%0*" PRIx32, WORD_DIGITS, hash->words[i]);
    digest_to_hex(hash->rest, rest_size(hash), rest);
    buffer_add_text(out, rest);
}

static uint64_t take_number(const char **text, size_t digits)
{
    char part[SIZE_DIGITS + 1] = "";
    memcpy(part, *text, digits);
    *text += digits;
    return strtoull(part, NULL, 16);
}

bool running_hash_parse(struct running_hash *hash, const char *text)
{
    const size_t fixed = SIZE_DIGITS + RUNNING_HASH_WORDS * WORD_DIGITS;
    size_t length = strspn(text, "0123456789abcdef");
    if (text[length] || length < fixed)
        return false;
    hash->size = (int64_t)take_number(&text, SIZE_DIGITS);
    if (length != fixed + rest_size(hash) * BYTE_DIGITS)
        return false;
    for (size_t i = 0; i < RUNNING_HASH_WORDS; i++)
        hash->words[i] = (uint32_t)take_number(&text, WORD_DIGITS);
    for (size_t i = 0; i < rest_size(hash); i++)
        hash->rest[i] = (unsigned char)take_number(&text, BYTE_DIGITS);
    return true;
}
