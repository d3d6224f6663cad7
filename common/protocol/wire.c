#include "common/protocol/wire.h"

#include <math.h>
#include <msgpack.h>
#include <string.h>

enum { SALVAGE_TEXT = 2048, SALVAGE_FIELDS = 64 };

/*
 * msgpack-c allocates on a declared count and gives one error for every kind of excess, so a
 * message is first walked here, header by header, without allocating.
 */
struct header {
    enum { SCALAR, TEXT, LIST, MAP } shape;
    uint64_t children;
    const char *body;
    uint64_t body_size;
};

/* For the first bytes 0xc0 to 0xdf: the width of the length field, and bytes beyond that length. */
static const struct {
    unsigned char shape, width, fixed;
} formats[32] = {
    [0x04] = {TEXT, 1, 0},   [0x05] = {TEXT, 2, 0},   [0x06] = {TEXT, 4, 0},
    [0x07] = {SCALAR, 1, 1}, [0x08] = {SCALAR, 2, 1}, [0x09] = {SCALAR, 4, 1},
    [0x0a] = {SCALAR, 0, 4}, [0x0b] = {SCALAR, 0, 8}, [0x0c] = {SCALAR, 0, 1},
    [0x0d] = {SCALAR, 0, 2}, [0x0e] = {SCALAR, 0, 4}, [0x0f] = {SCALAR, 0, 8},
    [0x10] = {SCALAR, 0, 1}, [0x11] = {SCALAR, 0, 2}, [0x12] = {SCALAR, 0, 4},
    [0x13] = {SCALAR, 0, 8}, [0x14] = {SCALAR, 0, 2}, [0x15] = {SCALAR, 0, 3},
    [0x16] = {SCALAR, 0, 5}, [0x17] = {SCALAR, 0, 9}, [0x18] = {SCALAR, 0, 17},
    [0x19] = {TEXT, 1, 0},   [0x1a] = {TEXT, 2, 0},   [0x1b] = {TEXT, 4, 0},
    [0x1c] = {LIST, 2, 0},   [0x1d] = {LIST, 4, 0},   [0x1e] = {MAP, 2, 0},
    [0x1f] = {MAP, 4, 0},
};

/* Reads one header and steps over its body, but not over its children. */
static bool read_header(struct wire_reader *cursor, struct header *header)
{
    if (cursor->at == cursor->end || *cursor->at == 0xc1)
        return false;
    unsigned first = *cursor->at++;
    uint64_t length = 0;
    *header = (struct header){.shape = SCALAR};
    if (first >= 0x80 && first < 0xc0) {
        header->shape = first < 0x90 ? MAP : first < 0xa0 ? LIST : TEXT;
        length = first & (header->shape == TEXT ? 0x1f : 0x0f);
    } else if (first >= 0xc0 && first < 0xe0) {
        header->shape = formats[first - 0xc0].shape;
        if (cursor->end - cursor->at < formats[first - 0xc0].width)
            return false;
        for (int i = 0; i < formats[first - 0xc0].width; i++)
            length = length << 8 | *cursor->at++;
        length += formats[first - 0xc0].fixed;
    }
    if (header->shape == LIST || header->shape == MAP) {
        header->children = header->shape == MAP ? length * 2 : length;
        return true;
    }
    if (length > (uint64_t)(cursor->end - cursor->at))
        return false;
    header->body = (const char *)cursor->at;
    header->body_size = length;
    cursor->at += length;
    return true;
}

