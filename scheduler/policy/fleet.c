#include "scheduler/policy/fleet.h"

#include <stdlib.h>

static void free_member(void *item)
{
    free(((struct member *)item)->id);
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
    table_clear(&fleet->members, free_member);
    fleet_init(fleet);
}

static void set_load(struct fleet *fleet, struct member *member, enum lane lane, int64_t slots,
                     int64_t busy)
{
    if (member->busy[lane] < member->slots[lane])
        TAILQ_REMOVE(&fleet->free[lane], member, in_free[lane]);
    member->slots[lane] = slots;
    member->busy[lane] = busy;
    if (busy < slots)
        TAILQ_INSERT_TAIL(&fleet->free[lane], member, in_free[lane]);
}

void fleet_update(struct fleet *fleet, const char *id, const int64_t slots[LANE_COUNT])
{
    struct member *member = table_get(&fleet->members, id);
    if (!member) {
        member = must_alloc(sizeof *member);
        member->id = must_copy(id);
        table_put(&fleet->members, id, member);
    }
    for (int lane = 0; lane < LANE_COUNT; lane++)
        set_load(fleet, member, lane, slots[lane], member->busy[lane]);
}

void fleet_remove(struct fleet *fleet, const char *id)
{
    struct member *member = table_get(&fleet->members, id);
    if (!member)
        return;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        set_load(fleet, member, lane, 0, 0);
    table_remove(&fleet->members, id);
    free_member(member);
}

const char *fleet_next(const struct fleet *fleet, enum lane lane)
{
    const struct member *member = TAILQ_FIRST(&fleet->free[lane]);
    return member ? member->id : NULL;
}

void fleet_occupy(struct fleet *fleet, const char *id, enum lane lane, int change)
{
    struct member *member = table_get(&fleet->members, id);
    if (member)
        set_load(fleet, member, lane, member->slots[lane], member->busy[lane] + change);
}
