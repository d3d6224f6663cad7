#include "worker/cell/namespaces/pool.h"

#include <poll.h>
#include <stdlib.h>

#include "common/base/io.h"
#include "worker/cell/confinement/template.h"
#include "worker/cell/gvisor/checkpointer.h"
#include "worker/cell/namespaces/standby.h"

enum {
    /* The result is still on its way through processes that may want this CPU. */
    SETTLE_MS = 1,
    /* Warming and loading do more work than most runs need, so a busy worker leaves them. */
    WARM_AFTER_MS = 25,
    /* The copied pages count as the run's memory, which a small limit would notice. */
    WARM_LEAST_MB = 256,
    /* A job may start while used cells still hold this much memory. */
    DYING_MB = 128,
    MOST_DYING = 4,
    /* And while each holds this much of the disk. */
    DYING_DISK_BYTES = MB,
    DYING_INODES = 200,
    DISK_RETRY_MS = 10000,
    PATIENCE_MS = 1000,
    REST_MS = 5,
    MOST_REST_DOUBLINGS = 7,
};

struct cell_pool {
    struct cell_factory factory;
    struct shelf *shelves, *end; /* by kind */
    struct sandbox *used;
    struct sandbox *dying[MOST_DYING]; /* killed, oldest first */
    int64_t idle_since_us;
    bool is_behind; /* the last job left its shelf empty */
};

static void retire(struct cell_pool *pool, struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    struct disk_room used = disk_share_used(&sandbox->share);
    if (used.bytes > DYING_DISK_BYTES || used.inodes > DYING_INODES) {
        sandbox_destroy(sandbox);
        return;
    }
    sandbox_condemn(sandbox);
    if (pool->dying[MOST_DYING - 1])
        sandbox_destroy(shelf_shift(pool->dying, MOST_DYING));
    struct sandbox **place = pool->dying;
    while (*place)
        place++;
    *place = sandbox;
}

static void retire_used(struct cell_pool *pool)
{
    retire(pool, pool->used);
    pool->used = NULL;
}

static void destroy_all(struct cell_pool *pool)
{
    retire_used(pool);
    for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++)
        while (shelf->spare[0])
            retire(pool, shelf_shift(shelf->spare, CELL_POOL_MOST_SPARE));
    while (pool->dying[0])
        sandbox_destroy(shelf_shift(pool->dying, MOST_DYING));
}

/* Replaces a disk that is faulty, or too small for these limits, and so all cells too. */
static void mend_disk(struct cell_pool *pool, const struct limits *limits)
{
    const struct disk *disk = &pool->factory.disk;
    if (disk->dir < 0 || (!disk->is_faulty && disk->megabytes >= limits->disk_mb &&
                          disk->inodes >= confine_inodes(limits)))
        return;
    destroy_all(pool);
    cell_factory_make_disk(&pool->factory, limits);
}

static int start(struct cell_pool *pool, const struct cell_config *config, struct fault *fault)
{
    struct shelf *plain = pool->shelves;
    while (plain->kind->link >= 0 || plain->kind->command || !plain->depth)
        plain++;
    /* A plain cell first: it shows what the host lacks without waiting for a template. */
    if (cell_factory_open(&pool->factory, config, fault) < 0 ||
        !(plain->spare[0] = shelf_make_sandbox(plain, fault)))
        return -1;
    return cell_pool_tend(pool, -1, fault);
}

/* A parked gVisor sandbox shares no memory with its template, so fewer are kept. */
static int depth_for(const struct cell_kind *kind, const struct settings *settings)
{
    bool uses_gvisor = settings_use_gvisor(settings);
    if (kind->on_demand && (uses_gvisor || !settings->standby_s))
        return 0;
    return uses_gvisor ? (kind->spare_cells + 1) / 2 : kind->spare_cells;
}

struct cell_pool *cell_pool_open(const struct cell_config *config, struct fault *fault)
{
    struct cell_pool *pool = must_alloc(sizeof *pool);
    pool->shelves = must_alloc((size_t)config->kind_count * sizeof *pool->shelves);
    pool->end = pool->shelves + config->kind_count;
    for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++) {
        const struct cell_kind *kind = &config->kinds[shelf - pool->shelves];
        *shelf = (struct shelf){&pool->factory, kind, depth_for(kind, config->settings),
                                SANDBOX_NO_FORK};
        /* Under gVisor, a command takes the place of the first template's interpreter. */
        shelf->source = kind->link >= 0 ? shelf : pool->shelves;
    }
    if (start(pool, config, fault) == 0)
        return pool;
    cell_pool_close(pool);
    return NULL;
}

