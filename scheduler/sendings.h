/* Finds the waiting and running sendings of one job, which share a conversation and an id. */
#pragma once

#include "common/base/table.h"
#include "scheduler/queued.h"

/* Links it behind the job's other sendings, through `earlier` and `later`. */
void sendings_add(struct table *sendings, struct queued *queued);
void sendings_remove(struct table *sendings, struct queued *queued);
/* The earliest, or NULL. */
struct queued *sendings_find(const struct table *sendings, const char *conversation,
                             const char *id);
