/* Memory that is released all at once, typically when a job or a message is done. Start from {0}.
 */
#pragma once

#include "common/base/buffer.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

#define AUTO_ARENA __attribute__((cleanup(arena_free)))

void *arena_alloc(struct arena *arena, size_t size); /* zeroed */
/* A copy followed by a NUL. */
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_text(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
/* Returns `items`, or a larger copy, with room for one more than `count`. */
void *arena_extend(struct arena *arena, void *items, size_t count, size_t *room, size_t item_size);
void arena_free(struct arena *arena);