static int check_shape(const void *data, size_t size, size_t max_items, struct fault *fault)
{
    struct wire_reader cursor = {data, (const unsigned char *)data + size};
    uint64_t awaited[WIRE_MAX_DEPTH + 1] = {1};
    size_t items = 0;
    for (int depth = 0; depth >= 0;) {
        if (awaited[depth] == 0) {
            depth--;
            continue;
        }
        awaited[depth]--;
        struct header header;
        if (!read_header(&cursor, &header))
            return FAULT(fault, "invalid_job", "the message is cut short or is not msgpack");
        if (++items > max_items)
            return FAULT(fault, "invalid_job", "the message holds more than %zu values", max_items);
        if (header.children == 0)
            continue;
        if (depth == WIRE_MAX_DEPTH)
            return FAULT(fault, "invalid_job", "the message is nested deeper than %d levels",
                         WIRE_MAX_DEPTH);
        awaited[++depth] = header.children;
    }
    if (cursor.at != cursor.end)
        return FAULT(fault, "invalid_job", "%zu stray bytes follow the first msgpack value",
                     (size_t)(cursor.end - cursor.at));
    return 0;
}

static struct value *new_float(struct arena *arena, double real)
{
    struct value *value = value_new(arena, VALUE_FLOAT);
    value->real = real;
    return value;
}

static struct value *convert(struct arena *arena, const msgpack_object *object);

static struct value *convert_map(struct arena *arena, const msgpack_object_map *pairs)
{
    struct value *map = value_new(arena, VALUE_MAP);
    for (uint32_t i = 0; i < pairs->size; i++) {
        struct value *key = convert(arena, &pairs->ptr[i].key);
        if (key->type == VALUE_BIN)
            key = value_new_strn(arena, key->bytes, key->size);
        value_add_pair(map, key, convert(arena, &pairs->ptr[i].val));
    }
    return map;
}

