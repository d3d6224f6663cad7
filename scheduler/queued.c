#include "scheduler/queued.h"

#include <bsd/string.h>

/* One allocation holds the job's strings too, since there may be very many of these. */
struct queued *queued_new(const char *entry, const struct job *job)
{
    struct job copy = *job;
    const char **strings[] = {&copy.id,       &copy.conversation, &copy.tenant, &copy.user,
                              &copy.reply_to, &copy.explain,      &copy.trace};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
    struct queued *queued = must_alloc(sizeof *queued + size);
    char *at = queued->strings;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (*strings[i]) {
            const char *start = at;
            at = stpcpy(at, *strings[i]) + 1;
            *strings[i] = start;
        }
    }
    copy.fields = copy.warnings = NULL;
    queued->job = copy;
    strlcpy(queued->entry, entry, sizeof queued->entry);
    queued->journalled = job_is_journalled(job);
    queued->timeout_ms = value_get_int(value_get(job->fields, "limits"), "timeout_ms", 0);
    return queued;
}
