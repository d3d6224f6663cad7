#include "worker/store/conversation.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "worker/store/manifest_format.h"
#include "worker/store/store.h"

/* In time logarithmic in the answer. Returns -1 and sets errno. */
static int64_t count_entries(int journal)
{
    int64_t present = 0, absent = 0;
    while (!absent || absent - present > 1) {
        int64_t probe = absent ? present + (absent - present) / 2 : present * 4 + 1;
        int found = io_exists(journal, DECIMAL(probe));
        if (found < 0)
            return -1;
        *(found ? &present : &absent) = probe;
    }
    return present;
}

static int open_life(struct conversation *conversation, int folder, const char *life)
{
    strlcpy(conversation->life, life, sizeof conversation->life);
    conversation->dir = io_open_dir(folder, life);
    if (conversation->dir < 0 || (conversation->data = io_open_dir(conversation->dir, "data")) < 0)
        return -1;
    conversation->journal = io_open_dir(conversation->dir, "journal");
    return conversation->journal < 0 ? -1 : 0;
}

static int find_life(struct conversation *conversation)
{
    AUTO_CLOSE int all = io_open_dir(conversation->store, "conversations");
    if (all < 0)
        return -1;
    AUTO_DIR DIR *lives = io_open_listing(all, conversation->name);
    if (!lives)
        return errno == ENOENT ? 0 : -1;
    const struct dirent *life = io_next(lives);
    if (!life)
        return errno ? -1 : 0;
    return open_life(conversation, dirfd(lives), life->d_name);
}

int conversation_locate(struct conversation *conversation, struct arena *arena, int store,
                        const char *name, struct fault *fault)
{
    *conversation = CONVERSATION_CLOSED;
    conversation->arena = arena;
    conversation->store = store;
    conversation->name = name;
    conversation->state.oldest = 1;
    manifest_init(&conversation->manifest, arena);
    if (find_life(conversation) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot open the stored conversation");
    return 0;
}

int conversation_peek(struct conversation *conversation, struct arena *arena, int store,
                      const char *name, struct fault *fault)
{
    if (conversation_locate(conversation, arena, store, name, fault) < 0)
        return -1;
    if (*conversation->life && (conversation->head = count_entries(conversation->journal)) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot search the journal");
    if (conversation->head == 0)
        return 0;
    if (conversation_read_entry(conversation, arena, conversation->head, &conversation->last,
                                fault))
        return -1;
    conversation->state = conversation->last.state;
    return 0;
}

int conversation_open(struct conversation *conversation, struct arena *arena, int store,
                      const char *name, struct fault *fault)
{
    if (conversation_peek(conversation, arena, store, name, fault) < 0)
        return -1;
    const char *manifest = conversation->state.manifest;
    return manifest
               ? conversation_read_manifest(conversation, manifest, &conversation->manifest, fault)
               : 0;
}

int conversation_reopen(struct conversation *conversation, struct fault *fault)
{
    conversation_close(conversation);
    return conversation_open(conversation, conversation->arena, conversation->store,
                             conversation->name, fault);
}

bool conversation_is_damaged(const struct fault *fault)
{
    return !fault->error || fault->error == EBADMSG || fault->error == ENOENT ||
           fault->error == ENOTDIR;
}

void conversation_close(struct conversation *conversation)
{
    close_fd(&conversation->dir);
    close_fd(&conversation->data);
    close_fd(&conversation->journal);
}

static int build_life(struct conversation *conversation, const char *shell, const char *life)
{
    static const char *const folders[] = {"data", "journal", "tmp"};
    if (mkdirat(conversation->store, shell, 0700) < 0)
        return -1;
    AUTO_CLOSE int folder = io_open_dir(conversation->store, shell);
    if (folder < 0 || mkdirat(folder, life, 0700) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (mkdirat(folder, arena_printf(conversation->arena, "%s/%s", life, folders[i]), 0700) < 0)
            return -1;
    if (open_life(conversation, folder, life) < 0 || fsync(conversation->dir) < 0)
        return -1;
    return fsync(folder);
}

/* Renaming onto a folder works only while that is absent or empty, so one life wins. */
int conversation_begin(struct conversation *conversation, struct fault *fault)
{
    if (*conversation->life)
        return 0;
    char life[TOKEN_SIZE];
    digest_token(life);
    int store = conversation->store;
    const char *shell = arena_printf(conversation->arena, "tmp/%s", life);
    const char *place = arena_printf(conversation->arena, "conversations/%s", conversation->name);
    if (build_life(conversation, shell, life) == 0 && renameat(store, shell, store, place) == 0)
        return 0;
    fault_format_errno(fault, "storage", "cannot create the conversation in the store");
    conversation_close(conversation);
    conversation->life[0] = '\0';
    io_remove_tree(store, shell);
    return -1;
}

const char *conversation_next_mark(const struct conversation *conversation)
{
    return arena_printf(conversation->arena, "%s:%" PRId64, conversation->life,
                        conversation->head + 1);
}

int conversation_is_in_place(const struct conversation *conversation, struct fault *fault)
{
    AUTO_CONVERSATION struct conversation now = CONVERSATION_CLOSED;
    if (conversation_locate(&now, conversation->arena, conversation->store, conversation->name,
                            fault) < 0)
        return -1;
    return same(now.life, conversation->life);
}

int conversation_read_entry(const struct conversation *conversation, struct arena *arena,
                            int64_t number, struct entry *entry, struct fault *fault)
{
    const struct value *map = store_read(arena, conversation->journal, DECIMAL(number));
    if (!map)
        return FAULT_ERRNO(fault, "storage", "cannot read journal entry %" PRId64, number);
    if (entry_decode(entry, map) < 0)
        return FAULT(fault, "storage", "journal entry %" PRId64 " is damaged", number);
    return 0;
}

int conversation_read_manifest(const struct conversation *conversation, const char *name,
                               struct manifest *manifest, struct fault *fault)
{
    if (strchr(name, '/'))
        return FAULT(fault, "storage", "the journal's name for a manifest is damaged");
    AUTO_BUFFER struct buffer bytes = {0};
    if (io_read_file(conversation->data, name, &bytes, SIZE_MAX - 1) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot read the manifest %s", name);
    if (manifest_format_read(manifest, buffer_text(&bytes), bytes.size) < 0)
        return FAULT(fault, "storage", "the manifest %s is damaged", name);
    return 0;
}

const char *conversation_read_file(const struct conversation *conversation, const struct file *file,
                                   int64_t offset, int64_t length, struct fault *fault)
{
    const char *data =
        io_read_range(conversation->arena, conversation->data, file->blob, offset, length);
    if (!data)
        fault_format_errno(fault, "storage", "cannot read the stored file \"%s\"", file->path);
    return data;
}

int conversation_remove_data(const struct conversation *conversation, const char *name,
                             struct fault *fault)
{
    if (!strchr(name, '/') && unlinkat(conversation->data, name, 0) < 0 && errno != ENOENT)
        return FAULT_ERRNO(fault, "storage", "cannot remove %s from the store", name);
    return 0;
}
