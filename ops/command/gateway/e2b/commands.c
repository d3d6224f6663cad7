#include "ops/command/gateway/e2b/commands.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "common/base/base64.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/e2b/foreground.h"
#include "ops/command/gateway/e2b/frames.h"
#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/e2b/running.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/pool/jobs.h"
#include "ops/command/gateway/pool/wording.h"

enum { MOST_REQUEST_BYTES = 1 << 20, SIGNALLED = 128 };

static const char keep_alive[] = "\0\0\0\0\x1A"
                                 "{\"event\":{\"keepalive\":{}}}";

static bool asks_for_other_user(struct http_request *request)
{
    const char *basic = request_credentials(request, "Basic");
    return basic &&
           !same(basic, base64_encode(request->arena, "user:", strlen("user:"), BASE64_STANDARD));
}

static int check_request(struct http_request *request, const struct value *body)
{
    const struct value *process = value_get(body, "process"),
                       *arguments = value_get(process, "args");
    if (value_get(body, "pty"))
        return UNSUPPORTED(request, "terminals are not supported; run a command instead");
    if (value_get_bool(body, "stdin", false))
        return UNSUPPORTED(
            request,
            "live input is not supported; write it to a file, and have the command read that");
    if (asks_for_other_user(request))
        return UNSUPPORTED(request, "root and other users are not supported; leave the user out");
    if (!value_get_str(process, "cmd") || (arguments && !value_is(arguments, VALUE_LIST)))
        return REFUSE(request, "invalid_request", "process needs cmd as text, and args as a list");
    return given_texts(request, process, "envs");
}

static void set_program(struct value *job, const struct value *process)
{
    const struct value *arguments = value_get(process, "args");
    value_set_str(job, "language", "shell");
    if (same(value_get_str(process, "cmd"), "/bin/bash") && value_count(arguments) == 3 &&
        same(value_str(value_at(arguments, 0)), "-l") &&
        same(value_str(value_at(arguments, 1)), "-c")) {
        value_set(job, "code", value_at(arguments, 2));
        return;
    }
    value_set_str(job, "code", "exec -- \"$@\"");
    struct value *words = value_set_new(job, "args", VALUE_LIST);
    value_push(words, value_get(process, "cmd"));
    for (size_t i = 0; i < value_count(arguments); i++)
        value_push(words, value_at(arguments, i));
}

static struct value *make_job(struct http_request *request, const struct e2b_sandbox *sandbox,
                              const struct value *process)
{
    const char *folder = given_path(request, process, "cwd");
    struct value *job =
        folder ? running_job(request, sandbox, value_get(process, "envs"), folder) : NULL;
    if (!job)
        return NULL;
    set_program(job, process);
    int64_t timeout_ms = value_get_int(request->headers, "connect-timeout-ms", 0);
    if (timeout_ms > 0)
        value_set_int(value_get(job, "limits"), "timeout_ms", timeout_ms);
    return job;
}

static int send_event(struct http_request *request, const char *kind, struct value *details)
{
    AUTO_BUFFER struct buffer frame = {0};
    struct value *message = value_new(details->arena, VALUE_MAP);
    value_set(value_set_new(message, "event", VALUE_MAP), kind, details);
    frames_add(&frame, message);
    return answer_write(request, frame.data, frame.size);
}

static void on_start(struct http_request *request, void *context)
{
    struct foreground *command = context;
    command->started_ms = monotonic_ms();
    answer_begin_live(request, FRAMES_TYPE, keep_alive, sizeof keep_alive - 1);
    struct value *start = value_new(request->arena, VALUE_MAP);
    value_set_int(start, "pid", command->pid);
    send_event(request, "start", start);
}

static void on_output(struct http_request *request, void *context, enum output_channel channel,
                      const char *text, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *data = value_new(&arena, VALUE_MAP);
    value_set(data, running_channels[channel], value_new_bin(&arena, text, size));
    send_event(request, "data", data);
}

static int send_end(struct http_request *request, struct foreground *command,
                    const struct value *result)
{
    const struct value *error = value_get(result, "error");
    const char *status = value_get_str(result, "status");
    const char *reason = error ? wording_of_error(request->arena, error) : NULL;
    if (same(status, "timeout"))
        return REFUSE(request, "timeout", "%s", reason);
    /* The shell may have outlived a child that ran out of memory, but the command has failed. */
    bool has_exited = same(status, "ok") || same(value_get_str(error, "code"), "nonzero_exit");
    if (same(status, "out_of_memory")) {
        const char *line = arena_printf(request->arena, "sandpool: %s\n", reason);
        on_output(request, command, CHANNEL_STDERR, line, strlen(line));
    }
    int64_t code = has_exited ? value_get_int(result, "exit_code", 0)
                              : SIGNALLED + value_get_int(result, "signal", SIGKILL);
    struct value *end = value_new(request->arena, VALUE_MAP);
    value_set_int(end, "exitCode", code);
    value_set_bool(end, "exited", has_exited);
    value_set_str(end, "status", arena_printf(request->arena, "exit status %" PRId64, code));
    value_set_str(end, "error", reason);
    return send_event(request, "end", end);
}

int commands_start(struct http_request *request)
{
    const struct value *bytes = request_body(request, MOST_REQUEST_BYTES);
    const struct value *body =
        bytes ? frames_read(request->arena, bytes->bytes, bytes->size, &request->fault) : NULL;
    const struct e2b_sandbox *sandbox =
        body && check_request(request, body) == 0 ? sandbox_enter(request) : NULL;
    const struct value *job =
        sandbox ? make_job(request, sandbox, value_get(body, "process")) : NULL;
    AUTO_FOREGROUND struct foreground command = {.job_id = value_get_str(job, "id")};
    if (!job || foreground_take(request, sandbox, &command) < 0)
        return -1;
    const struct run_follower follower = {on_start, on_output, &command};
    const struct value *result = running_follow(request, sandbox, job, &follower);
    foreground_release(&command);
    if (!answer_has_begun(request))
        return -1;
    bool has_failed = !result || send_end(request, &command, result) < 0;
    AUTO_BUFFER struct buffer frame = {0};
    frames_add_last(&frame, has_failed ? errors_for_connect(request) : NULL);
    return answer_write(request, frame.data, frame.size);
}

int commands_kill(struct http_request *request)
{
    const struct value *body = request_json(request);
    const struct e2b_sandbox *sandbox = body ? sandbox_enter(request) : NULL;
    if (!sandbox)
        return -1;
    if (!same(value_get_str(body, "signal"), "SIGNAL_SIGKILL"))
        return UNSUPPORTED(request, "signals other than SIGKILL are not supported");
    struct foreground *command = foreground_find(request, sandbox);
    if (!command || command->pid != value_get_int(value_get(body, "process"), "pid", 0))
        return REFUSE(request, "not_found", "no command with that pid is running");
    struct value *job = jobs_new(request, "cancel", sandbox->conversation);
    value_set_str(job, "target", command->job_id);
    command->started_ms = 0;
    return jobs_require(request, job)
               ? answer_json(request, 200, value_new(request->arena, VALUE_MAP))
               : -1;
}
