#include "worker/store/tenants.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"

/* No tenant's name begins with a dot. */
#define CHECKS "tenants/.checks"
#define CHECKED CHECKS "/done"
/*
 * An entry is an empty file, "NAME LIFE". With the life in it, a late remover cannot touch a later
 * conversation; and since a space sorts before all that a name can hold, entries sort as names do.
 */
#define SEPARATOR " "

enum { TRIES = 3 };

static const char *entry_of(const struct conversation *conversation, const char *tenant)
{
    return arena_printf(conversation->arena, "tenants/%s/%s" SEPARATOR "%s", tenant,
                        conversation->name, conversation->life);
}

/* A sweep may remove an empty folder just after it was made. */
static int create(int store, const char *path)
{
    for (int tries = 1; io_write_file(store, path, "", 0, 0600) < 0; tries++)
        if (errno != ENOENT || tries > TRIES || io_make_parents(store, path, 0700) < 0)
            return -1;
    return 0;
}

int tenants_add(const struct conversation *conversation, const char *tenant, struct fault *fault)
{
    if (create(conversation->store, entry_of(conversation, tenant)) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot list the conversation under its tenant");
    return 0;
}

int tenants_remove(const struct conversation *conversation, struct fault *fault)
{
    const char *tenant = conversation->state.tenant;
    if (tenant && io_remove_tree(conversation->store, entry_of(conversation, tenant)) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot take the conversation off its tenant's list");
    return 0;
}

/* Each folder on the way is opened, which on NFS shows what other hosts have added. */
static struct value *list_entries(struct arena *arena, int store, const char *tenant)
{
    AUTO_CLOSE int all = io_open_dir(store, "tenants");
    return all < 0 ? NULL : io_names(arena, all, tenant);
}

static struct value *names_in(struct arena *arena, const struct value *entries)
{
    struct value *names = value_new(arena, VALUE_LIST);
    const char *previous = NULL;
    for (size_t i = 0; i < entries->size; i++) {
        const char *entry = value_str(value_at(entries, i));
        struct value *name = value_new_strn(arena, entry, strcspn(entry, SEPARATOR));
        if (!same(name->bytes, previous))
            previous = value_push(names, name)->bytes;
    }
    return names;
}

struct value *tenants_candidates(struct arena *arena, int store, const char *tenant,
                                 struct fault *fault)
{
    bool trusted = tenant && io_exists(store, CHECKED) > 0;
    struct value *names =
        trusted ? list_entries(arena, store, tenant) : io_names(arena, store, "conversations");
    if (!names)
        fault_format_errno(fault, "storage", "cannot list the conversations");
    return names && trusted ? names_in(arena, names) : names;
}

int tenants_distrust(int store)
{
    int verdict = -1;
    /* Another node may be beginning or ending a check. */
    for (int tries = 0; verdict < 0 && tries < TRIES; tries++)
        verdict = io_remove_tree(store, CHECKS);
    return verdict;
}

int tenants_begin_check(int store, char token[TOKEN_SIZE])
{
    int trusted = io_exists(store, CHECKED);
    if (trusted)
        return trusted < 0 ? -1 : 0;
    if (!*token)
        digest_token(token);
    AUTO_FREE char *path = must_format(CHECKS "/%s", token);
    return create(store, path) < 0 ? -1 : 1;
}

int tenants_end_check(int store, const char *token)
{
    AUTO_FREE char *path = must_format(CHECKS "/%s", token);
    return renameat(store, path, store, CHECKED) < 0 && errno != ENOENT ? -1 : 0;
}

/* By opening it, because on NFS a mere look-up can be answered from a cache. */
static int is_alive(int store, const char *name, const char *life)
{
    AUTO_CLOSE int all = io_open_dir(store, "conversations");
    AUTO_CLOSE int home = all < 0 ? -1 : io_open_dir(all, name);
    if (home < 0)
        return all >= 0 && errno == ENOENT ? 0 : -1;
    return io_exists(home, life);
}

int tenants_tidy(int store, const char *tenant, struct fault *fault)
{
    if (tenant[0] == '.')
        return 0;
    AUTO_ARENA struct arena arena = {0};
    const char *folder = arena_printf(&arena, "tenants/%s", tenant);
    const struct value *entries = list_entries(&arena, store, tenant);
    int verdict = entries ? 0 : -1;
    for (size_t i = 0; verdict >= 0 && i < entries->size; i++) {
        const char *entry = value_str(value_at(entries, i));
        char *life = arena_text(&arena, entry), *name = strsep(&life, SEPARATOR);
        if ((verdict = life ? is_alive(store, name, life) : 0) == 0)
            verdict = io_remove_tree(store, arena_printf(&arena, "%s/%s", folder, entry));
    }
    if (verdict < 0)
        return FAULT_ERRNO(fault, "storage", "cannot tidy a tenant's list of conversations");
    unlinkat(store, folder, AT_REMOVEDIR);
    return 0;
}
