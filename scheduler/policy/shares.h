/*
 * Fair shares of one kind of slot at one priority. The tenant that holds the fewest slots goes
 * next, and among equals the one that has used the least time. A tenant earns nothing while idle.
 */
#pragma once

#include <bsd/sys/queue.h>

#include "scheduler/policy/heap.h"

/* Embedded in whatever waits for a slot. */
struct claim {
    TAILQ_ENTRY(claim) link;
};

struct share {
    TAILQ_HEAD(, claim) claims;
    int64_t running, used_us;
    bool held;       /* its claims are passed over */
    uint64_t serial; /* breaks ties, in favour of the one served longest ago */
    struct heap_place by_turn, by_use;
};

/* Start from {0}. */
struct shares {
    struct heap waiting; /* those with claims, unless they are held */
    struct heap active;  /* those that are waiting or have slots */
    int64_t floor_us;    /* the least use among the active, where a newcomer starts */
    uint64_t serial;
    int64_t running, claims;
};

void shares_destroy(struct shares *shares);
void shares_init_share(struct shares *shares, struct share *share);
/* Whether there is a claim that is not held. */
bool shares_waiting(const struct shares *shares);
void shares_add(struct shares *shares, struct share *share, struct claim *claim, bool first);
void shares_remove(struct shares *shares, struct share *share, struct claim *claim);
/* A held share keeps its claims in their order, and gets no turn. */
void shares_hold(struct shares *shares, struct share *share, bool held);
/* The claim whose turn it is, or NULL. It stays until it is removed. */
struct claim *shares_next(struct shares *shares);
void shares_start(struct shares *shares, struct share *share);
void shares_stop(struct shares *shares, struct share *share, int64_t used_us);
