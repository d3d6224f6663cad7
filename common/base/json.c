#include "common/base/json.h"

#include <jansson.h>
#include <math.h>
#include <openssl/evp.h>

#include "common/base/text.h"

static json_t *from_bytes(const struct value *value)
{
    AUTO_BUFFER struct buffer text = {0};
    if (value->type == VALUE_STR) {
        text_repair(&text, value->bytes, value->size);
    } else {
        unsigned char *out = (unsigned char *)buffer_reserve(&text, (value->size + 2) / 3 * 4);
        int size = EVP_EncodeBlock(out, (const unsigned char *)value->bytes, (int)value->size);
        buffer_grew(&text, (size_t)size);
    }
    return json_stringn(buffer_text(&text), text.size);
}

static json_t *from_value(const struct value *value, bool tags_bins)
{
    json_t *json;
    switch (value->type) {
    case VALUE_BOOL:
        return json_boolean(value->flag);
    case VALUE_INT:
        return json_integer(value->number);
    case VALUE_FLOAT:
        return isfinite(value->real) ? json_real(value->real) : json_null();
    case VALUE_STR:
        return from_bytes(value);
    case VALUE_BIN:
        return tags_bins ? json_pack("{so}", JSON_BIN_KEY, from_bytes(value)) : from_bytes(value);
    case VALUE_LIST:
        json = json_array();
        for (size_t i = 0; i < value->size; i++)
            json_array_append_new(json, from_value(value_at(value, i), tags_bins));
        return json;
    case VALUE_MAP:
        json = json_object();
        for (size_t i = 0; i < value->size; i++)
            json_object_set_new(json, value_key_at(value, i),
                                from_value(value_at(value, i), tags_bins));
        return json;
    default:
        return json_null();
    }
}

static int append(const char *data, size_t size, void *buffer)
{
    buffer_add(buffer, data, size);
    return 0;
}

static void dump(struct buffer *out, json_t *json)
{
    json_dump_callback(json, append, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(json);
}

void json_encode(struct buffer *out, const struct value *value)
{
    dump(out, from_value(value, false));
}

void json_encode_tagged(struct buffer *out, const struct value *value)
{
    dump(out, from_value(value, true));
}

static struct value *to_value(struct arena *arena, json_t *json)
{
    struct value *value;
    switch (json_typeof(json)) {
    case JSON_TRUE:
    case JSON_FALSE:
        return value_new_bool(arena, json_is_true(json));
    case JSON_INTEGER:
        return value_new_int(arena, json_integer_value(json));
    case JSON_REAL:
        value = value_new(arena, VALUE_FLOAT);
        value->real = json_real_value(json);
        return value;
    case JSON_STRING:
        return value_new_strn(arena, json_string_value(json), json_string_length(json));
    case JSON_ARRAY:
        value = value_new(arena, VALUE_LIST);
        for (size_t i = 0; i < json_array_size(json); i++)
            value_push(value, to_value(arena, json_array_get(json, i)));
        return value;
    case JSON_OBJECT:
        value = value_new(arena, VALUE_MAP);
        for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
            value_add_pair(value, value_new_str(arena, json_object_iter_key(at)),
                           to_value(arena, json_object_iter_value(at)));
        return value;
    default:
        return value_new(arena, VALUE_NIL);
    }
}

static struct value *load(struct arena *arena, const char *text, size_t size, size_t flags,
                          struct fault *fault)
{
    json_error_t error;
    json_t *json = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL | flags, &error);
    if (!json) {
        fault_format(fault, NULL, "not JSON: %s on line %d", error.text, error.line);
        return NULL;
    }
    struct value *value = to_value(arena, json);
    json_decref(json);
    return value;
}

struct value *json_decode(struct arena *arena, const char *text, size_t size, struct fault *fault)
{
    return load(arena, text, size, 0, fault);
}

struct value *json_decode_strictly(struct arena *arena, const char *text, size_t size,
                                   struct fault *fault)
{
    return load(arena, text, size, JSON_REJECT_DUPLICATES, fault);
}
