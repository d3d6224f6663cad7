#include "common/base/digest.h"

#include <bsd/stdlib.h>
#include <openssl/evp.h>

void digest_to_hex(const unsigned char *bytes, size_t size, char *hex)
{
    for (size_t i = 0; i < size; i++) {
        *hex++ = "0123456789abcdef"[bytes[i] >> 4];
        *hex++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *hex = '\0';
}

static struct digest *start(const EVP_MD *algorithm)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex(context, algorithm, NULL))
        abort();
    return (struct digest *)context;
}

static void finish(struct digest *digest, char *hex)
{
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_DigestFinal_ex((EVP_MD_CTX *)digest, bytes, &size);
    EVP_MD_CTX_free((EVP_MD_CTX *)digest);
    digest_to_hex(bytes, size, hex);
}

struct digest *digest_start(void)
{
    return start(EVP_sha256());
}

void digest_add(struct digest *digest, const void *data, size_t size)
{
    EVP_DigestUpdate((EVP_MD_CTX *)digest, data, size);
}

void digest_finish(struct digest *digest, char hex[DIGEST_SIZE])
{
    finish(digest, hex);
}

void digest_bytes(const void *data, size_t size, char hex[DIGEST_SIZE])
{
    struct digest *digest = digest_start();
    digest_add(digest, data, size);
    finish(digest, hex);
}

void digest_sha1(const void *data, size_t size, char hex[SHA1_SIZE])
{
    struct digest *digest = start(EVP_sha1());
    digest_add(digest, data, size);
    finish(digest, hex);
}

void digest_token(char hex[TOKEN_SIZE])
{
    unsigned char bytes[TOKEN_SIZE / 2];
    arc4random_buf(bytes, sizeof bytes);
    digest_to_hex(bytes, sizeof bytes, hex);
}
