#include "worker/operations/long_lists.h"

#include "common/base/table.h"
#include "common/protocol/wire.h"
#include "worker/operations/task/changes.h"
#include "worker/store/history.h"

enum { KEPT_ITEMS = 100 };

/* The workspace around one job. */
struct revision_pair {
    const struct manifest *before, *after;
};

static struct value *all_paths(const struct revision_pair *pair)
{
    return changes_list_paths(pair->before);
}

static struct value *all_changes(const struct revision_pair *pair)
{
    return changes_between(pair->before, pair->after);
}

static struct value *all_changes_omitted(const struct revision_pair *pair)
{
    struct value *changes = all_changes(pair);
    for (size_t i = 0; i < changes->size; i++)
        changes->items[i] = changes_describe_unannounced(changes->items[i]);
    return changes;
}

static const struct long_list {
    const char *name;
    bool is_in_replay;
    /* All that the list can have from the manifests, in the list's order. */
    struct value *(*candidates)(const struct revision_pair *pair);
} lists[] = {
    {"files", false, all_changes},
    {"omitted", false, all_changes_omitted},
    {"hidden", false, all_paths},
    {"visible", true, all_paths},
};

static struct value *holder_of(const struct entry *entry, const struct long_list *kind)
{
    return kind->is_in_replay ? entry->replay : entry->result;
}

static const char *path_of(const struct value *item)
{
    return value_is(item, VALUE_MAP) ? value_get_str(item, "path") : value_str(item);
}

static struct value *start_of(struct arena *arena, const struct value *list)
{
    struct value *start = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < KEPT_ITEMS && i < value_count(list); i++)
        value_push(start, value_at(list, i));
    return start;
}

/* How many candidates to pass over and to take, in turn, to get the rest of a list; or NULL. */
static struct value *find_spans(const struct value *list, const struct value *candidates)
{
    struct value *spans = value_new(list->arena, VALUE_LIST);
    size_t next = KEPT_ITEMS;
    int64_t length = 0;
    for (size_t i = 0; i < candidates->size && next < list->size; i++, length++) {
        bool is_taken = same(path_of(value_at(candidates, i)), path_of(value_at(list, next)));
        if (is_taken != spans->size % 2) {
            value_push(spans, value_new_int(spans->arena, length));
            length = 0;
        }
        next += is_taken;
    }
    value_push(spans, value_new_int(spans->arena, length));
    return next == list->size ? spans : NULL;
}

static void add_spans(struct value *list, const struct value *spans, const struct value *candidates)
{
    size_t next = 0;
    for (size_t i = 0; i < value_count(spans); i++)
        for (int64_t left = value_int(value_at(spans, i), 0); left > 0 && next < candidates->size;
             left--, next++)
            if (i % 2)
                value_push(list, value_at(candidates, next));
}

/* The deletions that are cut from `files` although a file that stays in it has their bytes. */
static struct value *find_moved(const struct value *files, const struct manifest *before)
{
    AUTO_TABLE struct table written = {0};
    struct value *moved = value_new(files->arena, VALUE_LIST);
    for (size_t i = 0; i < files->size && moved->size < KEPT_ITEMS; i++) {
        const char *path = path_of(value_at(files, i));
        const char *sha256 = value_get_str(value_at(files, i), "sha256");
        if (i < KEPT_ITEMS && sha256)
            table_add(&written, sha256);
        else if (i >= KEPT_ITEMS && !sha256 &&
                 table_get(&written, manifest_get(before, path)->sha256))
            value_push_str(moved, path);
    }
    return moved;
}

void long_lists_abridge(struct entry *entry, int64_t revision, const struct manifest *before,
                        const struct manifest *after)
{
    struct arena *arena = entry->result->arena;
    for (const struct long_list *kind = lists; kind < lists + COUNT_OF(lists); kind++) {
        const struct value *list = value_get(holder_of(entry, kind), kind->name);
        if (value_count(list) <= KEPT_ITEMS)
            continue;
        AUTO_BUFFER struct buffer bytes = {0};
        char sha256[DIGEST_SIZE];
        wire_encode(&bytes, list);
        digest_bytes(bytes.data, bytes.size, sha256);
        entry->abridged = entry->abridged ? entry->abridged : value_new(arena, VALUE_MAP);
        struct value *note = value_set_new(entry->abridged, kind->name, VALUE_MAP);
        value_set_int(note, "count", (int64_t)list->size);
        value_set_str(note, "sha256", sha256);
        value_set_int(note, "before", revision);
        value_set(note, "spans",
                  find_spans(list, kind->candidates(&(struct revision_pair){before, after})));
        if (kind->candidates == all_changes)
            value_set(note, "moved", find_moved(list, before));
        value_set(holder_of(entry, kind), kind->name, start_of(arena, list));
    }
}

/* Returns 1 if the list is whole again, 0 if it cannot be, or -1. */
static int restore(struct entry *entry, const struct long_list *kind, const struct value *note,
                   const struct conversation *conversation, struct fault *fault)
{
    struct value *holder = holder_of(entry, kind);
    int64_t revision = value_get_int(note, "before", 0), oldest = conversation->state.oldest;
    bool needs_after = kind->candidates != all_paths;
    if (!value_get(note, "spans") || (revision ? revision : entry->state.revision) < oldest)
        return 0;
    AUTO_ARENA struct arena arena = {0};
    struct manifest before, after;
    manifest_init(&before, &arena);
    manifest_init(&after, &arena);
    if (history_load(conversation, revision, &before, fault) < 0 ||
        (needs_after && history_load(conversation, entry->state.revision, &after, fault) < 0))
        return conversation_is_damaged(fault) ? 0 : -1;
    struct value *list = start_of(&arena, value_get(holder, kind->name));
    add_spans(list, value_get(note, "spans"),
              kind->candidates(&(struct revision_pair){&before, &after}));
    AUTO_BUFFER struct buffer bytes = {0};
    char sha256[DIGEST_SIZE];
    wire_encode(&bytes, list);
    digest_bytes(bytes.data, bytes.size, sha256);
    if (!same(sha256, value_get_str(note, "sha256")))
        return 0;
    const char *lasting = arena_copy(holder->arena, bytes.data, bytes.size);
    return !!value_set(holder, kind->name, wire_decode_own(holder->arena, lasting, bytes.size));
}

struct value *long_lists_restore(struct entry *entry, const struct conversation *conversation,
                                 int64_t most, struct fault *fault)
{
    struct value *still_short = value_new(conversation->arena, VALUE_MAP);
    for (const struct long_list *kind = lists; kind < lists + COUNT_OF(lists); kind++) {
        const struct value *note = value_get(entry->abridged, kind->name);
        int64_t count = value_get_int(note, "count", 0);
        if (!note || !value_get(holder_of(entry, kind), kind->name))
            continue;
        int whole = count <= most ? restore(entry, kind, note, conversation, fault) : 0;
        if (whole < 0)
            return NULL;
        if (!whole)
            value_set_int(still_short, kind->name, count);
    }
    return still_short;
}
