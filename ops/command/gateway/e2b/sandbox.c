#include "ops/command/gateway/e2b/sandbox.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/json.h"
#include "ops/command/gateway/e2b/credentials.h"
#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/e2b/times.h"
#include "ops/command/gateway/pool/jobs.h"

/* The conversations outlast the sandbox by this much, since clocks differ. */
enum { MARGIN_S = 60 };

#define VARIABLES_FILE "variables.json"
/* From 0.5.7 on, the SDKs would compress uploads. */
#define ENVD_VERSION "0.5.2"

struct e2b_sandbox *sandbox_new(struct arena *arena, const char *id)
{
    struct e2b_sandbox *sandbox = arena_alloc(arena, sizeof *sandbox);
    sandbox->id = id;
    sandbox->conversation = arena_printf(arena, "e2b.%s", id);
    sandbox->record = arena_printf(arena, SANDBOX_RECORD "%s", id);
    return sandbox;
}

struct e2b_sandbox *sandbox_read(struct arena *arena, const char *id, const struct value *notes)
{
    struct e2b_sandbox *sandbox = sandbox_new(arena, id);
    const char *metadata = value_get_str(notes, "metadata");
    struct fault ignored;
    sandbox->template = value_get_str(notes, "template");
    sandbox->started_ms = value_get_int(notes, "started_ms", 0);
    sandbox->ends_ms = value_get_int(notes, "ends_ms", 0);
    sandbox->memory_mb = value_get_int(notes, "memory_mb", 0);
    sandbox->disk_mb = value_get_int(notes, "disk_mb", 0);
    sandbox->metadata = metadata ? json_decode(arena, metadata, strlen(metadata), &ignored) : NULL;
    return sandbox->template && value_is(sandbox->metadata, VALUE_MAP) ? sandbox : NULL;
}

static struct value *json_text(struct arena *arena, const struct value *value)
{
    AUTO_BUFFER struct buffer text = {0};
    json_encode(&text, value);
    return value_new_strn(arena, text.data, text.size);
}

static struct value *notes_of(struct arena *arena, const struct e2b_sandbox *sandbox)
{
    struct value *notes = value_new(arena, VALUE_MAP);
    value_set_str(notes, "template", sandbox->template);
    value_set_str(notes, "started_ms", arena_printf(arena, "%" PRId64, sandbox->started_ms));
    value_set_str(notes, "ends_ms", arena_printf(arena, "%" PRId64, sandbox->ends_ms));
    value_set_str(notes, "memory_mb", arena_printf(arena, "%" PRId64, sandbox->memory_mb));
    value_set_str(notes, "disk_mb", arena_printf(arena, "%" PRId64, sandbox->disk_mb));
    value_set(notes, "metadata", json_text(arena, sandbox->metadata));
    return notes;
}

static void erase_soon(struct http_request *request, const struct e2b_sandbox *sandbox)
{
    jobs_send_and_forget(request, jobs_new(request, "end", sandbox->record));
    jobs_send_and_forget(request, jobs_new(request, "end", sandbox->conversation));
}

struct e2b_sandbox *sandbox_find(struct http_request *request, const char *id)
{
    if (credentials_is_id(id)) {
        const char *record = sandbox_new(request->arena, id)->record;
        const struct value *result = jobs_require(request, jobs_new(request, "list", record));
        if (!result)
            return NULL;
        struct e2b_sandbox *sandbox =
            sandbox_read(request->arena, id, value_get(result, "metadata"));
        if (sandbox && sandbox->ends_ms > wall_ms()) {
            sandbox->files = value_get(result, "files");
            if (sandbox_stored_size(sandbox, VARIABLES_FILE) >= 0)
                return sandbox;
        } else if (sandbox) {
            erase_soon(request, sandbox);
        }
    }
    errors_report_gone(request);
    return NULL;
}

struct e2b_sandbox *sandbox_enter(struct http_request *request)
{
    return sandbox_find(request, credentials_sandbox(request));
}

static struct value *expiry_job(struct http_request *request, const struct e2b_sandbox *sandbox,
                                const char *conversation)
{
    struct value *job = jobs_new(request, "configure", conversation);
    value_set_int(job, "ttl_s", max_of(0, sandbox->ends_ms - wall_ms()) / 1000 + MARGIN_S);
    return job;
}

static struct value *save(struct http_request *request, const struct e2b_sandbox *sandbox)
{
    struct value *job = expiry_job(request, sandbox, sandbox->record);
    value_set(job, "metadata", notes_of(request->arena, sandbox));
    return jobs_require(request, job);
}

static struct value *write_job(struct http_request *request, const struct e2b_sandbox *sandbox,
                               const char *path, const struct value *content)
{
    struct value *job = jobs_new(request, "write", sandbox->record);
    value_set_str(job, "path", path);
    value_set(job, "text", json_text(request->arena, content));
    return job;
}

