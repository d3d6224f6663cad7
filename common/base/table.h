/* A hash table from strings to pointers. Start from {0}. It copies keys and does not own items. */
#pragma once

#include "common/base/base.h"

struct table {
    struct table_slot *slots;
};

void *table_get(const struct table *table, const char *key);
/* The key must be new. */
void table_put(struct table *table, const char *key, void *item);
/* For a table that serves as a set. Returns whether the key is new. */
bool table_add(struct table *table, const char *key);
void table_remove(struct table *table, const char *key);
size_t table_count(const struct table *table);
/* In the order of insertion. `visit` may remove the item that it is given. */
void table_each(const struct table *table, void (*visit)(void *item, void *context), void *context);
/* `release` may be NULL. */
void table_clear(struct table *table, void (*release)(void *item));
void table_free(struct table *table);

#define AUTO_TABLE __attribute__((cleanup(table_free)))
