#include "worker/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "worker/store/store.h"

static const char *read_index(const struct conversation *conversation, const char *name)
{
    char target[128];
    ssize_t size = readlinkat(conversation->journal, name, target, sizeof target);
    return size < 0 ? NULL : arena_copy(conversation->arena, target, (size_t)size);
}

static const char *job_index(const struct conversation *conversation, const char *id)
{
    return arena_printf(conversation->arena, "@%s", id);
}

static const char *revision_index(const struct conversation *conversation, int64_t revision)
{
    return arena_printf(conversation->arena, "r%" PRId64, revision);
}

int journal_find(const struct conversation *conversation, const char *id, struct entry *entry,
                 struct fault *fault)
{
    if (conversation->head == 0)
        return 0;
    if (same(conversation->last.id, id)) {
        *entry = conversation->last;
        return 1;
    }
    const char *target = read_index(conversation, job_index(conversation, id));
    if (!target)
        return errno == ENOENT ? 0 : FAULT_ERRNO(fault, "storage", "cannot search the journal");
    int64_t number = 0;
    parse_int(target, &number);
    if (conversation_read_entry(conversation, conversation->arena, number, entry, fault) < 0)
        return -1;
    if (!same(entry->id, id))
        return FAULT(fault, "storage", "the journal's index of job %s is damaged", id);
    return 1;
}

const char *journal_manifest_name(const struct conversation *conversation, int64_t revision,
                                  struct fault *fault)
{
    if (revision == conversation->state.revision)
        return conversation->state.manifest;
    const char *name = read_index(conversation, revision_index(conversation, revision));
    if (!name)
        fault_format_errno(fault, "storage", "cannot find revision %" PRId64, revision);
    return name;
}

const char *journal_stage(const struct conversation *conversation, struct entry *entry,
                          struct fault *fault)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    const char *path =
        arena_printf(conversation->arena, "tmp/%" PRId64 ".%s", conversation->head + 1, token);
    entry->number = conversation->head + 1;
    entry->time_ms = wall_ms();
    if (store_create(conversation->dir, path, entry_encode(conversation->arena, entry)) == 0)
        return path;
    fault_format_errno(fault, "storage", "cannot write to the journal");
    unlinkat(conversation->dir, path, 0);
    return NULL;
}

int journal_sync(const struct conversation *conversation, const char *staged, struct fault *fault)
{
    if (store_sync(conversation->dir, staged) < 0 ||
        (conversation->head == 0 && store_sync(conversation->store, "conversations") < 0))
        return FAULT_ERRNO(fault, "storage", "cannot write to the journal");
    return 0;
}

/*
 * Over NFS a link() that worked can still report an error, when its reply was lost. Returns 1, 0,
 * or -1 if that cannot be told.
 */
static int was_linked(const struct conversation *conversation, const char *staged, const char *name)
{
    struct stat ours, there;
    if (fstatat(conversation->dir, staged, &ours, 0) < 0 ||
        fstatat(conversation->journal, name, &there, 0) < 0)
        return errno == ENOENT ? 0 : -1;
    return ours.st_ino == there.st_ino;
}

enum journal_outcome journal_add(const struct conversation *conversation, const char *staged,
                                 struct fault *fault)
{
    const char *name = DECIMAL(conversation->head + 1);
    int error = linkat(conversation->dir, staged, conversation->journal, name, 0) < 0 ? errno : 0;
    int linked = error ? was_linked(conversation, staged, name) : 1;
    unlinkat(conversation->dir, staged, 0);
    if (linked > 0)
        return journal_make_durable(conversation, fault) < 0 ? JOURNAL_UNSURE : JOURNAL_ADDED;
    errno = error;
    fault_format_errno(fault, "storage", "cannot add journal entry %s", name);
    if (linked == 0 && error == EEXIST)
        return JOURNAL_TAKEN;
    bool certain = error == ENOSPC || error == EDQUOT || error == EROFS || error == EACCES;
    return linked == 0 && certain ? JOURNAL_REFUSED : JOURNAL_UNSURE;
}

int journal_make_durable(const struct conversation *conversation, struct fault *fault)
{
    if (fsync(conversation->journal) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot make the journal durable");
    return 0;
}

/* An entry that no job made has an index too, under a name that no job's id can have. */
static const char *last_index(const struct conversation *conversation)
{
    const char *id = conversation->last.id;
    return job_index(conversation,
                     id ? id : arena_printf(conversation->arena, ".%" PRId64, conversation->head));
}

int journal_is_indexed(const struct conversation *conversation, struct fault *fault)
{
    int64_t revision = conversation->state.revision;
    if (conversation->head == 0)
        return 1;
    int indexed = io_exists(conversation->journal, last_index(conversation));
    if (indexed > 0 && revision)
        indexed = io_exists(conversation->journal, revision_index(conversation, revision));
    return indexed < 0 ? FAULT_ERRNO(fault, "storage", "cannot search the journal") : indexed;
}

static int add_index(const struct conversation *conversation, const char *name, const char *target,
                     struct fault *fault)
{
    if (symlinkat(target, conversation->journal, name) < 0 && errno != EEXIST)
        return FAULT_ERRNO(fault, "storage", "cannot index the journal");
    return 0;
}

int journal_index_revision(const struct conversation *conversation, struct fault *fault)
{
    const struct conversation_state *state = &conversation->state;
    if (!state->manifest)
        return 0;
    return add_index(conversation, revision_index(conversation, state->revision), state->manifest,
                     fault);
}

int journal_index_job(const struct conversation *conversation, struct fault *fault)
{
    return add_index(conversation, last_index(conversation), DECIMAL(conversation->head), fault);
}
