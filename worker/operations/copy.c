/*
 * The `copy` operation. It reads other conversations out of their turn, so they can be pruned,
 * purged or ended under it. A blob that it has linked is safe from all three, and when something
 * has gone before that, it starts again from what the store holds then.
 */
#include <stdlib.h>
#include <string.h>

#include "common/base/table.h"
#include "worker/operations/task/drafted_files.h"
#include "worker/operations/task/handle.h"
#include "worker/store/erase.h"
#include "worker/store/history.h"
#include "worker/store/last_use.h"

enum { COPY_TRIES = 5, LATEST = -1 };

struct copy_item {
    size_t index;
    const char *source, *destination, *conversation, *sha256;
    int64_t revision;
    bool is_missing;
};

struct copy_job {
    struct task *task;
    struct copy_item *items;
    size_t count;
    struct table *written; /* the paths of the files that have been copied */
};

static int by_index(const void *left, const void *right)
{
    const struct copy_item *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static int by_origin(const void *left, const void *right)
{
    const struct copy_item *a = left, *b = right;
    int order = strcmp(a->conversation, b->conversation);
    order = order ? order : (a->revision > b->revision) - (a->revision < b->revision);
    return order ? order : by_index(a, b);
}

/* Sorted, so that each conversation and each of its revisions is read once. */
static void read_items(struct copy_job *copy)
{
    const struct job *job = &copy->task->job;
    const struct value *files = value_get(job->fields, "files");
    copy->count = files->size;
    copy->items = arena_alloc(copy->task->arena, copy->count * sizeof *copy->items);
    for (size_t i = 0; i < copy->count; i++) {
        const struct value *file = value_at(files, i);
        const char *source = value_get_str(file, "source");
        const char *destination = value_get_str(file, "destination");
        const char *conversation = value_get_str(file, "conversation");
        copy->items[i] = (struct copy_item){
            .index = i,
            .source = source,
            .destination = destination ? destination : source,
            .conversation = conversation ? conversation : job->conversation,
            .sha256 = value_get_str(file, "sha256"),
            .revision = value_get_int(file, "revision", LATEST),
        };
    }
    qsort(copy->items, copy->count, sizeof *copy->items, by_origin);
}

static int copy_entry(struct copy_job *copy, const struct conversation *origin,
                      const struct file *source, const char *path)
{
    struct task *task = copy->task;
    path = manifest_spell(&task->draft.manifest, path);
    if (source->folder)
        return drafted_files_add_folder(task, path);
    if (!table_add(copy->written, path))
        return FAULT(&task->fault, "invalid_path", "the job copies two files to \"%s\"", path);
    struct file file = {
        .path = path,
        .executable = source->executable,
        .uploaded = source->uploaded,
        .modified_ns = wall_ms() * 1000000,
    };
    struct linked_source bytes = {origin->data, source->blob,
                                  arena_text(task->arena, source->sha256), source->size};
    if (draft_check(&task->draft, path, source->size, &task->fault) < 0)
        return -1;
    task_allow_for(task, source->size, 0);
    return draft_link(&task->draft, &file, &bytes, &task->fault);
}

/* Takes the task's fault, which says why the item's source was not found. */
static int miss(struct task *task, struct copy_item *item)
{
    if (!same(task->fault.code, "not_found"))
        return -1;
    item->is_missing = true;
    if (value_get_bool(task->job.fields, "skip_missing", false))
        return 0;
    return FAULT(&task->fault, "not_found", "cannot copy files[%zu] from the conversation %s: %s",
                 item->index, item->conversation, arena_text(task->arena, task->fault.message));
}

static int copy_item(struct copy_job *copy, const struct conversation *origin,
                     const struct manifest *manifest, struct copy_item *item)
{
    struct task *task = copy->task;
    const char *from = manifest_spell(manifest, item->source);
    const struct file *source = manifest_get(manifest, from);
    if (!source) {
        manifest_refuse_absent(manifest, from, &task->fault);
        return miss(task, item);
    }
    if (item->sha256 && (source->folder || !same(item->sha256, source->sha256))) {
        fault_format(&task->fault, "not_found", "\"%s\" does not have that sha256", from);
        return miss(task, item);
    }
    const char *to = manifest_spell(&task->draft.manifest, item->destination);
    size_t first = 0, count = source->folder ? manifest_span(manifest, from, &first) : 0;
    task_allow_for(task, 0, (int64_t)count);
    if (copy_entry(copy, origin, source, to) < 0)
        return -1;
    for (size_t i = first; i < first + count; i++) {
        const char *path = drafted_files_rename(task, manifest->files[i]->path, from, to);
        if (!path || copy_entry(copy, origin, manifest->files[i], path) < 0)
            return -1;
    }
    return 0;
}

/* For items that all name the same revision. */
static int copy_revision(struct copy_job *copy, const struct conversation *origin,
                         struct copy_item *items, size_t count)
{
    struct task *task = copy->task;
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    int64_t revision = items->revision == LATEST ? origin->state.revision : items->revision;
    bool loaded = history_load(origin, revision, &manifest, &task->fault) == 0;
    task_allow_for(task, manifest.own_bytes, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        if ((loaded ? copy_item(copy, origin, &manifest, &items[i]) : miss(task, &items[i])) < 0)
            return -1;
    return 0;
}

/* What the job may not see is opened as a conversation that was never stored. */
static int open_origin(struct task *task, struct conversation *origin, struct arena *arena,
                       const char *name)
{
    if (conversation_peek(origin, arena, task->child->store, name, &task->fault) < 0)
        return -1;
    int hidden = !same(origin->state.tenant, task->job.tenant) || erase_is_due(origin)
                     ? 1
                     : last_use_has_lapsed(origin, task->assignment->queue_ms, &task->fault);
    if (hidden) {
        conversation_close(origin);
        *origin = CONVERSATION_CLOSED;
        return hidden < 0 ? -1 : 0;
    }
    return task->job.batch ? 0 : last_use_extend(origin, 0, &task->fault);
}

/* For items that all name the same conversation. */
static int copy_conversation(struct copy_job *copy, struct copy_item *items, size_t count)
{
    struct task *task = copy->task;
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation origin = CONVERSATION_CLOSED;
    if (open_origin(task, &origin, &arena, items->conversation) < 0)
        return -1;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && items[end].revision == items[start].revision)
            end++;
        if (copy_revision(copy, &origin, items + start, end - start) < 0)
            return -1;
    }
    /* A journal that is being emptied can make an earlier revision look like the latest. */
    int in_place = *origin.life ? conversation_is_in_place(&origin, &task->fault) : 1;
    if (!in_place)
        fault_format(&task->fault, "storage", "a conversation ended while it was being copied");
    return in_place > 0 ? 0 : -1;
}

static int copy_all(struct task *task)
{
    AUTO_TABLE struct table written = {0};
    struct copy_job copy = {task, .written = &written};
    read_items(&copy);
    task_allow_for(task, 0, (int64_t)copy.count);
    struct copy_item *items = copy.items;
    for (size_t start = 0, end = 0; start < copy.count; start = end) {
        while (end < copy.count && same(items[end].conversation, items[start].conversation))
            end++;
        if (copy_conversation(&copy, items + start, end - start) < 0)
            return -1;
    }
    drafted_files_report(task);
    qsort(items, copy.count, sizeof *items, by_index);
    struct value *missing = value_set_new(task->result, "missing", VALUE_LIST);
    for (size_t i = 0; i < copy.count; i++)
        if (items[i].is_missing)
            value_push_str(missing, items[i].destination);
    return 0;
}

int handle_copy(struct task *task)
{
    for (int tries = 1; copy_all(task) < 0; tries++) {
        if (tries == COPY_TRIES || !same(task->fault.code, "storage") ||
            !conversation_is_damaged(&task->fault))
            return -1;
        draft_discard(&task->draft);
    }
    return 0;
}
