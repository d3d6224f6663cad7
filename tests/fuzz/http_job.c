/*
 * From a request's JSON to the job that the pool reads. The parts of the input are the tenant, the
 * conversation and the body. Whatever they hold, the job must stay within that tenant.
 */
#include "common/base/json.h"
#include "common/protocol/job.h"
#include "ops/command/gateway/http/body_json.h"
#include "ops/command/gateway/pool/names.h"
#include "tests/fuzz/fuzz.h"

enum { JOB_MB = 1 };

#define OTHER_TENANT "globex"

static struct value *decode(struct arena *arena, struct span body)
{
    struct fault fault = {0};
    struct value *map = body_json_count(body.data, body.size, &fault) < 0
                            ? NULL
                            : body_json_decode(arena, body.data, body.size, &fault);
    /* The message may quote half a character, which json_encode repairs. */
    REQUIRE(map || (fault.code && *fault.message));
    return map;
}

/* What the gateway would write of a map, it reads as that map. */
static void check_round_trip(struct arena *arena, const struct value *map)
{
    AUTO_BUFFER struct buffer text = {0};
    json_encode_tagged(&text, map);
    const struct value *again = decode(arena, span_of(&text));
    REQUIRE(again && value_count(again) == value_count(map));
    AUTO_BUFFER struct buffer second = {0};
    json_encode_tagged(&second, again);
    REQUIRE(fuzz_equal(span_of(&text), span_of(&second)));
}

static const char *prefix_of(struct arena *arena, const char *tenant)
{
    const char *name = names_conversation(arena, tenant, "x", &(struct fault){0});
    return arena_copy(arena, name, strlen(name) - 1);
}

/* It looks at the fields as the pool has read them, and so knows nothing of how they were sent. */
static void check_names(const struct value *value, const char *prefix)
{
    const char *name = value_get_str(value, "conversation");
    REQUIRE(!name || starts_with(name, prefix));
    const struct value *files = value_get(value, "files");
    for (size_t i = 0; i < value_count(files); i++)
        check_names(value_at(files, i), prefix);
}

static void check_confined(struct arena *arena, const struct value *confined, const char *tenant)
{
    const char *prefix = prefix_of(arena, tenant);
    REQUIRE(same(tenant, OTHER_TENANT) || !starts_with(prefix, prefix_of(arena, OTHER_TENANT)));
    AUTO_BUFFER struct buffer bytes = {0};
    wire_encode(&bytes, confined);
    struct job job;
    int verdict = job_decode(&job, arena, bytes.data, bytes.size, JOB_MB, &(struct fault){0});
    /* A refusal is published too, in the stream that the job names. */
    REQUIRE(!job.conversation || starts_with(job.conversation, prefix));
    REQUIRE(!job.reply_to || same(job.reply_to, job.conversation));
    if (verdict < 0)
        return;
    REQUIRE(same(job.tenant, tenant) && !value_get_bool(job.fields, "all_tenants", false));
    check_names(job.fields, prefix);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct span input = {(const char *)data, size};
    AUTO_FREE char *tenant = fuzz_take_text(&input);
    AUTO_FREE char *conversation = fuzz_take_text(&input);
    struct value *job = decode(&arena, input);
    if (!job || !job_is_name(tenant))
        return 0;
    check_round_trip(&arena, job);
    if (!value_get(job, "conversation"))
        value_set_str(job, "conversation", conversation);
    struct fault fault = {0};
    const struct value *confined = names_confine_job(&arena, tenant, job, &fault);
    if (confined)
        check_confined(&arena, confined, tenant);
    else
        fuzz_check_fault(&fault);
    return 0;
}
