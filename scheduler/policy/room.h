/*
 * How tenants share one bound of the queue, in jobs or in bytes. An accepted job is never dropped,
 * so room for a tenant that comes later has to be kept free beforehand.
 */
#pragma once

#include "common/base/base.h"

struct room {
    int64_t size;
    int64_t used, held; /* by all tenants, and by the one that asks */
};

enum room_verdict {
    ROOM_GRANTED,
    ROOM_RESERVED, /* what is free is kept for tenants that hold less */
    ROOM_FULL,
};

enum room_verdict room_ask(struct room room, int64_t amount);
/* How much of a job is not counted, so that even one that fills the room leaves some to others. */
int64_t room_excused(int64_t size, int64_t amount);
