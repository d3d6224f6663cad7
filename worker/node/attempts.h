/*
 * The jobs that a node holds, each under a token. An attempt has at most one question open with
 * Redis, and asks it again after a lost connection: all of them can be repeated.
 */
#pragma once

#include "worker/child/link.h"
#include "worker/node/node.h"

struct attempt;

void attempts_init(struct node *node);
/* A message from the node's stream. */
void attempts_receive(struct node *node, const char *packed, size_t size);
/* A message from the attempt's worker or clerk. */
void attempts_hear(struct attempt *attempt, const struct message *message);

/* Hands waiting attempts to idle members. */
void attempts_dispatch(struct node *node);
/* After a reconnect. */
void attempts_resume(struct node *node);
/* Returns the job to the scheduler. */
void attempts_give_back(struct attempt *attempt, const char *reason);

/* The node has lost its lease: stops what is running. */
void attempts_revoke_all(struct node *node);
/* For a draining node without Redis: whether a job is still young enough to matter. */
bool attempts_are_worth_waiting_for(const struct node *node);
void attempts_forget_all(struct node *node);