/* The file comes last, so a record without it was left unfinished, or has been erased since. */
int sandbox_create(struct http_request *request, struct e2b_sandbox *sandbox,
                   const struct value *variables)
{
    if (!variables)
        variables = value_new(request->arena, VALUE_MAP);
    /* A cancelled job would leave a conversation without a time to live. */
    request->leaves_jobs_running = true;
    bool is_made = save(request, sandbox) &&
                   jobs_require(request, expiry_job(request, sandbox, sandbox->conversation)) &&
                   jobs_require(request, write_job(request, sandbox, VARIABLES_FILE, variables));
    return is_made ? 0 : -1;
}

int sandbox_set_end(struct http_request *request, struct e2b_sandbox *sandbox, int64_t ends_ms)
{
    sandbox->ends_ms = ends_ms;
    /* It may have to wait for a program, and the client should not. */
    struct value *job = expiry_job(request, sandbox, sandbox->conversation);
    value_set_int(job, "max_wait_ms", max_of(0, ends_ms - wall_ms()) + (int64_t)MARGIN_S * 1000);
    const struct value *result = jobs_enqueue(request, job) < 0 ? NULL : save(request, sandbox);
    if (!result)
        return -1;
    if (value_get_int(result, "revision", 0) > 0)
        return 0;
    erase_soon(request, sandbox);
    return errors_report_gone(request);
}

/* Once the record has gone, the gateway that follows a program of this sandbox stops it. */
int sandbox_erase(struct http_request *request, const struct e2b_sandbox *sandbox)
{
    if (jobs_require(request, jobs_new(request, "end", sandbox->record))) {
        request->leaves_jobs_running = true;
        if (jobs_require(request, jobs_new(request, "end", sandbox->conversation)))
            return 0;
    }
    erase_soon(request, sandbox);
    return -1;
}

int sandbox_confirm(struct http_request *request, const struct e2b_sandbox *sandbox,
                    const struct value *result)
{
    if (!result)
        return -1;
    bool may_be_anew = value_get_int(result, "revision", 0) <= 1;
    if (!may_be_anew || sandbox_find(request, sandbox->id) ||
        !same(request->fault.code, ERRORS_GONE))
        return 0;
    erase_soon(request, sandbox);
    return -1;
}

struct value *sandbox_change(struct http_request *request, const struct e2b_sandbox *sandbox,
                             const struct value *job)
{
    struct value *result = jobs_call(request, job);
    return sandbox_confirm(request, sandbox, result) < 0 || jobs_check(request, result) < 0
               ? NULL
               : result;
}

int sandbox_store(struct http_request *request, const struct e2b_sandbox *sandbox, const char *path,
                  const struct value *content)
{
    return sandbox_change(request, sandbox, write_job(request, sandbox, path, content)) ? 0 : -1;
}

struct value *sandbox_load(struct http_request *request, const struct e2b_sandbox *sandbox,
                           const char *path)
{
    struct value *job = jobs_new(request, "download", sandbox->record);
    value_set_str(job, "path", path);
    const struct value *data = value_get(jobs_require(request, job), "data");
    struct value *content =
        data ? json_decode(request->arena, data->bytes, data->size, &request->fault) : NULL;
    if (content && content->type != VALUE_MAP)
        fault_format(&request->fault, "storage", "%s of the sandbox's record is damaged", path);
    return value_is(content, VALUE_MAP) ? content : NULL;
}

int64_t sandbox_stored_size(const struct e2b_sandbox *sandbox, const char *path)
{
    for (size_t i = 0; i < value_count(sandbox->files); i++)
        if (same(value_get_str(value_at(sandbox->files, i), "path"), path))
            return value_get_int(value_at(sandbox->files, i), "size", 0);
    return -1;
}

struct value *sandbox_variables(struct http_request *request, const struct e2b_sandbox *sandbox)
{
    if (sandbox_stored_size(sandbox, VARIABLES_FILE) == (int64_t)strlen("{}"))
        return value_new(request->arena, VALUE_MAP);
    return sandbox_load(request, sandbox, VARIABLES_FILE);
}

struct value *sandbox_describe(struct arena *arena, const struct e2b_sandbox *sandbox)
{
    struct value *about = value_new(arena, VALUE_MAP);
    value_set_str(about, "sandboxID", sandbox->id);
    value_set_str(about, "templateID", sandbox->template);
    value_set_str(about, "clientID", "sandpool");
    value_set_str(about, "envdVersion", ENVD_VERSION);
    value_set_str(about, "state", "running");
    value_set_str(about, "startedAt", times_write(arena, sandbox->started_ms));
    value_set_str(about, "endAt", times_write(arena, sandbox->ends_ms));
    value_set_int(about, "cpuCount", 1);
    value_set_int(about, "memoryMB", sandbox->memory_mb);
    value_set_int(about, "diskSizeMB", sandbox->disk_mb);
    value_set_bool(about, "allowInternetAccess", false);
    value_set(about, "metadata", sandbox->metadata);
    value_set_new(about, "pausedRetentionSeconds", VALUE_NIL);
    value_set_new(about, "expiresAt", VALUE_NIL);
    return about;
}
