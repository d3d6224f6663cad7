#include "ops/command/gateway/http/body_json.h"

#include <string.h>

#include "common/base/base64.h"
#include "common/base/json.h"
#include "common/protocol/wire.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

int64_t body_json_count(const char *text, size_t size, struct fault *fault)
{
    int64_t values = 1, depth = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < size; i++) {
        char byte = text[i];
        if (is_quoted || byte == '"') {
            is_quoted ^= byte == '"';
            i += byte == '\\';
            continue;
        }
        bool opens = byte == '[' || byte == '{';
        depth += opens - (byte == ']' || byte == '}');
        values += opens || byte == ',' || byte == ':';
        if (depth > WIRE_MAX_DEPTH)
            return FAULT(fault, "invalid_request", "the body is nested more than %d deep",
                         WIRE_MAX_DEPTH);
        if (values > WIRE_JOB_ITEMS)
            return FAULT(fault, "too_large", "the body has more than %d values", WIRE_JOB_ITEMS);
    }
    return values;
}

static struct value *decode_base64(struct arena *arena, const struct value *text)
{
    size_t size;
    const char *bytes = value_is(text, VALUE_STR)
                            ? base64_decode(arena, text->bytes, text->size, BASE64_STANDARD, &size)
                            : NULL;
    return bytes ? value_new_bin(arena, bytes, size) : NULL;
}

static bool restore_bins(struct arena *arena, struct value *parent)
{
    for (size_t i = 0; i < value_count(parent); i++) {
        struct value *item = value_at(parent, i);
        if (value_count(item) == 1 && same(value_key_at(item, 0), JSON_BIN_KEY)) {
            const struct value *bin = decode_base64(arena, value_at(item, 0));
            if (!bin)
                return false;
            *item = *bin;
        } else if (!restore_bins(arena, item)) {
            return false;
        }
    }
    return true;
}

struct value *body_json_decode(struct arena *arena, const char *text, size_t size,
                               struct fault *fault)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t start = size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    struct fault flaw;
    struct value *map = size ? json_decode_strictly(arena, text + start, size - start, &flaw)
                             : value_new(arena, VALUE_MAP);
    if (!map)
        fault_format(fault, "invalid_request", "the body is %s", flaw.message);
    else if (map->type != VALUE_MAP)
        fault_format(fault, "invalid_request", "the body must be a JSON object");
    else if (!restore_bins(arena, map))
        fault_format(fault, "invalid_request",
                     JSON_BIN_KEY " must be base64, padded with = and without line breaks");
    else
        return map;
    return NULL;
}
