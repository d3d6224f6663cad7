#include "scheduler/policy/policy.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A tenant's use is remembered this long after its last job. */
    TENANT_MEMORY_US = 60 * 1000 * 1000,
    /* Under constant interactive load, batch work gets about a tenth of one slot. */
    BATCH_PATIENCE_US = 2 * 1000 * 1000,
    BATCH_REST_FACTOR = 9,
    CACHE_LINE = 64,
};

/* The tickets of one conversation. */
struct line {
    TAILQ_HEAD(ticket_list, ticket) turns, others;
    int64_t interactive_turns;
    UT_hash_handle hh;
    char name[];
};

static void prefetch(const void *object, size_t size)
{
    for (size_t at = 0; object && at < size + CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch((const char *)object + at);
}

void policy_init(struct policy *policy)
{
    *policy = (struct policy){0};
    TAILQ_INIT(&policy->idle_tenants);
    TAILQ_INIT(&policy->expiries);
}

static void remove_line(struct policy *policy, struct line *line)
{
    HASH_DEL(policy->lines, line);
    free(line);
}

static void remove_tenant(struct policy *policy, struct tenant *tenant)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table, so there is one. */
    HASH_DEL(policy->tenants, tenant);
    free(tenant);
}

void policy_destroy(struct policy *policy)
{
    struct line *line = policy->lines;
    struct tenant *tenant = policy->tenants;
    HASH_CLEAR(hh, policy->lines);
    HASH_CLEAR(hh, policy->tenants);
    for (struct line *next; line; line = next) {
        next = line->hh.next;
        free(line);
    }
    for (struct tenant *next; tenant; tenant = next) {
        next = tenant->hh.next;
        free(tenant);
    }
    heap_destroy(&policy->odd_expiries);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        for (int priority = 0; priority < PRIORITY_COUNT; priority++)
            shares_destroy(&policy->lanes[lane].shares[priority]);
    policy_init(policy);
}

static struct line *line_named(struct policy *policy, const char *name)
{
    size_t size = strlen(name);
    unsigned hash;
    struct line *line;
    HASH_VALUE(name, size, hash);
    HASH_FIND_BYHASHVALUE(hh, policy->lines, name, size, hash, line);
    if (!line) {
        line = must_alloc(sizeof *line + size + 1);
        memcpy(line->name, name, size + 1);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, policy->lines, line->name, size, hash, line);
        TAILQ_INIT(&line->turns);
        TAILQ_INIT(&line->others);
    }
    return line;
}

static struct tenant *find_tenant(const struct policy *policy, const char *name)
{
    struct tenant *tenant;
    HASH_FIND_STR(policy->tenants, name, tenant);
    return tenant;
}

static struct tenant *join_tenant(struct policy *policy, const char *name)
{
    struct tenant *tenant = find_tenant(policy, name);
    if (!tenant) {
        size_t size = strlen(name);
        tenant = must_alloc(sizeof *tenant + size + 1);
        memcpy(tenant->name, name, size + 1);
        HASH_ADD_KEYPTR(hh, policy->tenants, tenant->name, size, tenant);
        for (int lane = 0; lane < LANE_COUNT; lane++)
            for (int priority = 0; priority < PRIORITY_COUNT; priority++)
                shares_init_share(&policy->lanes[lane].shares[priority],
                                  &tenant->shares[lane][priority]);
    } else if (tenant->tickets == 0) {
        TAILQ_REMOVE(&policy->idle_tenants, tenant, in_idle);
    }
    tenant->tickets++;
    return tenant;
}

static void leave_tenant(struct policy *policy, struct tenant *tenant, int64_t now_us)
{
    struct tenant *oldest = TAILQ_FIRST(&policy->idle_tenants);
    while (oldest && now_us - oldest->idle_since_us > TENANT_MEMORY_US) {
        struct tenant *next = TAILQ_NEXT(oldest, in_idle);
        TAILQ_REMOVE(&policy->idle_tenants, oldest, in_idle);
        remove_tenant(policy, oldest);
        oldest = next;
    }
    if (--tenant->tickets == 0) {
        tenant->idle_since_us = now_us;
        TAILQ_INSERT_TAIL(&policy->idle_tenants, tenant, in_idle);
    }
}

static struct shares *shares_of(struct policy *policy, const struct ticket *ticket)
{
    return &policy->lanes[ticket->lane].shares[ticket->served_as];
}

static struct share *share_of(const struct ticket *ticket)
{
    return &ticket->tenant->shares[ticket->lane][ticket->served_as];
}

static enum priority inherited_priority(const struct ticket *ticket)
{
    return ticket->takes_turn && ticket->line->interactive_turns ? PRIORITY_INTERACTIVE
                                                                 : ticket->priority;
}

static void count_waiting(struct policy *policy, const struct ticket *ticket, int change)
{
    policy->waiting += change;
    ticket->tenant->waiting[ticket->priority] += change;
}