static struct value *convert(struct arena *arena, const msgpack_object *object)
{
    switch (object->type) {
    case MSGPACK_OBJECT_NIL:
        return value_new(arena, VALUE_NIL);
    case MSGPACK_OBJECT_BOOLEAN:
        return value_new_bool(arena, object->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return value_new_int(arena, object->via.u64 > INT64_MAX ? INT64_MAX : object->via.i64);
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return value_new_int(arena, object->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return new_float(arena, object->via.f64);
    case MSGPACK_OBJECT_STR:
        return value_new_strn(arena, object->via.str.ptr, object->via.str.size);
    case MSGPACK_OBJECT_BIN:
        return value_new_bin(arena, object->via.bin.ptr, object->via.bin.size);
    case MSGPACK_OBJECT_ARRAY: {
        struct value *list = value_new(arena, VALUE_LIST);
        for (uint32_t i = 0; i < object->via.array.size; i++)
            value_push(list, convert(arena, &object->via.array.ptr[i]));
        return list;
    }
    case MSGPACK_OBJECT_MAP:
        return convert_map(arena, &object->via.map);
    default:
        return new_float(arena, NAN);
    }
}

struct value *wire_decode(struct arena *arena, const void *data, size_t size, size_t max_items,
                          struct fault *fault)
{
    if (check_shape(size ? data : "", size, max_items, fault) < 0)
        return NULL;
    struct value *value = NULL;
    size_t offset = 0;
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    if (msgpack_unpack_next(&unpacked, data, size, &offset) == MSGPACK_UNPACK_SUCCESS)
        value = convert(arena, &unpacked.data);
    else
        fault_format(fault, "invalid_job", "the message is not valid msgpack");
    msgpack_unpacked_destroy(&unpacked);
    return value;
}

struct value *wire_decode_own(struct arena *arena, const void *data, size_t size)
{
    struct fault ignored;
    return wire_decode(arena, data, size, size, &ignored);
}

static bool skip_values(struct wire_reader *cursor, uint64_t count)
{
    for (struct header header; count; count += header.children - 1)
        if (!read_header(cursor, &header))
            return false;
    return true;
}

static bool skip_value(struct wire_reader *cursor, struct header *header)
{
    return read_header(cursor, header) && skip_values(cursor, header->children);
}

static int64_t read_integer(unsigned first, const struct header *header)
{
    bool is_signed = first >= 0xd0;
    uint64_t bits = is_signed && *header->body & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < header->body_size; i++)
        bits = bits << 8 | (unsigned char)header->body[i];
    return !is_signed && bits > INT64_MAX ? INT64_MAX : (int64_t)bits;
}

bool wire_read(struct wire_reader *reader, struct value *value)
{
    const unsigned char *start = reader->at;
    struct header header;
    if (!read_header(reader, &header))
        return false;
    unsigned first = *start;
    if (header.shape == TEXT)
        *value = (struct value){VALUE_STR, header.body_size, .bytes = header.body};
    else if (header.shape == LIST)
        *value = (struct value){VALUE_LIST, header.children};
    else if (header.shape == MAP)
        *value = (struct value){VALUE_MAP, header.children / 2};
    else if (first < 0x80 || first >= 0xe0)
        *value = (struct value){VALUE_INT, .number = (int64_t)first - (first < 0x80 ? 0 : 0x100)};
    else if (first >= 0xcc && first <= 0xd3)
        *value = (struct value){VALUE_INT, .number = read_integer(first, &header)};
    else if (first == 0xc2 || first == 0xc3)
        *value = (struct value){VALUE_BOOL, .flag = first == 0xc3};
    else
        *value = (struct value){VALUE_NIL};
    return true;
}

bool wire_skip_items(struct wire_reader *reader, const struct value *value)
{
    return skip_values(reader, value->type == VALUE_MAP    ? value->size * 2
                               : value->type == VALUE_LIST ? value->size
                                                           : 0);
}

static bool is_short_text(const struct header *header)
{
    return header->shape == TEXT && header->body_size <= SALVAGE_TEXT;
}

struct value *wire_salvage(struct arena *arena, const void *data, size_t size)
{
    struct value *map = value_new(arena, VALUE_MAP);
    struct wire_reader cursor = {data, (const unsigned char *)data + size};
    struct header top, key, item;
    if (!read_header(&cursor, &top) || top.shape != MAP)
        return map;
    for (uint64_t i = 0; i < top.children / 2 && map->size < SALVAGE_FIELDS; i++) {
        if (!skip_value(&cursor, &key) || !skip_value(&cursor, &item))
            break;
        if (is_short_text(&key) && is_short_text(&item))
            value_add_pair(map, value_new_strn(arena, key.body, key.body_size),
                           value_new_strn(arena, item.body, item.body_size));
    }
    return map;
}

static int append(void *buffer, const char *data, size_t size)
{
    buffer_add(buffer, data, size);
    return 0;
}

static void pack(msgpack_packer *packer, const struct value *value)
{
    size_t children = 0;
    switch (value->type) {
    case VALUE_NIL:
        msgpack_pack_nil(packer);
        break;
    case VALUE_BOOL:
        (value->flag ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case VALUE_INT:
        msgpack_pack_int64(packer, value->number);
        break;
    case VALUE_FLOAT:
        msgpack_pack_double(packer, value->real);
        break;
    case VALUE_STR:
        msgpack_pack_str_with_body(packer, value->bytes, value->size);
        break;
    case VALUE_BIN:
        msgpack_pack_bin_with_body(packer, value->bytes, value->size);
        break;
    case VALUE_LIST:
        msgpack_pack_array(packer, value->size);
        children = value->size;
        break;
    case VALUE_MAP:
        msgpack_pack_map(packer, value->size);
        children = value->size * 2;
        break;
    }
    for (size_t i = 0; i < children; i++)
        pack(packer, value->items[i]);
}

#define PACKER(out) (&(msgpack_packer){out, append})

void wire_encode(struct buffer *out, const struct value *value)
{
    pack(PACKER(out), value);
}

void wire_write_list(struct buffer *out, size_t size)
{
    msgpack_pack_array(PACKER(out), size);
}

void wire_write_map(struct buffer *out, size_t size)
{
    msgpack_pack_map(PACKER(out), size);
}

void wire_write_str(struct buffer *out, const char *text)
{
    msgpack_pack_str_with_body(PACKER(out), text, strlen(text));
}

void wire_write_int(struct buffer *out, int64_t number)
{
    msgpack_pack_int64(PACKER(out), number);
}

void wire_write_bool(struct buffer *out, bool flag)
{
    (flag ? msgpack_pack_true : msgpack_pack_false)(PACKER(out));
}
