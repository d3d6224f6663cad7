#include "worker/store/purge.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io.h"
#include "common/log.h"
#include "common/path.h"
#include "common/table.h"
#include "common/text.h"
#include "worker/store/history.h"
#include "worker/store/store.h"

enum { BENCH_BYTES = 2 * 4096 };

/*
 * The chore is {paths, uploads_only, hashes, aliases, room}. `hashes` are the contents that die, so
 * that a file also goes from revisions in which it had another name; `aliases` are those names.
 */
struct purge {
    const struct conversation *conversation;
    struct value *chore;
    struct table hashes, surviving, aliases;
    int64_t versions, freed, largest_manifest;
    int bench; /* see open_bench */
};

static void purge_free(struct purge *purge)
{
    table_clear(&purge->hashes, NULL);
    table_clear(&purge->surviving, NULL);
    table_clear(&purge->aliases, NULL);
}

#define AUTO_PURGE __attribute__((cleanup(purge_free)))

static bool add_new(struct table *set, const char *text)
{
    if (table_get(set, text))
        return false;
    table_put(set, text, set);
    return true;
}

static bool is_beneath(const struct value *paths, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const char *composed = text_nfc(&arena, path);
    for (size_t i = 0; i < value_count(paths); i++)
        if (path_within(composed, value_str(value_at(paths, i))))
            return true;
    return false;
}

static bool is_named(const struct purge *purge, const struct file *file)
{
    return (file->uploaded || !value_get_bool(purge->chore, "uploads_only", false)) &&
           is_beneath(value_get(purge->chore, "paths"), file->path);
}

static bool is_dead(const struct purge *purge, const char *sha256)
{
    return sha256 && table_get(&purge->hashes, sha256);
}

typedef int visitor(struct purge *purge, int64_t revision, struct manifest *manifest,
                    struct fault *fault);

static int each_revision(struct purge *purge, visitor *visit, struct fault *fault)
{
    const struct state *state = &purge->conversation->state;
    for (int64_t revision = state->oldest; revision <= state->revision; revision++) {
        AUTO_ARENA struct arena arena = {0};
        struct manifest manifest;
        manifest_init(&manifest, &arena);
        if (history_load(purge->conversation, revision, &manifest, fault) < 0 ||
            visit(purge, revision, &manifest, fault) < 0)
            return -1;
    }
    return 0;
}

static int gather_hashes(struct purge *purge, int64_t revision, struct manifest *manifest,
                         struct fault *fault)
{
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        if (!is_named(purge, file))
            continue;
        purge->versions++;
        if (file->size && !table_get(&purge->surviving, file->sha256) &&
            add_new(&purge->hashes, file->sha256))
            value_push_str(value_get(purge->chore, "hashes"), file->sha256);
    }
    return 0;
}

/* Takes the purged files out of a manifest, and returns the bytes of history that this frees. */
static int64_t strip(struct purge *purge, struct manifest *manifest)
{
    int64_t before = manifest->own_bytes + history_released_bytes(manifest);
    for (size_t i = manifest->count; i-- > 0;) {
        const struct file *file = manifest->files[i];
        if (is_named(purge, file) || is_dead(purge, file->sha256))
            manifest_remove(manifest, file->path);
    }
    const struct value *released = manifest->released;
    manifest->released = value_new(manifest->arena, VALUE_LIST);
    for (size_t i = 0; i < released->size; i++)
        if (!is_dead(purge, value_get_str(value_at(released, i), "sha256")))
            value_push(manifest->released, value_at(released, i));
    return before - manifest->own_bytes - history_released_bytes(manifest);
}

static int gather_effects(struct purge *purge, int64_t revision, struct manifest *manifest,
                          struct fault *fault)
{
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        if (is_dead(purge, file->sha256) && add_new(&purge->aliases, file->path))
            value_push_str(value_get(purge->chore, "aliases"),
                           text_nfc(manifest->arena, file->path));
    }
    /* What the oldest revision released has been pruned, and is no longer counted. */
    if (revision == purge->conversation->state.oldest)
        manifest->released->size = 0;
    purge->largest_manifest = max_of(purge->largest_manifest, manifest->own_bytes);
    purge->freed += strip(purge, manifest);
    return 0;
}

