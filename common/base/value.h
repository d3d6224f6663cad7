/*
 * A tree of msgpack-shaped data: jobs, events, journal entries, Redis replies. Every value lives
 * in an arena. Readers accept NULL and a wrong type, and then answer NULL, 0 or the fallback.
 */
#pragma once

#include "common/base/arena.h"

enum value_type {
    VALUE_NIL,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_FLOAT,
    VALUE_STR,
    VALUE_BIN,
    VALUE_LIST,
    VALUE_MAP,
};

struct value {
    enum value_type type;
    size_t size; /* bytes of a str or bin, items of a list, pairs of a map */
    union {
        bool flag;
        int64_t number;
        double real;
        const char *bytes; /* a str is followed by a NUL; a bin need not be */
        struct {
            struct value **items; /* in a map, keys and values in turn */
            size_t room;
            struct arena *arena;
        };
    };
};

struct value *value_new(struct arena *arena, enum value_type type);
struct value *value_new_bool(struct arena *arena, bool flag);
struct value *value_new_int(struct arena *arena, int64_t number);
/* These copy their text. */
struct value *value_new_str(struct arena *arena, const char *text);
struct value *value_new_strn(struct arena *arena, const char *text, size_t size);
/* This borrows its data, which must outlive the value. */
struct value *value_new_bin(struct arena *arena, const void *data, size_t size);

/* Returns `item`. */
struct value *value_push(struct value *list, struct value *item);
void value_push_str(struct value *list, const char *text);
/* Adds a pair without looking for the key. */
void value_add_pair(struct value *map, struct value *key, struct value *item);
/* Adds or replaces, and returns `item`. A NULL item or text leaves the map as it is. */
struct value *value_set(struct value *map, const char *key, struct value *item);
void value_set_str(struct value *map, const char *key, const char *text);
void value_set_int(struct value *map, const char *key, int64_t number);
void value_set_bool(struct value *map, const char *key, bool flag);
/* Sets a new nil, list or map and returns it. */
struct value *value_set_new(struct value *map, const char *key, enum value_type type);
/* Sets every pair of `from` in `map`; the values are shared. */
void value_merge(struct value *map, const struct value *from);
bool value_remove(struct value *map, const char *key);

bool value_is(const struct value *value, enum value_type type);
/* The items of a list, or the pairs of a map. */
size_t value_count(const struct value *value);
/* An item of a list, or the value of a map's pair. */
struct value *value_at(const struct value *value, size_t index);
const char *value_key_at(const struct value *map, size_t index);
/* A nil reads as absent. */
struct value *value_get(const struct value *map, const char *key);

const char *value_str(const struct value *value);
/* Also reads a str of digits, which is how Redis sends most numbers. */
int64_t value_int(const struct value *value, int64_t fallback);
const char *value_get_str(const struct value *map, const char *key);
int64_t value_get_int(const struct value *map, const char *key, int64_t fallback);
bool value_get_bool(const struct value *map, const char *key, bool fallback);
/* Reads a list of keys and values in turn, such as a Redis hash or stream entry, as a map. */
struct value *value_pairs(struct arena *arena, const struct value *list);
