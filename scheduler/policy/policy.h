/*
 * Which job goes next: one at a time within a conversation, interactive before batch, tenants by
 * fair shares and up to their caps. It does no I/O and is told the time, in microseconds of a clock
 * that never jumps.
 */
#pragma once

#include <uthash.h>

#include "common/protocol/operations.h"
#include "scheduler/policy/shares.h"

#define POLICY_NEVER INT64_MAX

enum priority { PRIORITY_INTERACTIVE, PRIORITY_BATCH, PRIORITY_COUNT };

/* One job. The caller owns the memory, and sets the first group of fields before policy_add. */
struct ticket {
    struct claim claim;

    enum lane lane;
    enum priority priority;
    bool takes_turn;
    bool is_bulky; /* it may keep a clerk for long */
    int64_t expires_us;
    int64_t bytes;
    int64_t excused_bytes; /* those of them that the totals leave out */
    int64_t most_workers;  /* its tenant's cap, the same in all of its tickets; 0 for none */

    enum { TICKET_BLOCKED, TICKET_READY, TICKET_RUNNING } state;
    enum priority served_as; /* the priority that it inherited, if any */
    int64_t started_us;
    struct line *line;
    struct tenant *tenant;
    TAILQ_ENTRY(ticket) in_line;
    TAILQ_ENTRY(ticket) in_expiries;
    struct heap_place by_expiry;
};

struct tenant {
    int64_t tickets, bytes, waiting[PRIORITY_COUNT];
    int64_t workers; /* that it holds */
    bool is_at_cap;
    int64_t bulky; /* tickets that are running */
    struct share shares[LANE_COUNT][PRIORITY_COUNT];
    int64_t idle_since_us;
    TAILQ_ENTRY(tenant) in_idle;
    UT_hash_handle hh;
    char name[];
};

struct policy {
    /* By name. They use uthash directly, since a `struct table` would allocate twice for each. */
    struct line *lines;
    struct tenant *tenants;
    TAILQ_HEAD(, tenant) idle_tenants;
    /* Most jobs may wait equally long, and so arrive in the order in which they expire. */
    TAILQ_HEAD(expiries, ticket) expiries;
    struct heap odd_expiries;
    struct {
        struct shares shares[PRIORITY_COUNT];
        int64_t batch_served_us, batch_took_us;
    } lanes[LANE_COUNT];
    int64_t waiting, bytes;
};

void policy_init(struct policy *policy);
/* Forgets every ticket. */
void policy_destroy(struct policy *policy);

void policy_add(struct policy *policy, struct ticket *ticket, const char *conversation,
                const char *tenant, int64_t now_us);
/* In any state. */
void policy_remove(struct policy *policy, struct ticket *ticket, int64_t now_us);

/* The ticket that should have a free slot of this lane, or NULL. Follow it with policy_start. */
struct ticket *policy_next(struct policy *policy, enum lane lane, int64_t now_us);
/*
 * For the last free slot. If the ticket is bulky and its tenant has such a one running, the tenant
 * is passed over until it gives a clerk back, which keeps the slot for others. Returns whether it
 * is.
 */
bool policy_defer(struct policy *policy, const struct ticket *ticket);
void policy_start(struct policy *policy, struct ticket *ticket, int64_t now_us);
/* Puts a ticket in any state at the front of a lane. From then on it does not expire. */
void policy_requeue(struct policy *policy, struct ticket *ticket, enum lane lane, bool keep_turn,
                    int64_t now_us);

/* Whether it waits for its tenant's cap, or behind a ticket of its conversation that does. */
bool policy_is_held(const struct ticket *ticket);
/* The waiting ticket that expires first, or NULL. */
struct ticket *policy_first_expiry(struct policy *policy);
int64_t policy_tenant_waiting(const struct policy *policy, const char *tenant);
/* Of its waiting and its running jobs. */
int64_t policy_tenant_bytes(const struct policy *policy, const char *tenant);
