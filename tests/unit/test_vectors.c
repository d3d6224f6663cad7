/* Holds the codec and the job decoder to the golden vectors in schemas/vectors. */
#include "tests/unit/unit.h"

#include <openssl/evp.h>

#include "common/protocol/event.h"
#include "common/protocol/wire.h"

enum { JOB_MB = 1 };

static struct arena arena;

static struct value *from_hex(const char *hex)
{
    size_t size = strlen(hex) / 2;
    char *data = arena_alloc(&arena, size + 1);
    for (size_t i = 0; i < size; i++)
        data[i] = (char)strtol((char[]){hex[i * 2], hex[i * 2 + 1], '\0'}, NULL, 16);
    return value_new_bin(&arena, data, size);
}

static struct value *from_base64(const char *text)
{
    unsigned char *data = arena_alloc(&arena, strlen(text) + 1);
    int size = EVP_DecodeBlock(data, (const unsigned char *)text, (int)strlen(text));
    assert_true(size >= 0);
    return value_new_bin(&arena, data, (size_t)size - strlen(text + strcspn(text, "=")));
}

/* Turns every {"$bin": base64} into a bin. */
static struct value *with_bins(struct value *value)
{
    if (value_get_str(value, "$bin"))
        return from_base64(value_get_str(value, "$bin"));
    size_t slots = value_count(value) * (value_is(value, VALUE_MAP) ? 2 : 1);
    for (size_t i = 0; i < slots; i++)
        value->items[i] = with_bins(value->items[i]);
    return value;
}

static void assert_encodes_as(const struct value *value, const struct value *bytes)
{
    AUTO_BUFFER struct buffer encoded = {0};
    wire_encode(&encoded, value);
    assert_bytes(&encoded, bytes->bytes, bytes->size);
}

static void assert_same_value(const struct value *value, const struct value *expected)
{
    AUTO_BUFFER struct buffer bytes = {0};
    wire_encode(&bytes, expected);
    assert_encodes_as(value, value_new_bin(&arena, bytes.data, bytes.size));
}

static void assert_envelope(const struct job *job, const struct value *sent)
{
    const char *tenant = value_get_str(sent, "tenant"), *stream = value_get_str(sent, "reply_to");
    assert_string_equal(job->id, value_get_str(sent, "id"));
    assert_string_equal(job->conversation, value_get_str(sent, "conversation"));
    assert_string_equal(job->op->name, value_get_str(sent, "op"));
    assert_string_equal(job->tenant, tenant ? tenant : "default");
    assert_string_equal(job->reply_to, stream ? stream : job->conversation);
    assert_int_equal(job->batch, same(value_get_str(sent, "priority"), "batch"));
}

static void a_valid_job_is_understood(void **state)
{
    const struct value *vector = *state, *warnings = value_get(vector, "warnings");
    const struct value *bytes = from_hex(value_get_str(vector, "hex"));
    struct job job;
    struct fault fault;
    if (job_decode(&job, &arena, bytes->bytes, bytes->size, JOB_MB, &fault) < 0)
        fail_msg("%s", fault.message);
    assert_envelope(&job, value_get(vector, "value"));
    assert_same_value(job.fields, value_get(vector, "fields"));
    assert_int_equal(value_count(job.warnings), value_count(warnings));
    for (size_t i = 0; i < value_count(warnings); i++)
        assert_contains(value_str(value_at(job.warnings, i)), value_str(value_at(warnings, i)));
}

static void an_invalid_job_is_refused(void **state)
{
    const struct value *vector = *state, *bytes = from_hex(value_get_str(vector, "hex"));
    struct job job;
    struct fault fault;
    assert_int_equal(job_decode(&job, &arena, bytes->bytes, bytes->size, JOB_MB, &fault), -1);
    assert_string_equal(fault.code, value_get_str(vector, "code"));
    assert_contains(fault.message, value_get_str(vector, "mentions"));
    assert_int_equal(job_is_answerable(&job), !value_get_bool(vector, "dead", false));
}

/* Builds an event as the pool does. Only what event.c does not provide is copied. */
static struct value *rebuild(const struct value *event)
{
    struct job job = {.id = value_get_str(event, "id"),
                      .explain = value_get_str(event, "explain"),
                      .trace = value_get_str(event, "trace"),
                      .warnings = value_get(event, "warnings")};
    const char *type = value_get_str(event, "type");
    struct value *built =
        same(type, "result") ? event_new_result(&arena, &job) : event_new(&arena, &job, type);
    const struct value *error = value_get(event, "error");
    if (error)
        value_set(
            event_set_error(built, value_get_str(error, "code"), value_get_str(error, "message")),
            "retry_after_ms", value_get(error, "retry_after_ms"));
    for (size_t i = 0; i < event->size; i++)
        if (!value_get(built, value_key_at(event, i)))
            value_set(built, value_key_at(event, i), value_at(event, i));
    return built;
}

static void an_event_is_encoded_to_the_byte(void **state)
{
    const struct value *vector = *state, *bytes = from_hex(value_get_str(vector, "hex"));
    const struct value *decoded = wire_decode_own(&arena, bytes->bytes, bytes->size);
    assert_non_null(decoded);
    assert_encodes_as(decoded, bytes);
    assert_encodes_as(rebuild(value_get(vector, "value")), bytes);
}

/* Makes a test of each vector in a file. */
static int run_vectors(const char *path, CMUnitTestFunction check)
{
    const struct value *vectors = with_bins(parse_json(&arena, read_text(&arena, path)));
    assert_true(vectors->size > 0);
    struct CMUnitTest *tests = arena_alloc(&arena, vectors->size * sizeof *tests);
    for (size_t i = 0; i < vectors->size; i++)
        tests[i] = (struct CMUnitTest){.name = value_get_str(value_at(vectors, i), "name"),
                                       .test_func = check,
                                       .initial_state = value_at(vectors, i)};
    return _cmocka_run_group_tests(path, tests, vectors->size, NULL, NULL);
}

int main(void)
{
    int failed = run_vectors("schemas/vectors/valid-jobs.json", a_valid_job_is_understood);
    failed += run_vectors("schemas/vectors/invalid-jobs.json", an_invalid_job_is_refused);
    failed += run_vectors("schemas/vectors/events.json", an_event_is_encoded_to_the_byte);
    arena_free(&arena);
    return failed != 0;
}
