#include "worker/store/manifest.h"

#include <string.h>

#include "common/base/text.h"
#include "common/protocol/near_match.h"

#define LINK_SCHEME "sandbox:"

enum { RECORD_BYTES = 200 };

/* The stored paths that are not in NFC, sorted by their NFC. Some may have been removed since. */
struct spellings {
    bool made;
    struct spelling {
        const char *composed, *stored;
    } * list;
    size_t count, room;
};

void manifest_init(struct manifest *manifest, struct arena *arena)
{
    *manifest = (struct manifest){
        .arena = arena,
        .spellings = arena_alloc(arena, sizeof *manifest->spellings),
    };
}

void manifest_copy(struct manifest *copy, const struct manifest *manifest)
{
    manifest_init(copy, manifest->arena);
    copy->files = arena_alloc(copy->arena, manifest->count * sizeof *copy->files);
    for (size_t i = 0; i < manifest->count; i++)
        copy->files[i] = manifest->files[i];
    copy->count = copy->room = manifest->count;
    copy->file_count = manifest->file_count;
    copy->file_bytes = manifest->file_bytes;
    copy->contexts = manifest->contexts;
    copy->context_count = manifest->context_count;
    copy->context_bytes = manifest->context_bytes;
    copy->own_bytes = manifest->own_bytes;
}

static bool has_same_contexts(const struct manifest *a, const struct manifest *b)
{
    for (size_t i = 0; a->context_count == b->context_count && i < a->context_count; i++)
        if (!same(a->contexts[i]->blob, b->contexts[i]->blob))
            return false;
    return a->context_count == b->context_count;
}

bool manifest_equal(const struct manifest *a, const struct manifest *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const struct file *x = a->files[i], *y = b->files[i];
        if (x != y && (!same(x->path, y->path) || x->folder != y->folder ||
                       x->executable != y->executable || (!x->folder && !same(x->blob, y->blob))))
            return false;
    }
    return a->count == b->count && has_same_contexts(a, b);
}

