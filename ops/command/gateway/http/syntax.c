#include "ops/command/gateway/http/syntax.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

#define BLANKS " \t"

char *syntax_decode(struct arena *arena, const char *text, size_t size)
{
    char *decoded = arena_alloc(arena, size + 1);
    size_t used = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] != '%') {
            decoded[used++] = text[i];
            continue;
        }
        if (size - i < 3)
            return NULL;
        int high = OPENSSL_hexchar2int((unsigned char)text[++i]);
        int low = OPENSSL_hexchar2int((unsigned char)text[++i]);
        if (high < 0 || low < 0)
            return NULL;
        decoded[used++] = (char)(high << 4 | low);
    }
    return strlen(decoded) == used && text_is_valid(decoded, used) ? decoded : NULL;
}

void syntax_encode(struct buffer *out, const char *text, const char *kept)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (isascii(byte) && (isalnum(byte) || strchr(kept, byte)))
            buffer_add(out, text, 1);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

const char *syntax_match(const char *pattern, const char *path, struct value *parameters)
{
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return NULL;
            continue;
        }
        size_t name_size = strcspn(++pattern, ".}");
        bool takes_rest = pattern[name_size] == '.';
        size_t size = takes_rest ? strlen(path) : strcspn(path, "/");
        if (!size && !takes_rest)
            return NULL;
        value_set(parameters, arena_copy(parameters->arena, pattern, name_size),
                  value_new_strn(parameters->arena, path, size));
        path += size;
        pattern = strchr(pattern, '}') + 1;
    }
    return path;
}

/* -1 if there are no digits. One that is too large is INT64_MAX. */
static int64_t take_number(const char **text)
{
    if (!isdigit((unsigned char)**text))
        return -1;
    char *end;
    int64_t number = strtoll(*text, &end, 10);
    *text = end;
    return number;
}

struct byte_range syntax_range(const char *header, int64_t size)
{
    static const char unit[] = "bytes=";
    const struct byte_range whole = {RANGE_WHOLE, 0, size};
    if (!header || strncasecmp(header, unit, strlen(unit)) != 0)
        return whole;
    header += strlen(unit);
    int64_t first = take_number(&header);
    if (*header++ != '-')
        return whole;
    int64_t last = take_number(&header);
    if (*header || (first < 0 && last < 0) || (last >= 0 && last < first))
        return whole;
    int64_t offset = first < 0 ? max_of(0, size - last) : first;
    int64_t end = first < 0 || last < 0 || last >= size ? size : last + 1;
    if (offset >= size)
        return (struct byte_range){RANGE_UNSATISFIABLE};
    return (struct byte_range){RANGE_PART, offset, end - offset};
}

char *syntax_attachment(struct arena *arena, const char *name)
{
    AUTO_BUFFER struct buffer header = {0};
    buffer_add_text(&header, "attachment; filename=\"");
    for (const char *at = name; *at; at++) {
        bool is_plain = isascii(*at) && isprint(*at) && !strchr("\"\\%;/", *at);
        buffer_add(&header, is_plain ? at : "_", 1);
    }
    buffer_add_text(&header, "\"; filename*=UTF-8''");
    syntax_encode(&header, name, "-._~");
    return arena_text(arena, header.data);
}

/* Returns what follows the value, or NULL if a quote is left open. */
static const char *take_value(const char *text, struct buffer *value)
{
    if (*text != '"') {
        size_t size = strcspn(text, ";" BLANKS);
        buffer_add(value, text, size);
        return text + size;
    }
    for (text++; *text != '"'; text++) {
        if (!*text)
            return NULL;
        /* Browsers send other backslashes as they are. */
        text += *text == '\\' && (text[1] == '"' || text[1] == '\\');
        buffer_add(value, text, 1);
    }
    return text + 1;
}

char *syntax_header_parameter(struct arena *arena, const char *header, const char *name)
{
    for (const char *at = header; at && (at = strchr(at, ';'));) {
        const char *key = at + 1 + strspn(at + 1, BLANKS);
        size_t size = strcspn(key, "=;");
        at = key + size;
        if (*at != '=')
            continue;
        AUTO_BUFFER struct buffer value = {0};
        at = take_value(at + 1, &value);
        if (at && size == strlen(name) && strncasecmp(key, name, size) == 0)
            return arena_text(arena, buffer_text(&value));
    }
    return NULL;
}
