#include "common/base/base64.h"

#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

static void replace(char *text, size_t size, char old, char new)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == old)
            text[i] = new;
}

char *base64_encode(struct arena *arena, const void *bytes, size_t size,
                    enum base64_alphabet alphabet)
{
    char *text = arena_alloc(arena, (size + 2) / 3 * 4 + 1);
    size_t length = (size_t)EVP_EncodeBlock((unsigned char *)text, bytes, (int)size);
    if (alphabet == BASE64_URL_SAFE) {
        replace(text, length, '+', '-');
        replace(text, length, '/', '_');
        replace(text, length, '=', '\0');
    }
    return text;
}

const char *base64_decode(struct arena *arena, const char *text, size_t size,
                          enum base64_alphabet alphabet, size_t *decoded_size)
{
    if (size > INT_MAX / 2)
        return NULL;
    AUTO_ARENA struct arena scratch = {0};
    size_t length = (size + 3) / 4 * 4;
    char *standard = memset(arena_alloc(&scratch, length + 1), '=', length);
    memcpy(standard, text, size);
    if (alphabet == BASE64_URL_SAFE) {
        replace(standard, size, '-', '+');
        replace(standard, size, '_', '/');
    }
    char *bytes = arena_alloc(arena, length / 4 * 3 + 1);
    int count = EVP_DecodeBlock((unsigned char *)bytes, (unsigned char *)standard, (int)length);
    for (size_t at = length; at && standard[at - 1] == '=' && count >= 0; at--)
        count--;
    if (count < 0)
        return NULL;
    /* libcrypto overlooks white space, padding in the middle and stray bits at the end. */
    const char *again = base64_encode(&scratch, bytes, (size_t)count, alphabet);
    if (strlen(again) != size || memcmp(again, text, size) != 0)
        return NULL;
    *decoded_size = (size_t)count;
    return bytes;
}
