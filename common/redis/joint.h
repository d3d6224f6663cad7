/*
 * Sends commands that begin alike as one, if they come in the same turn of the event loop. So none
 * waits for another, and a busy process needs fewer. See `shared_words` in command.h.
 */
#pragma once

#include <ev.h>

#include "common/redis/connection.h"

struct joint_members;

/* Set the first two fields, and leave the rest 0. */
struct joint {
    struct ev_loop *loop;
    struct redis_connection *connection;

    ev_idle turn_end;              /* only ever fed */
    struct joint_members *members; /* NULL while nothing is gathered */
    struct arena arena;            /* has the gathered words */
    struct command command;
    size_t bytes;
};

/* As connection_send, for any command. None overtakes another. */
bool joint_send(struct joint *joint, const struct command *command, redis_callback *callback,
                void *context);
/* Hands what is gathered to the connection. Call it before that is reset or closed. */
void joint_flush(struct joint *joint);
