#include "worker/store/history.h"

#include <errno.h>
#include <inttypes.h>

#include "worker/store/hold.h"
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
    const struct conversation_state *state = &conversation->state;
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

int history_each(const struct conversation *conversation, history_visitor *visit, void *context,
                 struct fault *fault)
{
    const struct conversation_state *state = &conversation->state;
    for (int64_t revision = state->oldest; revision <= state->revision; revision++) {
        AUTO_ARENA struct arena arena = {0};
        struct manifest manifest;
        manifest_init(&manifest, &arena);
        const char *name = journal_manifest_name(conversation, revision, fault);
        if (!name || conversation_read_manifest(conversation, name, &manifest, fault) < 0 ||
            visit(context, revision, name, &manifest, fault) < 0)
            return -1;
    }
    return 0;
}

int history_plan(const struct conversation *conversation, struct conversation_state *next,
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
            oldest.own_bytes + manifest_released_bytes(is_last ? newest : &following);
    }
    if (next->oldest >= next->revision || next->history_bytes < 0)
        next->history_bytes = 0;
    return 0;
}

static int prune_one(const struct conversation *conversation, int64_t revision, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest following;
    manifest_init(&following, &arena);
    if (read_revision(conversation, revision + 1, &following, fault) < 0)
        return fault->error == ENOENT ? 0 : -1;
    if (hold_rescue(conversation, &following, fault) < 0)
        return -1;
    for (size_t i = 0; i < following.released_count; i++)
        if (conversation_remove_data(conversation, following.released[i].blob, fault) < 0)
            return -1;
    const char *name = journal_manifest_name(conversation, revision, fault);
    return name ? conversation_remove_data(conversation, name, fault) : -1;
}

int history_prune(const struct conversation *conversation, int64_t from, struct fault *fault)
{
    for (int64_t revision = from; revision < conversation->state.oldest; revision++)
        if (prune_one(conversation, revision, fault) < 0)
            return -1;
    return 0;
}