static void count_bytes(struct policy *policy, const struct ticket *ticket, int sign)
{
    int64_t change = sign * (ticket->bytes - ticket->excused_bytes);
    policy->bytes += change;
    ticket->tenant->bytes += change;
}

static void hold_tenant(struct policy *policy, struct tenant *tenant, enum lane lane, bool held)
{
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        if (tenant->shares[lane][priority].held != held)
            shares_hold(&policy->lanes[lane].shares[priority], &tenant->shares[lane][priority],
                        held);
}

/* A successor may find more of a tenant's jobs running than its own cap allows. */
static void count_worker(struct policy *policy, const struct ticket *ticket, int change)
{
    struct tenant *tenant = ticket->tenant;
    if (ticket->lane != LANE_WORKER)
        return;
    tenant->workers += change;
    tenant->is_at_cap = ticket->most_workers && tenant->workers >= ticket->most_workers;
    hold_tenant(policy, tenant, LANE_WORKER, tenant->is_at_cap);
}

static void count_clerk(struct policy *policy, const struct ticket *ticket, int change)
{
    if (ticket->lane != LANE_CLERK)
        return;
    ticket->tenant->bulky += ticket->is_bulky ? change : 0;
    hold_tenant(policy, ticket->tenant, LANE_CLERK, false);
}

bool policy_defer(struct policy *policy, const struct ticket *ticket)
{
    if (ticket->lane != LANE_CLERK || !ticket->is_bulky || !ticket->tenant->bulky)
        return false;
    hold_tenant(policy, ticket->tenant, LANE_CLERK, true);
    return true;
}

static void make_ready(struct policy *policy, struct ticket *ticket, bool first, int64_t now_us)
{
    ticket->served_as = inherited_priority(ticket);
    if (ticket->served_as == PRIORITY_BATCH && !shares_of(policy, ticket)->claims)
        policy->lanes[ticket->lane].batch_served_us = now_us;
    shares_add(shares_of(policy, ticket), share_of(ticket), &ticket->claim, first);
    ticket->state = TICKET_READY;
}

static void make_blocked(struct policy *policy, struct ticket *ticket, int64_t now_us)
{
    if (ticket->state == TICKET_READY)
        shares_remove(shares_of(policy, ticket), share_of(ticket), &ticket->claim);
    if (ticket->state == TICKET_RUNNING) {
        shares_stop(shares_of(policy, ticket), share_of(ticket), now_us - ticket->started_us);
        count_worker(policy, ticket, -1);
        count_clerk(policy, ticket, -1);
        count_waiting(policy, ticket, 1);
        if (ticket->served_as == PRIORITY_BATCH) {
            policy->lanes[ticket->lane].batch_served_us = now_us;
            policy->lanes[ticket->lane].batch_took_us = now_us - ticket->started_us;
        }
    }
    ticket->state = TICKET_BLOCKED;
}

/* Makes the first ticket of a line ready, at the priority that those behind it call for. */
static void review_line(struct policy *policy, struct line *line, int64_t now_us)
{
    struct ticket *head = TAILQ_FIRST(&line->turns);
    if (head && head->state == TICKET_READY && head->served_as != inherited_priority(head))
        make_blocked(policy, head, now_us);
    if (head && head->state == TICKET_BLOCKED)
        make_ready(policy, head, false, now_us);
}

static struct ticket_list *list_of(const struct ticket *ticket)
{
    return ticket->takes_turn ? &ticket->line->turns : &ticket->line->others;
}

static void enter_line(struct ticket *ticket)
{
    TAILQ_INSERT_TAIL(list_of(ticket), ticket, in_line);
    ticket->line->interactive_turns +=
        ticket->takes_turn && ticket->priority == PRIORITY_INTERACTIVE;
}

static void leave_line(struct ticket *ticket)
{
    TAILQ_REMOVE(list_of(ticket), ticket, in_line);
    ticket->line->interactive_turns -=
        ticket->takes_turn && ticket->priority == PRIORITY_INTERACTIVE;
}

static void start_expiry(struct policy *policy, struct ticket *ticket)
{
    const struct ticket *last = TAILQ_LAST(&policy->expiries, expiries);
    ticket->by_expiry = (struct heap_place){0};
    if (ticket->expires_us == POLICY_NEVER)
        return;
    if (last && last->expires_us > ticket->expires_us)
        heap_set(&policy->odd_expiries, &ticket->by_expiry,
                 (struct rank){.major = ticket->expires_us});
    else
        TAILQ_INSERT_TAIL(&policy->expiries, ticket, in_expiries);
}

static void stop_expiry(struct policy *policy, struct ticket *ticket)
{
    if (ticket->by_expiry.number)
        heap_remove(&policy->odd_expiries, &ticket->by_expiry);
    else if (ticket->expires_us != POLICY_NEVER)
        TAILQ_REMOVE(&policy->expiries, ticket, in_expiries);
    ticket->expires_us = POLICY_NEVER;
}