/* The index of the first entry that does not sort before `path`. */
static size_t position(const struct manifest *manifest, const char *path)
{
    size_t low = 0, high = manifest->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(manifest->files[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct file *manifest_get(const struct manifest *manifest, const char *path)
{
    size_t at = position(manifest, path);
    return at < manifest->count && same(manifest->files[at]->path, path) ? manifest->files[at]
                                                                         : NULL;
}

static size_t beneath(const struct manifest *manifest, const char *folder, size_t *first)
{
    AUTO_FREE char *bound = must_format("%s/", folder);
    *first = position(manifest, bound);
    bound[strlen(folder)]++;
    return position(manifest, bound) - *first;
}

size_t manifest_span(const struct manifest *manifest, const char *path, size_t *first)
{
    const struct file *file = manifest_get(manifest, path);
    *first = position(manifest, path);
    return file && !file->folder ? 1 : beneath(manifest, path, first);
}

bool manifest_has_children(const struct manifest *manifest, const char *folder)
{
    size_t first;
    return beneath(manifest, folder, &first);
}

static const char *parent_of(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_copy(arena, path, (size_t)(slash - path)) : NULL;
}

/* The index of the first spelling that does not sort before `composed`. */
static size_t spelling_position(const struct spellings *spellings, const char *composed)
{
    size_t low = 0, high = spellings->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(spellings->list[middle].composed, composed) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void note_spelling(const struct manifest *manifest, const char *stored)
{
    struct spellings *spellings = manifest->spellings;
    const char *composed = text_is_ascii(stored) ? stored : text_nfc(manifest->arena, stored);
    if (same(composed, stored))
        return;
    size_t at = spelling_position(spellings, composed);
    spellings->list = arena_extend(manifest->arena, spellings->list, spellings->count,
                                   &spellings->room, sizeof *spellings->list);
    memmove(spellings->list + at + 1, spellings->list + at,
            (spellings->count++ - at) * sizeof *spellings->list);
    spellings->list[at] = (struct spelling){composed, stored};
}

static const char *find_spelling(const struct manifest *manifest, const char *composed)
{
    struct spellings *spellings = manifest->spellings;
    /* Backwards, so that of two spellings of one name the one that sorts first is found. */
    for (size_t i = spellings->made ? 0 : manifest->count; i-- > 0;)
        note_spelling(manifest, manifest->files[i]->path);
    spellings->made = true;
    for (size_t at = spelling_position(spellings, composed);
         at < spellings->count && same(spellings->list[at].composed, composed); at++)
        if (manifest_get(manifest, spellings->list[at].stored))
            return spellings->list[at].stored;
    return NULL;
}

static const char *spell(const struct manifest *manifest, const char *path)
{
    if (text_is_ascii(path) || manifest_get(manifest, path))
        return path;
    const char *composed = text_nfc(manifest->arena, path);
    const char *stored =
        manifest_get(manifest, composed) ? composed : find_spelling(manifest, composed);
    if (stored)
        return stored;
    const char *parent = parent_of(manifest->arena, path);
    if (!parent)
        return composed;
    const char *joined =
        arena_printf(manifest->arena, "%s/%s", spell(manifest, parent), path_name(composed));
    return path_is_clean(joined) ? joined : composed;
}

/* Models link to a file as sandbox:/mnt/data/x. Only a stored folder of that name says otherwise.
 */
static const char *without_scheme(const struct manifest *manifest, const char *path)
{
    if (!starts_with(path, LINK_SCHEME) || manifest_get(manifest, LINK_SCHEME))
        return path;
    const char *linked = path_in_workspace(path + strlen(LINK_SCHEME));
    return linked && *linked ? linked : path;
}

const char *manifest_spell(const struct manifest *manifest, const char *path)
{
    return spell(manifest, without_scheme(manifest, path));
}

bool manifest_offer_near(const struct manifest *manifest, const char *path, bool folders_too,
                         struct fault *fault)
{
    struct near_match match;
    near_match_start(&match, path);
    for (size_t i = 0; i < manifest->count; i++)
        if (folders_too || !manifest->files[i]->folder)
            near_match_consider(&match, manifest->files[i]->path);
    return near_match_offer(&match, fault);
}

const struct file *manifest_find(const struct manifest *manifest, const char *path,
                                 struct fault *fault)
{
    const char *spelt = manifest_spell(manifest, path);
    const struct file *file = manifest_get(manifest, spelt);
    if (file && !file->folder)
        return file;
    fault_format(fault, "not_found",
                 file ? "\"%s\" is a folder, not a file; list shows the files in it"
                      : "there is no file \"%s\" in the workspace",
                 path);
    if (!file && !manifest_offer_near(manifest, spelt, false, fault))
        fault_append(fault, "; list shows those that exist");
    return NULL;
}

int manifest_refuse_absent(const struct manifest *manifest, const char *path, struct fault *fault)
{
    fault_format(fault, "not_found", "there is no \"%s\" in the workspace", path);
    manifest_offer_near(manifest, path, true, fault);
    return -1;
}

int64_t manifest_count_missing(const struct manifest *manifest, const char *path)
{
    int64_t count = 0;
    for (; path && !manifest_get(manifest, path); path = parent_of(manifest->arena, path))
        count++;
    return count;
}

int manifest_check_place(const struct manifest *manifest, const char *path, bool folder,
                         struct fault *fault)
{
    const struct file *there = manifest_get(manifest, path);
    if (there && there->folder != folder)
        return FAULT(fault, "invalid_path", "\"%s\" is a %s, so it cannot also be a %s", path,
                     folder ? "file" : "folder", folder ? "folder" : "file");
    const char *parent = there ? NULL : parent_of(manifest->arena, path);
    return parent ? manifest_check_place(manifest, parent, true, fault) : 0;
}

int64_t manifest_entry_bytes(const char *path)
{
    return RECORD_BYTES + (int64_t)strlen(path);
}

static void tally(struct manifest *manifest, const struct file *file, int64_t sign)
{
    manifest->file_count += file->folder ? 0 : sign;
    manifest->file_bytes += sign * file->size;
    manifest->own_bytes += sign * manifest_entry_bytes(file->path);
}

void manifest_remove(struct manifest *manifest, const char *path)
{
    if (!manifest_get(manifest, path))
        return;
    size_t at = position(manifest, path);
    tally(manifest, manifest->files[at], -1);
    memmove(manifest->files + at, manifest->files + at + 1,
            (--manifest->count - at) * sizeof *manifest->files);
}

void manifest_drop(struct manifest *manifest,
                   bool (*is_unwanted)(const struct file *file, void *context), void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        if (is_unwanted(manifest->files[i], context))
            tally(manifest, manifest->files[i], -1);
        else
            manifest->files[kept++] = manifest->files[i];
    }
    manifest->count = kept;
}

static bool is_within(const struct file *file, void *folder)
{
    return path_within(file->path, folder);
}

void manifest_remove_tree(struct manifest *manifest, const char *path)
{
    manifest_drop(manifest, is_within, (void *)path);
}

static void insert(struct manifest *manifest, size_t at, const struct file *file)
{
    manifest->files = arena_extend(manifest->arena, manifest->files, manifest->count,
                                   &manifest->room, sizeof *manifest->files);
    memmove(manifest->files + at + 1, manifest->files + at,
            (manifest->count++ - at) * sizeof *manifest->files);
    struct file *copy = arena_alloc(manifest->arena, sizeof *copy);
    *copy = *file;
    manifest->files[at] = copy;
    tally(manifest, copy, 1);
    if (manifest->spellings->made)
        note_spelling(manifest, copy->path);
}

void manifest_append(struct manifest *manifest, const struct file *file)
{
    insert(manifest, manifest->count, file);
}

void manifest_put(struct manifest *manifest, const struct file *file)
{
    const char *parent = parent_of(manifest->arena, file->path);
    if (parent && !manifest_get(manifest, parent))
        manifest_put(manifest, &(struct file){.path = parent, .folder = true});
    manifest_remove(manifest, file->path);
    insert(manifest, position(manifest, file->path), file);
}

const struct file *manifest_get_context(const struct manifest *manifest, const char *name)
{
    return manifest_get(
        &(struct manifest){.files = manifest->contexts, .count = manifest->context_count}, name);
}

static void tally_contexts(struct manifest *manifest, int64_t sign)
{
    for (size_t i = 0; i < manifest->context_count; i++) {
        manifest->context_bytes += sign * manifest->contexts[i]->size;
        manifest->own_bytes += sign * manifest_entry_bytes(manifest->contexts[i]->path);
    }
}

void manifest_set_contexts(struct manifest *manifest, const struct file **contexts, size_t count)
{
    tally_contexts(manifest, -1);
    manifest->contexts = contexts;
    manifest->context_count = count;
    tally_contexts(manifest, 1);
}

void manifest_set_context(struct manifest *manifest, const char *name, const struct file *context)
{
    size_t total = manifest->context_count, count = 0, i = 0;
    const struct file **list = arena_alloc(manifest->arena, (total + 1) * sizeof *list);
    while (i < total && strcmp(manifest->contexts[i]->path, name) < 0)
        list[count++] = manifest->contexts[i++];
    if (context)
        list[count++] = context;
    for (; i < total; i++)
        if (!same(manifest->contexts[i]->path, name))
            list[count++] = manifest->contexts[i];
    manifest_set_contexts(manifest, list, count);
}

bool manifest_is_context_blob(const char *blob)
{
    return same(path_extension(blob), CONTEXT_BLOB_EXTENSION);
}

void manifest_release(struct manifest *manifest, const struct release *release)
{
    manifest->released = arena_extend(manifest->arena, manifest->released, manifest->released_count,
                                      &manifest->released_room, sizeof *release);
    manifest->released[manifest->released_count++] = *release;
}

int64_t manifest_released_bytes(const struct manifest *manifest)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < manifest->released_count; i++)
        bytes += manifest->released[i].size;
    return bytes;
}

int manifest_newest_first(const struct file *a, const struct file *b)
{
    if (a->revision != b->revision)
        return a->revision > b->revision ? -1 : 1;
    if (a->modified_ns != b->modified_ns)
        return a->modified_ns > b->modified_ns ? -1 : 1;
    return strcmp(a->path, b->path);
}
