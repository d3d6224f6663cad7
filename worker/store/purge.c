#include "worker/store/purge.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/protocol/wire.h"
#include "worker/store/garbage.h"
#include "worker/store/history.h"
#include "worker/store/lineage.h"
#include "worker/store/manifest_format.h"
#include "worker/store/store.h"

enum { BENCH_BYTES = 2 * 4096 };

/*
 * The chore is {paths, uploads_only, hashes, renamed, aliases, room}. `hashes` are the contents
 * that die, under whatever name. `renamed` are {path, first, last}: the revisions in which a file
 * had an earlier name. `aliases` are all the names that those two cover.
 */
struct purge {
    const struct conversation *conversation;
    bool uploads_only;
    struct table paths, hashes, aliases;
    struct table renamed; /* by path: a list of the chore's records */
    struct table named;   /* by stored path: whether `paths` covers it, which is slow to work out */
    struct table used;    /* see garbage.h */
    int64_t revision;     /* the one being rewritten */
    int bench;            /* see rewrite_history */
};

static void purge_free(struct purge *purge)
{
    struct table *tables[] = {&purge->paths,   &purge->hashes, &purge->aliases,
                              &purge->renamed, &purge->named,  &purge->used};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i]);
}

#define AUTO_PURGE __attribute__((cleanup(purge_free)))

static void add_all(struct table *set, const struct value *texts)
{
    for (size_t i = 0; i < value_count(texts); i++)
        table_add(set, value_str(value_at(texts, i)));
}

/* Whether a set of paths in NFC has this one, or a folder above it. */
static bool covers(const struct table *paths, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    char *composed = text_nfc(&arena, path);
    for (char *end = strchr(composed, '\0'); end; end = strrchr(composed, '/')) {
        *end = '\0';
        if (table_get(paths, composed))
            return true;
    }
    return false;
}

static bool is_named(struct purge *purge, const char *path, bool uploaded)
{
    static bool answers[] = {false, true};
    if (purge->uploads_only && !uploaded)
        return false;
    bool *named = table_get(&purge->named, path);
    if (!named)
        table_put(&purge->named, path, named = &answers[covers(&purge->paths, path)]);
    return *named;
}

static bool is_dead(const struct purge *purge, const char *sha256)
{
    return sha256 && table_get(&purge->hashes, sha256);
}

/* Returns whether the entry had any of a purged file's text. */
static bool redact(const struct purge *purge, struct value *entry)
{
    static const char *const bodies[] = {"code", "old", "new"};
    struct value *job = value_get(entry, "job");
    const char *path = value_get_str(job, "path");
    bool spared = purge->uploads_only && value_get(job, "code");
    if (!path || spared || (!covers(&purge->paths, path) && !covers(&purge->aliases, path)))
        return false;
    bool changed = value_remove(value_get(entry, "result"), "diff");
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        if (value_remove(job, bodies[i])) {
            value_push_str(value_get(entry, "left_out"), bodies[i]);
            changed = true;
        }
    }
    return changed;
}

/* The journal outlasts pruning, so it can hold the text of a file that no revision has. */
static int journal_has_text(const struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    for (int64_t number = 1; number <= conversation->head; number++) {
        AUTO_ARENA struct arena arena = {0};
        struct value *entry = store_read(&arena, conversation->journal, DECIMAL(number));
        if (!entry)
            return FAULT_ERRNO(fault, "storage", "cannot read the journal");
        if (redact(purge, entry))
            return 1;
    }
    return 0;
}

/* Bytes that the workspace still holds under another name cannot die. */
static void list_hashes(struct purge *purge, const struct lineage *lineage,
                        const struct manifest *workspace, struct value *hashes,
                        struct value *copies)
{
    AUTO_TABLE struct table surviving = {0};
    AUTO_TABLE struct table chosen = {0};
    for (size_t i = 0; i < workspace->count; i++)
        if (!workspace->files[i]->folder)
            table_add(&surviving, workspace->files[i]->sha256);
    for (size_t i = 0; i < lineage->count; i++) {
        const struct version *version = lineage->versions[i];
        if (version->chosen && version->size && table_add(&chosen, version->sha256) &&
            !table_get(&surviving, version->sha256))
            value_push_str(hashes, version->sha256);
    }
    add_all(&purge->hashes, hashes);
    for (size_t i = 0; i < workspace->count; i++)
        if (!workspace->files[i]->folder && table_get(&chosen, workspace->files[i]->sha256))
            value_push_str(copies, workspace->files[i]->path);
}

static bool goes(const struct purge *purge, const struct version *version)
{
    return version->chosen || is_dead(purge, version->sha256);
}

