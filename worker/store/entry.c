#include "worker/store/entry.h"

#include "common/protocol/job.h"
#include "worker/store/manifest.h"

static void encode_state(struct value *map, const struct entry *entry)
{
    const struct conversation_state *state = &entry->state;
    value_set_str(map, "tenant", state->tenant);
    value_set_str(map, "manifest", state->manifest);
    value_set_int(map, "revision", state->revision);
    value_set_int(map, "oldest", state->oldest);
    value_set_int(map, "history_bytes", state->history_bytes);
    value_set_int(map, "journal_bytes", state->journal_bytes);
    value_set_bool(map, "disabled", state->disabled);
    value_set(map, "skills", state->skills);
    if (state->ttl_s)
        value_set_int(map, "ttl_s", state->ttl_s);
    /* The entry of an `end` outlasts the erasure that it orders. */
    value_set(map, "metadata", entry->chores.end ? NULL : state->metadata);
}

static bool decode_state(struct conversation_state *state, const struct value *map)
{
    *state = (struct conversation_state){
        .tenant = value_get_str(map, "tenant"),
        .manifest = value_get_str(map, "manifest"),
        .revision = value_get_int(map, "revision", -1),
        .oldest = value_get_int(map, "oldest", -1),
        .history_bytes = value_get_int(map, "history_bytes", 0),
        .journal_bytes = value_get_int(map, "journal_bytes", 0),
        .disabled = value_get_bool(map, "disabled", false),
        .skills = value_get(map, "skills"),
        .ttl_s = value_get_int(map, "ttl_s", 0),
        .metadata = value_get(map, "metadata"),
    };
    return manifest_is_amount(state->ttl_s) &&
           (!state->metadata || value_is(state->metadata, VALUE_MAP)) &&
           manifest_is_amount(state->revision) && state->oldest >= 1 &&
           state->oldest <= max_of(state->revision, 1) &&
           (state->revision == 0) == (state->manifest == NULL) &&
           manifest_is_amount(state->history_bytes) && manifest_is_amount(state->journal_bytes) &&
           (!state->tenant || job_is_name(state->tenant));
}

static void encode_purge(struct value *map, const struct purge_chore *purge)
{
    value_set(map, "paths", purge->paths);
    value_set_bool(map, "uploads_only", purge->uploads_only);
    value_set(map, "hashes", purge->hashes);
    value_set(map, "aliases", purge->aliases);
    struct value *renamed = value_set_new(map, "renamed", VALUE_LIST);
    for (size_t i = 0; i < purge->renamed_count; i++) {
        struct value *record = value_push(renamed, value_new(map->arena, VALUE_MAP));
        value_set_str(record, "path", purge->renamed[i].path);
        value_set_int(record, "first", purge->renamed[i].first);
        value_set_int(record, "last", purge->renamed[i].last);
    }
    value_set_str(map, "room", purge->room);
}

static bool is_list_of_texts(const struct value *list)
{
    for (size_t i = 0; i < value_count(list); i++)
        if (!value_str(value_at(list, i)))
            return false;
    return value_is(list, VALUE_LIST);
}

/* Returns NULL if it is damaged. */
static const struct purge_chore *decode_purge(struct arena *arena, const struct value *map)
{
    const struct value *renamed = value_get(map, "renamed");
    struct purge_chore *purge = arena_alloc(arena, sizeof *purge);
    *purge = (struct purge_chore){
        .paths = value_get(map, "paths"),
        .uploads_only = value_get_bool(map, "uploads_only", false),
        .hashes = value_get(map, "hashes"),
        .aliases = value_get(map, "aliases"),
        .renamed = arena_alloc(arena, value_count(renamed) * sizeof *purge->renamed),
        .renamed_count = value_count(renamed),
        .room = value_get_str(map, "room"),
    };
    bool sound = is_list_of_texts(purge->paths) && is_list_of_texts(purge->hashes) &&
                 is_list_of_texts(purge->aliases);
    for (size_t i = 0; sound && i < purge->renamed_count; i++) {
        const struct value *record = value_at(renamed, i);
        purge->renamed[i] =
            (struct earlier_name){value_get_str(record, "path"), value_get_int(record, "first", 0),
                                  value_get_int(record, "last", 0)};
        sound = purge->renamed[i].path;
    }
    return sound ? purge : NULL;
}

