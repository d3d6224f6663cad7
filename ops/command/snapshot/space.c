#include "ops/command/snapshot/space.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/text.h"

const char *const space_states[] = {"ok", "low", "full", "error"};

#define GIGABYTE (INT64_C(1) << 30)

/* Both the share and the amount must be small, so that a large disk raises no false alarm. */
static const struct threshold {
    int64_t percent, bytes, inodes;
} thresholds[] = {
    [SPACE_LOW] = {10, 20 * GIGABYTE, 1000000},
    [SPACE_FULL] = {2, GIGABYTE, 10000},
};

static bool is_short(int64_t left, int64_t total, int64_t percent, int64_t amount)
{
    left = figure_or(left, 0);
    return figure_or(total, 0) > 0 && left < amount &&
           (double)left * 100 < (double)total * (double)percent;
}

static bool lacks_inodes(const struct store_space *store, const struct threshold *threshold)
{
    return is_short(store->free_inodes, store->total_inodes, threshold->percent, threshold->inodes);
}

static bool lacks_room(const struct store_space *store, const struct threshold *threshold)
{
    return lacks_inodes(store, threshold) ||
           is_short(store->free_bytes, store->total_bytes, threshold->percent, threshold->bytes);
}

static enum space_state state_of(const struct store_space *store)
{
    if (store->error)
        return SPACE_ERROR;
    if (lacks_room(store, &thresholds[SPACE_FULL]))
        return SPACE_FULL;
    return lacks_room(store, &thresholds[SPACE_LOW]) ? SPACE_LOW : SPACE_OK;
}

static int64_t figure_at(const struct value *report, const char *key)
{
    const struct value *figure = value_get(report, key);
    return value_is(figure, VALUE_INT) ? figure->number : FIGURE_UNKNOWN;
}

const struct store_space *space_decode(struct arena *arena, const struct value *report)
{
    const char *error = value_get_str(report, "error");
    if (!error && value_get_int(report, "total_bytes", 0) <= 0)
        return NULL;
    struct store_space *store = arena_alloc(arena, sizeof *store);
    *store = (struct store_space){
        .time_ms = figure_at(report, "time_ms"),
        .total_bytes = figure_at(report, "total_bytes"),
        .free_bytes = figure_at(report, "free_bytes"),
        .total_inodes = figure_at(report, "total_inodes"),
        .free_inodes = figure_at(report, "free_inodes"),
    };
    if (error) {
        AUTO_BUFFER struct buffer valid = {0};
        text_repair(&valid, error, strlen(error));
        store->error = arena_text(arena, buffer_text(&valid));
    }
    store->state = state_of(store);
    return store;
}

const struct store_space *space_worse(const struct store_space *first,
                                      const struct store_space *second)
{
    if (!first || !second)
        return first ? first : second;
    if (first->state != second->state)
        return second->state > first->state ? second : first;
    return figure_or(second->free_bytes, 0) < figure_or(first->free_bytes, 0) ? second : first;
}

static const char *size_text(struct arena *arena, int64_t bytes)
{
    return bytes >= GIGABYTE ? arena_printf(arena, "%.1f GB", (double)bytes / GIGABYTE)
                             : arena_printf(arena, "%.1f MB", (double)bytes / MB);
}

const char *space_describe(struct arena *arena, const struct store_space *store)
{
    if (!store || store->error)
        return store ? store->error : "not reported";
    const char *text =
        arena_printf(arena, "%s of %s", size_text(arena, figure_or(store->free_bytes, 0)),
                     size_text(arena, figure_or(store->total_bytes, 0)));
    if (!lacks_inodes(store, &thresholds[SPACE_LOW]))
        return arena_printf(arena, "%s free", text);
    return arena_printf(arena, "%" PRId64 " of %" PRId64 " inodes and %s free",
                        figure_or(store->free_inodes, 0), figure_or(store->total_inodes, 0), text);
}
