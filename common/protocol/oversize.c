#include "common/protocol/oversize.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/protocol/event.h"
#include "common/protocol/wire.h"

enum { FIELD_BYTES_KEPT = 6 * 1024, LONGEST_CHARACTER = 4 };

static const char *const settings_of[] = {
    [OVERSIZE_INTO_REDIS] = "proto-max-bulk-len and client-query-buffer-limit",
    [OVERSIZE_OUT_OF_REDIS] = "client-output-buffer-limit",
};

static const char *cause(struct arena *arena, const char *what, int64_t bytes,
                         enum oversize_way way)
{
    return arena_printf(arena,
                        "the %s is %" PRId64 " bytes, and Redis closes the connection rather than "
                        "carry it (see its %s)",
                        what, bytes, settings_of[way]);
}

void oversize_job_fault(struct fault *fault, int64_t bytes)
{
    AUTO_ARENA struct arena arena = {0};
    fault_format(fault, "too_large", "%s; send less in one job",
                 cause(&arena, "job", bytes, OVERSIZE_OUT_OF_REDIS));
}

static struct value *new_refusal(struct arena *arena, const struct job *job, const char *message)
{
    struct value *refusal = event_new_result(arena, job);
    event_set_error(refusal, "too_large", message);
    return refusal;
}

struct value *oversize_job_result(struct arena *arena, const struct job_description *job)
{
    struct fault fault;
    oversize_job_fault(&fault, job->bytes);
    return new_refusal(arena,
                       &(struct job){.id = job->id, .explain = job->explain, .trace = job->trace},
                       fault.message);
}

static size_t encoded_size(const struct value *value)
{
    AUTO_BUFFER struct buffer packed = {0};
    wire_encode(&packed, value);
    return packed.size;
}

/* The start of a text or a list; of anything else, nothing. */
static struct value *start_of(struct arena *arena, const struct value *field)
{
    if (field->type == VALUE_STR)
        return value_new_strn(
            arena, field->bytes,
            text_prefix(field->bytes, field->size, FIELD_BYTES_KEPT / LONGEST_CHARACTER));
    if (field->type == VALUE_BIN)
        return value_new_bin(arena, "", 0);
    struct value *start = value_new(arena, field->type);
    size_t bytes = 0;
    for (size_t i = 0; field->type == VALUE_LIST && i < field->size; i++) {
        bytes += encoded_size(value_at(field, i));
        if (bytes > FIELD_BYTES_KEPT)
            break;
        value_push(start, value_at(field, i));
    }
    return start;
}

static void cut_short(struct arena *arena, struct value *result, const char *why)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < value_count(result); i++) {
        const char *name = value_key_at(result, i);
        if (same(name, "error") || encoded_size(value_at(result, i)) <= FIELD_BYTES_KEPT)
            continue;
        value_set(result, name, start_of(arena, value_at(result, i)));
        const char *flag = arena_printf(arena, "%s_truncated", name);
        if (value_get(result, flag))
            value_set_bool(result, flag, true);
        buffer_printf(&names, "%s%s", names.size ? ", " : "", name);
    }
    value_push_str(value_get(result, "warnings"),
                   arena_printf(arena,
                                "%s. The job was carried out as its status says, so do not repeat "
                                "it, but these fields are cut short: %s",
                                why, buffer_text(&names)));
}

/* Only a run with `commit: false` returns the content of its files. */
static bool returns_files(const struct value *result)
{
    const struct value *files = value_get(result, "files");
    for (size_t i = 0; i < value_count(files); i++)
        if (value_get(value_at(files, i), "data"))
            return true;
    return false;
}

struct value *oversize_result(struct arena *arena, struct value *result, const char *op,
                              int64_t bytes, enum oversize_way way)
{
    const char *why = cause(arena, "result", bytes, way);
    if (operations_find(op)->journalled && !returns_files(result)) {
        cut_short(arena, result, why);
        return result;
    }
    const char *advice = same(op, "download") ? "download it in parts, with offset and length"
                                              : "ask for less at a time";
    struct job job = {.id = value_get_str(result, "id"),
                      .explain = value_get_str(result, "explain"),
                      .trace = value_get_str(result, "trace")};
    struct value *refusal = new_refusal(arena, &job, arena_printf(arena, "%s; %s", why, advice));
    value_set(refusal, "revision", value_get(result, "revision"));
    return refusal;
}
