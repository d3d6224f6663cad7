#include "ops/command/gateway/e2b/running.h"

#include <string.h>

#include "common/base/digest.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/e2b/vigil.h"
#include "ops/command/gateway/http/status.h"
#include "ops/command/gateway/pool/jobs.h"
#include "ops/command/gateway/pool/wording.h"

/* The pool lowers these to what the tenant may have. */
enum { ALL_THE_TIME_MS = 1000000000, OUTPUT_CHARS = 1000000 };
/* More than the pool takes, so it refuses the job; merging all of a huge map would take long. */
enum { MOST_MERGED = 1000 };
enum { MOST_NAMED = 10 };

const char *const running_channels[CHANNEL_COUNT] = {"stdout", "stderr"};

/* What this attempt has passed on of one channel. */
struct passed_output {
    size_t size;
    struct digest *digest;
};

struct followed_run {
    const struct run_follower *follower;
    struct vigil vigil;
    struct passed_output passed[CHANNEL_COUNT];
    bool has_started, is_within_error_line;
};

struct value *running_job(struct http_request *request, const struct e2b_sandbox *sandbox,
                          const struct value *variables, const char *folder)
{
    struct value *environment = sandbox_variables(request, sandbox);
    if (!environment)
        return NULL;
    for (size_t i = 0; i < value_count(variables) && environment->size < MOST_MERGED; i++)
        value_set(environment, value_key_at(variables, i), value_at(variables, i));
    struct value *job = jobs_new(request, "run", sandbox->conversation);
    value_set(job, "env", environment->size ? environment : NULL);
    value_set_str(job, "cwd", given_absolute(request->arena, folder));
    value_set_bool(job, "stream", true);
    struct value *limits = value_set_new(job, "limits", VALUE_MAP);
    value_set_int(limits, "timeout_ms", ALL_THE_TIME_MS);
    value_set_int(limits, "output_chars", OUTPUT_CHARS);
    value_set_int(limits, "memory_mb", sandbox->memory_mb);
    return job;
}

static void pass_on(struct http_request *request, enum output_channel channel, const char *text,
                    size_t size)
{
    struct followed_run *run = request->context;
    if (!size)
        return;
    if (channel == CHANNEL_STDERR)
        run->is_within_error_line = text[size - 1] != '\n';
    run->follower->on_output(request, run->follower->context, channel, text, size);
}

static void tell(struct http_request *request, const char *sentence)
{
    const struct followed_run *run = request->context;
    AUTO_FREE char *line =
        must_format("%ssandpool: %s\n", run->is_within_error_line ? "\n" : "", sentence);
    pass_on(request, CHANNEL_STDERR, line, strlen(line));
}

/* Starts the count again, and gives the hash of what was counted. */
static void take_hash(struct passed_output *passed, char hash[DIGEST_SIZE])
{
    digest_finish(passed->digest ? passed->digest : digest_start(), hash);
    *passed = (struct passed_output){0};
}

static void forget_output(struct followed_run *run)
{
    char ignored[DIGEST_SIZE];
    for (enum output_channel channel = 0; channel < CHANNEL_COUNT; channel++)
        take_hash(&run->passed[channel], ignored);
}

static void begin(struct http_request *request, struct followed_run *run)
{
    if (run->has_started)
        return;
    run->has_started = true;
    run->follower->on_start(request, run->follower->context);
    vigil_begin(&run->vigil);
}

static void take_event(struct http_request *request, const struct value *event)
{
    struct followed_run *run = request->context;
    const char *type = value_get_str(event, "type");
    const struct value *text = value_get(event, "text");
    if (same(type, "started") && run->has_started) {
        forget_output(run);
        tell(request, "the program lost its worker and starts again, so its output may repeat");
    } else if (same(type, "started")) {
        begin(request, run);
    } else if (same(type, "output") && value_str(text)) {
        enum output_channel channel =
            same(value_get_str(event, "channel"), "stderr") ? CHANNEL_STDERR : CHANNEL_STDOUT;
        struct passed_output *passed = &run->passed[channel];
        passed->digest = passed->digest ? passed->digest : digest_start();
        digest_add(passed->digest, text->bytes, text->size);
        passed->size += text->size;
        begin(request, run);
        pass_on(request, channel, text->bytes, text->size);
    }
}

/* Events are dropped for a client that is far behind, but the result has all the output. */
static const char *complete_output(struct http_request *request, const struct value *result,
                                   enum output_channel channel)
{
    struct followed_run *run = request->context;
    const char *name = running_channels[channel];
    const struct value *whole = value_get(result, name);
    size_t size = run->passed[channel].size;
    if (value_get_bool(result, arena_printf(request->arena, "%s_truncated", name), false))
        return arena_printf(request->arena,
                            "%s was too long, and its end is left out; write it to a file instead",
                            name);
    if (!value_str(whole) || whole->size <= size)
        return NULL;
    char passed[DIGEST_SIZE], expected[DIGEST_SIZE];
    take_hash(&run->passed[channel], passed);
    digest_bytes(whole->bytes, size, expected);
    if (!same(passed, expected))
        return arena_printf(request->arena, "a part of %s was lost, because it was read too slowly",
                            name);
    pass_on(request, channel, whole->bytes + size, whole->size - size);
    return NULL;
}

static void note_unstored(struct value *notes, const struct value *omitted)
{
    size_t count = 0;
    for (size_t i = 0; i < value_count(omitted); i++) {
        const char *reason = value_get_str(value_at(omitted, i), "reason");
        if (!same(reason, "too_many") && ++count <= MOST_NAMED)
            value_push_str(notes,
                           arena_printf(notes->arena, "%s was not kept (%s)",
                                        value_get_str(value_at(omitted, i), "path"), reason));
    }
    if (count > MOST_NAMED)
        value_push_str(
            notes, arena_printf(notes->arena, "%zu more files were not kept", count - MOST_NAMED));
}

static void conclude(struct http_request *request, const struct value *result)
{
    struct value *notes = value_new(request->arena, VALUE_LIST);
    for (enum output_channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        const char *note = complete_output(request, result, channel);
        if (note)
            value_push_str(notes, note);
    }
    note_unstored(notes, value_get(result, "omitted"));
    const struct value *warnings = value_get(result, "warnings");
    for (size_t i = 0; i < value_count(warnings); i++) {
        const char *warning = value_str(value_at(warnings, i));
        if (!wording_lowers(warning, "timeout_ms") && !wording_lowers(warning, "output_chars"))
            value_push_str(notes, warning);
    }
    for (size_t i = 0; i < notes->size; i++)
        tell(request, value_str(value_at(notes, i)));
}

const struct value *running_follow(struct http_request *request, const struct e2b_sandbox *sandbox,
                                   const struct value *job, const struct run_follower *follower)
{
    struct followed_run run = {follower, {request, sandbox, value_get_str(job, "id")}};
    request->context = &run;
    const struct value *result = jobs_stream(request, job, take_event);
    bool has_ended = vigil_end(&run.vigil);
    if (sandbox_confirm(request, sandbox, result) < 0 || has_ended ||
        (status_of_result(result) != 200 && jobs_check(request, result) < 0)) {
        result = NULL;
    } else {
        if (!run.has_started)
            follower->on_start(request, follower->context);
        conclude(request, result);
    }
    if (has_ended)
        errors_report_gone(request);
    forget_output(&run);
    request->context = NULL;
    return result;
}
