#include "common/client/client.h"

#include "common/base/digest.h"
#include "common/protocol/job.h"
#include "common/protocol/wire.h"

int client_open(struct client *client, const struct settings *settings, struct fault *fault)
{
    *client = (struct client){.patience_ms = (int64_t)CLIENT_PATIENCE_S * 1000};
    return streams_open(&client->streams, settings, fault);
}

void client_close(struct client *client)
{
    streams_close(&client->streams);
}

struct value *client_new_job(const struct client *client, struct arena *arena, const char *op,
                             const char *conversation)
{
    char token[TOKEN_SIZE];
    digest_token(token);
    struct value *job = value_new(arena, VALUE_MAP);
    value_set_int(job, "v", JOB_VERSION);
    value_set_str(job, "id", token);
    value_set_str(job, "conversation", conversation);
    value_set_str(job, "op", op);
    value_set_str(job, "tenant", client->tenant);
    value_set_str(job, "user", client->user);
    return job;
}

struct value *client_new_step(struct arena *arena, const struct value *job, const char *op,
                              const char *reply_to)
{
    static const char *const shared[] = {"tenant", "user", "priority", "trace", "max_wait_ms"};
    struct value *step =
        client_new_job(&(struct client){0}, arena, op, value_get_str(job, "conversation"));
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        value_set(step, shared[i], value_get(job, shared[i]));
    value_set_str(step, "reply_to", reply_to);
    return step;
}

int client_encode(struct buffer *payload, const struct value *job, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct job decoded;
    wire_encode(payload, job);
    return job_decode(&decoded, &arena, payload->data, payload->size, JOB_ANY_SIZE, fault);
}

int client_check(const struct value *job, struct fault *fault)
{
    AUTO_BUFFER struct buffer payload = {0};
    return client_encode(&payload, job, fault);
}

const char *client_error_code(const struct value *result)
{
    return value_get_str(value_get(result, "error"), "code");
}

int client_outcome(const struct value *result, struct fault *fault)
{
    if (same(value_get_str(result, "status"), "ok"))
        return 0;
    const struct value *error = value_get(result, "error");
    const char *code = value_get_str(error, "code"), *message = value_get_str(error, "message");
    return FAULT(fault, NULL, "%s: %s", code ? code : "failed", message ? message : "no reason");
}
