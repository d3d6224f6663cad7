#include "scheduler/outcome.h"

#include "common/base/log.h"
#include "common/protocol/event.h"
#include "common/protocol/outcome_summary.h"
#include "common/protocol/wire.h"

void outcome_accept(struct lease *lease, const char *entry, const struct job *job)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer event = {0};
    wire_encode(&event, event_new(&arena, job, "accepted"));
    struct value *items = lease_gather(lease, BATCH_ACCEPT);
    value_push_str(items, entry);
    value_push_str(items, job->tenant);
    value_push_str(items, job->reply_to);
    value_push_str(items, job->id);
    value_push(items, value_new_strn(items->arena, event.data, event.size));
    if (lease->settings->log_jobs)
        LOG_INFO("job.accepted", JOB_LOG_FIELDS(job), "op", job->op->name);
}

static void conclude(struct lease *lease, const char *entry, const struct job *job,
                     const struct value *result, const struct outcome_summary *summary,
                     const char *dead_reason, int64_t bytes)
{
    AUTO_BUFFER struct buffer event = {0};
    struct command command = {0};
    if (result)
        wire_encode(&event, result);
    lease_command(lease, &command, "conclude");
    COMMAND_ADD(&command, entry, job->reply_to, job->id);
    command_add_bytes(&command, event.data, event.size);
    AUTO_BUFFER struct buffer packed = {0};
    outcome_summary_encode_with_job(&packed, summary, job);
    command_add_bytes(&command, packed.data, packed.size);
    command_add(&command, dead_reason);
    command_add_int(&command, bytes);
    lease_send(lease, &command);
}

void outcome_publish(struct lease *lease, const char *entry, const struct job *job,
                     const struct value *result, int64_t bytes)
{
    struct outcome_summary summary = outcome_summary_of(result);
    AUTO_FREE char *dead_reason =
        same(summary.code, "worker_lost")
            ? must_format("worker_lost: job %s of conversation %s", job->id, job->conversation)
            : NULL;
    conclude(lease, entry, job, result, &summary, dead_reason, bytes);
    if (lease->settings->log_jobs)
        LOG_INFO("job.finished", JOB_LOG_FIELDS(job), "status", summary.status, "code",
                 summary.code);
}

void outcome_bury(struct lease *lease, const char *entry, const char *reason, int64_t bytes)
{
    conclude(lease, entry, &(struct job){0}, NULL, &(struct outcome_summary){0}, reason, bytes);
    LOG_WARNING("job.dead", "entry", entry, "reason", reason);
}

void outcome_cancel(struct lease *lease, const char *entry, const struct job *job,
                    struct value *result, const struct queued *target)
{
    AUTO_BUFFER struct buffer yes = {0};
    AUTO_BUFFER struct buffer no = {0};
    struct command command = {0};
    wire_encode(&no, result);
    value_set_bool(result, "cancelled", true);
    wire_encode(&yes, result);
    lease_command(lease, &command, "cancel");
    COMMAND_ADD(&command, entry, job->reply_to, job->id);
    command_add_bytes(&command, yes.data, yes.size);
    command_add_bytes(&command, no.data, no.size);
    COMMAND_ADD(&command, target->entry, target->token, job->tenant);
    lease_send(lease, &command);
}
