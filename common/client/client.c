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

int client_outcome(const struct value *result, struct fault *fault)
{
    if (same(value_get_str(result, "status"), "ok"))
        return 0;
    const struct value *error = value_get(result, "error");
    const char *code = value_get_str(error, "code"), *message = value_get_str(error, "message");
    return FAULT(fault, NULL, "%s: %s", code ? code : "failed", message ? message : "no reason");
}
