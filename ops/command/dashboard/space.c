#include "ops/command/dashboard/space.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/text.h"

enum state { STATE_OK, STATE_LOW, STATE_FULL, STATE_ERROR };

const char *const space_states[] = {"ok", "low", "full", "error", NULL};

#define GIGABYTE (INT64_C(1) << 30)

/* Both the share and the amount must be small, so that a large disk raises no false alarm. */
static const struct threshold {
    int64_t percent, bytes, inodes;
} thresholds[] = {
    [STATE_LOW] = {10, 20 * GIGABYTE, 1000000},
    [STATE_FULL] = {2, GIGABYTE, 10000},
};

static bool is_short(const struct value *store, const char *free_key, const char *total_key,
                     int64_t percent, int64_t amount)
{
    int64_t left = value_get_int(store, free_key, 0), total = value_get_int(store, total_key, 0);
    return total > 0 && left < amount && (double)left * 100 < (double)total * (double)percent;
}

static bool lacks_inodes(const struct value *store, const struct threshold *threshold)
{
    return is_short(store, "free_inodes", "total_inodes", threshold->percent, threshold->inodes);
}

static bool lacks_room(const struct value *store, const struct threshold *threshold)
{
    return lacks_inodes(store, threshold) ||
           is_short(store, "free_bytes", "total_bytes", threshold->percent, threshold->bytes);
}

static enum state state_of(const struct value *store)
{
    if (value_get(store, "error"))
        return STATE_ERROR;
    if (lacks_room(store, &thresholds[STATE_FULL]))
        return STATE_FULL;
    return lacks_room(store, &thresholds[STATE_LOW]) ? STATE_LOW : STATE_OK;
}

/* Returns NULL for a report that says nothing. */
static struct value *judge(struct arena *arena, const struct value *report)
{
    static const char *const figures[] = {"time_ms", "total_bytes", "free_bytes", "total_inodes",
                                          "free_inodes"};
    const char *error = value_get_str(report, "error");
    if (!error && value_get_int(report, "total_bytes", 0) <= 0)
        return NULL;
    struct value *store = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        const struct value *figure = value_get(report, figures[i]);
        value_set(store, figures[i],
                  value_is(figure, VALUE_INT) ? value_new_int(arena, value_int(figure, 0))
                                              : value_new(arena, VALUE_NIL));
    }
    value_set_new(store, "error", VALUE_NIL);
    if (error) {
        AUTO_BUFFER struct buffer valid = {0};
        text_repair(&valid, error, strlen(error));
        value_set_str(store, "error", buffer_text(&valid));
    }
    value_set_str(store, "state", space_states[state_of(store)]);
    return store;
}

static bool is_worse(const struct value *store, const struct value *other)
{
    if (state_of(store) != state_of(other))
        return state_of(store) > state_of(other);
    return value_get_int(store, "free_bytes", 0) < value_get_int(other, "free_bytes", 0);
}

void space_add(struct value *snapshot)
{
    const struct value *nodes = value_get(snapshot, "nodes");
    struct value *none = value_new(snapshot->arena, VALUE_NIL), *worst = NULL;
    for (size_t i = 0; i < value_count(nodes); i++) {
        struct value *node = value_at(nodes, i);
        struct value *store = judge(snapshot->arena, value_get(node, "store"));
        value_set(node, "store", store ? store : none);
        if (store && (!worst || is_worse(store, worst)))
            worst = store;
    }
    value_set(snapshot, "store", worst ? worst : none);
}

static const char *size_text(struct arena *arena, int64_t bytes)
{
    return bytes >= GIGABYTE ? arena_printf(arena, "%.1f GB", (double)bytes / GIGABYTE)
                             : arena_printf(arena, "%.1f MB", (double)bytes / MB);
}

const char *space_describe(struct arena *arena, const struct value *store)
{
    if (!store || value_get(store, "error"))
        return store ? value_get_str(store, "error") : "not reported";
    const char *text =
        arena_printf(arena, "%s of %s", size_text(arena, value_get_int(store, "free_bytes", 0)),
                     size_text(arena, value_get_int(store, "total_bytes", 0)));
    if (!lacks_inodes(store, &thresholds[STATE_LOW]))
        return arena_printf(arena, "%s free", text);
    return arena_printf(arena, "%" PRId64 " of %" PRId64 " inodes and %s free",
                        value_get_int(store, "free_inodes", 0),
                        value_get_int(store, "total_inodes", 0), text);
}
