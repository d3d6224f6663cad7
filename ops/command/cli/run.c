#include "ops/command/cli/run.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/base/text.h"
#include "common/client/exchange.h"
#include "common/protocol/path.h"
#include "ops/command/cli/named_texts.h"
#include "ops/command/cli/transcript.h"
#include "ops/command/cli/transfer.h"
#include "ops/command/local/asked_limits.h"
#include "ops/command/local/input.h"
#include "ops/command/local/save.h"
#include "ops/command/terminal/connect.h"
#include "ops/command/terminal/terminal.h"

struct run {
    struct arena *arena;
    struct command_line line;
    struct client *client;

    struct value *attached, *inputs, *env;
    const char *code, *language, *conversation, *tenant, *user, *input, *out;
    struct asked_limits limits;
    const char *wait_s, *revision, *cwd, *context;
    bool json, overwrite, no_save, no_commit, rich;

    struct value *job;
    struct upload_source *uploads; /* with room for the program and what is attached */
    size_t upload_count;
    char program_digest[DIGEST_SIZE]; /* so that the user is not handed their own program back */
};

/*
 * Every upload is an input too, so that the run is refused rather than started without it. `data`
 * is NULL unless the file has been read.
 */
static int add_upload(struct run *run, const char *local, struct value *data, struct fault *fault)
{
    struct upload_source source = {.data = data};
    if (!data && local_file_examine(&source.local, local, fault) < 0)
        return -1;
    const char *name = path_clean(run->arena, path_name(local), strlen(path_name(local)), fault);
    if (!name)
        return -1;
    name = text_nfc(run->arena, name);
    if (run->no_commit)
        return FAULT(fault, NULL, "%s would have to be uploaded, which --no-commit forbids", name);
    bool taken = value_get(run->job, "code") && same(name, value_get_str(run->job, "path"));
    for (size_t i = 0; i < run->upload_count; i++)
        taken |= same(name, run->uploads[i].path);
    if (taken)
        return FAULT(fault, NULL, "two files would both be named %s in the workspace", name);
    source.path = name;
    run->uploads[run->upload_count++] = source;
    value_push_str(value_get(run->job, "inputs"), name);
    return 0;
}

static int add_program(struct run *run, const char *local, struct fault *fault)
{
    struct value *source =
        local ? input_read(run->arena, local, fault) : value_new_str(run->arena, run->code);
    if (!source)
        return -1;
    if (!local || same(local, "-")) {
        value_set(run->job, "code", source);
        value_set_str(run->job, "language", run->language ? run->language : "python");
        return 0;
    }
    const char *name = path_clean(run->arena, path_name(local), strlen(path_name(local)), fault);
    if (!name)
        return -1;
    value_set_str(run->job, "path", text_nfc(run->arena, name));
    value_set_str(run->job, "language", run->language);
    digest_bytes(source->bytes, source->size, run->program_digest);
    if (!text_is_valid(source->bytes, source->size))
        return add_upload(run, local, source, fault);
    value_set(run->job, "code", source);
    return 0;
}

/* Checks everything before anything is sent. */
static int build_job(struct run *run, struct fault *fault)
{
    const struct value *operands = run->line.operands;
    run->job = client_new_job(run->client, run->arena, "run", run->conversation);
    run->uploads = arena_alloc(run->arena, (value_count(run->attached) + 1) * sizeof *run->uploads);
    value_set_bool(run->job, "stream", !run->json);
    value_set(run->job, "inputs", run->inputs);
    value_set(run->job, "env", named_texts_read(&run->line, "--env", run->env));
    value_set_str(run->job, "cwd", run->cwd);
    value_set_str(run->job, "context", run->context);
    if (run->rich)
        value_set_bool(run->job, "rich", true);
    if (run->no_commit)
        value_set_bool(run->job, "commit", false);
    if (run->revision)
        value_set_int(run->job, "revision",
                      options_number(&run->line, "--revision", run->revision, 0, INT64_MAX, 0));
    asked_limits_put(&run->limits, &run->line, run->job);
    struct value *args = value_set_new(run->job, "args", VALUE_LIST);
    for (size_t i = run->code ? 0 : 1; i < value_count(operands); i++)
        value_push(args, value_at(operands, i));
    if (add_program(run, run->code ? NULL : value_str(value_at(operands, 0)), fault) < 0 ||
        (run->input && !value_set(run->job, "stdin", input_read(run->arena, run->input, fault))))
        return -1;
    for (size_t i = 0; i < value_count(run->attached); i++)
        if (add_upload(run, value_str(value_at(run->attached, i)), NULL, fault) < 0)
            return -1;
    return client_check(run->job, fault);
}

