/* The node's place in the pool: joining, its lease, reading its stream, and leaving. */
#pragma once

#include "worker/node/node.h"

void membership_open(struct node *node);
void membership_close(struct node *node);

/* Joins or renews now. A draining node stops here once it holds no job. */
void membership_renew(struct node *node);
