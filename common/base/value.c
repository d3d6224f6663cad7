#include "common/base/value.h"

#include <string.h>

struct value *value_new(struct arena *arena, enum value_type type)
{
    struct value *value = arena_alloc(arena, sizeof *value);
    value->type = type;
    if (type == VALUE_LIST || type == VALUE_MAP)
        value->arena = arena;
    return value;
}

struct value *value_new_bool(struct arena *arena, bool flag)
{
    struct value *value = value_new(arena, VALUE_BOOL);
    value->flag = flag;
    return value;
}

struct value *value_new_int(struct arena *arena, int64_t number)
{
    struct value *value = value_new(arena, VALUE_INT);
    value->number = number;
    return value;
}

struct value *value_new_str(struct arena *arena, const char *text)
{
    return value_new_strn(arena, text, strlen(text));
}

struct value *value_new_strn(struct arena *arena, const char *text, size_t size)
{
    struct value *value = value_new(arena, VALUE_STR);
    value->bytes = arena_copy(arena, text, size);
    value->size = size;
    return value;
}

struct value *value_new_bin(struct arena *arena, const void *data, size_t size)
{
    struct value *value = value_new(arena, VALUE_BIN);
    value->bytes = size ? data : "";
    value->size = size;
    return value;
}

static void put(struct value *container, size_t slot, struct value *item)
{
    container->items = arena_extend(container->arena, container->items, slot, &container->room,
                                    sizeof *container->items);
    container->items[slot] = item;
}

struct value *value_push(struct value *list, struct value *item)
{
    put(list, list->size++, item);
    return item;
}

void value_push_str(struct value *list, const char *text)
{
    value_push(list, value_new_str(list->arena, text));
}

void value_add_pair(struct value *map, struct value *key, struct value *item)
{
    put(map, map->size * 2, key);
    put(map, map->size * 2 + 1, item);
    map->size++;
}

/* The slot of the key's value. */
static struct value **find(const struct value *map, const char *key)
{
    if (!value_is(map, VALUE_MAP))
        return NULL;
    size_t size = strlen(key);
    for (size_t i = 0; i < map->size; i++) {
        const struct value *candidate = map->items[i * 2];
        if (candidate->type == VALUE_STR && candidate->size == size &&
            memcmp(candidate->bytes, key, size) == 0)
            return &map->items[i * 2 + 1];
    }
    return NULL;
}

struct value *value_set(struct value *map, const char *key, struct value *item)
{
    if (!item)
        return NULL;
    struct value **slot = find(map, key);
    if (slot)
        *slot = item;
    else
        value_add_pair(map, value_new_str(map->arena, key), item);
    return item;
}

void value_set_str(struct value *map, const char *key, const char *text)
{
    if (text)
        value_set(map, key, value_new_str(map->arena, text));
}

void value_set_int(struct value *map, const char *key, int64_t number)
{
    value_set(map, key, value_new_int(map->arena, number));
}

void value_set_bool(struct value *map, const char *key, bool flag)
{
    value_set(map, key, value_new_bool(map->arena, flag));
}

struct value *value_set_new(struct value *map, const char *key, enum value_type type)
{
    return value_set(map, key, value_new(map->arena, type));
}

void value_merge(struct value *map, const struct value *from)
{
    for (size_t i = 0; i < value_count(from); i++)
        if (value_key_at(from, i))
            value_set(map, value_key_at(from, i), value_at(from, i));
}

bool value_remove(struct value *map, const char *key)
{
    struct value **slot = find(map, key);
    if (!slot)
        return false;
    struct value **end = map->items + map->size-- * 2;
    memmove(slot - 1, slot + 1, (size_t)(end - (slot + 1)) * sizeof *slot);
    return true;
}

bool value_is(const struct value *value, enum value_type type)
{
    return value && value->type == type;
}

size_t value_count(const struct value *value)
{
    return value_is(value, VALUE_LIST) || value_is(value, VALUE_MAP) ? value->size : 0;
}

struct value *value_at(const struct value *value, size_t index)
{
    if (index >= value_count(value))
        return NULL;
    return value->items[value->type == VALUE_MAP ? index * 2 + 1 : index];
}

const char *value_key_at(const struct value *map, size_t index)
{
    return value_is(map, VALUE_MAP) && index < map->size ? value_str(map->items[index * 2]) : NULL;
}

struct value *value_get(const struct value *map, const char *key)
{
    struct value **slot = find(map, key);
    return slot && (*slot)->type != VALUE_NIL ? *slot : NULL;
}

const char *value_str(const struct value *value)
{
    return value_is(value, VALUE_STR) ? value->bytes : NULL;
}

int64_t value_int(const struct value *value, int64_t fallback)
{
    if (value_is(value, VALUE_INT))
        return value->number;
    parse_int(value_str(value), &fallback);
    return fallback;
}

const char *value_get_str(const struct value *map, const char *key)
{
    return value_str(value_get(map, key));
}

int64_t value_get_int(const struct value *map, const char *key, int64_t fallback)
{
    return value_int(value_get(map, key), fallback);
}

bool value_get_bool(const struct value *map, const char *key, bool fallback)
{
    const struct value *value = value_get(map, key);
    return value_is(value, VALUE_BOOL) ? value->flag : fallback;
}

struct value *value_pairs(struct arena *arena, const struct value *list)
{
    struct value *map = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i + 1 < value_count(list); i += 2)
        value_add_pair(map, value_at(list, i), value_at(list, i + 1));
    return map;
}
