/* An erasure reads every manifest of a conversation, so this makes no tree of values. */
#include "worker/store/manifest_format.h"

#include <string.h>

#include "common/base/text.h"
#include "common/protocol/path.h"
#include "common/protocol/wire.h"

struct manifest_key {
    const char *key;
    enum value_type type;
    size_t offset;
};

#define KEY(record, member, type)                                                                  \
    {                                                                                              \
#member, type, offsetof(struct record, member)                                             \
    }

/* A folder has only the first. */
static const struct manifest_key file_keys[] = {
    KEY(file, path, VALUE_STR),        KEY(file, blob, VALUE_STR),
    KEY(file, size, VALUE_INT),        KEY(file, sha256, VALUE_STR),
    KEY(file, mime, VALUE_STR),        KEY(file, revision, VALUE_INT),
    KEY(file, modified_ns, VALUE_INT), KEY(file, executable, VALUE_BOOL),
    KEY(file, uploaded, VALUE_BOOL),
};

static const struct manifest_key context_keys[] = {
    {"name", VALUE_STR, offsetof(struct file, path)},
    KEY(file, blob, VALUE_STR),
    KEY(file, size, VALUE_INT),
    KEY(file, sha256, VALUE_STR),
};

static const struct manifest_key release_keys[] = {
    KEY(release, blob, VALUE_STR),
    KEY(release, size, VALUE_INT),
    KEY(release, sha256, VALUE_STR),
};

static void write_record(struct buffer *out, const struct manifest_key *keys, size_t count,
                         const void *record)
{
    wire_write_map(out, count);
    for (const struct manifest_key *known = keys; known < keys + count; known++) {
        const void *member = (const char *)record + known->offset;
        wire_write_str(out, known->key);
        if (known->type == VALUE_STR)
            wire_write_str(out, *(const char *const *)member);
        else if (known->type == VALUE_INT)
            wire_write_int(out, *(const int64_t *)member);
        else
            wire_write_bool(out, *(const bool *)member);
    }
}

void manifest_format_write(struct buffer *out, const struct manifest *manifest)
{
    wire_write_map(out, manifest->context_count ? 3 : 2);
    wire_write_str(out, "files");
    wire_write_list(out, manifest->count);
    for (size_t i = 0; i < manifest->count; i++)
        write_record(out, file_keys, manifest->files[i]->folder ? 1 : COUNT_OF(file_keys),
                     manifest->files[i]);
    wire_write_str(out, "released");
    wire_write_list(out, manifest->released_count);
    for (size_t i = 0; i < manifest->released_count; i++)
        write_record(out, release_keys, COUNT_OF(release_keys), &manifest->released[i]);
    if (!manifest->context_count)
        return;
    wire_write_str(out, "contexts");
    wire_write_list(out, manifest->context_count);
    for (size_t i = 0; i < manifest->context_count; i++)
        write_record(out, context_keys, COUNT_OF(context_keys), manifest->contexts[i]);
}

static bool is_key(const struct value *key, const char *name)
{
    return key->type == VALUE_STR && strlen(name) == key->size &&
           memcmp(key->bytes, name, key->size) == 0;
}

static bool read_member(struct arena *arena, const struct value *item, void *member)
{
    if (item->type == VALUE_INT)
        *(int64_t *)member = item->number;
    else if (item->type == VALUE_BOOL)
        *(bool *)member = item->flag;
    else
        *(const char **)member = arena_copy(arena, item->bytes, item->size);
    return item->type != VALUE_STR || !memchr(item->bytes, '\0', item->size);
}

