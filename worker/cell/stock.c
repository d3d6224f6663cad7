#include "worker/cell/stock.h"

#include <poll.h>

#include "worker/cell/template.h"

static int fill(struct stock *stock, struct shelf *shelf, struct fault *fault)
{
    if (!shelf->cell)
        shelf->cell = cell_create(&stock->site, shelf->fork, fault);
    return shelf->cell ? 0 : -1;
}

static void discard(struct cell **cell)
{
    cell_destroy(*cell);
    *cell = NULL;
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
    /* The plain cell first: it shows what the host lacks without waiting for a template. */
    if (site_open(&stock->site, post, fault) < 0 ||
        fill(stock, &stock->shelves[TEMPLATE_NONE], fault) < 0)
        return -1;
    for (int id = 0; id < TEMPLATE_COUNT; id++)
        if (connect_fork(stock, id, fault) < 0)
            return -1;
    return stock_tend(stock, -1, fault);
}

void stock_close(struct stock *stock)
{
    discard(&stock->used);
    for (size_t i = 0; i < COUNT_OF(stock->shelves); i++) {
        discard(&stock->shelves[i].cell);
        close_fd(&stock->shelves[i].fork);
    }
    site_close(&stock->site);
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0;
}

struct cell *stock_take(struct stock *stock, enum template_id id, struct fault *fault)
{
    struct shelf *shelf = &stock->shelves[id];
    discard(&stock->used);
    /* Something may have killed it, or the fork, while it waited; that is not the job's concern. */
    if (shelf->cell && !cell_is_alive(shelf->cell))
        discard(&shelf->cell);
    if ((!shelf->cell && is_readable(shelf->fork) && connect_fork(stock, id, fault) < 0) ||
        fill(stock, shelf, fault) < 0)
        return NULL;
    stock->used = shelf->cell;
    shelf->cell = NULL;
    return cell_await(stock->used, fault) < 0 ? NULL : stock->used;
}

int stock_tend(struct stock *stock, int interrupt, struct fault *fault)
{
    if (is_readable(interrupt))
        return 0;
    discard(&stock->used);
    for (size_t i = 0; i < COUNT_OF(stock->shelves); i++) {
        struct shelf *shelf = &stock->shelves[i];
        if (shelf->cell && shelf->cell->program >= 0)
            continue;
        if (is_readable(interrupt))
            return 0;
        if (fill(stock, shelf, fault) < 0)
            return -1;
        struct pollfd waits[] = {{interrupt, POLLIN}, {shelf->cell->control, POLLIN}};
        if (interrupt >= 0 && poll(waits, COUNT_OF(waits), 1000) > 0 && waits[0].revents)
            return 0;
        if (cell_await(shelf->cell, fault) < 0)
            return -1;
    }
    return 0;
}
