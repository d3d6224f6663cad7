#include "worker/store/history.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/io.h"
#include "common/table.h"
#include "worker/store/journal.h"

static int read_revision(const struct conversation *conversation, int64_t revision,
                         struct manifest *manifest, struct fault *fault)
{
    const char *name = journal_manifest_name(conversation, revision, fault);
    return name ? conversation_read_manifest(conversation, name, manifest, fault) : -1;
}

int history_load(const struct conversation *conversation, int64_t revision,
                 struct manifest *manifest, struct fault *fault)
{
    const struct state *state = &conversation->state;
    if (revision == 0)
        return 0;
    if (revision > state->revision)
        return FAULT(fault, "not_found", "there is no revision %" PRId64 "; the latest is %" PRId64,
                     revision, state->revision);
    if (revision < state->oldest)
        return FAULT(fault, "not_found",
                     "revision %" PRId64 " was pruned to stay within limits.workspace_mb; the "
                     "oldest that is kept is %" PRId64,
                     revision, state->oldest);
    return read_revision(conversation, revision, manifest, fault);
}

int64_t history_released_bytes(const struct manifest *manifest)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < value_count(manifest->released); i++)
        bytes += value_get_int(value_at(manifest->released, i), "size", 0);
    return bytes;
}

int history_plan(const struct conversation *conversation, struct state *next,
                 const struct manifest *newest, int64_t room, struct fault *fault)
{
    for (; next->history_bytes > room && next->oldest < next->revision; next->oldest++) {
        AUTO_ARENA struct arena arena = {0};
        struct manifest oldest, following;
        manifest_init(&oldest, &arena);
        manifest_init(&following, &arena);
        bool is_last = next->oldest + 1 == next->revision;
        if (read_revision(conversation, next->oldest, &oldest, fault) < 0 ||
            (!is_last && read_revision(conversation, next->oldest + 1, &following, fault) < 0))
            return -1;
        next->history_bytes -=
            oldest.own_bytes + history_released_bytes(is_last ? newest : &following);
    }
    if (next->oldest >= next->revision || next->history_bytes < 0)
        next->history_bytes = 0;
    return 0;
}

static int remove_data(const struct conversation *conversation, const char *name,
                       struct fault *fault)
{
    if (name && !strchr(name, '/') && unlinkat(conversation->data, name, 0) < 0 && errno != ENOENT)
        return FAULT_ERRNO(fault, "storage", "cannot remove %s from the store", name);
    return 0;
}

static int prune_one(const struct conversation *conversation, int64_t revision, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest following;
    manifest_init(&following, &arena);
    if (read_revision(conversation, revision + 1, &following, fault) < 0)
        return fault->error == ENOENT ? 0 : -1;
    for (size_t i = 0; i < value_count(following.released); i++) {
        const char *blob = value_get_str(value_at(following.released, i), "blob");
        if (remove_data(conversation, blob, fault) < 0)
            return -1;
    }
    return remove_data(conversation, journal_manifest_name(conversation, revision, fault), fault);
}

int history_prune(const struct conversation *conversation, int64_t from, struct fault *fault)
{
    for (int64_t revision = from; revision < conversation->state.oldest; revision++)
        if (prune_one(conversation, revision, fault) < 0)
            return -1;
    return 0;
}

static void mark(struct table *used, const char *name)
{
    if (name && !table_get(used, name))
        table_put(used, name, used);
}

static int mark_revision(const struct conversation *conversation, int64_t revision,
                         struct table *used, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    /* The newest comes from memory: a later purge may have changed its file since it was read. */
    if (revision == conversation->state.revision)
        manifest = conversation->manifest;
    else if (read_revision(conversation, revision, &manifest, fault) < 0)
        return -1;
    mark(used, journal_manifest_name(conversation, revision, fault));
    for (size_t i = 0; i < manifest.count; i++)
        mark(used, manifest.files[i]->blob);
    return 0;
}

/*
 * A name begins with the number of the entry that it was written for. Later entries use only what
 * the newest revision here uses and names with a higher number, so this is safe however late it
 * runs.
 */
static int remove_unmarked(const struct conversation *conversation, const struct table *used,
                           struct fault *fault)
{
    AUTO_DIR DIR *listing = io_open_listing(conversation->dir, "data");
    if (!listing)
        return FAULT_ERRNO(fault, "storage", "cannot list the stored files");
    for (const struct dirent *item; (item = io_next(listing));) {
        int64_t entry = strtoll(item->d_name, NULL, 10);
        if (entry >= 1 && entry <= conversation->head && !table_get(used, item->d_name) &&
            remove_data(conversation, item->d_name, fault) < 0)
            return -1;
    }
    return 0;
}

int history_collect(const struct conversation *conversation, struct fault *fault)
{
    const struct state *state = &conversation->state;
    struct table used = {0};
    int verdict = 0;
    for (int64_t revision = state->oldest; verdict == 0 && revision <= state->revision; revision++)
        verdict = mark_revision(conversation, revision, &used, fault);
    if (verdict == 0)
        verdict = remove_unmarked(conversation, &used, fault);
    table_clear(&used, NULL);
    return verdict;
}
