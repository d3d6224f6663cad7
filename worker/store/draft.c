#include "worker/store/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/table.h"
#include "common/protocol/wire.h"
#include "worker/store/garbage.h"
#include "worker/store/history.h"
#include "worker/store/manifest_format.h"
#include "worker/store/mime.h"
#include "worker/store/store.h"
#include "worker/store/tenants.h"

enum { CHUNK_BYTES = 128 * 1024, STATE_BYTES = 256 };

void draft_start(struct draft *draft, struct conversation *conversation,
                 const struct limits *limits)
{
    *draft = (struct draft){
        .conversation = conversation,
        .limits = limits,
        .state = conversation->state,
        .written = value_new(conversation->arena, VALUE_LIST),
        .linked = value_new(conversation->arena, VALUE_LIST),
    };
    manifest_copy(&draft->manifest, &conversation->manifest);
}

/* Returns whether all of them have gone. */
static bool remove_names(const struct conversation *conversation, const struct value *names)
{
    struct fault fault;
    bool clean = true;
    for (size_t i = 0; i < value_count(names); i++)
        clean &= !conversation_remove_data(conversation, value_str(value_at(names, i)), &fault);
    return clean;
}

void draft_discard(struct draft *draft)
{
    struct conversation *conversation = draft->conversation;
    if (!conversation)
        return;
    bool clean = remove_names(conversation, draft->written);
    clean &= remove_names(conversation, draft->linked);
    if (draft->flag && clean)
        unlinkat(conversation->dir, draft->flag, 0);
    if (draft->staged)
        unlinkat(conversation->dir, draft->staged, 0);
    draft_start(draft, conversation, draft->limits);
}

/* What is left of the quota once all earlier revisions are given up. */
static int64_t room_left(const struct draft *draft)
{
    return draft->limits->workspace_mb * MB - draft->manifest.file_bytes -
           draft->manifest.context_bytes - draft->manifest.own_bytes - draft->state.journal_bytes;
}

int draft_check_folder(const struct draft *draft, const char *path, struct fault *fault)
{
    const struct manifest *manifest = &draft->manifest;
    if (manifest_check_place(manifest, path, true, fault) < 0)
        return -1;
    int64_t most = draft->limits->workspace_files;
    int64_t added = manifest_count_missing(manifest, path);
    if (added && (int64_t)manifest->count - manifest->file_count + added > most)
        return FAULT(fault, "quota_exceeded",
                     "the workspace may hold %" PRId64 " folders (limits.workspace_files)", most);
    return 0;
}

int draft_check(const struct draft *draft, const char *path, int64_t size, struct fault *fault)
{
    const struct limits *limits = draft->limits;
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *parent = slash ? must_format("%.*s", (int)(slash - path), path) : NULL;
    if (manifest_check_place(&draft->manifest, path, false, fault) < 0 ||
        (parent && draft_check_folder(draft, parent, fault) < 0))
        return -1;
    if (size > limits->file_mb * MB)
        return FAULT(fault, "too_large",
                     "\"%s\" is %" PRId64 " bytes, over the limit of %" PRId64
                     " MB (limits.file_mb)",
                     path, size, limits->file_mb);
    const struct file *old = manifest_get(&draft->manifest, path);
    if (!old && draft->manifest.file_count >= limits->workspace_files)
        return FAULT(fault, "quota_exceeded",
                     "no room for \"%s\": the workspace may hold %" PRId64
                     " files (limits.workspace_files); delete some",
                     path, limits->workspace_files);
    if (size - (old ? old->size : 0) > max_of(room_left(draft), 0))
        return FAULT(fault, "quota_exceeded",
                     "no room for \"%s\": the workspace may hold %" PRId64
                     " MB (limits.workspace_mb); delete some files%s",
                     path, limits->workspace_mb,
                     draft->manifest.context_bytes ? " or variables" : "");
    return 0;
}

/* The slack lets a workspace that is full of files still run the program that tidies it. */
int draft_check_journal(const struct draft *draft, struct fault *fault)
{
    int64_t quota_mb = draft->limits->workspace_mb;
    if (room_left(draft) < -quota_mb * MB / 8)
        return FAULT(fault, "quota_exceeded",
                     "the conversation's files%s and journal exceed %" PRId64
                     " MB (limits.workspace_mb); delete files or end the conversation",
                     draft->manifest.context_bytes ? ", variables" : "", quota_mb);
    return 0;
}

static const char *add_name(struct draft *draft, struct value *names, const char *suffix,
                            struct fault *fault)
{
    if (!draft->flag && (conversation_begin(draft->conversation, fault) < 0 ||
                         !(draft->flag = garbage_flag(draft->conversation, fault))))
        return NULL;
    char token[TOKEN_SIZE];
    digest_token(token);
    struct arena *arena = draft->conversation->arena;
    const char *name =
        arena_printf(arena, "%" PRId64 ".%s%s", draft->conversation->head + 1, token, suffix);
    value_push_str(names, name);
    return name;
}

