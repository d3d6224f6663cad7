#include "worker/operations/usage.h"

/* A streamed upload counts by its `upload`, and a streamed download by its first piece. */
static bool is_part_of_transfer(const struct job *job)
{
    const char *op = job->op->name;
    return same(op, "upload_part") || same(op, "upload_drop") ||
           (same(op, "download") && value_get_int(job->fields, "offset", 0) > 0);
}

/* With these, nothing was done, and a resend is served as a new job. */
static bool is_unserved(const struct value *result)
{
    const char *status = value_get_str(result, "status");
    return same(status, "rejected") || same(status, "internal_error");
}

struct usage_amount usage_of(const struct task *task)
{
    if (value_get_bool(task->result, "duplicate", false))
        return (struct usage_amount){0};
    /* An attempt that found its predecessor's result in the journal has spent nothing itself. */
    const struct value *reported = value_get(task->result, "usage");
    return (struct usage_amount){
        .jobs = !is_unserved(task->result) && !is_part_of_transfer(&task->job),
        .run_ms = value_get_int(reported, "run_ms", task->run_us / 1000),
        .cpu_ms = value_get_int(reported, "cpu_ms", task->cpu_us / 1000),
    };
}