/* Each file makes a revision of its own. */
static int upload_all(struct run *run, struct fault *fault)
{
    for (size_t i = 0; i < run->upload_count; i++) {
        AUTO_ARENA struct arena arena = {0};
        const struct upload upload = {
            client_new_job(run->client, &arena, "upload", run->conversation), &run->uploads[i], 1};
        struct fault cause;
        const struct value *result = transfer_upload(run->client, &arena, upload, &cause);
        if (!result || client_outcome(result, &cause) < 0)
            return FAULT(fault, NULL, "cannot upload %s: %s", run->uploads[i].path, cause.message);
    }
    return 0;
}

/* The paths of what the run wrote and the workspace kept. The rest is reported. */
static struct value *produced_paths(const struct run *run, const struct value *result)
{
    struct value *paths = value_new(run->arena, VALUE_LIST);
    const struct value *files = value_get(result, "files"), *omitted = value_get(result, "omitted");
    for (size_t i = 0; i < value_count(files); i++) {
        const struct value *file = value_at(files, i);
        const char *path = value_get_str(file, "path");
        bool is_program = same(path, value_get_str(run->job, "path")) &&
                          same(value_get_str(file, "sha256"), run->program_digest);
        if (path && !is_program && !same(value_get_str(file, "change"), "deleted"))
            value_push_str(paths, path);
    }
    for (size_t i = 0; i < value_count(omitted); i++) {
        const char *path = value_get_str(value_at(omitted, i), "path");
        const char *reason = value_get_str(value_at(omitted, i), "reason");
        if (path && same(reason, "too_many"))
            value_push_str(paths, path);
        else if (path && reason && !run->json)
            terminal_say("%s was not kept: %s", path, reason);
    }
    return paths;
}

/* Adds `saved` to the result, and returns whether every file is in it. */
static bool save_all(const struct run *run, int folder, struct value *result)
{
    const struct saver saver = {run->client, run->job, value_get_int(result, "revision", 0), folder,
                                run->overwrite};
    const struct value *paths = produced_paths(run, result);
    struct value *saved = value_set_new(result, "saved", VALUE_MAP);
    for (size_t i = 0; i < value_count(paths) && run->no_commit && !run->json; i++)
        terminal_say("%s was written, but not committed", value_str(value_at(paths, i)));
    for (size_t i = 0; i < value_count(paths) && !run->no_save; i++) {
        struct fault fault;
        const char *path = value_str(value_at(paths, i));
        const char *place = save_file(&saver, run->arena, path, &fault);
        if (!place) {
            terminal_say("cannot save %s: %s; it stays in conversation %s", path, fault.message,
                         run->conversation);
            continue;
        }
        const char *local = save_shown_path(run->arena, run->out, place);
        value_set_str(saved, path, local);
        if (!run->json && same(place, path))
            terminal_say("saved %s", local);
        else if (!run->json)
            terminal_say("saved %s, since %s exists (--overwrite replaces it)", local, path);
    }
    return run->no_save || value_count(saved) == value_count(paths);
}

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    interrupted = 1;
}

static void say_cancelling(void *context)
{
    terminal_say("cancelling the job; a second Ctrl-C stops waiting for that");
}

/* The first SIGINT cancels the job. It stays ignored where it was, as in a background command. */
static struct value *follow_job(struct run *run, struct transcript *transcript, struct fault *fault)
{
    struct sigaction once = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    struct sigaction before;
    sigaction(SIGINT, NULL, &before);
    if (before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &once, NULL);
    const struct exchange_listener listener = {transcript_on_event, transcript, &interrupted,
                                               say_cancelling};
    struct value *result = exchange_call(run->client, run->arena, run->job, &listener, fault);
    sigaction(SIGINT, &before, NULL);
    return result;
}

