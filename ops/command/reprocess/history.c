#include "ops/command/reprocess/history.h"

static struct history_entry decode_entry(const struct value *map)
{
    const struct value *replay = value_get(map, "replay");
    return (struct history_entry){
        .number = value_get_int(map, "entry", 0),
        .time_ms = value_get_int(map, "time", 0),
        .id = value_get_str(map, "id"),
        .user = value_get_str(map, "user"),
        .is_run = same(value_get_str(map, "op"), "run"),
        .job = value_get(map, "job"),
        .result = value_get(map, "result"),
        .left_out = value_str(value_at(value_get(map, "left_out"), 0)),
        .is_abridged = value_get(map, "abridged"),
        .cancelled = !replay || same(value_get_str(map, "status"), "cancelled"),
        .timezone = value_get_str(replay, "timezone"),
        .language = value_get(replay, "language"),
        .revision = value_get(replay, "revision"),
        .limits = value_get(replay, "limits"),
        .visible = value_get(replay, "visible"),
        .skills = value_get(replay, "skills"),
    };
}

struct history_page history_decode(struct arena *arena, const struct value *result)
{
    const struct value *entries = value_get(result, "history");
    struct history_page page = {
        .entries = arena_alloc(arena, value_count(entries) * sizeof *page.entries),
        .count = value_count(entries),
        .more = value_get_bool(result, "more", false),
        .runs_enabled = value_get_bool(result, "enabled", true),
        .oldest_revision = value_get_int(result, "oldest_revision", 0),
        .skills = value_get(result, "skills"),
    };
    for (size_t i = 0; i < page.count; i++)
        page.entries[i] = decode_entry(value_at(entries, i));
    return page;
}