void cell_pool_close(struct cell_pool *pool)
{
    destroy_all(pool);
    for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++)
        shelf_empty(shelf);
    cell_factory_close(&pool->factory);
    free(pool->shelves);
    free(pool);
}

int cell_pool_become_template(const struct settings *settings, uid_t uid, const char *preset,
                              int link, struct fault *fault)
{
    if (settings_use_gvisor(settings))
        return checkpointer_become(settings, uid, preset, link, fault);
    return template_become(settings, uid, preset, link, fault);
}

/* Waits for `fd`, unless a job comes first. */
static bool is_interrupted(int interrupt, int fd)
{
    struct pollfd waits[] = {{interrupt, POLLIN}, {fd, POLLIN}};
    return poll(waits, COUNT_OF(waits), PATIENCE_MS) > 0 && waits[0].revents;
}

static int64_t dying_bytes(const struct cell_pool *pool)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < MOST_DYING && pool->dying[i]; i++)
        bytes += pool->dying[i]->peak_bytes;
    return bytes;
}

static struct sandbox *take_from(struct cell_pool *pool, struct shelf *shelf,
                                 const struct limits *limits, struct fault *fault)
{
    struct sandbox *sandbox = shelf_shift(shelf->spare, CELL_POOL_MOST_SPARE);
    /* Something may have killed a cell while it waited; that is not the job's concern. */
    while (sandbox && !shelf->kind->command &&
           (!sandbox_is_alive(sandbox) ||
            (sandbox->warming_begun && limits->memory_mb < WARM_LEAST_MB))) {
        retire(pool, sandbox);
        sandbox = shelf_shift(shelf->spare, CELL_POOL_MOST_SPARE);
    }
    while (dying_bytes(pool) > DYING_MB * MB)
        sandbox_destroy(shelf_shift(pool->dying, MOST_DYING));
    /* Without a parked cell there is no hurry left to save, so the dying go on as they can. */
    for (size_t i = 0; sandbox && i < MOST_DYING && pool->dying[i]; i++)
        sandbox_defer(pool->dying[i], true);
    if (!sandbox)
        sandbox = shelf_make_sandbox(shelf, fault);
    pool->is_behind = !shelf->spare[0] && !shelf->kind->command;
    pool->used = sandbox;
    return sandbox && sandbox_await(sandbox, fault) == 0 ? sandbox : NULL;
}

static struct sandbox *take_or_fall_back(struct cell_pool *pool, struct shelf *shelf,
                                         const struct limits *limits, struct fault *fault)
{
    for (; shelf->kind->on_demand || !shelf->depth; shelf = &pool->shelves[shelf->kind->fallback]) {
        if (!shelf->depth || !standby_ask(shelf, limits))
            continue;
        struct sandbox *sandbox = take_from(pool, shelf, limits, fault);
        if (sandbox)
            return sandbox;
        retire_used(pool);
        standby_give_up(shelf, fault);
    }
    return take_from(pool, shelf, limits, fault);
}

struct sandbox *pool_take(struct cell_pool *pool, int kind, const struct limits *limits,
                          struct fault *fault)
{
    retire_used(pool);
    mend_disk(pool, limits);
    struct sandbox *sandbox = take_or_fall_back(pool, &pool->shelves[kind], limits, fault);
    if (!sandbox || disk_share_begin(&sandbox->share, limits->disk_mb, fault) < 0)
        return NULL;
    sandbox_pause(sandbox, false);
    return sandbox;
}

/* Each chore returns 1 if it did a step, 0 if it has nothing to do, or -1 with a fault. */

/* The cause of having no disk may have passed: the host's own may have been full, say. */
static int regain_disk(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    struct cell_factory *factory = &pool->factory;
    if (!factory->disk_failed_ms || monotonic_ms() - factory->disk_failed_ms < DISK_RETRY_MS)
        return 0;
    cell_factory_make_disk(factory, &factory->config->settings->limits);
    if (factory->disk.dir >= 0)
        destroy_all(pool);
    return 1;
}

static int bury(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    if (!pool->dying[0])
        return 0;
    sandbox_defer(pool->dying[0], false);
    if (!is_interrupted(interrupt, sandbox_next_to_end(pool->dying[0])) &&
        sandbox_collect(pool->dying[0]))
        sandbox_destroy(shelf_shift(pool->dying, MOST_DYING));
    return 1;
}

