#include "ops/command/gateway/e2b/execute.h"

#include "ops/command/gateway/e2b/contexts.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/e2b/foreground.h"
#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/e2b/indent.h"
#include "ops/command/gateway/e2b/lines.h"
#include "ops/command/gateway/e2b/printing.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/fiber.h"
#include "ops/command/gateway/pool/wording.h"

enum { QUICK_BYTES = 128 << 10, COPIES_OF_A_RESULT = 8 };

static const char keep_alive[] = "{\"type\":\"keepalive\"}\n";

/* The name of the error, for a program that failed without an exception. */
static const char *const error_names[][2] = {
    {"compile_error", "CompileError"}, {"nonzero_exit", "ExitError"},    {"signal", "Killed"},
    {"timeout", "TimeoutError"},       {"out_of_memory", "MemoryError"},
};

struct result_line {
    struct buffer text;
    const struct value *forms;
    bool is_main;
};

static struct value *new_line(struct arena *arena, const char *type)
{
    struct value *line = value_new(arena, VALUE_MAP);
    value_set_str(line, "type", type);
    return line;
}

static int send_line(struct http_request *request, const struct value *line)
{
    AUTO_BUFFER struct buffer text = {0};
    lines_add(&text, line);
    return answer_write(request, text.data, text.size);
}

static void on_start(struct http_request *request, void *context)
{
    answer_begin_live(request, "application/x-ndjson", keep_alive, sizeof keep_alive - 1);
    answer_write(request, keep_alive, sizeof keep_alive - 1);
}

static void on_output(struct http_request *request, void *context, enum output_channel channel,
                      const char *text, size_t size)
{
    printing_add(context, channel, text, size);
}

static void write_result(void *context)
{
    struct result_line *line = context;
    lines_add_result(&line->text, line->forms, line->is_main);
}

static int send_result(struct http_request *request, const struct value *forms, bool is_main)
{
    int64_t size = 0;
    for (size_t i = 0; i < value_count(forms); i++)
        size += (int64_t)value_at(forms, i)->size;
    struct result_line line = {.forms = forms, .is_main = is_main};
    if (size <= QUICK_BYTES)
        write_result(&line);
    else if (request_reserve_passing(request, size * COPIES_OF_A_RESULT) == 0)
        fiber_work_aside(write_result, &line);
    else
        return -1;
    int outcome = answer_write(request, line.text.data, line.text.size);
    buffer_free(&line.text);
    return outcome;
}

static int send_error(struct http_request *request, const char *name, const char *message,
                      const char *traceback)
{
    struct value *line = new_line(request->arena, "error");
    value_set_str(line, "name", name ? name : "SandboxError");
    value_set_str(line, "value", message ? message : "");
    value_set_str(line, "traceback", traceback ? traceback : "");
    return send_line(request, line);
}

static int send_failure(struct http_request *request, const struct value *result, bool is_python)
{
    const struct value *exception = value_get(result, "exception"),
                       *error = value_get(result, "error");
    const char *code = value_get_str(error, "code"), *name = NULL;
    if (exception && (same(code, "nonzero_exit") || same(code, "compile_error")))
        return send_error(request, value_get_str(exception, "name"),
                          value_get_str(exception, "message"),
                          value_get_str(exception, "traceback"));
    for (size_t i = 0; i < COUNT_OF(error_names); i++)
        name = same(code, error_names[i][0]) ? error_names[i][1] : name;
    const char *message = wording_of_error(request->arena, error);
    if (is_python)
        return send_error(request, name, message, value_get_str(exception, "traceback"));
    message = arena_printf(request->arena,
                           "%s (variables last only in Python, so this code started without any)",
                           message);
    return send_error(request, name, message, value_get_str(result, "stderr"));
}

static int send_outcome(struct http_request *request, const struct value *result, bool is_python)
{
    const struct value *results = value_get(result, "results");
    for (size_t i = 0; i < value_count(results); i++)
        if (send_result(request, value_at(results, i),
                        i + 1 == results->size && value_get(result, "value")) < 0)
            return -1;
    return value_get(result, "error") ? send_failure(request, result, is_python) : 0;
}

static int check_request(struct http_request *request, const struct value *body)
{
    if (!value_get_str(body, "code"))
        return REFUSE(request, "invalid_request", "code is needed, as text");
    if (given_text(request, body, "language") < 0 || given_text(request, body, "context_id") < 0)
        return -1;
    if (value_get(body, "language") && value_get(body, "context_id"))
        return REFUSE(request, "invalid_request", "give a language or a context, but not both");
    return given_texts(request, body, "env_vars");
}

static struct value *make_job(struct http_request *request, const struct e2b_sandbox *sandbox,
                              const struct value *body)
{
    const char *language = value_get_str(body, "language"),
               *context = value_get_str(body, "context_id");
    context = context ? context : CONTEXTS_USUAL;
    const char *folder = contexts_folder(request, sandbox, context);
    struct value *job =
        folder ? running_job(request, sandbox, value_get(body, "env_vars"), folder) : NULL;
    if (!job)
        return NULL;
    value_set_str(job, "language", language ? language : "python");
    value_set(job, "code", value_get(body, "code"));
    if (contexts_is_python(language)) {
        value_set(job, "code", indent_remove(request->arena, value_get(body, "code")));
        value_set_str(job, "context", context);
        value_set_bool(job, "rich", true);
    }
    return job;
}

int execute_code(struct http_request *request)
{
    const struct value *body = request_json(request);
    const struct e2b_sandbox *sandbox =
        body && check_request(request, body) == 0 ? foreground_enter(request) : NULL;
    const struct value *job = sandbox ? make_job(request, sandbox, body) : NULL;
    if (!job)
        return -1;
    bool is_python = value_get(job, "context");
    struct printing printing;
    printing_open(&printing, request, is_python);
    const struct run_follower follower = {on_start, on_output, &printing};
    const struct value *result = running_follow(request, sandbox, job, &follower);
    if (!answer_has_begun(request))
        return -1;
    printing_close(&printing, value_get(value_get(result, "exception"), "traceback"));
    /* When the connection is cut, the SDKs ask whether the sandbox has ended. */
    if (!result && same(request->fault.code, ERRORS_GONE))
        return -1;
    if (!result || send_outcome(request, result, is_python) < 0)
        send_error(request, NULL, request->fault.message, NULL);
    return send_line(request, new_line(request->arena, "end_of_execution"));
}
