#include "worker/store/staging/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "worker/store/staging/staged.h"

/* A conversation's name and an upload's would not fit into one file name together. */
enum { NAME_DIGITS = 32 };
/* In the name of a folder that is being removed. No conversation's name has it. */
#define DROPPED_MARK '~'

static const char *tenant_path(struct arena *arena, const char *tenant)
{
    return arena_printf(arena, STAGING_FOLDER "/%s", tenant);
}

static const char *folder_name(const struct staging *staging, const char *upload)
{
    char hex[DIGEST_SIZE];
    digest_bytes(upload, strlen(upload), hex);
    return arena_printf(staging->arena, "%s %.*s", staging->conversation, NAME_DIGITS, hex);
}

const char *staging_path(const struct staging *staging, const char *upload)
{
    return arena_printf(staging->arena, "%s/%s", tenant_path(staging->arena, staging->tenant),
                        folder_name(staging, upload));
}

/* Sets *dir to the tenant's folder, or to -1 if it has none, and lists it. NULL is an error. */
static const struct value *list_uploads(struct arena *arena, int store, const char *tenant,
                                        int *dir)
{
    /* On NFS, opening the folder above is what shows a name that another host has added. */
    AUTO_CLOSE int all = io_open_dir(store, STAGING_FOLDER);
    *dir = all < 0 ? -1 : io_open_dir(all, tenant);
    if (*dir < 0)
        return errno == ENOENT ? value_new(arena, VALUE_LIST) : NULL;
    return io_names(arena, *dir, ".");
}

int staging_measure(const struct staging *staging, struct staging_usage *usage, struct fault *fault)
{
    AUTO_CLOSE int dir = -1;
    const struct value *names = list_uploads(staging->arena, staging->store, staging->tenant, &dir);
    if (!names)
        return FAULT_ERRNO(fault, "storage", "cannot list the tenant's staged uploads");
    *usage = (struct staging_usage){.uploads = (int64_t)names->size};
    for (size_t i = 0; i < names->size; i++) {
        struct checkpoint checkpoint;
        if (checkpoint_read(dir, value_str(value_at(names, i)), &checkpoint) < 0 &&
            errno != EBADMSG)
            return FAULT_ERRNO(fault, "storage", "cannot measure the tenant's staged uploads");
        usage->bytes += checkpoint_charge(&checkpoint);
    }
    return 0;
}

/*
 * It loses its name first, so that nobody takes half of it for an upload. Its files go before its
 * claims, which are what keeps a lost attempt from writing other bytes into them.
 */
static int remove_upload(struct arena *arena, int dir, const char *name)
{
    if (!strchr(name, DROPPED_MARK)) {
        char token[TOKEN_SIZE];
        digest_token(token);
        const char *dropped = arena_printf(arena, "%s%c%s", name, DROPPED_MARK, token);
        if (renameat(dir, name, dir, dropped) < 0)
            return -1;
        name = dropped;
    }
    if (io_remove_tree(dir, arena_printf(arena, "%s/" STAGED_FILES, name)) < 0)
        return -1;
    return io_remove_tree(dir, name);
}

/* One that cannot be judged counts as sealed, since it is of no use any more. */
static int is_sealed(int dir, const char *name)
{
    struct checkpoint checkpoint;
    if (strchr(name, DROPPED_MARK))
        return 1;
    if (checkpoint_read(dir, name, &checkpoint) < 0)
        return errno == EBADMSG ? 1 : -1;
    return checkpoint_is_claimed(dir, name, checkpoint.size, STAGED_SEAL);
}

/* Returns how many went. */
static int remove_matching(struct arena *arena, int dir, const struct value *names,
                           const char *prefix, bool only_sealed)
{
    int count = 0;
    for (size_t i = 0; i < names->size; i++) {
        const char *name = value_str(value_at(names, i));
        int goes = !starts_with(name, prefix) ? 0 : only_sealed ? is_sealed(dir, name) : 1;
        if (goes < 0 || (goes && remove_upload(arena, dir, name) < 0))
            return -1;
        count += goes;
    }
    return count;
}

int staging_drop(const struct staging *staging, const char *upload, struct fault *fault)
{
    AUTO_CLOSE int dir = -1;
    const struct value *names = list_uploads(staging->arena, staging->store, staging->tenant, &dir);
    if (!names ||
        remove_matching(staging->arena, dir, names, folder_name(staging, upload), false) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot remove the staged upload");
    return 0;
}

int staging_erase(const struct staging *staging, bool only_sealed, struct fault *fault)
{
    AUTO_CLOSE int dir = -1;
    const struct value *names = list_uploads(staging->arena, staging->store, staging->tenant, &dir);
    const char *prefix = arena_printf(staging->arena, "%s ", staging->conversation);
    int count = names ? remove_matching(staging->arena, dir, names, prefix, only_sealed) : -1;
    /* Also when nothing was found, since an earlier attempt may have got just this far. */
    if (count < 0 || (dir >= 0 && fsync(dir) < 0))
        return FAULT_ERRNO(fault, "storage", "cannot erase the staged uploads");
    return count;
}

int staging_collect(int store, const char *tenant, int64_t age_s, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int dir = -1;
    const struct value *names = list_uploads(&arena, store, tenant, &dir);
    int due = names ? 0 : -1;
    for (size_t i = 0; !due && i < names->size; i++) {
        const char *name = value_str(value_at(names, i));
        due = strchr(name, DROPPED_MARK) ? 1 : io_is_older(dir, name, age_s);
        if (due > 0 && remove_upload(&arena, dir, name) < 0)
            due = -1;
    }
    if (due < 0)
        return FAULT_ERRNO(fault, "storage", "cannot remove an abandoned upload");
    if (names->size == 0)
        unlinkat(store, tenant_path(&arena, tenant), AT_REMOVEDIR);
    return due;
}
