/*
 * Drives the scheduler's policy and fleet as dispatch.c does, with a simulated clock and no Redis,
 * and prints the CPU time of one decision in nanoseconds. A decision is all that one job costs: a
 * random worker finishes, a job arrives in its place, and the next job is given a node.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "scheduler/policy/fleet.h"
#include "scheduler/policy/policy.h"

enum {
    WORKERS_PER_NODE = 10,
    WAITING_PER_WORKER = 100,
    DECISIONS = 200000,
    MEAN_RUN_US = 100 * 1000,
    MAX_WAIT_US = 300 * 1000 * 1000,
    NAME_SIZE = 17,
};

static const struct shape {
    const char *name;
    int64_t per_tenant;       /* jobs; 0 puts them all in one tenant */
    int64_t per_conversation; /* with 1, every job opens a new conversation */
    int64_t batch_percent;
} shapes[] = {
    {"one-tenant", 0, 1, 0},
    {"many-tenants", 10, 1, 0},
    {"long-chats", 500, 50, 0},
    {"mixed", 100, 5, 30},
};

/* Each sender always has one job in the queue. */
struct simulated_job {
    struct ticket ticket;
    int64_t sender;
    const char *node;
};

struct simulation {
    const struct shape *shape;
    struct policy policy;
    struct fleet fleet;
    struct simulated_job **running;
    int64_t workers, now_us, sent;
    uint64_t random;
};

static int64_t random_below(struct simulation *simulation, int64_t limit)
{
    simulation->random = simulation->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(((simulation->random >> 32) * (uint64_t)limit) >> 32);
}

/* printf would cost as much as the decision, and so flatter the ratio. */
static const char *spell(char name[NAME_SIZE], int64_t number)
{
    for (int i = 0; i < NAME_SIZE - 1; i++)
        name[i] = (char)('a' + ((number >> (4 * i)) & 15));
    name[NAME_SIZE - 1] = '\0';
    return name;
}

static void send_job(struct simulation *simulation, int64_t sender)
{
    const struct shape *shape = simulation->shape;
    struct simulated_job *job = must_alloc(sizeof *job);
    bool batch = random_below(simulation, 100) < shape->batch_percent;
    job->sender = sender;
    job->ticket = (struct ticket){
        .lane = LANE_WORKER,
        .priority = batch ? PRIORITY_BATCH : PRIORITY_INTERACTIVE,
        .takes_turn = true,
        .expires_us = batch ? POLICY_NEVER : simulation->now_us + MAX_WAIT_US,
    };
    char conversation[NAME_SIZE], tenant[NAME_SIZE];
    spell(conversation,
          shape->per_conversation == 1 ? simulation->sent++ : sender / shape->per_conversation);
    spell(tenant, shape->per_tenant ? sender / shape->per_tenant : 0);
    policy_add(&simulation->policy, &job->ticket, conversation, tenant, simulation->now_us);
}

static struct simulated_job *assign(struct simulation *simulation)
{
    const struct ticket *soonest = policy_first_expiry(&simulation->policy);
    if (soonest && soonest->expires_us <= simulation->now_us)
        errx(EXIT_FAILURE, "a job was passed over until it expired");
    const char *node = fleet_next(&simulation->fleet, LANE_WORKER);
    struct ticket *ticket = policy_next(&simulation->policy, LANE_WORKER, simulation->now_us);
    if (!node || !ticket)
        errx(EXIT_FAILURE, "a worker was left idle while jobs waited");
    fleet_occupy(&simulation->fleet, node, LANE_WORKER, 1);
    policy_start(&simulation->policy, ticket, simulation->now_us);
    struct simulated_job *job = (struct simulated_job *)ticket;
    job->node = node;
    return job;
}

static void decide(struct simulation *simulation, int64_t decisions)
{
    for (int64_t i = 0; i < decisions; i++) {
        int64_t worker = random_below(simulation, simulation->workers);
        struct simulated_job *done = simulation->running[worker];
        int64_t sender = done->sender;
        simulation->now_us += MEAN_RUN_US / simulation->workers;
        fleet_occupy(&simulation->fleet, done->node, LANE_WORKER, -1);
        policy_remove(&simulation->policy, &done->ticket, simulation->now_us);
        free(done);
        send_job(simulation, sender);
        simulation->running[worker] = assign(simulation);
    }
}

static void fill(struct simulation *simulation)
{
    const int64_t slots[LANE_COUNT] = {[LANE_WORKER] = WORKERS_PER_NODE};
    char node[NAME_SIZE];
    policy_init(&simulation->policy);
    fleet_init(&simulation->fleet);
    for (int64_t i = 0; i < simulation->workers / WORKERS_PER_NODE; i++)
        fleet_update(&simulation->fleet, spell(node, i), slots);
    for (int64_t i = 0; i < simulation->workers * (WAITING_PER_WORKER + 1);
         i++, simulation->now_us++)
        send_job(simulation, i);
    simulation->running = must_alloc((size_t)simulation->workers * sizeof(void *));
    for (int64_t i = 0; i < simulation->workers; i++)
        simulation->running[i] = assign(simulation);
}

static double cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    static struct simulation simulation;
    for (size_t i = 0; argc == 3 && i < COUNT_OF(shapes); i++)
        if (same(argv[1], shapes[i].name))
            simulation.shape = &shapes[i];
    if (!simulation.shape || !parse_int(argv[2], &simulation.workers) || simulation.workers <= 0 ||
        simulation.workers > MEAN_RUN_US || simulation.workers % WORKERS_PER_NODE)
        errx(2, "usage: simulation SHAPE WORKERS (a multiple of %d)", WORKERS_PER_NODE);
    fill(&simulation);
    /* A queue that has turned over is scattered in memory, as a real one is. */
    decide(&simulation, 2 * simulation.policy.waiting);
    double start_ns = cpu_ns();
    decide(&simulation, DECISIONS);
    double took_ns = cpu_ns() - start_ns;
    if (simulation.policy.waiting != simulation.workers * WAITING_PER_WORKER)
        errx(EXIT_FAILURE, "the policy has lost count of the waiting jobs");
    printf("%.1f\n", took_ns / DECISIONS);
    return EXIT_SUCCESS;
}