const char *draft_new_name(struct draft *draft, const char *suffix, struct fault *fault)
{
    return add_name(draft, draft->written, suffix, fault);
}

/* Sets the file's size, hash and type from the bytes, and copies them to `out` unless it is -1. */
static int take_in(struct arena *arena, struct file *file, const struct source *source, int out)
{
    static char chunk[CHUNK_BYTES];
    struct digest *digest = digest_start();
    ssize_t got = 0;
    file->mime = mime_guess(file->path, "", 0);
    for (file->size = 0; file->size < source->size; file->size += got) {
        got = (ssize_t)min_of(source->size - file->size, CHUNK_BYTES);
        const char *bytes = source->data ? source->data + file->size : chunk;
        if (!source->data && (got = pread(source->fd, chunk, (size_t)got, file->size)) <= 0)
            break;
        if (file->size == 0)
            file->mime = mime_guess(file->path, bytes, (size_t)min_of(got, MIME_LEADING_BYTES));
        digest_add(digest, bytes, (size_t)got);
        if (out >= 0 && io_write_all(out, bytes, (size_t)got) < 0) {
            got = -1;
            break;
        }
    }
    int error = errno;
    char *hex = arena_alloc(arena, DIGEST_SIZE);
    digest_finish(digest, hex);
    file->sha256 = hex;
    errno = error;
    return got < 0 ? -1 : 0;
}

/* Folders sort first. A NULL hash is equal to any. */
static int compare_content(const struct file *a, const struct file *b)
{
    if (a->folder || b->folder)
        return b->folder - a->folder;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return a->sha256 ? strcmp(a->sha256, b->sha256) : 0;
}

static int by_content(const void *a, const void *b)
{
    return compare_content(*(const struct file *const *)a, *(const struct file *const *)b);
}

/* A stored file of that size and, unless it is NULL, that hash. */
static const struct file *find_twin(struct draft *draft, int64_t size, const char *sha256)
{
    const struct manifest *stored = &draft->conversation->manifest;
    if (!draft->by_content) {
        struct manifest sorted;
        manifest_copy(&sorted, stored);
        qsort(sorted.files, sorted.count, sizeof *sorted.files, by_content);
        draft->by_content = sorted.files;
    }
    const struct file *wanted = &(struct file){.size = size, .sha256 = sha256};
    const struct file **found = stored->count ? bsearch(&wanted, draft->by_content, stored->count,
                                                        sizeof wanted, by_content)
                                              : NULL;
    return found ? *found : NULL;
}

static const char *suffix_of(const struct file *file)
{
    return file->is_context ? "." CONTEXT_BLOB_EXTENSION : "";
}

static int write_blob(struct draft *draft, struct file *file, const struct source *source,
                      struct fault *fault)
{
    struct conversation *conversation = draft->conversation;
    if (!(file->blob = draft_new_name(draft, suffix_of(file), fault)))
        return -1;
    /* To execute a file, NFS wants that right on the blob, whatever mode an overlay gives it. */
    AUTO_CLOSE int out =
        openat(conversation->data, file->blob, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0744);
    if (out >= 0 && take_in(conversation->arena, file, source, out) == 0) {
        sync_file_range(out, 0, 0, SYNC_FILE_RANGE_WRITE);
        if (close(take_fd(&out)) == 0)
            return 0;
    }
    return FAULT_ERRNO(fault, "storage", "cannot store \"%s\"", file->path);
}

/* A file that gets the bytes which it has keeps its time and its revision. */
static void enter_file(struct draft *draft, const struct file *file)
{
    const struct file *old = manifest_get(&draft->manifest, file->path);
    struct file entered = old && same(old->sha256, file->sha256) ? *old : *file;
    entered.executable = file->executable;
    manifest_put(&draft->manifest, &entered);
}

/*
 * A blob is shared only with the revision just before, so each is used by one unbroken range of
 * revisions. That is what lets pruning delete blobs without reading the whole history.
 */
int draft_put(struct draft *draft, const struct file *file, const struct source *source,
              struct fault *fault)
{
    const struct conversation *conversation = draft->conversation;
    const struct file *twin = find_twin(draft, source->size, NULL);
    struct file added = *file;
    added.revision = conversation->state.revision + 1;
    if (twin || draft->dry) {
        if (take_in(conversation->arena, &added, source, -1) < 0)
            return FAULT_ERRNO(fault, "storage", "cannot read \"%s\"", file->path);
        twin = find_twin(draft, added.size, added.sha256);
        added.blob = twin ? twin->blob : added.sha256;
    }
    if (!twin && !draft->dry && write_blob(draft, &added, source, fault) < 0)
        return -1;
    enter_file(draft, &added);
    return 0;
}

