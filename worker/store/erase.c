#include "worker/store/erase.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "worker/store/journal.h"
#include "worker/store/store.h"
#include "worker/store/tenants.h"

enum { IDS_KEPT_S = 24 * 3600 };

bool erase_is_due(const struct conversation *conversation)
{
    return conversation->last.chores.end;
}

int erase_has_begun(const struct conversation *conversation, struct fault *fault)
{
    int begun = io_exists(conversation->dir, "end");
    return begun < 0 ? FAULT_ERRNO(fault, "storage", "cannot examine the conversation") : begun;
}

static const char *grave_of(struct arena *arena, const char *name)
{
    return arena_printf(arena, "ended/%s", name);
}

static int empty_but_for_ids(int life, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int folder = io_open_dir(life, name);
    const struct value *names = folder < 0 ? NULL : io_names(&arena, folder, ".");
    for (size_t i = 0; i < value_count(names); i++) {
        const char *item = value_str(value_at(names, i));
        if (item[0] != '@' && io_remove_tree(folder, item) < 0)
            return -1;
    }
    return names ? fsync(folder) : -1;
}

/*
 * The move is made durable first, so that a power cut cannot bring back half a life. data/ goes
 * after the last sync, so its absence shows that the rest has gone for good.
 */
static int empty_life(int store, int grave, const char *name)
{
    AUTO_CLOSE int life = io_open_dir(grave, name);
    int has_data = life < 0 ? -1 : io_exists(life, "data");
    if (has_data <= 0)
        return has_data;
    if (fsync(grave) < 0 || store_sync(store, "ended") < 0 ||
        store_sync(store, "conversations") < 0)
        return -1;
    if (empty_but_for_ids(life, "journal") < 0 || empty_but_for_ids(life, "data") < 0 ||
        fsync(life) < 0)
        return -1;
    return io_remove_tree(life, "data");
}

/* Sets *grave to the folder of a name's ended lives, or to -1, and lists them. NULL is an error. */
static struct value *list_lives(struct arena *arena, int store, const char *name, int *grave)
{
    AUTO_CLOSE int all = io_open_dir(store, "ended");
    *grave = all < 0 ? -1 : io_open_dir(all, name);
    if (*grave < 0)
        return all >= 0 && errno == ENOENT ? value_new(arena, VALUE_LIST) : NULL;
    return io_names(arena, *grave, ".");
}

/* All of them, because whoever ended an earlier one may have failed to. */
static int empty_lives(int store, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int grave = -1;
    const struct value *lives = list_lives(&arena, store, name, &grave);
    for (size_t i = 0; i < value_count(lives); i++)
        if (empty_life(store, grave, value_str(value_at(lives, i))) < 0 && errno != ENOENT)
            return -1;
    return lives ? 0 : -1;
}

static int move_life(const struct conversation *conversation)
{
    struct arena *arena = conversation->arena;
    int store = conversation->store;
    const char *home = arena_printf(arena, "conversations/%s", conversation->name);
    const char *grave = grave_of(arena, conversation->name);
    const char *from = arena_printf(arena, "%s/%s", home, conversation->life);
    if (io_make_dir(store, grave, 0700) < 0)
        return -1;
    if (renameat(store, from, store, arena_printf(arena, "%s/%s", grave, conversation->life)) < 0 &&
        (errno != ENOENT || io_exists(store, from)))
        return -1;
    /* An empty folder stands for no conversation, and the sweep removes one that stays. */
    unlinkat(store, home, AT_REMOVEDIR);
    return 0;
}

static int keep_last_entry(const struct conversation *conversation)
{
    if (linkat(conversation->journal, DECIMAL(conversation->head), conversation->dir, "end", 0) ==
        0)
        return 0;
    int error = errno, kept = io_exists(conversation->dir, "end");
    errno = error;
    return kept > 0 ? 0 : -1;
}

int erase_finish(struct conversation *conversation, struct fault *fault)
{
    if (journal_index_job(conversation, fault) < 0 || tenants_remove(conversation, fault) < 0)
        return -1;
    /* Without tmp/, a stale attempt cannot take an entry's number once that is free again. */
    if (keep_last_entry(conversation) < 0 || io_remove_tree(conversation->dir, "tmp") < 0 ||
        move_life(conversation) < 0 || empty_lives(conversation->store, conversation->name) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot erase the conversation");
    return conversation_reopen(conversation, fault);
}

int erase_leftovers(const struct conversation *conversation, struct fault *fault)
{
    if (empty_lives(conversation->store, conversation->name) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot erase the conversation");
    return 0;
}

int erase_recall(const struct conversation *conversation, const char *id, struct entry *end,
                 struct fault *fault)
{
    struct arena *arena = conversation->arena;
    AUTO_CLOSE int grave = -1;
    const struct value *lives = list_lives(arena, conversation->store, conversation->name, &grave);
    const struct value *stored = NULL;
    const char *life = NULL;
    int found = lives ? 0 : -1;
    for (size_t i = 0; !found && i < lives->size; i++) {
        life = value_str(value_at(lives, i));
        found = io_exists(grave, arena_printf(arena, "%s/journal/@%s", life, id));
    }
    if (found <= 0)
        return found < 0 ? FAULT_ERRNO(fault, "storage", "cannot search the ended lives") : 0;
    if (empty_lives(conversation->store, conversation->name) < 0 ||
        !(stored = store_read(arena, grave, arena_printf(arena, "%s/end", life))))
        return FAULT_ERRNO(fault, "storage", "cannot erase the conversation");
    if (entry_decode(end, stored) < 0)
        return FAULT(fault, "storage", "the entry that ended the conversation is damaged");
    return 1;
}

/* Removing journal/ makes the life look new, so its absence counts as being due. */
static int forget_if_due(struct arena *arena, int grave, const char *life)
{
    const char *journal = arena_printf(arena, "%s/journal", life);
    int has_ids = io_exists(grave, journal);
    int due = has_ids > 0 ? io_is_older(grave, life, IDS_KEPT_S) : has_ids < 0 ? -1 : 1;
    if (due <= 0)
        return due;
    return io_remove_tree(grave, journal) < 0 ? -1 : io_remove_tree(grave, life);
}

int erase_tidy(int store, const char *name, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int grave = -1;
    const struct value *lives =
        empty_lives(store, name) < 0 ? NULL : list_lives(&arena, store, name, &grave);
    int verdict = lives ? 0 : -1;
    for (size_t i = 0; verdict >= 0 && i < lives->size; i++) {
        const char *life = value_str(value_at(lives, i));
        verdict = forget_if_due(&arena, grave, life);
    }
    if (verdict < 0)
        return FAULT_ERRNO(fault, "storage", "cannot erase an ended conversation");
    unlinkat(store, grave_of(&arena, name), AT_REMOVEDIR);
    return 0;
}
