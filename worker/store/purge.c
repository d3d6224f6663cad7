#include "worker/store/purge.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/protocol/wire.h"
#include "worker/store/garbage.h"
#include "worker/store/history.h"
#include "worker/store/journal.h"
#include "worker/store/manifest_format.h"
#include "worker/store/purge_match.h"
#include "worker/store/store.h"

/* One of the chore's earlier names, and the others with the same path. */
struct name_chain {
    const struct earlier_name *name;
    const struct name_chain *next;
};

struct purge {
    const struct conversation *conversation;
    struct purge_match *match;
    struct table *renamed; /* by path: a name_chain */
    struct table *used;    /* see garbage.h */
    int64_t revision;      /* the one being rewritten */
    int staging;           /* see rewrite_history */
};

static bool had_earlier_name(const struct purge *purge, const char *path)
{
    for (const struct name_chain *link = table_get(purge->renamed, path); link; link = link->next)
        if (purge->revision >= link->name->first && purge->revision <= link->name->last)
            return true;
    return false;
}

static bool is_purged(const struct file *file, void *context)
{
    struct purge *purge = context;
    return purge_match_name(purge->match, file->path, file->uploaded) ||
           purge_match_content(purge->match, file->sha256) || had_earlier_name(purge, file->path);
}

static int rewrite_manifest(void *context, int64_t revision, const char *name,
                            struct manifest *manifest, struct fault *fault)
{
    struct purge *purge = context;
    size_t files = manifest->count, releases = manifest->released_count;
    bool had_contexts = manifest->context_count;
    purge->revision = revision;
    manifest_set_contexts(manifest, NULL, 0);
    manifest_drop(manifest, is_purged, purge);
    manifest->released_count = 0;
    for (size_t i = 0; i < releases; i++)
        if (!purge_match_content(purge->match, manifest->released[i].sha256) &&
            !manifest_is_context_blob(manifest->released[i].blob))
            manifest->released[manifest->released_count++] = manifest->released[i];
    garbage_spare(purge->used, name, manifest);
    if (manifest->count == files && manifest->released_count == releases && !had_contexts)
        return 0;
    AUTO_BUFFER struct buffer bytes = {0};
    manifest_format_write(&bytes, manifest);
    if (store_replace(purge->staging, purge->conversation->data, name, &bytes) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot rewrite the manifest %s", name);
    return 0;
}

/* Any displayed thing may show the file. A run that had variables can no longer be repeated. */
static bool redact_run(struct entry *entry)
{
    bool had_variables =
        value_get(entry->replay, "variables") && value_remove(entry->job, "context");
    if (had_variables)
        value_push_str(entry->left_out, "context");
    bool had_results =
        value_count(value_get(entry->result, "results")) && value_remove(entry->result, "results");
    return had_variables || had_results;
}

static int redact_journal(const struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    for (int64_t number = 1; number < conversation->head; number++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer bytes = {0};
        struct entry entry;
        if (conversation_read_entry(conversation, &arena, number, &entry, fault) < 0)
            return -1;
        bool changed = redact_run(&entry);
        if (!purge_match_redact(purge->match, &entry) && !changed)
            continue;
        const char *name = DECIMAL(number);
        wire_encode(&bytes, entry.stored);
        if (store_replace(purge->staging, conversation->journal, name, &bytes) < 0)
            return FAULT_ERRNO(fault, "storage", "cannot rewrite journal entry %s", name);
    }
    return journal_make_durable(conversation, fault);
}

/*
 * A run's hold may have links to the blobs in tmp/. If another attempt has completed the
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
 * Rewrites are staged in a folder that is made before anything is read. Whoever
 * completes the purge removes it, so a stale attempt cannot put back what it read before a later
 * purge.
 */
static int rewrite_history(struct purge *purge, struct fault *fault)
{
    const struct conversation *conversation = purge->conversation;
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *path = arena_printf(conversation->arena, "tmp/%s", token);
    AUTO_CLOSE int staging =
        mkdirat(conversation->dir, path, 0700) < 0 ? -1 : io_open_dir(conversation->dir, path);
    purge->staging = staging;
    if (staging < 0)
        fault_format_errno(fault, "storage", "cannot make a folder to rewrite the history in");
    bool done = staging >= 0 && history_each(conversation, rewrite_manifest, purge, fault) == 0 &&
                redact_journal(purge, fault) == 0;
    io_remove_tree(conversation->dir, path);
    return done ? 0 : -1;
}

/*
 * NFS only renames a blob that an uncommitted run on this host is reading, and refuses to remove
 * the new name until that run has ended.
 */
static int clear_renamed_blobs(const struct conversation *conversation, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    const struct value *names = io_names(&arena, conversation->dir, "data");
    if (!names)
        return FAULT_ERRNO(fault, "storage", "cannot list the stored files");
    for (size_t i = 0; i < names->size; i++) {
        const char *name = value_str(value_at(names, i));
        if (starts_with(name, ".nfs") && conversation_remove_data(conversation, name, fault) < 0)
            return -1;
    }
    return 0;
}

static int sync_data(const struct conversation *conversation, struct fault *fault)
{
    if (fsync(conversation->data) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot make the erasure durable");
    return 0;
}

static void index_names(struct table *renamed, struct arena *arena, const struct purge_chore *chore)
{
    for (const struct earlier_name *name = chore->renamed;
         name && name < chore->renamed + chore->renamed_count; name++) {
        struct name_chain *link = arena_alloc(arena, sizeof *link);
        *link = (struct name_chain){name, table_get(renamed, name->path)};
        table_remove(renamed, name->path);
        table_put(renamed, name->path, link);
    }
}

int purge_finish(const struct conversation *conversation, const struct purge_chore *chore,
                 struct fault *fault)
{
    AUTO_PURGE_MATCH struct purge_match match = {0};
    AUTO_TABLE struct table renamed = {0};
    AUTO_TABLE struct table used = {0};
    struct purge purge = {conversation, &match, &renamed, &used};
    purge_match_load(&match, chore);
    index_names(&renamed, conversation->arena, chore);
    /* The manifests must have lost their blobs for good before those go. */
    if ((chore->room && conversation_remove_data(conversation, chore->room, fault) < 0) ||
        rewrite_history(&purge, fault) < 0 || sync_data(conversation, fault) < 0 ||
        garbage_remove(conversation, &used, fault) < 0 || clear_scratch(conversation, fault) < 0 ||
        clear_renamed_blobs(conversation, fault) < 0)
        return -1;
    return sync_data(conversation, fault);
}