static void encode_skill(struct value *map, const struct skill_chore *skill)
{
    value_set_str(map, "name", skill->name);
    value_set_str(map, "sha256", skill->sha256);
    value_set_str(map, "user", skill->user);
    value_set_str(map, "staged", skill->staged);
}

/* Returns NULL if it is damaged. */
static const struct skill_chore *decode_skill(struct arena *arena, const struct value *map)
{
    struct skill_chore *skill = arena_alloc(arena, sizeof *skill);
    *skill = (struct skill_chore){value_get_str(map, "name"), value_get_str(map, "sha256"),
                                  value_get_str(map, "user"), value_get_str(map, "staged")};
    return skill->name ? skill : NULL;
}

static void encode_chores(struct value *map, const struct chores *chores)
{
    if (chores->purge)
        encode_purge(value_set_new(map, "purge", VALUE_MAP), chores->purge);
    if (chores->skill)
        encode_skill(value_set_new(map, "skill", VALUE_MAP), chores->skill);
    if (chores->end)
        value_set_bool(map, "end", true);
    if (chores->collect)
        value_set_bool(map, "collect", true);
    if (chores->prune_from)
        value_set_int(map, "prune_from", chores->prune_from);
}

static bool decode_chores(struct chores *chores, struct arena *arena, const struct value *map)
{
    const struct value *purge = value_get(map, "purge"), *skill = value_get(map, "skill");
    *chores = (struct chores){
        .purge = purge ? decode_purge(arena, purge) : NULL,
        .skill = skill ? decode_skill(arena, skill) : NULL,
        .end = value_get_bool(map, "end", false),
        .collect = value_get_bool(map, "collect", false),
        .prune_from = value_get_int(map, "prune_from", 0),
    };
    return (!purge || chores->purge) && (!skill || chores->skill) && chores->prune_from >= 0;
}

struct value *entry_encode_job(struct arena *arena, const struct entry *entry)
{
    struct value *map = value_new(arena, VALUE_MAP);
    value_set_str(map, "id", entry->id);
    value_set_str(map, "op", entry->op);
    value_set_str(map, "fingerprint", entry->fingerprint);
    value_set_str(map, "sending", entry->sending);
    value_set_str(map, "explain", entry->explain);
    value_set_str(map, "user", entry->user);
    if (entry->is_private)
        value_set_bool(map, "private", true);
    value_set(map, "job", entry->job);
    value_set(map, "left_out", entry->left_out);
    value_set(map, "replay", entry->replay);
    value_set(map, "result", entry->result);
    value_set(map, "abridged", entry->abridged);
    return map;
}

struct value *entry_encode(struct arena *arena, const struct entry *entry)
{
    struct value *map = entry_encode_job(arena, entry);
    if (!entry->id && entry_has_chores(entry))
        encode_chores(value_set_new(map, "chores", VALUE_MAP), &entry->chores);
    encode_state(value_set_new(map, "state", VALUE_MAP), entry);
    if (entry->id)
        encode_chores(value_set_new(map, "chores", VALUE_MAP), &entry->chores);
    value_set_int(map, "entry", entry->number);
    value_set_int(map, "time", entry->time_ms);
    return map;
}

int entry_decode(struct entry *entry, const struct value *map)
{
    if (!value_is(map, VALUE_MAP))
        return -1;
    *entry = (struct entry){
        .number = value_get_int(map, "entry", 0),
        .time_ms = value_get_int(map, "time", 0),
        .op = value_get_str(map, "op"),
        .id = value_get_str(map, "id"),
        .fingerprint = value_get_str(map, "fingerprint"),
        .sending = value_get_str(map, "sending"),
        .explain = value_get_str(map, "explain"),
        .user = value_get_str(map, "user"),
        .is_private = value_get_bool(map, "private", false),
        .job = value_get(map, "job"),
        .left_out = value_get(map, "left_out"),
        .replay = value_get(map, "replay"),
        .result = value_get(map, "result"),
        .abridged = value_get(map, "abridged"),
        .stored = map,
    };
    bool sound = decode_state(&entry->state, value_get(map, "state")) &&
                 decode_chores(&entry->chores, map->arena, value_get(map, "chores"));
    return sound ? 0 : -1;
}

bool entry_has_chores(const struct entry *entry)
{
    const struct chores *chores = &entry->chores;
    return chores->purge || chores->skill || chores->end || chores->collect || chores->prune_from;
}
