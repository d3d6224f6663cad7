#include "ops/command/cli/transfer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/client/download.h"
#include "common/protocol/path.h"
#include "ops/command/local/input.h"
#include "ops/command/local/save.h"
#include "ops/command/terminal/terminal.h"

int transfer_prepare_upload(struct cli_request *request, struct fault *fault)
{
    struct arena *arena = request->arena;
    const struct value *locals = value_get(request->own, "files");
    const char *as = value_get_str(request->own, "as"), *into = value_get_str(request->own, "into");
    if (as && (into || value_count(locals) > 1))
        options_fail(&request->line, "--as takes one FILE, and no --into");
    struct value *files = value_set_new(request->job, "files", VALUE_LIST);
    for (size_t i = 0; i < value_count(locals); i++) {
        const char *local = value_str(value_at(locals, i)), *path = as ? as : path_name(local);
        if (same(local, "-") && !as)
            options_fail(&request->line, "stdin needs a name; give --as PATH");
        struct value *file = value_push(files, value_new(arena, VALUE_MAP));
        value_set_str(file, "path",
                      into && *into ? arena_printf(arena, "%s/%s", into, path) : path);
        if (!value_set(file, "data", input_read(arena, local, fault)))
            return -1;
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

int transfer_finish_download(struct cli_request *request, struct value *result, struct fault *fault)
{
    const struct value *job = request->job;
    const struct saver saver = {
        request->client, value_get_str(job, "conversation"),
        value_get_int(job, "revision", value_get_int(result, "revision", 0))};
    const char *path = clean_path(request, fault);
    if (!path)
        return -1;
    if (!value_get(request->own, "stdout"))
        return save(request, saver, path, NULL, result, fault);
    const struct download range = {saver.conversation,
                                   path,
                                   saver.revision,
                                   .offset = value_get_int(job, "offset", 0),
                                   .length = value_get_int(request->own, "length", INT64_MAX),
                                   .on_piece = print_piece};
    return download_run(request->client, range, fault);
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