/* Keys that it does not know are passed over. */
static bool read_record(struct wire_reader *reader, struct arena *arena,
                        const struct manifest_key *keys, size_t count, void *record)
{
    struct value map, key, item;
    if (!wire_read(reader, &map) || map.type != VALUE_MAP)
        return false;
    for (size_t i = 0; i < map.size; i++) {
        if (!wire_read(reader, &key) || key.type != VALUE_STR || !wire_read(reader, &item))
            return false;
        const struct manifest_key *known = NULL;
        for (size_t k = i; !known && k < i + count; k++)
            known = is_key(&key, keys[k % count].key) ? &keys[k % count] : NULL;
        if (known ? item.type != known->type ||
                        !read_member(arena, &item, (char *)record + known->offset)
                  : !wire_skip_items(reader, &item))
            return false;
    }
    return true;
}

static bool is_sound_blob(const char *blob, const char *sha256, int64_t size, int64_t total)
{
    return blob && !strchr(blob, '/') && sha256 && manifest_is_amount(size) &&
           manifest_is_amount(total + size);
}

static bool read_files(struct wire_reader *reader, struct manifest *manifest, size_t count)
{
    for (const char *previous = ""; count-- > 0;) {
        struct file file = {.size = -1};
        if (!read_record(reader, manifest->arena, file_keys, COUNT_OF(file_keys), &file) ||
            !file.path || !path_is_clean(file.path) || strcmp(previous, file.path) >= 0)
            return false;
        if (!file.blob)
            file = (struct file){.path = file.path, .folder = true};
        else if (!file.mime ||
                 !is_sound_blob(file.blob, file.sha256, file.size, manifest->file_bytes))
            return false;
        manifest_append(manifest, &file);
        previous = file.path;
    }
    return true;
}

static bool read_releases(struct wire_reader *reader, struct manifest *manifest, size_t count)
{
    for (int64_t total = 0; count-- > 0;) {
        struct release release = {.size = -1};
        if (!read_record(reader, manifest->arena, release_keys, COUNT_OF(release_keys), &release) ||
            !is_sound_blob(release.blob, release.sha256, release.size, total))
            return false;
        manifest_release(manifest, &release);
        total += release.size;
    }
    return true;
}

static bool read_contexts(struct wire_reader *reader, struct manifest *manifest, size_t count)
{
    const struct file **list = NULL;
    int64_t total = 0;
    for (size_t i = 0, room = 0; i < count; i++) {
        struct file *context = arena_alloc(manifest->arena, sizeof *context);
        *context = (struct file){.is_context = true, .size = -1};
        if (!read_record(reader, manifest->arena, context_keys, COUNT_OF(context_keys), context) ||
            !context->path || strcmp(i ? list[i - 1]->path : "", context->path) >= 0 ||
            !text_is_ascii(context->path) ||
            !is_sound_blob(context->blob, context->sha256, context->size, total))
            return false;
        list = arena_extend(manifest->arena, list, i, &room, sizeof *list);
        list[i] = context;
        total += context->size;
    }
    manifest_set_contexts(manifest, list, count);
    return true;
}

int manifest_format_read(struct manifest *manifest, const char *data, size_t size)
{
    struct wire_reader reader = {(const unsigned char *)data, (const unsigned char *)data + size};
    struct value map, key, item;
    bool sound = wire_read(&reader, &map) && map.type == VALUE_MAP;
    bool has_files = false, has_releases = false;
    for (size_t i = 0; sound && i < map.size; i++) {
        if (!wire_read(&reader, &key) || key.type != VALUE_STR || !wire_read(&reader, &item))
            return -1;
        if (item.type == VALUE_LIST && !has_files && is_key(&key, "files"))
            sound = has_files = read_files(&reader, manifest, item.size);
        else if (item.type == VALUE_LIST && !has_releases && is_key(&key, "released"))
            sound = has_releases = read_releases(&reader, manifest, item.size);
        else if (item.type == VALUE_LIST && is_key(&key, "contexts"))
            sound = read_contexts(&reader, manifest, item.size);
        else
            sound = wire_skip_items(&reader, &item);
    }
    return sound && has_files && has_releases && reader.at == reader.end ? 0 : -1;
}
