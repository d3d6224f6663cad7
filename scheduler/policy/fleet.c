#include "scheduler/policy/fleet.h"

#include <stdlib.h>

static void free_node(void *item)
{
    free(((struct fleet_node *)item)->id);
    free(item);
}

void fleet_init(struct fleet *fleet)
{
    *fleet = (struct fleet){0};
    for (int lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&fleet->free[lane]);
}

void fleet_destroy(struct fleet *fleet)
{
    table_clear(&fleet->nodes, free_node);
    fleet_init(fleet);
}

static void set_load(struct fleet *fleet, struct fleet_node *node, enum lane lane, int64_t slots,
                     int64_t busy)
{
    if (node->busy[lane] < node->slots[lane])
        TAILQ_REMOVE(&fleet->free[lane], node, in_free[lane]);
    node->slots[lane] = slots;
    node->busy[lane] = busy;
    if (busy < slots)
        TAILQ_INSERT_TAIL(&fleet->free[lane], node, in_free[lane]);
}

void fleet_update(struct fleet *fleet, const char *id, const int64_t slots[LANE_COUNT])
{
    struct fleet_node *node = table_get(&fleet->nodes, id);
    if (!node) {
        node = must_alloc(sizeof *node);
        node->id = must_copy(id);
        table_put(&fleet->nodes, id, node);
    }
    for (int lane = 0; lane < LANE_COUNT; lane++)
        set_load(fleet, node, lane, slots[lane], node->busy[lane]);
}

void fleet_remove(struct fleet *fleet, const char *id)
{
    struct fleet_node *node = table_get(&fleet->nodes, id);
    if (!node)
        return;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        set_load(fleet, node, lane, 0, 0);
    table_remove(&fleet->nodes, id);
    free_node(node);
}

const char *fleet_next(const struct fleet *fleet, enum lane lane)
{
    const struct fleet_node *node = TAILQ_FIRST(&fleet->free[lane]);
    return node ? node->id : NULL;
}

bool fleet_has_one_left(const struct fleet *fleet, enum lane lane)
{
    const struct fleet_node *node = TAILQ_FIRST(&fleet->free[lane]);
    return node && !TAILQ_NEXT(node, in_free[lane]) && node->slots[lane] - node->busy[lane] == 1;
}

void fleet_occupy(struct fleet *fleet, const char *id, enum lane lane, int change)
{
    struct fleet_node *node = table_get(&fleet->nodes, id);
    if (node)
        set_load(fleet, node, lane, node->slots[lane], node->busy[lane] + change);
}
