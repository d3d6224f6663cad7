#include "ops/command/gateway/open_webui/archive.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/table.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/open_webui/sandboxed.h"
#include "ops/command/gateway/open_webui/workspace.h"
#include "ops/command/gateway/open_webui/zip.h"
#include "ops/command/gateway/pool/outgoing.h"

/*
 * A download has the pool read the list of all files, so one for each of many would take quadratic
 * time. A batch of small files is fetched by one run instead.
 */
enum { LEAST_BATCH = 30, MOST_BATCH = 2000, SMALL_BYTES = 1 * MB, BATCH_BYTES = 8 * MB };

struct archive {
    struct http_request *request;
    struct listing listing;
    struct table chosen; /* the paths that were asked for */
    const char *parent;  /* the deepest folder that holds them all */
    const char *name;
    struct zip zip;
    struct buffer unsent;
};

static void archive_free(struct archive *archive)
{
    table_free(&archive->chosen);
    zip_free(&archive->zip);
    buffer_free(&archive->unsent);
}

static char *parent_of(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return arena_copy(arena, path, slash ? (size_t)(slash - path) : 0);
}

static int choose(struct archive *archive, const struct value *paths)
{
    struct http_request *request = archive->request;
    for (size_t i = 0; i < paths->size; i++) {
        const char *path = workspace_clean_folder(request, value_at(paths, i), "Each of paths");
        const struct listed *entry = path ? listing_find(request, &archive->listing, path) : NULL;
        if (!entry)
            return -1;
        table_add(&archive->chosen, entry->path);
        if (!archive->parent)
            archive->parent = parent_of(request->arena, entry->path);
        while (!listing_below(entry, archive->parent))
            archive->parent = parent_of(request->arena, archive->parent);
        archive->name = paths->size == 1 && *path ? path_name(path) : "download";
    }
    return 0;
}

static bool is_chosen(const struct archive *archive, const struct listed *entry)
{
    AUTO_FREE char *path = must_copy(entry->path);
    while (*path && !table_get(&archive->chosen, path)) {
        char *slash = strrchr(path, '/');
        *(slash ? slash : path) = '\0';
    }
    return table_get(&archive->chosen, path);
}

/* Leaves only what was chosen in the listing. */
static int narrow(struct archive *archive)
{
    struct listing *listing = &archive->listing;
    size_t kept = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < listing->count; i++) {
        if (!is_chosen(archive, &listing->entries[i]))
            continue;
        bytes += listing->entries[i].size;
        listing->entries[kept++] = listing->entries[i];
    }
    listing->count = kept;
    if (bytes <= ZIP_MOST_BYTES && kept <= ZIP_MOST_ENTRIES)
        return request_reserve(archive->request, 3 * min_of(bytes, BATCH_BYTES));
    return REFUSE(archive->request, "too_large",
                  "A zip may hold %" PRId64 " MB in %d files and folders. Choose fewer.",
                  ZIP_MOST_BYTES / MB, ZIP_MOST_ENTRIES);
}

static int flush(struct archive *archive)
{
    int sent = answer_write(archive->request, archive->unsent.data, archive->unsent.size);
    buffer_truncate(&archive->unsent, 0);
    return sent;
}

static int add_piece(void *context, const char *bytes, size_t size, struct fault *fault)
{
    struct archive *archive = context;
    zip_add(&archive->zip, &archive->unsent, bytes, size);
    return flush(archive);
}

/* Without `bytes`, they are downloaded. */
static int add_entry(struct archive *archive, const struct listed *entry, const char *bytes)
{
    struct http_request *request = archive->request;
    const char *name = arena_printf(request->arena, "%s%s", listing_below(entry, archive->parent),
                                    entry->is_folder ? "/" : "");
    zip_open_entry(&archive->zip, &archive->unsent, name,
                   entry->modified_ms ? entry->modified_ms : wall_ms());
    struct outgoing file = {workspace_name(request), entry->path, archive->listing.revision};
    if (bytes)
        zip_add(&archive->zip, &archive->unsent, bytes, (size_t)entry->size);
    else if (entry->size && outgoing_read(request, &file, 0, entry->size, add_piece, archive) < 0)
        return -1;
    zip_close_entry(&archive->zip, &archive->unsent);
    return flush(archive);
}

static bool is_small_file(const struct listed *entry)
{
    return entry->size > 0 && entry->size <= SMALL_BYTES;
}

/* Adds the entries from `*next` on, as far as one batch reaches, and moves `*next` past them. */
static int add_batch(struct archive *archive, size_t *next)
{
    struct http_request *request = archive->request;
    const struct listed *entries = archive->listing.entries;
    AUTO_BUFFER struct buffer paths = {0};
    AUTO_BUFFER struct buffer joined = {0};
    int64_t files = 0, bytes = 0;
    size_t end = *next;
    for (; end < archive->listing.count && files < MOST_BATCH && bytes < BATCH_BYTES; end++) {
        if (!is_small_file(&entries[end]))
            continue;
        buffer_printf(&paths, PATH_WORKSPACE "/%s%c", entries[end].path, '\0');
        bytes += entries[end].size;
        files++;
    }
    /* The run fails if, for instance, the workspace is full or the pool hides files from runs. */
    bool is_joined = files >= LEAST_BATCH &&
                     sandboxed_join(request, archive->listing.revision, &paths, &joined) &&
                     (int64_t)joined.size == bytes;
    for (const char *at = joined.data; *next < end; ++*next) {
        const struct listed *entry = &entries[*next];
        bool is_at_hand = is_joined && is_small_file(entry);
        if (add_entry(archive, entry, is_at_hand ? at : NULL) < 0)
            return -1;
        if (is_at_hand)
            at += entry->size;
    }
    return 0;
}

int archive_answer(struct http_request *request)
{
    const struct value *body = request_json(request), *paths = value_get(body, "paths");
    if (!body)
        return -1;
    if (!value_is(paths, VALUE_LIST) || !paths->size)
        return REFUSE(request, "invalid_request", "paths must list the files or folders to pack.");
    __attribute__((cleanup(archive_free))) struct archive archive = {request};
    if (workspace_list(request, &archive.listing) < 0 || choose(&archive, paths) < 0 ||
        narrow(&archive) < 0)
        return -1;
    answer_as_attachment(request, arena_printf(request->arena, "%s.zip", archive.name));
    /* Open WebUI's relay streams this type, and would hold an application/zip in memory. */
    answer_begin(request, 200, "application/octet-stream", ANSWER_UNKNOWN_SIZE);
    for (size_t next = 0; next < archive.listing.count;)
        if (add_batch(&archive, &next) < 0)
            return -1;
    zip_finish(&archive.zip, &archive.unsent);
    return flush(&archive);
}
