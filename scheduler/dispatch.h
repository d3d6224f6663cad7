/* What happens to a queued job: it is assigned, comes back, is cancelled or expires. */
#pragma once

#include "scheduler/lease.h"
#include "scheduler/policy/fleet.h"
#include "scheduler/queued.h"

/* Owns every queued job. Others may read `queued` and `policy`; only dispatch changes them. */
struct dispatch {
    struct lease *lease;
    struct table queued; /* by entry id, in the order of arrival */
    struct policy policy;
    struct fleet fleet;
    struct table sendings;
    ev_timer expiry;
};

void dispatch_init(struct dispatch *dispatch, struct lease *lease);
/* Forgets every job and node. */
void dispatch_clear(struct dispatch *dispatch);

/*
 * Takes over a job whose ticket is filled in. `record`, or NULL, is what an earlier scheduler knew
 * of it.
 */
void dispatch_add(struct dispatch *dispatch, struct queued *queued,
                  const struct attempt_record *record);
/* Carries out the cancel job `job`. */
void dispatch_cancel(struct dispatch *dispatch, const char *entry, const struct job *job);
void dispatch_signal(struct dispatch *dispatch, const struct queue_signal *signal);
void dispatch_update_node(struct dispatch *dispatch, const struct node_member *node);

/*
 * Expires what is overdue, then fills every free slot. Not to be called before every job that may
 * be running has been added. Follow it with lease_flush.
 */
void dispatch_run(struct dispatch *dispatch);
