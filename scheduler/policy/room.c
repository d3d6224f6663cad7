#include "scheduler/policy/room.h"

/* Each of these is a divisor. */
enum {
    RESERVE = 5,       /* of the room: only for tenants that hold little */
    LAST_RESERVE = 32, /* of the room: only for jobs that leave as much as they take */
    SMALL_JOB = 1024,  /* of the room */
    LITTLE = 8,        /* of what is free */
    EXCUSED_OVER = 4,  /* of the room: what the largest job still leaves */
};

int64_t room_excused(int64_t size, int64_t amount)
{
    return max_of(amount - (size - size / EXCUSED_OVER), 0);
}

enum room_verdict room_ask(struct room room, int64_t amount)
{
    if (room.used == 0)
        return ROOM_GRANTED;
    if (room.used + amount > room.size)
        return ROOM_FULL;
    int64_t left = room.size - room.used - amount + room_excused(room.size, amount);
    bool is_open = room.used * 2 < room.size || amount <= room.size / SMALL_JOB;
    if (is_open && left >= room.size / RESERVE)
        return ROOM_GRANTED;
    if (room.held > (left + LITTLE - 1) / LITTLE)
        return ROOM_RESERVED;
    return left >= min_of(amount - 1, room.size / LAST_RESERVE) ? ROOM_GRANTED : ROOM_FULL;
}
