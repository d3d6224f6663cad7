/*
 * Room that is kept back so that a full store can be freed. An erasure is committed like any other
 * change, and so needs a few blocks and inodes before it frees any.
 */
#pragma once

#include "common/base/fault.h"

/* Each may spend what those before it may, and more. */
enum reserve_right {
    RESERVE_NONE,
    RESERVE_PURGE, /* frees room, though perhaps less than it takes */
    RESERVE_END,   /* frees more than it takes, or stands in the way of one that does */
};

/* Gives up what the right allows: as much as is needed, or all of it after a write found no room.
 */
void reserve_spend(int store, enum reserve_right right, bool all);
/* Fails unless the part that the right may not spend is whole, or there is room to make it so. */
int reserve_check(int store, enum reserve_right right, struct fault *fault);
/* Takes back what was spent, as far as there is room. */
void reserve_refill(int store);

/* Whether a fault is for want of room. */
bool reserve_would_help(const struct fault *fault);
