#include "scheduler/policy.h"

#include <stdlib.h>

enum {
    /* A tenant's use is remembered this long after its last job. */
    TENANT_MEMORY_US = 60 * 1000 * 1000,
    /* Under constant interactive load, batch work gets about a tenth of one slot. */
    BATCH_PATIENCE_US = 2 * 1000 * 1000,
    BATCH_REST_FACTOR = 9,
};

/* The tickets of one conversation. */
struct line {
    char *name;
    TAILQ_HEAD(ticket_list, ticket) turns, others;
    int64_t interactive_turns;
};

static int by_expiry(const struct ticket *a, const struct ticket *b)
{
    if (a->expires_us != b->expires_us)
        return a->expires_us < b->expires_us ? -1 : 1;
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

// NOLINTNEXTLINE: the tree's own code
RB_GENERATE_INTERNAL(expiries, ticket, by_expiry, by_expiry, __attribute__((unused)) static)

static void free_line(void *item)
{
    free(((struct line *)item)->name);
    free(item);
}

static void free_tenant(void *item)
{
    free(((struct tenant *)item)->name);
    free(item);
}

void policy_init(struct policy *policy)
{
    *policy = (struct policy){0};
    TAILQ_INIT(&policy->idle_tenants);
}

void policy_destroy(struct policy *policy)
{
    table_clear(&policy->lines, free_line);
    table_clear(&policy->tenants, free_tenant);
    policy_init(policy);
}

static struct line *line_named(struct policy *policy, const char *name)
{
    struct line *line = table_get(&policy->lines, name);
    if (!line) {
        line = must_alloc(sizeof *line);
        line->name = must_copy(name);
        TAILQ_INIT(&line->turns);
        TAILQ_INIT(&line->others);
        table_put(&policy->lines, name, line);
    }
    return line;
}

static struct tenant *join_tenant(struct policy *policy, const char *name)
{
    struct tenant *tenant = table_get(&policy->tenants, name);
    if (!tenant) {
        tenant = must_alloc(sizeof *tenant);
        tenant->name = must_copy(name);
        for (int lane = 0; lane < LANE_COUNT; lane++)
            for (int priority = 0; priority < PRIORITY_COUNT; priority++)
                shares_init_share(&policy->lanes[lane].shares[priority],
                                  &tenant->shares[lane][priority]);
        table_put(&policy->tenants, name, tenant);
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
        table_remove(&policy->tenants, oldest->name);
        free_tenant(oldest);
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

static void make_ready(struct policy *policy, struct ticket *ticket, bool first, int64_t now_us)
{
    ticket->served_as = inherited_priority(ticket);
    if (ticket->served_as == PRIORITY_BATCH && !shares_waiting(shares_of(policy, ticket)))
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

static void stop_expiry(struct policy *policy, struct ticket *ticket)
{
    if (ticket->expires_us != POLICY_NEVER)
        RB_REMOVE(expiries, &policy->expiries, ticket);
    ticket->expires_us = POLICY_NEVER;
}

void policy_add(struct policy *policy, struct ticket *ticket, const char *conversation,
                const char *tenant, int64_t now_us)
{
    ticket->line = line_named(policy, conversation);
    ticket->tenant = join_tenant(policy, tenant);
    ticket->state = TICKET_BLOCKED;
    policy->bytes += ticket->bytes;
    count_waiting(policy, ticket, 1);
    if (ticket->expires_us != POLICY_NEVER)
        RB_INSERT(expiries, &policy->expiries, ticket);
    enter_line(ticket);
    if (ticket->takes_turn)
        review_line(policy, ticket->line, now_us);
    else
        make_ready(policy, ticket, false, now_us);
}

void policy_remove(struct policy *policy, struct ticket *ticket, int64_t now_us)
{
    struct line *line = ticket->line;
    make_blocked(policy, ticket, now_us);
    stop_expiry(policy, ticket);
    count_waiting(policy, ticket, -1);
    policy->bytes -= ticket->bytes;
    leave_line(ticket);
    review_line(policy, line, now_us);
    leave_tenant(policy, ticket->tenant, now_us);
    if (TAILQ_EMPTY(&line->turns) && TAILQ_EMPTY(&line->others)) {
        table_remove(&policy->lines, line->name);
        free_line(line);
    }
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

void policy_start(struct policy *policy, struct ticket *ticket, int64_t now_us)
{
    if (ticket->state == TICKET_BLOCKED)
        ticket->served_as = ticket->priority;
    shares_start(shares_of(policy, ticket), share_of(ticket));
    make_blocked(policy, ticket, now_us);
    stop_expiry(policy, ticket);
    count_waiting(policy, ticket, -1);
    ticket->state = TICKET_RUNNING;
    ticket->started_us = now_us;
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

struct ticket *policy_first_expiry(struct policy *policy)
{
    return RB_MIN(expiries, &policy->expiries);
}

static struct ticket *find_in(const struct ticket_list *list, const char *id)
{
    struct ticket *ticket = TAILQ_FIRST(list);
    while (ticket && !same(ticket->id, id))
        ticket = TAILQ_NEXT(ticket, in_line);
    return ticket;
}

struct ticket *policy_find(const struct policy *policy, const char *conversation, const char *id)
{
    const struct line *line = table_get(&policy->lines, conversation);
    if (!line)
        return NULL;
    struct ticket *other = find_in(&line->others, id);
    return other ? other : find_in(&line->turns, id);
}

int64_t policy_tenant_waiting(const struct policy *policy, const char *tenant)
{
    const struct tenant *found = table_get(&policy->tenants, tenant);
    return found ? found->waiting[PRIORITY_INTERACTIVE] + found->waiting[PRIORITY_BATCH] : 0;
}