/* Returns the exit code, or -1 with a fault. */
static int execute(struct run *run, struct fault *fault)
{
    if (build_job(run, fault) < 0)
        return -1;
    AUTO_CLOSE int folder = run->no_save ? -1 : save_open_folder(run->out, fault);
    if ((folder < 0 && !run->no_save) || upload_all(run, fault) < 0)
        return -1;
    __attribute__((cleanup(transcript_free))) struct transcript transcript = {0};
    struct value *result = follow_job(run, &transcript, fault);
    if (!result)
        return -1;
    if (!run->json)
        transcript_finish(&transcript, result);
    bool all_saved = save_all(run, folder, result);
    value_set_str(result, "conversation", run->conversation);
    if (run->json && terminal_json(result) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot write the result");
    if (transcript.write_error)
        return FAULT(fault, NULL, "cannot write the output: %s", strerror(transcript.write_error));
    int code = transcript_exit_code(result);
    return code == EXIT_SUCCESS && !all_saved ? EXIT_TROUBLE : code;
}

static void read_command_line(struct run *run, int argc, char **argv)
{
    const struct option_spec options[] = {
        {"attach", "FILE", "put this file in the workspace; repeatable", .list = &run->attached},
        {"input", "PATH", "a stored file that the run must see; repeatable", .list = &run->inputs},
        {"code", "TEXT", "run this snippet instead of a PROGRAM", .text = &run->code},
        {"language", "NAME", "by default from the extension, or python", .text = &run->language},
        {"stdin", "FILE", "the program's input; - is this command's own", .text = &run->input},
        {"env", "NAME=TEXT", "a variable for the program; repeatable", .list = &run->env},
        {"cwd", "FOLDER", "the folder of the workspace in which it starts", .text = &run->cwd},
        {"conversation", "ID", "whose workspace; by default a new one", .text = &run->conversation},
        {"context", "NAME", "where a Python snippet keeps its variables", .text = &run->context},
        {"tenant", "ID", "who owns the conversation", .text = &run->tenant},
        {"user", "ID", "the person who asks, and whose own skills count", .text = &run->user},
        ASKED_LIMITS_OPTIONS(run->limits),
        {"out", "DIR", "where to save files; by default here", .text = &run->out},
        {"overwrite", NULL, "replace files that exist there", .flag = &run->overwrite},
        {"no-save", NULL, "leave the files in the workspace", .flag = &run->no_save},
        {"no-commit", NULL, "discard whatever the run changes", .flag = &run->no_commit},
        {"revision", "N", "with --no-commit: run on an earlier one", .text = &run->revision},
        {"wait", "SECONDS", "for an absent or full pool; by default 10", .text = &run->wait_s},
        {"json", NULL, "print only the result, as one line of JSON", .flag = &run->json},
        {"rich", NULL, "with --json: give what is displayed as results", .flag = &run->rich},
        {0},
    };
    run->line = (struct command_line){
        .usage = "sandpool run [OPTION]... PROGRAM [ARG]...",
        .summary =
            "Runs the local file PROGRAM (- for a snippet on stdin) in a sandbox, prints its\n"
            "output as it comes, saves the files that it writes and exits with its code.\n"
            "Options go before PROGRAM. SANDPOOL_REDIS can stand in for --redis.",
        .options = options,
        .takes_redis = true,
        .takes_operands = true,
        .stops_at_operand = true,
    };
    options_parse(&run->line, run->arena, argc, argv);
    run->line.options = NULL;
    const char *program = value_str(value_at(run->line.operands, 0));
    if (!run->code && !program)
        options_fail(&run->line, "name a PROGRAM, or give --code");
    if (!run->code && same(program, "-") && same(run->input, "-"))
        options_fail(&run->line, "stdin cannot be both the program and its input");
    if (!*run->out)
        options_fail(&run->line, "--out needs a folder");
    if (run->revision && !run->no_commit)
        options_fail(&run->line, "--revision needs --no-commit");
    if (run->rich && !run->json)
        options_fail(&run->line, "--rich needs --json");
    if (run->context && !run->code && !same(program, "-"))
        options_fail(&run->line, "--context needs a snippet: give --code, or - as the PROGRAM");
    run->no_save |= run->no_commit;
}

int run_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLIENT struct client client = {0};
    char token[TOKEN_SIZE];
    digest_token(token);
    struct run run = {.arena = &arena,
                      .client = &client,
                      .out = ".",
                      .conversation = arena_printf(&arena, "cli-%s", token)};
    read_command_line(&run, argc, argv);
    connect_client(&client, &run.line, run.wait_s);
    client.tenant = run.tenant;
    client.user = run.user;
    struct fault fault;
    int code = execute(&run, &fault);
    if (code < 0)
        terminal_say("%s", fault.message);
    /* A calling shell stops its script only for a command that died of the signal. */
    if (interrupted)
        raise(SIGINT);
    return code < 0 ? EXIT_TROUBLE : code;
}
