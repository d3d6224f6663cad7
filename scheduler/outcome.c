#include "scheduler/outcome.h"

#include "common/base/log.h"
#include "common/protocol/event.h"
#include "common/protocol/wire.h"
#include "scheduler/lease.h"

void outcome_accept(struct scheduler *scheduler, const char *entry, const struct job *job)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer event = {0};
    wire_encode(&event, event_new(&arena, job, "accepted"));
    struct value *items = lease_gather(scheduler, BATCH_ACCEPT);
    value_push_str(items, entry);
    value_push_str(items, job->tenant);
    value_push_str(items, job->reply_to);
    value_push_str(items, job->id);
    value_push(items, value_new_strn(items->arena, event.data, event.size));
    if (scheduler->settings->log_jobs)
        LOG_INFO("job.accepted", JOB_LOG_FIELDS(job), "op", job->op->name);
}

static void summarize(struct buffer *out, const struct job *job, const struct value *result)
{
    AUTO_ARENA struct arena arena = {0};
    struct value *map = value_new(&arena, VALUE_MAP);
    value_set_str(map, "id", job->id);
    value_set_str(map, "conversation", job->conversation);
    value_set_str(map, "tenant", job->tenant);
    value_set_str(map, "explain", job->explain);
    value_set_str(map, "op", job->op ? job->op->name : NULL);
    value_set(map, "status", value_get(result, "status"));
    value_set(map, "code", value_get(value_get(result, "error"), "code"));
    wire_encode(out, map);
}

static void conclude(struct scheduler *scheduler, const char *entry, const struct job *job,
                     const struct value *result, const char *dead_reason, int64_t bytes)
{
    AUTO_BUFFER struct buffer event = {0};
    struct command command = {0};
    if (result)
        wire_encode(&event, result);
    lease_command(scheduler, &command, "conclude");
    COMMAND_ADD(&command, entry, job->reply_to, job->id);
    command_add_bytes(&command, event.data, event.size);
    AUTO_BUFFER struct buffer summary = {0};
    summarize(&summary, job, result);
    command_add_bytes(&command, summary.data, summary.size);
    command_add(&command, dead_reason);
    command_add_int(&command, bytes);
    lease_send(scheduler, &command);
}

void outcome_publish(struct scheduler *scheduler, const char *entry, const struct job *job,
                     const struct value *result, int64_t bytes)
{
    const char *code = value_get_str(value_get(result, "error"), "code");
    AUTO_FREE char *dead_reason =
        same(code, "worker_lost")
            ? must_format("worker_lost: job %s of conversation %s", job->id, job->conversation)
            : NULL;
    conclude(scheduler, entry, job, result, dead_reason, bytes);
    if (scheduler->settings->log_jobs)
        LOG_INFO("job.finished", JOB_LOG_FIELDS(job), "status", value_get_str(result, "status"),
                 "code", code);
}

void outcome_bury(struct scheduler *scheduler, const char *entry, const char *reason, int64_t bytes)
{
    conclude(scheduler, entry, &(struct job){0}, NULL, reason, bytes);
    LOG_WARNING("job.dead", "entry", entry, "reason", reason);
}
