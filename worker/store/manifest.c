#include "worker/store/manifest.h"

#include <string.h>

#include "common/path.h"
#include "common/text.h"

enum { RECORD_BYTES = 200 };

void manifest_init(struct manifest *manifest, struct arena *arena)
{
    *manifest = (struct manifest){.arena = arena, .released = value_new(arena, VALUE_LIST)};
}

void manifest_copy(struct manifest *copy, const struct manifest *manifest)
{
    *copy = *manifest;
    copy->room = copy->count;
    copy->files = arena_alloc(copy->arena, copy->count * sizeof *copy->files);
    for (size_t i = 0; i < copy->count; i++)
        copy->files[i] = manifest->files[i];
    copy->released = value_new(copy->arena, VALUE_LIST);
}

bool manifest_equal(const struct manifest *a, const struct manifest *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const struct file *x = a->files[i], *y = b->files[i];
        if (x != y && (!same(x->path, y->path) || x->folder != y->folder ||
                       x->executable != y->executable || (!x->folder && !same(x->blob, y->blob))))
            return false;
    }
    return a->count == b->count;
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

bool manifest_has_children(const struct manifest *manifest, const char *folder)
{
    AUTO_FREE char *prefix = must_format("%s/", folder);
    size_t at = position(manifest, prefix);
    return at < manifest->count && starts_with(manifest->files[at]->path, prefix);
}

static const char *parent_of(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_copy(arena, path, (size_t)(slash - path)) : NULL;
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

const char *manifest_spell(const struct manifest *manifest, const char *path)
{
    if (is_ascii(path) || manifest_get(manifest, path))
        return path;
    const char *composed = text_nfc(manifest->arena, path);
    if (manifest_get(manifest, composed))
        return composed;
    for (size_t i = 0; i < manifest->count; i++) {
        AUTO_ARENA struct arena scratch = {0};
        const char *stored = manifest->files[i]->path;
        if (!is_ascii(stored) && same(text_nfc(&scratch, stored), composed))
            return stored;
    }
    const char *parent = parent_of(manifest->arena, path);
    if (!parent)
        return composed;
    const char *joined = arena_printf(manifest->arena, "%s/%s", manifest_spell(manifest, parent),
                                      path_name(composed));
    return path_is_clean(joined) ? joined : composed;
}

const struct file *manifest_find(const struct manifest *manifest, const char *path,
                                 struct fault *fault)
{
    const struct file *file = manifest_get(manifest, manifest_spell(manifest, path));
    if (file && !file->folder)
        return file;
    fault_format(fault, "not_found",
                 file ? "\"%s\" is a folder, not a file; list shows the files in it"
                      : "there is no file \"%s\" in the workspace; list shows those that exist",
                 path);
    return NULL;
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

static void tally(struct manifest *manifest, const struct file *file, int64_t sign)
{
    manifest->file_count += file->folder ? 0 : sign;
    manifest->file_bytes += sign * file->size;
    manifest->own_bytes += sign * (RECORD_BYTES + (int64_t)strlen(file->path));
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
}

void manifest_put(struct manifest *manifest, const struct file *file)
{
    const char *parent = parent_of(manifest->arena, file->path);
    if (parent && !manifest_get(manifest, parent))
        manifest_put(manifest, &(struct file){.path = parent, .folder = true});
    manifest_remove(manifest, file->path);
    insert(manifest, position(manifest, file->path), file);
}

int manifest_newest_first(const struct file *a, const struct file *b)
{
    if (a->revision != b->revision)
        return a->revision > b->revision ? -1 : 1;
    if (a->modified_ns != b->modified_ns)
        return a->modified_ns > b->modified_ns ? -1 : 1;
    return strcmp(a->path, b->path);
}

struct value *manifest_encode(const struct manifest *manifest)
{
    struct value *content = value_new(manifest->arena, VALUE_MAP);
    struct value *records = value_set_new(content, "files", VALUE_LIST);
    value_set(content, "released", manifest->released);
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        struct value *record = value_push(records, value_new(manifest->arena, VALUE_MAP));
        value_set_str(record, "path", file->path);
        if (file->folder)
            continue;
        value_set_str(record, "blob", file->blob);
        value_set_int(record, "size", file->size);
        value_set_str(record, "sha256", file->sha256);
        value_set_str(record, "mime", file->mime);
        value_set_int(record, "revision", file->revision);
        value_set_int(record, "modified_ns", file->modified_ns);
        value_set_bool(record, "executable", file->executable);
        value_set_bool(record, "uploaded", file->uploaded);
    }
    return content;
}

static bool is_sound(const struct manifest *manifest, const struct file *file)
{
    if (!file->path || !path_is_clean(file->path) ||
        (manifest->count && strcmp(manifest->files[manifest->count - 1]->path, file->path) >= 0))
        return false;
    return file->folder || (file->sha256 && file->mime && !strchr(file->blob, '/') &&
                            manifest_is_amount(file->size) &&
                            manifest_is_amount(file->size + manifest->file_bytes));
}

static bool is_sound_release(const struct value *released)
{
    int64_t total = 0;
    for (size_t i = 0; i < value_count(released); i++) {
        int64_t size = value_get_int(value_at(released, i), "size", -1);
        if (!manifest_is_amount(size) || !manifest_is_amount(total + size))
            return false;
        total += size;
    }
    return value_is(released, VALUE_LIST);
}

int manifest_decode(struct manifest *manifest, const struct value *content)
{
    const struct value *records = value_get(content, "files");
    manifest->released = value_get(content, "released");
    if (!value_is(records, VALUE_LIST) || !is_sound_release(manifest->released))
        return -1;
    for (size_t i = 0; i < records->size; i++) {
        const struct value *record = value_at(records, i);
        struct file file = {.path = value_get_str(record, "path"), .folder = true};
        if (value_get_str(record, "blob"))
            file = (struct file){
                .path = file.path,
                .blob = value_get_str(record, "blob"),
                .size = value_get_int(record, "size", -1),
                .sha256 = value_get_str(record, "sha256"),
                .mime = value_get_str(record, "mime"),
                .revision = value_get_int(record, "revision", 0),
                .modified_ns = value_get_int(record, "modified_ns", 0),
                .executable = value_get_bool(record, "executable", false),
                .uploaded = value_get_bool(record, "uploaded", false),
            };
        if (!is_sound(manifest, &file))
            return -1;
        insert(manifest, manifest->count, &file);
    }
    return 0;
}