void policy_add(struct policy *policy, struct ticket *ticket, const char *conversation,
                const char *tenant, int64_t now_us)
{
    ticket->tenant = join_tenant(policy, tenant);
    ticket->line = line_named(policy, conversation);
    ticket->state = TICKET_BLOCKED;
    count_bytes(policy, ticket, 1);
    count_waiting(policy, ticket, 1);
    start_expiry(policy, ticket);
    enter_line(ticket);
    if (ticket->takes_turn)
        review_line(policy, ticket->line, now_us);
    else
        make_ready(policy, ticket, false, now_us);
}

void policy_remove(struct policy *policy, struct ticket *ticket, int64_t now_us)
{
    struct line *line = ticket->line;
    prefetch(ticket->tenant, sizeof *ticket->tenant);
    make_blocked(policy, ticket, now_us);
    stop_expiry(policy, ticket);
    count_waiting(policy, ticket, -1);
    count_bytes(policy, ticket, -1);
    leave_line(ticket);
    review_line(policy, line, now_us);
    leave_tenant(policy, ticket->tenant, now_us);
    if (TAILQ_EMPTY(&line->turns) && TAILQ_EMPTY(&line->others))
        remove_line(policy, line);
}

struct ticket *policy_next(struct policy *policy, enum lane lane, int64_t now_us)
{
    struct shares *interactive = &policy->lanes[lane].shares[PRIORITY_INTERACTIVE];
    struct shares *batch = &policy->lanes[lane].shares[PRIORITY_BATCH];
    int64_t patience_us =
        max_of(BATCH_PATIENCE_US, policy->lanes[lane].batch_took_us * BATCH_REST_FACTOR);
    bool starving = shares_waiting(batch) && batch->running == 0 &&
                    now_us - policy->lanes[lane].batch_served_us > patience_us;
    return (struct ticket *)shares_next(starving || !shares_waiting(interactive) ? batch
                                                                                 : interactive);
}

/* In a long queue, a ticket has left the cache by the time that its turn comes. */
static void prefetch_successors(struct policy *policy, const struct ticket *ticket)
{
    prefetch(ticket->line, sizeof *ticket->line);
    prefetch(TAILQ_NEXT(ticket, in_line), sizeof *ticket);
    prefetch(TAILQ_FIRST(&share_of(ticket)->claims), sizeof *ticket);
    prefetch(shares_next(shares_of(policy, ticket)), sizeof *ticket);
}

void policy_start(struct policy *policy, struct ticket *ticket, int64_t now_us)
{
    prefetch(ticket->tenant, sizeof *ticket->tenant);
    if (ticket->state == TICKET_BLOCKED)
        ticket->served_as = ticket->priority;
    shares_start(shares_of(policy, ticket), share_of(ticket));
    make_blocked(policy, ticket, now_us);
    stop_expiry(policy, ticket);
    count_waiting(policy, ticket, -1);
    count_worker(policy, ticket, 1);
    count_clerk(policy, ticket, 1);
    ticket->state = TICKET_RUNNING;
    ticket->started_us = now_us;
    prefetch_successors(policy, ticket);
}

void policy_requeue(struct policy *policy, struct ticket *ticket, enum lane lane, bool keep_turn,
                    int64_t now_us)
{
    make_blocked(policy, ticket, now_us);
    stop_expiry(policy, ticket);
    ticket->lane = lane;
    if (ticket->takes_turn && !keep_turn) {
        leave_line(ticket);
        ticket->takes_turn = false;
        enter_line(ticket);
        review_line(policy, ticket->line, now_us);
    }
    if (!ticket->takes_turn || ticket == TAILQ_FIRST(&ticket->line->turns))
        make_ready(policy, ticket, true, now_us);
}

static bool waits_for_cap(const struct ticket *ticket)
{
    return ticket->state != TICKET_RUNNING && ticket->lane == LANE_WORKER &&
           ticket->tenant->is_at_cap;
}

bool policy_is_held(const struct ticket *ticket)
{
    return waits_for_cap(ticket) ||
           (ticket->takes_turn && waits_for_cap(TAILQ_FIRST(&ticket->line->turns)));
}

struct ticket *policy_first_expiry(struct policy *policy)
{
    struct ticket *first = TAILQ_FIRST(&policy->expiries);
    struct heap_place *place = heap_first(&policy->odd_expiries);
    struct ticket *odd = place ? OWNER_OF(place, struct ticket, by_expiry) : NULL;
    return odd && (!first || odd->expires_us < first->expires_us) ? odd : first;
}

int64_t policy_tenant_waiting(const struct policy *policy, const char *tenant)
{
    const struct tenant *found = find_tenant(policy, tenant);
    return found ? found->waiting[PRIORITY_INTERACTIVE] + found->waiting[PRIORITY_BATCH] : 0;
}

int64_t policy_tenant_bytes(const struct policy *policy, const char *tenant)
{
    const struct tenant *found = find_tenant(policy, tenant);
    return found ? found->bytes : 0;
}