/* Newest first: what a name held before it held a purged version may be that file's past. */
static void list_suspects(const struct purge *purge, const struct lineage *lineage,
                          struct value *suspects)
{
    AUTO_TABLE struct table listed = {0};
    for (size_t i = lineage->count; i-- > 0;) {
        const struct version *version = lineage->versions[i];
        if (!version->suspect && !goes(purge, version))
            continue;
        if (version->earlier)
            version->earlier->suspect = true;
        if (!goes(purge, version) && version->size && table_add(&listed, version->path))
            value_push_str(suspects, version->path);
    }
}

/* Returns how many versions go from the kept revisions, and lowers the bytes of history. */
static int64_t list_versions(struct purge *purge, const struct lineage *lineage,
                             struct value *chore, int64_t *history_bytes)
{
    struct value *aliases = value_set_new(chore, "aliases", VALUE_LIST);
    struct value *renamed = value_set_new(chore, "renamed", VALUE_LIST);
    int64_t oldest = purge->conversation->state.oldest, count = 0;
    for (size_t i = 0; i < lineage->count; i++) {
        const struct version *version = lineage->versions[i];
        if (!goes(purge, version))
            continue;
        const char *composed = text_nfc(chore->arena, version->path);
        if (!table_get(&purge->paths, composed) && table_add(&purge->aliases, composed))
            value_push_str(aliases, composed);
        if (version->last < oldest)
            continue;
        count++;
        *history_bytes -= manifest_entry_bytes(version->path) *
                          (version->last - max_of(version->first, oldest) + 1);
        if (!is_dead(purge, version->sha256) &&
            !is_named(purge, version->path, version->uploaded)) {
            struct value *record = value_push(renamed, value_new(chore->arena, VALUE_MAP));
            value_set_str(record, "path", version->path);
            value_set_int(record, "first", version->first);
            value_set_int(record, "last", version->last);
        }
    }
    const struct value *hashes = value_get(chore, "hashes");
    for (size_t i = 0; i < hashes->size; i++) {
        const int64_t *bytes = table_get(&lineage->released, value_str(value_at(hashes, i)));
        *history_bytes -= bytes ? *bytes : 0;
    }
    return count;
}

