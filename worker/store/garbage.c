#include "worker/store/garbage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/protocol/path.h"
#include "worker/store/history.h"
#include "worker/store/store.h"

#define FLAG_EXTENSION "draft"

const char *garbage_flag(const struct conversation *conversation, struct fault *fault)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *path = arena_printf(conversation->arena, "tmp/%" PRId64 ".%s." FLAG_EXTENSION,
                                    conversation->head + 1, token);
    if (io_write_file(conversation->dir, path, "", 0, 0600) == 0)
        return path;
    fault_format_errno(fault, "storage", "cannot write to the store");
    return NULL;
}

/* The paths of the flags and staged entries, which are named for an entry; or NULL. */
static struct value *list_numbered(const struct conversation *conversation, struct fault *fault)
{
    struct arena *arena = conversation->arena;
    const struct value *names = io_names(arena, conversation->dir, "tmp");
    if (!names) {
        fault_format_errno(fault, "storage", "cannot list the conversation's temporary files");
        return NULL;
    }
    struct value *paths = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < names->size; i++)
        if (strchr(value_str(value_at(names, i)), '.'))
            value_push_str(paths, arena_printf(arena, "tmp/%s", value_str(value_at(names, i))));
    return paths;
}

int garbage_is_flagged(const struct conversation *conversation, const char *own, int64_t age_s,
                       struct fault *fault)
{
    if (!*conversation->life)
        return 0;
    const struct value *flags = list_numbered(conversation, fault);
    int found = flags ? 0 : -1;
    for (size_t i = 0; !found && i < flags->size; i++) {
        const char *flag = value_str(value_at(flags, i));
        if (same(path_extension(flag), FLAG_EXTENSION) && !same(flag, own))
            found = age_s ? io_is_older(conversation->dir, flag, age_s) : 1;
        if (found < 0)
            fault_format_errno(fault, "storage", "cannot examine %s", flag);
    }
    return found;
}

void garbage_spare(struct table *used, const char *name, const struct manifest *manifest)
{
    table_add(used, name);
    for (size_t i = 0; i < manifest->count; i++)
        if (!manifest->files[i]->folder)
            table_add(used, manifest->files[i]->blob);
    for (size_t i = 0; i < manifest->context_count; i++)
        table_add(used, manifest->contexts[i]->blob);
}

/*
 * A name begins with the number of the entry that it was written for. Later entries use only what
 * the newest revision here uses and names with a higher number, so a collector is safe however late
 * it runs.
 */
static bool is_decided(const struct conversation *conversation, const char *name)
{
    int64_t entry = strtoll(name, NULL, 10);
    return entry >= 1 && entry <= conversation->head;
}

int garbage_remove(const struct conversation *conversation, struct table *used, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    /* The newest counts as it is in memory: a later purge may have changed its file. */
    if (conversation->state.manifest)
        garbage_spare(used, conversation->state.manifest, &conversation->manifest);
    const struct value *scratch = list_numbered(conversation, fault);
    if (!scratch)
        return -1;
    const struct value *names = io_names(&arena, conversation->dir, "data");
    if (!names)
        return FAULT_ERRNO(fault, "storage", "cannot list the stored files");
    for (size_t i = 0; i < names->size; i++) {
        const char *name = value_str(value_at(names, i));
        if (is_decided(conversation, name) && !table_get(used, name) &&
            conversation_remove_data(conversation, name, fault) < 0)
            return -1;
    }
    for (size_t i = 0; i < scratch->size; i++) {
        const char *path = value_str(value_at(scratch, i));
        if (is_decided(conversation, path_name(path)) &&
            io_remove_tree(conversation->dir, path) < 0)
            return FAULT_ERRNO(fault, "storage", "cannot remove %s", path);
    }
    return 0;
}

static int spare_revision(void *used, int64_t revision, const char *name, struct manifest *manifest,
                          struct fault *fault)
{
    garbage_spare(used, name, manifest);
    return 0;
}

int garbage_collect(const struct conversation *conversation, struct fault *fault)
{
    AUTO_TABLE struct table used = {0};
    if (history_each(conversation, spare_revision, &used, fault) < 0)
        return -1;
    return garbage_remove(conversation, &used, fault);
}
