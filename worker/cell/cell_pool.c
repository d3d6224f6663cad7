#include "worker/cell/cell_pool.h"

#include <poll.h>

#include "worker/cell/confinement/template.h"

enum {
    /* The result is still on its way through processes that may want this CPU. */
    SETTLE_MS = 1,
    /* Warming copies more pages than most runs need, so a busy worker leaves it. */
    WARM_AFTER_MS = 25,
    /* The copied pages count as the run's memory, which a small limit would notice. */
    WARM_LEAST_MB = 256,
    /* A job may start while used cells still hold this much memory. */
    DYING_MB = 128,
    PATIENCE_MS = 1000,
};

/* Removes and returns the first of a list that ends at a NULL or at `room`. */
static struct cell *shift(struct cell **cells, size_t room)
{
    struct cell *first = cells[0];
    for (size_t i = 0; i < room; i++)
        cells[i] = i + 1 < room ? cells[i + 1] : NULL;
    return first;
}

static void retire(struct cell_pool *pool, struct cell *cell)
{
    if (!cell)
        return;
    cell_condemn(cell);
    if (pool->dying[CELL_POOL_DYING - 1])
        cell_destroy(shift(pool->dying, CELL_POOL_DYING));
    struct cell **place = pool->dying;
    while (*place)
        place++;
    *place = cell;
}

static int connect_fork(struct cell_pool *pool, enum template_id id, struct fault *fault)
{
    int *fork = &pool->shelves[id].fork;
    close_fd(fork);
    *fork = template_request_fork(&pool->factory.policy, CHILD_FIRST_TEMPLATE_FD + (int)id, fault);
    return *fork < 0 ? -1 : template_await_fork(*fork, fault);
}

int cell_pool_open(struct cell_pool *pool, const struct child_config *config, struct fault *fault)
{
    *pool = (struct cell_pool){0};
    for (size_t i = 0; i < COUNT_OF(pool->shelves); i++)
        pool->shelves[i].fork = CELL_PLAIN;
    /* A plain cell first: it shows what the host lacks without waiting for a template. */
    if (cell_factory_open(&pool->factory, config, fault) < 0 ||
        !(pool->shelves[TEMPLATE_NONE].cells[0] = cell_create(&pool->factory, CELL_PLAIN, fault)))
        return -1;
    for (int id = 0; id < TEMPLATE_COUNT; id++)
        if (connect_fork(pool, id, fault) < 0)
            return -1;
    return cell_pool_tend(pool, -1, fault);
}

void cell_pool_close(struct cell_pool *pool)
{
    retire(pool, pool->used);
    for (struct shelf *shelf = pool->shelves; shelf <= &pool->shelves[TEMPLATE_NONE]; shelf++)
        while (shelf->cells[0])
            retire(pool, shift(shelf->cells, SHELF_CELLS));
    while (pool->dying[0])
        cell_destroy(shift(pool->dying, CELL_POOL_DYING));
    for (size_t i = 0; i < COUNT_OF(pool->shelves); i++)
        close_fd(&pool->shelves[i].fork);
    cell_factory_close(&pool->factory);
}

static bool is_readable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, wait_ms) > 0;
}

/* Waits for `fd`, unless a job comes first. */
static bool is_interrupted(int interrupt, int fd)
{
    struct pollfd waits[] = {{interrupt, POLLIN}, {fd, POLLIN}};
    return poll(waits, COUNT_OF(waits), PATIENCE_MS) > 0 && waits[0].revents;
}

/* The fork says nothing unasked, so its socket is readable only when it has died. */
static struct cell *make_cell(struct cell_pool *pool, enum template_id id, struct fault *fault)
{
    struct shelf *shelf = &pool->shelves[id];
    if (is_readable(shelf->fork, 0) && connect_fork(pool, id, fault) < 0)
        return NULL;
    return cell_create(&pool->factory, shelf->fork, fault);
}

