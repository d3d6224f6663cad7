#include "worker/store/sharing.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "worker/store/history.h"

/* The tables lead to the number of an inode's links that have not been seen in data/. */
struct sharing {
    struct table *by_inode, *by_name;
    struct table *hashes;
    int64_t count;
};

static int examine(struct sharing *sharing, const struct conversation *conversation,
                   struct arena *arena, const char *name)
{
    struct stat status;
    if (fstatat(conversation->data, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -1;
    if (status.st_nlink < 2 || !status.st_size)
        return 0;
    const char *inode = DECIMAL((int64_t)status.st_ino);
    int64_t *elsewhere = table_get(sharing->by_inode, inode);
    if (!elsewhere) {
        table_put(sharing->by_inode, inode, elsewhere = arena_alloc(arena, sizeof *elsewhere));
        *elsewhere = (int64_t)status.st_nlink;
        sharing->count++;
    }
    sharing->count -= --*elsewhere == 0;
    table_put(sharing->by_name, name, elsewhere);
    return 0;
}

static int count_in_revision(void *context, int64_t revision, const char *name,
                             struct manifest *manifest, struct fault *fault)
{
    struct sharing *sharing = context;
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        int64_t *elsewhere = file->folder ? NULL : table_get(sharing->by_name, file->blob);
        if (elsewhere && *elsewhere > 0 && table_get(sharing->hashes, file->sha256)) {
            *elsewhere = 0;
            sharing->count++;
        }
    }
    return 0;
}

int64_t sharing_count(const struct conversation *conversation, const struct value *hashes,
                      struct fault *fault)
{
    if (!*conversation->life)
        return 0;
    AUTO_ARENA struct arena arena = {0};
    AUTO_TABLE struct table by_inode = {0};
    AUTO_TABLE struct table by_name = {0};
    AUTO_TABLE struct table wanted = {0};
    struct sharing sharing = {&by_inode, &by_name, &wanted};
    const struct value *names = io_names(&arena, conversation->dir, "data");
    int verdict = names ? 0 : -1;
    for (size_t i = 0; verdict == 0 && i < names->size; i++)
        verdict = examine(&sharing, conversation, &arena, value_str(value_at(names, i)));
    if (verdict < 0)
        return FAULT_ERRNO(fault, "storage", "cannot tell which files have copies");
    if (!hashes || !sharing.count)
        return sharing.count;
    for (size_t i = 0; i < hashes->size; i++)
        table_add(&wanted, value_str(value_at(hashes, i)));
    sharing.count = 0;
    return history_each(conversation, count_in_revision, &sharing, fault) < 0 ? -1 : sharing.count;
}
