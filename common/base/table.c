#include "common/base/table.h"

#include <uthash.h>

struct table_slot {
    UT_hash_handle hh;
    void *item;
    char key[];
};

static struct table_slot *find(const struct table *table, const char *key)
{
    struct table_slot *slot;
    HASH_FIND_STR(table->slots, key, slot);
    return slot;
}

void *table_get(const struct table *table, const char *key)
{
    const struct table_slot *slot = find(table, key);
    return slot ? slot->item : NULL;
}

void table_put(struct table *table, const char *key, void *item)
{
    size_t size = strlen(key);
    struct table_slot *slot = must_alloc(sizeof *slot + size + 1);
    memcpy(slot->key, key, size + 1);
    slot->item = item;
    HASH_ADD_KEYPTR(hh, table->slots, slot->key, size, slot);
}

bool table_add(struct table *table, const char *key)
{
    if (find(table, key))
        return false;
    table_put(table, key, table);
    return true;
}

void table_remove(struct table *table, const char *key)
{
    struct table_slot *slot = find(table, key);
    if (slot) {
        HASH_DEL(table->slots, slot);
        free(slot);
    }
}

size_t table_count(const struct table *table)
{
    return HASH_COUNT(table->slots);
}

void table_each(const struct table *table, void (*visit)(void *item, void *context), void *context)
{
    for (struct table_slot *slot = table->slots, *next; slot; slot = next) {
        next = slot->hh.next;
        visit(slot->item, context);
    }
}

void table_clear(struct table *table, void (*release)(void *item))
{
    struct table_slot *slot = table->slots;
    HASH_CLEAR(hh, table->slots);
    while (slot) {
        struct table_slot *next = slot->hh.next;
        if (release)
            release(slot->item);
        free(slot);
        slot = next;
    }
}

void table_free(struct table *table)
{
    table_clear(table, NULL);
}