/*
 * Gives the source the name `file->blob`. A file that is copied very often reaches the file
 * system's limit on links, which is 65,000 on ext4, and is then written anew.
 */
static int link_blob(struct draft *draft, struct file *file, const struct linked_source *source,
                     struct fault *fault)
{
    if (linkat(source->dir, source->name, draft->conversation->data, file->blob, 0) == 0)
        return 0;
    AUTO_CLOSE int fd =
        errno == EMLINK ? openat(source->dir, source->name, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return FAULT_ERRNO(fault, "storage", "cannot store \"%s\"", file->path);
    return write_blob(draft, file, &(struct source){.fd = fd, .size = source->size}, fault);
}

int draft_link(struct draft *draft, const struct file *file, const struct linked_source *source,
               struct fault *fault)
{
    const struct conversation *conversation = draft->conversation;
    AUTO_ARENA struct arena arena = {0};
    int64_t leading_size = min_of(source->size, MIME_LEADING_BYTES);
    const char *leading = io_read_range(&arena, source->dir, source->name, 0, leading_size);
    if (!leading)
        return FAULT_ERRNO(fault, "storage", "cannot read \"%s\"", file->path);
    const struct file *twin = find_twin(draft, source->size, source->sha256);
    struct file added = *file;
    added.revision = conversation->state.revision + 1;
    added.size = source->size;
    added.sha256 = source->sha256;
    added.mime = mime_guess(file->path, leading, (size_t)leading_size);
    if (!(added.blob = twin ? twin->blob : add_name(draft, draft->linked, "", fault)))
        return -1;
    if (!twin && link_blob(draft, &added, source, fault) < 0)
        return -1;
    enter_file(draft, &added);
    return 0;
}

int64_t draft_room_for_context(const struct draft *draft, const char *name)
{
    const struct file *old = manifest_get_context(&draft->manifest, name);
    return old ? old->size + max_of(room_left(draft), 0)
               : max_of(room_left(draft) - manifest_entry_bytes(name), 0);
}

/* A context shares its blob with nothing else, so that a purge can take all of them. */
int draft_put_context(struct draft *draft, const char *name, const struct source *source,
                      struct fault *fault)
{
    struct arena *arena = draft->conversation->arena;
    const struct file *old = manifest_get_context(&draft->manifest, name);
    struct file *added = arena_alloc(arena, sizeof *added);
    *added = (struct file){.path = name, .is_context = true};
    if (old && old->size == source->size) {
        if (take_in(arena, added, source, -1) < 0)
            return FAULT_ERRNO(fault, "storage", "cannot read the variables of \"%s\"", name);
        if (same(added->sha256, old->sha256))
            return 0;
    }
    if (write_blob(draft, added, source, fault) < 0)
        return -1;
    manifest_set_context(&draft->manifest, name, added);
    return 0;
}

/* An old blob comes back under a new name, which keeps each name's range of revisions unbroken. */
static int revive(struct draft *draft, struct file *file, struct fault *fault)
{
    const struct conversation *conversation = draft->conversation;
    const struct file *now = file->is_context
                                 ? manifest_get_context(&conversation->manifest, file->path)
                                 : manifest_get(&conversation->manifest, file->path);
    bool unchanged = now && same(now->sha256, file->sha256);
    const struct file *twin = unchanged          ? now
                              : file->is_context ? NULL
                                                 : find_twin(draft, file->size, file->sha256);
    const char *blob = twin ? twin->blob : add_name(draft, draft->linked, suffix_of(file), fault);
    if (!blob)
        return -1;
    struct linked_source old = {conversation->data, file->blob, file->sha256, file->size};
    file->blob = blob;
    if (!twin && link_blob(draft, file, &old, fault) < 0)
        return -1;
    file->revision = unchanged ? now->revision : conversation->state.revision + 1;
    return 0;
}

int draft_restore(struct draft *draft, const struct manifest *then, struct fault *fault)
{
    manifest_init(&draft->manifest, draft->conversation->arena);
    for (size_t i = 0; i < then->count; i++) {
        struct file file = *then->files[i];
        if (!file.folder && revive(draft, &file, fault) < 0)
            return -1;
        manifest_put(&draft->manifest, &file);
    }
    for (size_t i = 0; i < then->context_count; i++) {
        struct file *context = arena_alloc(draft->manifest.arena, sizeof *context);
        *context = *then->contexts[i];
        if (revive(draft, context, fault) < 0)
            return -1;
        manifest_set_context(&draft->manifest, context->path, context);
    }
    return draft_check_journal(draft, fault);
}

int64_t draft_revision(const struct draft *draft)
{
    const struct conversation *conversation = draft->conversation;
    return conversation->state.revision +
           !manifest_equal(&draft->manifest, &conversation->manifest);
}

/* `purged` are the hashes of blobs that go at once, with every context; or NULL if none do. */
static void list_released(struct manifest *manifest, const struct manifest *before,
                          const struct value *purged)
{
    AUTO_TABLE struct table seen = {0};
    for (size_t i = 0; i < value_count(purged); i++)
        table_add(&seen, value_str(value_at(purged, i)));
    for (size_t i = 0; i < manifest->count; i++)
        if (!manifest->files[i]->folder)
            table_add(&seen, manifest->files[i]->blob);
    for (size_t i = 0; i < before->count; i++) {
        const struct file *file = before->files[i];
        if (!file->folder && table_add(&seen, file->blob) && !table_get(&seen, file->sha256))
            manifest_release(manifest, &(struct release){file->blob, file->sha256, file->size});
    }
    for (size_t i = 0; !purged && i < before->context_count; i++) {
        const struct file *old = before->contexts[i];
        const struct file *now = manifest_get_context(manifest, old->path);
        if (!now || !same(now->blob, old->blob))
            manifest_release(manifest, &(struct release){old->blob, old->sha256, old->size});
    }
}

static int stage_revision(struct draft *draft, struct fault *fault)
{
    const struct conversation *conversation = draft->conversation;
    list_released(&draft->manifest, &conversation->manifest,
                  draft->chores.purge ? draft->chores.purge->hashes : NULL);
    draft->state.revision++;
    draft->state.history_bytes +=
        conversation->manifest.own_bytes + manifest_released_bytes(&draft->manifest);
    if (!(draft->state.manifest = draft_new_name(draft, ".manifest", fault)))
        return -1;
    AUTO_BUFFER struct buffer bytes = {0};
    manifest_format_write(&bytes, &draft->manifest);
    if (store_create_bytes(conversation->data, draft->state.manifest, bytes.data, bytes.size) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot store the manifest");
    return 0;
}

int draft_sync(const struct draft *draft, struct fault *fault)
{
    int data = draft->conversation->data;
    for (size_t i = 0; i < value_count(draft->written); i++)
        if (store_sync(data, value_str(value_at(draft->written, i))) < 0)
            return FAULT_ERRNO(fault, "storage", "cannot make the stored files durable");
    if (draft->flag && fsync(data) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot make the stored files durable");
    return journal_sync(draft->conversation, draft->staged, fault);
}

int draft_stage(struct draft *draft, const struct entry *entry, struct fault *fault)
{
    struct conversation *conversation = draft->conversation;
    struct conversation_state *state = &draft->state;
    if (conversation_begin(conversation, fault) < 0 ||
        (!conversation->state.tenant && tenants_add(conversation, state->tenant, fault) < 0))
        return -1;
    if (draft_revision(draft) == state->revision)
        draft->manifest = conversation->manifest;
    else if (stage_revision(draft, fault) < 0)
        return -1;

    AUTO_BUFFER struct buffer encoded = {0};
    wire_encode(&encoded, entry_encode_job(conversation->arena, entry));
    if (state->metadata)
        wire_encode(&encoded, state->metadata);
    state->journal_bytes += (int64_t)encoded.size + STATE_BYTES;
    if (history_plan(conversation, state, &draft->manifest, room_left(draft), fault) < 0)
        return -1;
    if (state->oldest != conversation->state.oldest)
        draft->chores.prune_from = conversation->state.oldest;
    draft->entry = *entry;
    draft->entry.chores = draft->chores;
    return draft_restage(draft, fault);
}

enum journal_outcome draft_commit(struct draft *draft, struct fault *fault)
{
    struct conversation *conversation = draft->conversation;
    enum journal_outcome outcome = journal_add(conversation, draft->staged, fault);
    if (outcome == JOURNAL_ADDED) {
        if (draft->flag)
            unlinkat(conversation->dir, draft->flag, 0);
        conversation->head++;
        conversation->last = draft->entry;
        conversation->state = draft->state;
        conversation->manifest = draft->manifest;
    }
    /* Unless the entry is certainly not ours, what it refers to has to stay. */
    if (outcome == JOURNAL_ADDED || outcome == JOURNAL_UNSURE)
        draft_start(draft, conversation, draft->limits);
    else if (outcome != JOURNAL_TAKEN)
        draft_discard(draft);
    return outcome;
}

int draft_restage(struct draft *draft, struct fault *fault)
{
    draft->entry.state = draft->state;
    draft->staged = journal_stage(draft->conversation, &draft->entry, fault);
    return draft->staged ? 0 : -1;
}
