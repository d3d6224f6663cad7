#include "ops/command/cli/transfer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/client/download.h"
#include "common/protocol/path.h"
#include "ops/command/local/save.h"
#include "ops/command/terminal/terminal.h"
#include "ops/command/terminal/watch.h"

struct value *transfer_upload(struct client *client, struct arena *arena, struct upload upload,
                              struct fault *fault)
{
    struct transfer_watch watch;
    watch_begin(&watch, true);
    upload.watcher = &watch.watcher;
    struct value *result = upload_run(client, arena, &upload, fault);
    watch_end(&watch);
    return result;
}

struct value *transfer_send_upload(struct cli_request *request, struct fault *fault)
{
    struct arena *arena = request->arena;
    const struct value *locals = value_get(request->own, "files");
    const char *as = value_get_str(request->own, "as"), *into = value_get_str(request->own, "into");
    size_t count = value_count(locals);
    if (as && (into || count > 1))
        options_fail(&request->line, "--as takes one FILE, and no --into");
    struct upload_source *sources = arena_alloc(arena, count * sizeof *sources);
    for (size_t i = 0; i < count; i++) {
        const char *local = value_str(value_at(locals, i)), *path = as ? as : path_name(local);
        if (same(local, "-") && !as)
            options_fail(&request->line, "stdin needs a name; give --as PATH");
        sources[i].path = into && *into ? arena_printf(arena, "%s/%s", into, path) : path;
        if (local_file_examine(&sources[i].local, local, fault) < 0)
            return NULL;
    }
    return transfer_upload(request->client, arena, (struct upload){request->job, sources, count},
                           fault);
}

int transfer_prepare_copy(struct cli_request *request, struct fault *fault)
{
    struct arena *arena = request->arena;
    const struct value *own = request->own, *sources = value_get(own, "files");
    const char *as = value_get_str(own, "as"), *into = value_get_str(own, "into");
    const char *revision = value_get_str(own, "revision");
    if (as && (into || value_count(sources) > 1))
        options_fail(&request->line, "--as takes one FILE, and no --into");
    if (!as && !into && !revision && !value_get(own, "from"))
        options_fail(&request->line, "give --from, --revision, --into or --as");
    struct value *files = value_set_new(request->job, "files", VALUE_LIST);
    for (size_t i = 0; i < value_count(sources); i++) {
        const struct value *given = value_at(sources, i);
        const char *source = path_clean(arena, given->bytes, given->size, fault);
        if (!source)
            return -1;
        struct value *file = value_push(files, value_new(arena, VALUE_MAP));
        value_set_str(file, "source", source);
        value_set_str(file, "destination",
                      into ? arena_printf(arena, "%s/%s", *into ? into : ".", path_name(source))
                           : as);
        value_set(file, "conversation", value_get(own, "from"));
        if (revision)
            value_set_int(file, "revision",
                          options_number(&request->line, "--revision", revision, 0, INT64_MAX, 0));
    }
    return 0;
}

int transfer_prepare_download(struct cli_request *request, struct fault *fault)
{
    struct value *job = request->job, *own = request->own;
    bool printing = value_get(own, "stdout");
    if (printing && (request->json || value_get(own, "out")))
        options_fail(&request->line, "--stdout goes with neither --json nor --out");
    if (!printing && (value_get(job, "offset") || value_get(job, "length")))
        options_fail(&request->line, "--offset and --length need --stdout");
    value_set(own, "length", value_get(job, "length"));
    value_set_int(job, "length", 0);
    return 0;
}

/* Saves `data` as `name`, or the workspace's file of that name if `data` is NULL. */
static int save(const struct cli_request *request, struct saver saver, const char *name,
                const struct value *data, struct value *result, struct fault *fault)
{
    const char *out = value_get_str(request->own, "out");
    out = out && *out ? out : ".";
    AUTO_CLOSE int folder = save_open_folder(out, fault);
    if (folder < 0)
        return -1;
    saver.folder = folder;
    saver.overwrite = value_get(request->own, "overwrite");
    struct fault cause;
    const char *place = save_bytes(&saver, request->arena, name, data, &cause);
    if (!place)
        return FAULT(fault, NULL, "cannot save %s: %s", name, cause.message);
    value_remove(result, "data");
    value_set_str(value_set_new(result, "saved", VALUE_MAP), value_get_str(request->job, "path"),
                  save_shown_path(request->arena, out, place));
    return 0;
}

static const char *clean_path(const struct cli_request *request, struct fault *fault)
{
    const char *path = value_get_str(request->job, "path");
    return path_clean(request->arena, path, strlen(path), fault);
}

static int print_piece(void *context, const char *bytes, size_t size, struct fault *fault)
{
    return terminal_relay(STDOUT_FILENO, bytes, size) < 0
               ? FAULT_ERRNO(fault, NULL, "cannot write it")
               : 0;
}

static int print_range(const struct cli_request *request, int64_t revision, struct fault *fault)
{
    struct value *job = value_new(request->arena, VALUE_MAP);
    value_merge(job, request->job);
    value_set_int(job, "revision", revision);
    value_set_int(job, "length", value_get_int(request->own, "length", INT64_MAX));
    struct transfer_watch watch;
    watch_begin(&watch, !isatty(STDOUT_FILENO));
    const struct download range = {job, print_piece, .watcher = &watch.watcher};
    int status = download_run(request->client, &range, fault);
    watch_end(&watch);
    return status;
}

int transfer_finish_download(struct cli_request *request, struct value *result, struct fault *fault)
{
    int64_t revision =
        value_get_int(request->job, "revision", value_get_int(result, "revision", 0));
    if (value_get(request->own, "stdout"))
        return print_range(request, revision, fault);
    const char *path = clean_path(request, fault);
    const struct saver saver = {request->client, request->job, revision};
    return path ? save(request, saver, path, NULL, result, fault) : -1;
}

int transfer_finish_view(struct cli_request *request, struct value *result, struct fault *fault)
{
    const char *path = clean_path(request, fault);
    const struct value *data = value_get(result, "data");
    if (!path)
        return -1;
    if (!value_is(data, VALUE_BIN))
        return FAULT(fault, NULL, "the pool sent no picture");
    size_t extension = strlen(path_extension(path));
    int stem = (int)(strlen(path_name(path)) - (extension ? extension + 1 : 0));
    const char *name =
        arena_printf(request->arena, "%.*s-page-%" PRId64 ".%s", stem, path_name(path),
                     value_get_int(request->job, "page", 1),
                     same(value_get_str(result, "mime"), "image/jpeg") ? "jpg" : "png");
    return save(request, (struct saver){0}, name, data, result, fault);
}