static int64_t dying_bytes(const struct cell_pool *pool)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < CELL_POOL_DYING && pool->dying[i]; i++)
        bytes += pool->dying[i]->peak_bytes;
    return bytes;
}

struct cell *cell_pool_take(struct cell_pool *pool, enum template_id id, int64_t memory_mb,
                            struct fault *fault)
{
    struct cell *cell = pool->used;
    /* Something may have killed a cell while it waited; that is not the job's concern. */
    do {
        retire(pool, cell);
        cell = shift(pool->shelves[id].cells, SHELF_CELLS);
    } while (cell && (!cell_is_alive(cell) || (cell->warming_begun && memory_mb < WARM_LEAST_MB)));
    while (dying_bytes(pool) > DYING_MB * MB)
        cell_destroy(shift(pool->dying, CELL_POOL_DYING));
    /* Without a parked cell there is no hurry left to save, so the dying go on as they can. */
    for (size_t i = 0; cell && i < CELL_POOL_DYING && pool->dying[i]; i++)
        cell_defer(pool->dying[i], true);
    if (!cell)
        cell = make_cell(pool, id, fault);
    pool->is_behind = !pool->shelves[id].cells[0];
    pool->used = cell;
    return !cell || cell_await(cell, fault) < 0 ? NULL : cell;
}

/* Each chore returns 1 if it did a step, 0 if it has nothing to do, or -1 with a fault. */

static int bury(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    if (!pool->dying[0])
        return 0;
    cell_defer(pool->dying[0], false);
    if (!is_interrupted(interrupt, cell_next_to_end(pool->dying[0])) &&
        cell_collect(pool->dying[0]))
        cell_destroy(shift(pool->dying, CELL_POOL_DYING));
    return 1;
}

/* Spare cells let jobs that come in a burst start at once. Short jobs feel the wait most. */
static size_t depth_of(enum template_id id)
{
    return id == TEMPLATE_BARE ? SHELF_CELLS : 2;
}

static int refill(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    for (size_t depth = 0; depth < SHELF_CELLS; depth++) {
        for (int id = 0; id <= TEMPLATE_NONE; id++) {
            struct cell **cell = &pool->shelves[id].cells[depth];
            if (depth >= depth_of(id))
                continue;
            if (!*cell)
                return (*cell = make_cell(pool, id, fault)) ? 1 : -1;
            if ((*cell)->parked)
                continue;
            return is_interrupted(interrupt, (*cell)->control) || cell_await(*cell, fault) == 0
                       ? 1
                       : -1;
        }
    }
    return 0;
}

static int warm(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    bool is_roomy = pool->factory.config->settings.limits.memory_mb >= WARM_LEAST_MB;
    for (int id = 0; is_roomy && id < TEMPLATE_COUNT; id++) {
        struct cell *cell = pool->shelves[id].cells[0];
        if (cell->warming_done)
            continue;
        int64_t idle_ms = (monotonic_us() - pool->idle_since_us) / 1000;
        if (idle_ms < WARM_AFTER_MS)
            is_readable(interrupt, (int)(WARM_AFTER_MS - idle_ms));
        else
            cell_warm(cell);
        return 1;
    }
    return 0;
}

int cell_pool_tend(struct cell_pool *pool, int interrupt, struct fault *fault)
{
    /* Dying waits on the kernel as well as the CPU, so it overlaps with refilling. */
    static int (*const chores[])(struct cell_pool *, int, struct fault *) = {refill, bury, warm};
    pool->idle_since_us = monotonic_us();
    if (pool->used && !pool->is_behind)
        is_readable(interrupt, SETTLE_MS);
    retire(pool, pool->used);
    pool->used = NULL;
    for (size_t i = 0; i < COUNT_OF(chores) && !is_readable(interrupt, 0);) {
        int done = chores[i](pool, interrupt, fault);
        if (done < 0)
            return -1;
        i = done ? 0 : i + 1;
    }
    return 0;
}
