/* Child processes that take conversations from one list. Each has one job in flight at a time. */
#pragma once

#include "ops/reprocess/campaign.h"

/* Gets each conversation's line, in the parent. -1 with a fault stops the crew. */
typedef int crew_receiver(void *context, const struct value *line, struct fault *fault);

/*
 * Visits `pending`, a map like the campaign's `selected`. A hopeless fault leaves the rest without
 * lines. The children end with their parent, however that ends.
 */
int crew_run(const struct campaign *campaign, const struct value *pending, crew_receiver *receive,
             void *context, struct fault *fault);
