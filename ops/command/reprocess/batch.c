#include "ops/command/reprocess/batch.h"

#include <string.h>
#include <strings.h>

#include "common/base/digest.h"
#include "common/protocol/path.h"
#include "common/protocol/wire.h"
#include "ops/command/local/asked_limits.h"
#include "ops/command/local/input.h"
#include "ops/command/local/save.h"
#include "ops/command/reprocess/collect.h"
#include "ops/command/reprocess/driver.h"
#include "ops/command/terminal/terminal.h"

struct batch_program {
    const char *file, *language, *out;
    struct asked_limits limits;
    struct value *args, *inputs;
    struct collection collection;
    struct value *fields; /* of every conversation's job */
};

static int skip(struct visit *visit, const char *reason)
{
    value_set_str(visit->line, "status", "skipped");
    value_set_str(visit->line, "reason", reason);
    return 0;
}

/* A commit would bring back a conversation that has ended since it was selected. */
static int is_stored(struct visit *visit)
{
    struct value *job = visit_new_job(visit, visit->arena, "history");
    value_set_int(job, "limit", 1);
    const struct value *result = visit_call(visit, visit->arena, job);
    return result ? value_count(value_get(result, "history")) > 0 : -1;
}

static void copy_outcome(struct visit *visit, const struct value *result)
{
    static const char *const fields[] = {"status", "error",   "exit_code", "stdout",
                                         "stderr", "value",   "revision",  "files",
                                         "hidden", "omitted", "duplicate"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        value_set(visit->line, fields[i], value_get(result, fields[i]));
    const struct value *files = value_get(result, "files");
    for (size_t i = 0; i < value_count(files); i++)
        value_remove(value_at(files, i), "data");
}

static int run_program(struct visit *visit)
{
    const struct batch_program *batch = visit->bulk->context;
    int stored = is_stored(visit);
    if (stored <= 0)
        return stored < 0 ? -1 : skip(visit, "the conversation has ended");
    struct value *job = visit_new_job(visit, visit->arena, "run");
    value_merge(job, batch->fields);
    /* The journal knows this id after a resume, and answers without running the program again. */
    if (batch->collection.committed)
        value_set_str(job, "id", visit->bulk->run_id);
    const struct value *result = visit_call(visit, visit->arena, job);
    if (!result)
        return -1;
    if (same(value_get_str(value_get(result, "error"), "code"), "unsupported_language")) {
        visit->hopeless = true;
        return client_outcome(result, &visit->fault);
    }
    if (same(value_get_str(result, "status"), "rejected"))
        return skip(visit, visit_message(result));
    int status = batch->out ? collect_files(visit, &batch->collection, result) : 0;
    copy_outcome(visit, result);
    return status;
}

static void begin(struct value *line)
{
    value_set_new(line, "status", VALUE_NIL);
}

static void count(const struct value *line, struct tally *tally)
{
    const char *status = value_get_str(line, "status");
    if (value_get(line, "trouble"))
        return;
    if (same(status, "skipped"))
        tally->skipped++;
    else if (same(status, "ok") && !value_count(value_get(line, "missing")))
        tally->good++;
    else
        tally->bad++;
}

static void quote(struct buffer *out, const char *conversation, const char *text)
{
    while (text && *text) {
        size_t size = strcspn(text, "\n");
        buffer_printf(out, "%s: %.*s\n", conversation, (int)size, text);
        text += size + (text[size] == '\n');
    }
}

static void describe(const struct value *line, struct buffer *out)
{
    const char *conversation = value_get_str(line, "conversation");
    const struct value *missing = value_get(line, "missing");
    quote(out, conversation, value_get_str(line, "stdout"));
    quote(out, conversation, value_get_str(line, "value"));
    if (value_get(line, "error")) {
        quote(out, conversation, value_get_str(line, "stderr"));
        buffer_printf(out, "%s: failed: %s\n", conversation, visit_message(line));
    }
    if (value_get(line, "reason"))
        buffer_printf(out, "%s: skipped: %s\n", conversation, value_get_str(line, "reason"));
    for (size_t i = 0; i < value_count(missing); i++)
        buffer_printf(out, "%s: %s was not collected: %s\n", conversation, value_key_at(missing, i),
                      value_str(value_at(missing, i)));
}

/* The program is sent as a snippet, so that it neither stays in a workspace nor replaces a file. */
static const char *language_of(const struct bulk *bulk, const struct batch_program *batch)
{
    static const char *const unlike_their_language[][2] = {
        {"mjs", "javascript"},
        {"cjs", "javascript"},
        {"cc", "cpp"},
    };
    const char *extension = path_extension(batch->file);
    if (batch->language)
        return batch->language;
    if (!*extension)
        options_fail(&bulk->line, "%s has no extension, so give --language", batch->file);
    for (size_t i = 0; i < COUNT_OF(unlike_their_language); i++)
        if (strcasecmp(extension, unlike_their_language[i][0]) == 0)
            return unlike_their_language[i][1];
    return extension;
}

static int build_fields(const struct bulk *bulk, struct batch_program *batch, struct fault *fault)
{
    struct value *fields = batch->fields = value_new(bulk->arena, VALUE_MAP);
    if (!value_set(fields, "code", input_read(bulk->arena, batch->file, fault)))
        return -1;
    value_set_str(fields, "language", language_of(bulk, batch));
    value_set(fields, "args", batch->args);
    value_set(fields, "inputs", batch->inputs);
    value_set_bool(fields, "commit", batch->collection.committed);
    value_set_bool(fields, "return_files", batch->out && !batch->collection.committed);
    asked_limits_put(&batch->limits, &bulk->line, fields);
    struct value *trial = client_new_job(&(struct client){0}, bulk->arena, "run", "trial");
    value_merge(trial, fields);
    return client_check(trial, fault);
}

static void extend_request(struct bulk *bulk, const struct batch_program *batch)
{
    AUTO_BUFFER struct buffer bytes = {0};
    char digest[DIGEST_SIZE];
    wire_encode(&bytes, batch->fields);
    digest_bytes(bytes.data, bytes.size, digest);
    value_set_str(bulk->request, "job_sha256", digest);
    value_set_bool(bulk->request, "commit", batch->collection.committed);
    value_set_str(bulk->request, "out", batch->out);
}

static void read_command_line(struct bulk *bulk, struct batch_program *batch, int argc, char **argv)
{
    const struct option_spec options[] = {
        {"file", "PROGRAM", "the local program to run", .text = &batch->file},
        {"language", "NAME", "by default from the extension", .text = &batch->language},
        {"arg", "TEXT", "an argument for it; repeatable", .list = &batch->args},
        {"input", "PATH", "skip conversations without this file; repeatable",
         .list = &batch->inputs},
        ASKED_LIMITS_OPTIONS(batch->limits),
        {"commit", NULL, "keep its changes in the workspaces",
         .flag = &batch->collection.committed},
        {"out", "DIR", "save its files in DIR/CONVERSATION", .text = &batch->out},
        {"overwrite", NULL, "replace files that exist there", .flag = &batch->collection.overwrite},
        {0},
    };
    bulk->line.usage = "sandpool batch (--conversation ID... | --all) --file PROGRAM [OPTION]...";
    bulk->line.summary =
        "Runs PROGRAM once on each stored conversation's files. The dates select by last\n"
        "use. With --report, an interrupted command resumes and commits nothing twice.\n"
        "Exits with 0 if all went well, 1 if a run failed, and 2 after trouble or no run.";
    bulk_parse(bulk, options, argc, argv);
    if (!batch->file)
        options_fail(&bulk->line, "name the program with --file");
    if (batch->out && !*batch->out)
        options_fail(&bulk->line, "--out needs a folder");
}

int batch_main(int argc, char **argv)
{
    static const struct method method = {
        .unit = "runs",
        .good = "succeeded",
        .bad = "failed",
        .nothing_done = "the program ran on no conversation",
        .begin = begin,
        .perform = run_program,
        .count = count,
        .describe = describe,
    };
    AUTO_ARENA struct arena arena = {0};
    struct batch_program batch = {.collection.folder = -1};
    struct bulk bulk = {.arena = &arena, .verb = "batch", .context = &batch};
    read_command_line(&bulk, &batch, argc, argv);
    struct fault fault;
    if (build_fields(&bulk, &batch, &fault) < 0 ||
        (batch.out && (batch.collection.folder = save_open_folder(batch.out, &fault)) < 0)) {
        terminal_say("%s", fault.message);
        return EXIT_UNFINISHED;
    }
    extend_request(&bulk, &batch);
    int code = driver_run(&bulk, &method);
    close_fd(&batch.collection.folder);
    return code;
}