/* Rewriting a manifest takes room for a moment. On a full disk it is better to fail beforehand. */
static int reserve_room(struct draft *draft, struct value *chore, int64_t bytes,
                        struct fault *fault)
{
    const char *name = draft_new_name(draft, ".room", fault);
    if (!name)
        return -1;
    value_set_str(chore, "room", name);
    AUTO_FREE char *zeros = must_alloc((size_t)bytes);
    if (store_create_bytes(draft->conversation->data, name, zeros, (size_t)bytes) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot reserve room to rewrite the history");
    return 0;
}

int64_t purge_plan(struct draft *draft, const struct purge_request *request,
                   struct purge_survivors *survivors, struct fault *fault)
{
    struct arena *arena = draft->conversation->arena;
    AUTO_PURGE struct purge purge = {draft->conversation, request->uploads_only};
    AUTO_LINEAGE struct lineage lineage = {0};
    struct value *chore = value_set_new(draft->chores, "purge", VALUE_MAP);
    struct value *paths = value_set_new(chore, "paths", VALUE_LIST);
    for (size_t i = 0; i < request->paths->size; i++)
        value_push_str(paths, text_nfc(arena, value_str(value_at(request->paths, i))));
    add_all(&purge.paths, paths);
    value_set_bool(chore, "uploads_only", request->uploads_only);
    if (lineage_read(&lineage, draft->conversation, fault) < 0)
        return -1;
    for (size_t i = 0; i < lineage.count; i++) {
        struct version *version = lineage.versions[i];
        version->chosen = is_named(&purge, version->path, version->uploaded);
    }
    if (!request->uploads_only)
        lineage_trace(&lineage);
    *survivors =
        (struct purge_survivors){value_new(arena, VALUE_LIST), value_new(arena, VALUE_LIST)};
    list_hashes(&purge, &lineage, &draft->manifest, value_set_new(chore, "hashes", VALUE_LIST),
                survivors->copies);
    list_suspects(&purge, &lineage, survivors->suspects);
    int64_t versions = list_versions(&purge, &lineage, chore, &draft->state.history_bytes);
    if (!versions)
        versions = journal_has_text(&purge, fault);
    if (versions > 0 &&
        reserve_room(draft, chore, lineage.largest_manifest + BENCH_BYTES, fault) < 0)
        return -1;
    return versions;
}

static bool had_earlier_name(const struct purge *purge, const char *path)
{
    const struct value *records = table_get(&purge->renamed, path);
    for (size_t i = 0; i < value_count(records); i++)
        if (purge->revision >= value_get_int(value_at(records, i), "first", 0) &&
            purge->revision <= value_get_int(value_at(records, i), "last", 0))
            return true;
    return false;
}

static bool is_purged(const struct file *file, void *context)
{
    struct purge *purge = context;
    return is_named(purge, file->path, file->uploaded) || is_dead(purge, file->sha256) ||
           had_earlier_name(purge, file->path);
}

static int rewrite_manifest(void *context, int64_t revision, const char *name,
                            struct manifest *manifest, struct fault *fault)
{
    struct purge *purge = context;
    size_t files = manifest->count, releases = manifest->released_count;
    purge->revision = revision;
    manifest_drop(manifest, is_purged, purge);
    manifest->released_count = 0;
    for (size_t i = 0; i < releases; i++)
        if (!is_dead(purge, manifest->released[i].sha256))
            manifest->released[manifest->released_count++] = manifest->released[i];
    garbage_spare(&purge->used, name, manifest);
    if (manifest->count == files && manifest->released_count == releases)
        return 0;
    AUTO_BUFFER struct buffer bytes = {0};
    manifest_format_write(&bytes, manifest);
    if (store_replace(purge->bench, purge->conversation->data, name, &bytes) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot rewrite the manifest %s", name);
    return 0;
}

static int redact_journal(const struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    for (int64_t number = 1; number < conversation->head; number++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer bytes = {0};
        const char *name = DECIMAL(number);
        struct value *entry = store_read(&arena, conversation->journal, name);
        if (entry && !redact(purge, entry))
            continue;
        if (entry)
            wire_encode(&bytes, entry);
        if (!entry || store_replace(purge->bench, conversation->journal, name, &bytes) < 0)
            return FAULT_ERRNO(fault, "storage", "cannot rewrite journal entry %s", name);
    }
    return journal_make_durable(conversation, fault);
}

/*
 * A lost run's overlay still has links to the blobs in tmp/. If another attempt has completed the
 * purge, though, what is there belongs to later jobs.
 */
static int clear_scratch(const struct conversation *conversation, struct fault *fault)
{
    struct arena *arena = conversation->arena;
    const struct value *names = io_names(arena, conversation->dir, "tmp");
    int completed = names ? journal_is_indexed(conversation, fault) : 0;
    if (completed)
        return completed < 0 ? -1 : 0;
    bool cleared = names;
    for (size_t i = 0; cleared && i < names->size; i++)
        cleared = io_remove_tree(conversation->dir,
                                 arena_printf(arena, "tmp/%s", value_str(value_at(names, i)))) == 0;
    if (!cleared || store_sync(conversation->dir, "tmp") < 0)
        return FAULT_ERRNO(fault, "storage", "cannot clear the conversation's temporary files");
    return 0;
}

/*
 * Rewrites are staged in a folder, the bench, that is made before anything is read. Whoever
 * completes the purge removes it, so a stale attempt cannot put back what it read before a later
 * purge.
 */
static int rewrite_history(struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *path = arena_printf(conversation->arena, "tmp/%s", token);
    AUTO_CLOSE int bench =
        mkdirat(conversation->dir, path, 0700) < 0 ? -1 : io_open_dir(conversation->dir, path);
    purge->bench = bench;
    if (bench < 0)
        fault_format_errno(fault, "storage", "cannot make a folder to rewrite the history in");
    bool done = bench >= 0 && history_each(conversation, rewrite_manifest, purge, fault) == 0 &&
                redact_journal(purge, fault) == 0;
    io_remove_tree(conversation->dir, path);
    return done ? 0 : -1;
}

static int sync_data(const struct conversation *conversation, struct fault *fault)
{
    if (fsync(conversation->data) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot make the erasure durable");
    return 0;
}

static void read_chore(struct purge *purge, const struct value *chore)
{
    purge->uploads_only = value_get_bool(chore, "uploads_only", false);
    add_all(&purge->paths, value_get(chore, "paths"));
    add_all(&purge->hashes, value_get(chore, "hashes"));
    add_all(&purge->aliases, value_get(chore, "aliases"));
    const struct value *renamed = value_get(chore, "renamed");
    for (size_t i = 0; i < value_count(renamed); i++) {
        const char *path = value_get_str(value_at(renamed, i), "path");
        struct value *records = table_get(&purge->renamed, path);
        if (!records)
            table_put(&purge->renamed, path, records = value_new(chore->arena, VALUE_LIST));
        value_push(records, value_at(renamed, i));
    }
}

int purge_finish(const struct conversation *conversation, const struct value *chore,
                 struct fault *fault)
{
    AUTO_PURGE struct purge purge = {conversation};
    read_chore(&purge, chore);
    const char *room = value_get_str(chore, "room");
    /* The manifests must have lost their blobs for good before those go. */
    if ((room && conversation_remove_data(conversation, room, fault) < 0) ||
        rewrite_history(&purge, fault) < 0 || sync_data(conversation, fault) < 0 ||
        garbage_remove(conversation, &purge.used, fault) < 0 ||
        clear_scratch(conversation, fault) < 0)
        return -1;
    return sync_data(conversation, fault);
}
