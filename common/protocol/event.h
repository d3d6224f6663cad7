/* Building the events of a reply stream. */
#pragma once

#include "common/protocol/job.h"

/* The fields that every event has. */
struct value *event_new(struct arena *arena, const struct job *job, const char *type);

/* A result with status `ok`, the job's warnings and, so far, no revision. */
struct value *event_new_result(struct arena *arena, const struct job *job);

/* Sets `status` and `error`, and returns the `error` map. */
struct value *event_set_error(struct value *result, const char *code, const char *message);
