#include "worker/store/ending.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io.h"
#include "common/log.h"
#include "worker/store/journal.h"
#include "worker/store/store.h"

enum { IDS_KEPT_S = 24 * 3600 };

bool ending_is_due(const struct conversation *conversation)
{
    return value_get_bool(value_get(conversation->last, "chores"), "end", false);
}

/* data/ goes last, so its absence shows that the rest has gone. */
static int empty_life(int life)
{
    if (faccessat(life, "data", F_OK, 0) < 0 && errno == ENOENT)
        return 0;
    AUTO_DIR DIR *journal = io_open_listing(life, "journal");
    if (!journal)
        return -1;
    for (const struct dirent *item; (item = io_next(journal));)
        if (item->d_name[0] != '@' && io_remove_tree(dirfd(journal), item->d_name) < 0)
            return -1;
    if (fsync(dirfd(journal)) < 0 || io_remove_tree(life, "data") < 0)
        return -1;
    return fsync(life);
}

static int move_life(const struct conversation *conversation)
{
    struct arena *arena = conversation->arena;
    int store = conversation->store;
    const char *home = arena_printf(arena, "conversations/%s", conversation->name);
    const char *grave = arena_printf(arena, "ended/%s", conversation->name);
    const char *from = arena_printf(arena, "%s/%s", home, conversation->life);
    if (mkdirat(store, grave, 0700) < 0 && errno != EEXIST)
        return -1;
    if (renameat(store, from, store, arena_printf(arena, "%s/%s", grave, conversation->life)) < 0 &&
        (errno != ENOENT || faccessat(store, from, F_OK, 0) == 0))
        return -1;
    unlinkat(store, home, AT_REMOVEDIR);
    if (store_sync(store, grave) < 0 || store_sync(store, "ended") < 0)
        return -1;
    return store_sync(store, "conversations");
}

int ending_finish(struct conversation *conversation, struct fault *fault)
{
    int life = conversation->dir;
    if (journal_index_job(conversation, fault) < 0)
        return -1;
    bool kept = linkat(conversation->journal, DECIMAL(conversation->head), life, "end", 0) == 0 ||
                faccessat(life, "end", F_OK, 0) == 0;
    /* Without tmp/, a stale attempt cannot take an entry's number once that is free again. */
    if (!kept || io_remove_tree(life, "tmp") < 0 || move_life(conversation) < 0 ||
        empty_life(life) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot erase the conversation");
    return conversation_reopen(conversation, fault);
}

static DIR *open_ended(int store, const char *name)
{
    AUTO_CLOSE int all = io_open_dir(store, "ended");
    return all < 0 ? NULL : io_open_listing(all, name);
}

int ending_recall(const struct conversation *conversation, const char *id, struct value **end,
                  struct fault *fault)
{
    *end = NULL;
    AUTO_DIR DIR *lives = open_ended(conversation->store, conversation->name);
    if (!lives)
        return errno == ENOENT ? 0 : FAULT_ERRNO(fault, "storage", "cannot look for ended lives");
    const char *index = arena_printf(conversation->arena, "journal/@%s", id);
    for (const struct dirent *item; (item = io_next(lives));) {
        AUTO_CLOSE int life = io_open_dir(dirfd(lives), item->d_name);
        struct stat status;
        if (fstatat(life, index, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (empty_life(life) < 0 || !(*end = store_read(conversation->arena, life, "end")))
            return FAULT_ERRNO(fault, "storage", "cannot erase the conversation");
        break;
    }
    return 0;
}

int ending_tidy(int store, const char *name)
{
    AUTO_DIR DIR *lives = open_ended(store, name);
    for (const struct dirent *item; lives && (item = io_next(lives));) {
        AUTO_CLOSE int life = io_open_dir(dirfd(lives), item->d_name);
        struct stat status;
        if (life < 0 || empty_life(life) < 0 || fstat(life, &status) < 0 ||
            (wall_ms() / 1000 - status.st_mtime > IDS_KEPT_S &&
             io_remove_tree(dirfd(lives), item->d_name) < 0))
            return errno == ENOENT ? 0 : -1;
    }
    AUTO_FREE char *grave = must_format("ended/%s", name);
    unlinkat(store, grave, AT_REMOVEDIR);
    return 0;
}