static int refill(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    for (int depth = 0; depth < CELL_POOL_MOST_SPARE; depth++) {
        for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++) {
            struct sandbox **sandbox = &shelf->spare[depth];
            if (depth >= shelf->depth || shelf->kind->on_demand)
                continue;
            if (!*sandbox)
                return (*sandbox = shelf_make_sandbox(shelf, fault)) ? 1 : -1;
            if ((*sandbox)->parked)
                continue;
            if (is_interrupted(interrupt, (*sandbox)->control))
                return 1;
            return sandbox_await(*sandbox, fault) < 0 ? -1 : 1;
        }
    }
    return 0;
}

static int restock(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++)
        if (standby_restock(shelf, interrupt))
            return 1;
    return 0;
}

/* If gVisor's kernel is stopped while a helper of its own is answering it, that helper spins. */
static void try_to_rest(struct sandbox *sandbox, int interrupt)
{
    int wait_ms = REST_MS << min_of(sandbox->failed_rests, MOST_REST_DOUBLINGS);
    sandbox_pause(sandbox, true);
    io_is_readable(interrupt, wait_ms);
    sandbox->is_resting = !cgroup_is_busy(&sandbox->cgroup);
    if (sandbox->is_resting)
        return;
    sandbox->failed_rests++;
    sandbox_pause(sandbox, false);
    io_is_readable(interrupt, wait_ms);
}

static int rest(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++) {
        for (int depth = 0; depth < shelf->depth; depth++) {
            struct sandbox *sandbox = shelf->spare[depth];
            if (!sandbox || !sandbox->is_gvisor || sandbox->is_resting)
                continue;
            try_to_rest(sandbox, interrupt);
            return 1;
        }
    }
    return 0;
}

/* If the worker has not been idle for long enough, this waits until it has, and returns false. */
static bool has_leisure(const struct cell_pool *pool, int interrupt)
{
    int64_t idle_ms = (monotonic_us() - pool->idle_since_us) / 1000;
    if (idle_ms < WARM_AFTER_MS)
        io_is_readable(interrupt, (int)(WARM_AFTER_MS - idle_ms));
    return idle_ms >= WARM_AFTER_MS;
}

static int warm(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    bool is_roomy = pool->factory.config->settings->limits.memory_mb >= WARM_LEAST_MB;
    for (struct shelf *shelf = pool->shelves; is_roomy && shelf < pool->end; shelf++) {
        struct sandbox *sandbox = shelf->spare[0];
        if (!sandbox || !sandbox->warm || !sandbox->parked || sandbox->warming_done)
            continue;
        if (has_leisure(pool, interrupt))
            sandbox_warm(sandbox);
        return 1;
    }
    return 0;
}

static int load(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++) {
        if (!standby_has_to_load(shelf))
            continue;
        if (has_leisure(pool, interrupt))
            standby_load(shelf, interrupt);
        return 1;
    }
    return 0;
}

/* Discards what has been kept for long enough, and waits for the next such time or a template. */
static int forget(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    size_t count = 0;
    AUTO_FREE struct pollfd *waits =
        must_alloc((size_t)(pool->end - pool->shelves + 1) * sizeof *waits);
    waits[count++] = (struct pollfd){interrupt, POLLIN};
    int64_t wait_ms = kept_layers_trim(&pool->factory.layers);
    for (struct shelf *shelf = pool->shelves; shelf < pool->end; shelf++) {
        int64_t left_ms = standby_expire(shelf);
        if (left_ms >= 0 && (wait_ms < 0 || left_ms < wait_ms))
            wait_ms = left_ms;
        waits[count++] = (struct pollfd){standby_awaited(shelf), POLLIN};
    }
    if (wait_ms < 0)
        return 0;
    poll(waits, count, (int)wait_ms);
    return 1;
}

int cell_pool_tend(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    /* Dying waits on the kernel as well as the CPU, so it overlaps with refilling. */
    static int (*const chores[])(struct cell_pool *, int, struct fault *) = {
        refill, restock, bury, regain_disk, warm, load, rest, forget};
    pool->idle_since_us = monotonic_us();
    if (pool->used && !pool->is_behind)
        io_is_readable(interrupt, SETTLE_MS);
    retire_used(pool);
    for (size_t i = 0; i < COUNT_OF(chores) && !io_is_readable(interrupt, 0);) {
        mend_disk(pool, &pool->factory.config->settings->limits);
        int done = chores[i](pool, interrupt, fault);
        if (done < 0)
            return -1;
        i = done ? 0 : i + 1;
    }
    return 0;
}
