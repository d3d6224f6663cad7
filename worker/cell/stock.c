#include "worker/cell/stock.h"

#include <poll.h>

#include "worker/cell/template.h"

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

static void retire(struct stock *stock, struct cell *cell)
{
    if (!cell)
        return;
    cell_condemn(cell);
    if (stock->dying[STOCK_DYING - 1])
        cell_destroy(shift(stock->dying, STOCK_DYING));
    struct cell **place = stock->dying;
    while (*place)
        place++;
    *place = cell;
}

static int connect_fork(struct stock *stock, enum template_id id, struct fault *fault)
{
    int *fork = &stock->shelves[id].fork;
    close_fd(fork);
    *fork = template_request_fork(&stock->site, POST_FIRST_TEMPLATE_FD + (int)id, fault);
    return *fork < 0 ? -1 : template_await_fork(*fork, fault);
}

int stock_open(struct stock *stock, const struct post *post, struct fault *fault)
{
    *stock = (struct stock){0};
    for (size_t i = 0; i < COUNT_OF(stock->shelves); i++)
        stock->shelves[i].fork = CELL_PLAIN;
    /* A plain cell first: it shows what the host lacks without waiting for a template. */
    if (site_open(&stock->site, post, fault) < 0 ||
        !(stock->shelves[TEMPLATE_NONE].cells[0] = cell_create(&stock->site, CELL_PLAIN, fault)))
        return -1;
    for (int id = 0; id < TEMPLATE_COUNT; id++)
        if (connect_fork(stock, id, fault) < 0)
            return -1;
    return stock_tend(stock, -1, fault);
}

void stock_close(struct stock *stock)
{
    retire(stock, stock->used);
    for (struct shelf *shelf = stock->shelves; shelf <= &stock->shelves[TEMPLATE_NONE]; shelf++)
        while (shelf->cells[0])
            retire(stock, shift(shelf->cells, SHELF_CELLS));
    while (stock->dying[0])
        cell_destroy(shift(stock->dying, STOCK_DYING));
    for (size_t i = 0; i < COUNT_OF(stock->shelves); i++)
        close_fd(&stock->shelves[i].fork);
    site_close(&stock->site);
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
static struct cell *make_cell(struct stock *stock, enum template_id id, struct fault *fault)
{
    struct shelf *shelf = &stock->shelves[id];
    if (is_readable(shelf->fork, 0) && connect_fork(stock, id, fault) < 0)
        return NULL;
    return cell_create(&stock->site, shelf->fork, fault);
}

static int64_t dying_bytes(const struct stock *stock)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < STOCK_DYING && stock->dying[i]; i++)
        bytes += stock->dying[i]->peak_bytes;
    return bytes;
}

struct cell *stock_take(struct stock *stock, enum template_id id, int64_t memory_mb,
                        struct fault *fault)
{
    struct cell *cell = stock->used;
    /* Something may have killed a cell while it waited; that is not the job's concern. */
    do {
        retire(stock, cell);
        cell = shift(stock->shelves[id].cells, SHELF_CELLS);
    } while (cell && (!cell_is_alive(cell) || (cell->warming_begun && memory_mb < WARM_LEAST_MB)));
    while (dying_bytes(stock) > DYING_MB * MB)
        cell_destroy(shift(stock->dying, STOCK_DYING));
    /* Without a parked cell there is no hurry left to save, so the dying go on as they can. */
    for (size_t i = 0; cell && i < STOCK_DYING && stock->dying[i]; i++)
        cell_defer(stock->dying[i], true);
    if (!cell)
        cell = make_cell(stock, id, fault);
    stock->is_behind = !stock->shelves[id].cells[0];
    stock->used = cell;
    return !cell || cell_await(cell, fault) < 0 ? NULL : cell;
}

/* Each chore returns 1 if it did a step, 0 if it has nothing to do, or -1 with a fault. */

static int bury(struct stock *stock, int interrupt, struct fault *fault)
{
    if (!stock->dying[0])
        return 0;
    cell_defer(stock->dying[0], false);
    if (!is_interrupted(interrupt, cell_next_to_end(stock->dying[0])) &&
        cell_collect(stock->dying[0]))
        cell_destroy(shift(stock->dying, STOCK_DYING));
    return 1;
}

/* Spare cells let jobs that come in a burst start at once. Short jobs feel the wait most. */
static size_t depth_of(enum template_id id)
{
    return id == TEMPLATE_BARE ? SHELF_CELLS : 2;
}

static int refill(struct stock *stock, int interrupt, struct fault *fault)
{
    for (size_t depth = 0; depth < SHELF_CELLS; depth++) {
        for (int id = 0; id <= TEMPLATE_NONE; id++) {
            struct cell **cell = &stock->shelves[id].cells[depth];
            if (depth >= depth_of(id))
                continue;
            if (!*cell)
                return (*cell = make_cell(stock, id, fault)) ? 1 : -1;
            if ((*cell)->parked)
                continue;
            return is_interrupted(interrupt, (*cell)->control) || cell_await(*cell, fault) == 0
                       ? 1
                       : -1;
        }
    }
    return 0;
}

static int warm(struct stock *stock, int interrupt, struct fault *fault)
{
    bool is_roomy = stock->site.post->settings.limits.memory_mb >= WARM_LEAST_MB;
    for (int id = 0; is_roomy && id < TEMPLATE_COUNT; id++) {
        struct cell *cell = stock->shelves[id].cells[0];
        if (cell->warming_done)
            continue;
        int64_t idle_ms = (monotonic_us() - stock->idle_since_us) / 1000;
        if (idle_ms < WARM_AFTER_MS)
            is_readable(interrupt, (int)(WARM_AFTER_MS - idle_ms));
        else
            cell_warm(cell);
        return 1;
    }
    return 0;
}

int stock_tend(struct stock *stock, int interrupt, struct fault *fault)
{
    /* Dying waits on the kernel as well as the CPU, so it overlaps with refilling. */
    static int (*const chores[])(struct stock *, int, struct fault *) = {refill, bury, warm};
    stock->idle_since_us = monotonic_us();
    if (stock->used && !stock->is_behind)
        is_readable(interrupt, SETTLE_MS);
    retire(stock, stock->used);
    stock->used = NULL;
    for (size_t i = 0; i < COUNT_OF(chores) && !is_readable(interrupt, 0);) {
        int done = chores[i](stock, interrupt, fault);
        if (done < 0)
            return -1;
        i = done ? 0 : i + 1;
    }
    return 0;
}