/* Returns whether the entry had any of a purged file's text. */
static bool redact(const struct purge *purge, struct value *entry)
{
    static const char *const bodies[] = {"code", "old", "new"};
    struct value *job = value_get(entry, "job");
    const char *path = value_get_str(job, "path");
    bool spared = value_get_bool(purge->chore, "uploads_only", false) && value_get(job, "code");
    if (!path || spared ||
        (!is_beneath(value_get(purge->chore, "paths"), path) &&
         !is_beneath(value_get(purge->chore, "aliases"), path)))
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
static int count_journalled(struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    for (int64_t number = 1; !purge->versions && number <= conversation->head; number++) {
        AUTO_ARENA struct arena arena = {0};
        struct value *entry = store_read(&arena, conversation->journal, DECIMAL(number));
        if (!entry)
            return FAULT_ERRNO(fault, "storage", "cannot read the journal");
        purge->versions += redact(purge, entry);
    }
    return 0;
}

/* Rewriting a manifest takes room for a moment. On a full disk it is better to fail beforehand. */
static int reserve_room(struct purge *purge, struct draft *draft, struct fault *fault)
{
    struct arena *arena = draft->conversation->arena;
    size_t size = (size_t)(purge->largest_manifest + BENCH_BYTES);
    const char *name = draft_new_name(draft, ".room");
    value_set_str(purge->chore, "room", name);
    if (store_create(draft->conversation->data, name,
                     value_new_bin(arena, arena_alloc(arena, size), size)) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot reserve room to rewrite the history");
    return 0;
}

int64_t purge_plan(struct draft *draft, const struct value *paths, bool uploads_only,
                   struct fault *fault)
{
    struct arena *arena = draft->conversation->arena;
    AUTO_PURGE struct purge purge = {draft->conversation,
                                     value_set_new(draft->chores, "purge", VALUE_MAP)};
    struct value *composed = value_set_new(purge.chore, "paths", VALUE_LIST);
    for (size_t i = 0; i < paths->size; i++)
        value_push_str(composed, text_nfc(arena, value_str(value_at(paths, i))));
    value_set_bool(purge.chore, "uploads_only", uploads_only);
    value_set_new(purge.chore, "hashes", VALUE_LIST);
    value_set_new(purge.chore, "aliases", VALUE_LIST);
    for (size_t i = 0; i < draft->manifest.count; i++)
        if (!draft->manifest.files[i]->folder)
            add_new(&purge.surviving, draft->manifest.files[i]->sha256);
    if (each_revision(&purge, gather_hashes, fault) < 0 ||
        each_revision(&purge, gather_effects, fault) < 0 || count_journalled(&purge, fault) < 0 ||
        (purge.versions && reserve_room(&purge, draft, fault) < 0))
        return -1;
    draft->state.history_bytes -= purge.freed;
    return purge.versions;
}

static int rewrite_manifest(struct purge *purge, int64_t revision, struct manifest *manifest,
                            struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    if (strip(purge, manifest) == 0)
        return 0;
    const char *name = journal_manifest_name(conversation, revision, fault);
    if (!name)
        return -1;
    if (store_replace(purge->bench, conversation->data, name, manifest_encode(manifest)) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot rewrite the manifest %s", name);
    return 0;
}

static int redact_journal(const struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    for (int64_t number = 1; number < conversation->head; number++) {
        AUTO_ARENA struct arena arena = {0};
        const char *name = DECIMAL(number);
        struct value *entry = store_read(&arena, conversation->journal, name);
        if (!entry || (redact(purge, entry) &&
                       store_replace(purge->bench, conversation->journal, name, entry) < 0))
            return FAULT_ERRNO(fault, "storage", "cannot rewrite journal entry %s", name);
    }
    return 0;
}

/*
 * Rewrites are staged in a folder that is made before anything is read. Whoever completes the purge
 * removes it, so a stale attempt cannot put back what it read before a later purge.
 */
static int open_bench(const struct conversation *conversation, const char *bench)
{
    if (mkdirat(conversation->dir, bench, 0700) < 0 ||
        mkdirat(conversation->dir, arena_printf(conversation->arena, "%s/tmp", bench), 0700) < 0)
        return -1;
    return io_open_dir(conversation->dir, bench);
}

/*
 * A lost run's overlay still has links to the blobs in tmp/. If another attempt has completed the
 * purge, though, what is there belongs to later jobs.
 */
static int clear_scratch(const struct conversation *conversation)
{
    struct arena *arena = conversation->arena;
    const struct value *names = io_names(arena, conversation->dir, "tmp");
    size_t count = names && !journal_is_indexed(conversation) ? names->size : 0;
    for (size_t i = 0; i < count; i++)
        if (io_remove_tree(conversation->dir,
                           arena_printf(arena, "tmp/%s", value_str(value_at(names, i)))) < 0)
            return -1;
    return names ? 0 : -1;
}

static int rewrite_history(struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *path = arena_printf(conversation->arena, "tmp/%s", token);
    AUTO_CLOSE int bench = open_bench(conversation, path);
    purge->bench = bench;
    if (bench < 0)
        fault_format_errno(fault, "storage", "cannot make a folder to rewrite the history in");
    bool done = bench >= 0 && each_revision(purge, rewrite_manifest, fault) == 0 &&
                redact_journal(purge, fault) == 0;
    io_remove_tree(conversation->dir, path);
    return done ? 0 : -1;
}

int purge_finish(const struct conversation *conversation, const struct value *chore,
                 struct fault *fault)
{
    AUTO_PURGE struct purge purge = {conversation, (struct value *)chore};
    const struct value *hashes = value_get(chore, "hashes");
    if (value_get_str(chore, "room"))
        unlinkat(conversation->data, value_get_str(chore, "room"), 0);
    for (size_t i = 0; i < value_count(hashes); i++)
        add_new(&purge.hashes, value_str(value_at(hashes, i)));
    if (rewrite_history(&purge, fault) < 0 || history_collect(conversation, fault) < 0)
        return -1;
    if (clear_scratch(conversation) < 0 || fsync(conversation->data) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot clear the conversation's temporary files");
    return 0;
}
