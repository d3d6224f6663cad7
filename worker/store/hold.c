#include "worker/store/hold.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"

/* The rest of a hold's name is the number of the last entry that its run knows of, and a token. */
#define HOLD_PREFIX "hold-"

/* Pruning is committed before it begins, so one that has missed this hold shows in the journal. */
int hold_begin(struct hold *hold, const struct conversation *conversation, int64_t revision,
               struct fault *fault)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    hold->path = arena_printf(conversation->arena, "tmp/" HOLD_PREFIX "%" PRId64 "-%s",
                              conversation->head, token);
    if (mkdirat(conversation->dir, hold->path, 0700) < 0 ||
        (hold->dir = io_open_dir(conversation->dir, hold->path)) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot keep the workspace's files for the run");
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation now = CONVERSATION_CLOSED;
    if (conversation_peek(&now, &arena, conversation->store, conversation->name, fault) < 0)
        return -1;
    if (!same(now.life, conversation->life) || now.state.oldest > revision)
        return FAULT(fault, "storage", "revision %" PRId64 " went while the run was starting",
                     revision);
    return 0;
}

int hold_is_broken(const struct hold *hold, const struct conversation *conversation)
{
    int stands = hold->path ? io_exists(conversation->dir, hold->path) : 1;
    return stands < 0 ? -1 : !stands;
}

/* The sweep removes one that stays. */
void hold_release(struct hold *hold, const struct conversation *conversation)
{
    close_fd(&hold->dir);
    if (hold->path)
        io_remove_tree(conversation->dir, hold->path);
    *hold = HOLD_NONE;
}

/* A blob's name begins with the number of the entry that it was written for. */
static int fill(const struct conversation *conversation, const char *name,
                const struct manifest *manifest)
{
    int64_t last_entry = strtoll(name + strlen(HOLD_PREFIX), NULL, 10);
    for (size_t i = 0; i < manifest->released_count; i++) {
        const char *blob = manifest->released[i].blob;
        AUTO_FREE char *link = must_format("tmp/%s/%s", name, blob);
        if (strtoll(blob, NULL, 10) <= last_entry &&
            linkat(conversation->data, blob, conversation->dir, link, 0) < 0 && errno != ENOENT &&
            errno != EEXIST)
            return -1;
    }
    return 0;
}

int hold_rescue(const struct conversation *conversation, const struct manifest *manifest,
                struct fault *fault)
{
    const struct value *names = io_names(manifest->arena, conversation->dir, "tmp");
    int verdict = names ? 0 : -1;
    for (size_t i = 0; verdict == 0 && i < names->size; i++)
        if (starts_with(value_str(value_at(names, i)), HOLD_PREFIX))
            verdict = fill(conversation, value_str(value_at(names, i)), manifest);
    return verdict < 0 ? FAULT_ERRNO(fault, "storage", "cannot keep pruned files for a run") : 0;
}
