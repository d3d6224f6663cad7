/* The job decoder. The input is a message as a back end sends it. */
#include "common/protocol/job.h"

#include "common/protocol/event.h"
#include "common/protocol/path.h"
#include "tests/fuzz/fuzz.h"

enum { JOB_MB = 1 };

static void check_record(const struct value *record, const struct field *fields);

static void check_item(const struct value *item, const struct field *field)
{
    if (field->type == FIELD_RECORD)
        check_record(item, field->members);
    else if (field->type == FIELD_BOOL)
        REQUIRE(value_is(item, VALUE_BOOL));
    else if (field->type == FIELD_BYTES)
        REQUIRE(value_is(item, VALUE_BIN));
    else if (field->type == FIELD_COUNT || field->type == FIELD_POSITIVE)
        REQUIRE(value_is(item, VALUE_INT) && item->number >= (field->type == FIELD_POSITIVE));
    else {
        REQUIRE(value_is(item, VALUE_STR) && text_is_valid(item->bytes, item->size));
        REQUIRE(field->type == FIELD_TEXT || strlen(item->bytes) == item->size);
        REQUIRE(field->type != FIELD_PATH || path_is_clean(item->bytes));
        REQUIRE(field->type != FIELD_NAME || job_is_name(item->bytes));
    }
}

/* They are sorted, so that a job's fingerprint does not depend on their order. */
static void check_names(const struct value *map)
{
    REQUIRE(value_is(map, VALUE_MAP));
    for (size_t i = 0; i < map->size; i++) {
        REQUIRE(fuzz_is_text(value_key_at(map, i)));
        REQUIRE(strcmp(i ? value_key_at(map, i - 1) : "", value_key_at(map, i)) < 0);
    }
}

static void check_record(const struct value *record, const struct field *fields)
{
    size_t found = 0;
    for (const struct field *field = fields; field->name; field++) {
        const struct value *value = value_get(record, field->name);
        REQUIRE(value || !field->required);
        if (!value)
            continue;
        found++;
        REQUIRE(field->repeated == value_is(value, VALUE_LIST));
        if (field->by_name)
            check_names(value);
        bool has_many = field->repeated || field->by_name;
        for (size_t i = 0; i < (has_many ? value->size : 1); i++)
            check_item(has_many ? value_at(value, i) : value, field);
    }
    REQUIRE(value_is(record, VALUE_MAP) && record->size == found);
}

/* These end up in Redis keys, file names and events, also when the job is refused. */
static void check_address(const struct job *job)
{
    const char *names[] = {job->id, job->conversation, job->tenant, job->reply_to};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE(!names[i] || (job_is_name(names[i]) && !strchr(names[i], '/')));
    const char *lines[] = {job->explain, job->trace};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        REQUIRE(!lines[i] || (fuzz_is_text(lines[i]) && !strpbrk(lines[i], "\r\n")));
    for (size_t i = 0; i < value_count(job->warnings); i++)
        REQUIRE(fuzz_is_text(value_str(value_at(job->warnings, i))));
}

/* Sending what was understood asks for the same thing, and draws no warning. */
static void check_resend(struct arena *arena, const struct job *job)
{
    struct value *message = value_new(arena, VALUE_MAP);
    value_merge(message, job->fields);
    value_set_int(message, "v", JOB_VERSION);
    value_set_str(message, "op", job->op->name);
    value_set_str(message, "id", job->id);
    value_set_str(message, "conversation", job->conversation);
    AUTO_BUFFER struct buffer bytes = {0};
    wire_encode(&bytes, message);
    struct job again;
    struct fault fault;
    REQUIRE(job_decode(&again, arena, bytes.data, bytes.size, JOB_MB, &fault) == 0);
    char first[DIGEST_SIZE], second[DIGEST_SIZE];
    job_fingerprint(job, first);
    job_fingerprint(&again, second);
    REQUIRE(same(first, second) && value_count(again.warnings) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct job job;
    struct fault fault = {0};
    int verdict = job_decode(&job, &arena, data, size, JOB_MB, &fault);
    check_address(&job);
    if (verdict == 0) {
        REQUIRE(job_is_answerable(&job));
        check_record(job.fields, job.op->fields);
        check_resend(&arena, &job);
        return 0;
    }
    fuzz_check_fault(&fault);
    REQUIRE(same(fault_status(fault.code), "rejected"));
    if (job_is_answerable(&job)) {
        struct value *result = event_new_result(&arena, &job);
        event_set_error(result, fault.code, fault.message);
        REQUIRE(same(value_get_str(fuzz_round_trip(&arena, result), "id"), job.id));
    }
    return 0;
}
