/*
 * Shelves that are kept on demand: stocked after a run has asked for their kind, and emptied when
 * none has for `standby_s`. No job waits for one, and no failure here is a job's or the worker's:
 * it is logged, and the shelf stays empty for a while.
 */
#pragma once

#include "worker/cell/namespaces/shelf.h"

/* Notes that a run wants this kind, and returns whether the shelf can serve it at once. */
bool standby_ask(struct shelf *shelf, const struct limits *limits);
void standby_give_up(struct shelf *shelf, const struct fault *fault);

/* Takes one step, or returns false if there is none. It waits for no template or command. */
bool standby_restock(struct shelf *shelf, int interrupt);

/* Whether a restocked shelf has a command that is yet to park. */
bool standby_has_to_load(const struct shelf *shelf);
/* That runs only during this call, so it never takes the CPU from a job. */
void standby_load(struct shelf *shelf, int interrupt);

/* Empties a shelf whose time is up. Returns in how many ms to call it again, or -1 for never. */
int64_t standby_expire(struct shelf *shelf);
/* A descriptor that is readable when standby_restock can go on, or -1. */
int standby_awaited(const struct shelf *shelf);
