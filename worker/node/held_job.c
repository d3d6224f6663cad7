#include "worker/node/held_job.h"

#include "common/protocol/oversize.h"
#include "common/protocol/wire.h"
#include "common/redis/scripts.h"

void held_job_init(struct held_job *job, const struct assignment *assignment, struct arena *arena,
                   const char *prefix)
{
    *job = (struct held_job){
        .arena = *arena,
        .prefix = prefix,
        .assignment = *assignment,
        .stage = HELD_FETCHING,
        .fetch = {prefix, assignment->entry, assignment->job.bytes, 1},
    };
    *arena = (struct arena){0};
}

void held_job_free(struct held_job *job)
{
    buffer_free(&job->body);
    arena_free(&job->arena);
}

void held_job_keep_commit(struct held_job *job, const struct commit_request *commit)
{
    job->commit = *commit;
    job->commit.mark = arena_text(&job->arena, commit->mark);
}

void held_job_keep_result(struct held_job *job, const struct outcome_summary *summary,
                          const char *result, size_t size)
{
    job->summary = *summary;
    job->summary.status = arena_text(&job->arena, summary->status);
    job->summary.code = summary->code ? arena_text(&job->arena, summary->code) : NULL;
    buffer_add(&job->body, result, size);
    job->has_large_result = size > OVERSIZE_SAFE_BYTES;
}

void held_job_keep_reason(struct held_job *job, const char *reason)
{
    job->release_reason = arena_text(&job->arena, reason);
}

static struct value *oversize_answer(struct held_job *job)
{
    const struct buffer *body = &job->body;
    if (job->stage == HELD_FETCHING)
        return oversize_job_result(&job->arena, &job->assignment.job);
    return oversize_result(&job->arena, wire_decode_own(&job->arena, body->data, body->size),
                           job->assignment.job.op, (int64_t)body->size,
                           job->stage == HELD_PROBING ? OVERSIZE_OUT_OF_REDIS
                                                      : OVERSIZE_INTO_REDIS);
}

void held_job_answer_oversize(struct held_job *job)
{
    const struct value *result = oversize_answer(job);
    struct outcome_summary summary = outcome_summary_of(result);
    job->summary.status = summary.status;
    job->summary.code = summary.code;
    /* The new result may point into the old one. */
    AUTO_BUFFER struct buffer replaced = job->body;
    job->body = (struct buffer){0};
    wire_encode(&job->body, result);
    job->has_large_result = false;
}

bool held_job_is_large(const struct held_job *job)
{
    return job->stage == HELD_FETCHING || job->has_large_result;
}

void held_job_script(const struct held_job *job, struct command *command, const char *name)
{
    scripts_command(command, name, job->prefix);
    COMMAND_ADD(command, job->assignment.entry, job->assignment.token);
}

void held_job_question(const struct held_job *job, struct command *command, struct buffer *scratch)
{
    if (job->stage == HELD_FETCHING) {
        fetch_command(&job->fetch, job->body.size, command, scratch);
    } else if (job->stage == HELD_PROBING) {
        scripts_command(command, "probe", job->prefix);
        command_add_int(command, (int64_t)job->body.size / KB + 1);
    } else if (job->stage == HELD_COMMITTING) {
        held_job_script(job, command, "commit");
        command_add(command, job->commit.mark);
        command_add_int(command, job->commit.records_cancel);
    } else if (job->stage == HELD_FINISHING) {
        outcome_summary_encode(scratch, &job->summary);
        held_job_script(job, command, "finish");
        command_add_bytes(command, buffer_text(&job->body), job->body.size);
        command_add_bytes(command, scratch->data, scratch->size);
    } else {
        held_job_script(job, command, "release");
        command_add(command, job->release_reason);
    }
}
