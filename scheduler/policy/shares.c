#include "scheduler/policy/shares.h"

/* Time used while others had no need of the slots must not be held against a tenant for long. */
#define MAX_DEBT_US ((int64_t)60 * 1000 * 1000)

static void rank_turn(struct shares *shares, struct share *share)
{
    heap_set(&shares->waiting, &share->by_turn,
             (struct rank){share->running, share->used_us, share->serial});
}

/* Call it when a share's use changes, or whether it waits or is active. */
static void rerank(struct shares *shares, struct share *share)
{
    share->used_us =
        min_of(max_of(share->used_us, shares->floor_us), shares->floor_us + MAX_DEBT_US);
    bool waits = !share->held && !TAILQ_EMPTY(&share->claims);
    if (waits)
        rank_turn(shares, share);
    else
        heap_remove(&shares->waiting, &share->by_turn);
    if (waits || share->running)
        heap_set(&shares->active, &share->by_use, (struct rank){.major = share->used_us});
    else
        heap_remove(&shares->active, &share->by_use);
    /* With nobody left, the time that this share used was taken from no one. */
    shares->floor_us = shares->active.count ? heap_lowest(&shares->active).major : share->used_us;
}

void shares_destroy(struct shares *shares)
{
    heap_destroy(&shares->waiting);
    heap_destroy(&shares->active);
}

void shares_init_share(struct shares *shares, struct share *share)
{
    *share = (struct share){.serial = ++shares->serial};
    TAILQ_INIT(&share->claims);
}

bool shares_waiting(const struct shares *shares)
{
    return shares->waiting.count > 0;
}

void shares_add(struct shares *shares, struct share *share, struct claim *claim, bool first)
{
    bool waited = !TAILQ_EMPTY(&share->claims);
    if (first)
        TAILQ_INSERT_HEAD(&share->claims, claim, link);
    else
        TAILQ_INSERT_TAIL(&share->claims, claim, link);
    shares->claims++;
    if (!waited)
        rerank(shares, share);
}

void shares_remove(struct shares *shares, struct share *share, struct claim *claim)
{
    TAILQ_REMOVE(&share->claims, claim, link);
    shares->claims--;
    if (TAILQ_EMPTY(&share->claims))
        rerank(shares, share);
}

void shares_hold(struct shares *shares, struct share *share, bool held)
{
    share->held = held;
    if (!TAILQ_EMPTY(&share->claims))
        rerank(shares, share);
}

struct claim *shares_next(struct shares *shares)
{
    struct heap_place *first = heap_first(&shares->waiting);
    return first ? TAILQ_FIRST(&OWNER_OF(first, struct share, by_turn)->claims) : NULL;
}

void shares_start(struct shares *shares, struct share *share)
{
    share->running++;
    shares->running++;
    share->serial = ++shares->serial;
    if (share->by_turn.number)
        rank_turn(shares, share);
    else
        rerank(shares, share);
}

void shares_stop(struct shares *shares, struct share *share, int64_t used_us)
{
    share->running--;
    shares->running--;
    share->used_us += max_of(used_us, 1);
    rerank(shares, share);
}
