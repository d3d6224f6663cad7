#include "scheduler/shares.h"

/* Time used while nobody else wanted the slots must not be held against a tenant for long. */
#define MAX_DEBT_US ((int64_t)60 * 1000 * 1000)

static int by_use(const struct share *a, const struct share *b)
{
    if (a->used_us != b->used_us)
        return a->used_us < b->used_us ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static int by_turn(const struct share *a, const struct share *b)
{
    return a->running == b->running ? by_use(a, b) : a->running < b->running ? -1 : 1;
}

// NOLINTBEGIN: the trees' own code
RB_GENERATE_INTERNAL(share_turns, share, by_turn, by_turn, __attribute__((unused)) static)
RB_GENERATE_INTERNAL(share_uses, share, by_use, by_use, __attribute__((unused)) static)
// NOLINTEND

static bool is_active(const struct share *share)
{
    return share->running || !TAILQ_EMPTY(&share->claims);
}

/* A share leaves both trees while its keys change. */
static void unlist(struct shares *shares, struct share *share)
{
    const struct share *least = RB_MIN(share_uses, &shares->active);
    if (least)
        shares->floor_us = least->used_us;
    if (!TAILQ_EMPTY(&share->claims))
        RB_REMOVE(share_turns, &shares->waiting, share);
    if (is_active(share))
        RB_REMOVE(share_uses, &shares->active, share);
}

static void relist(struct shares *shares, struct share *share)
{
    share->used_us =
        min_of(max_of(share->used_us, shares->floor_us), shares->floor_us + MAX_DEBT_US);
    if (!TAILQ_EMPTY(&share->claims))
        RB_INSERT(share_turns, &shares->waiting, share);
    if (is_active(share))
        RB_INSERT(share_uses, &shares->active, share);
}

void shares_init_share(struct shares *shares, struct share *share)
{
    *share = (struct share){.serial = ++shares->serial};
    TAILQ_INIT(&share->claims);
}

bool shares_waiting(const struct shares *shares)
{
    return !RB_EMPTY(&shares->waiting);
}

void shares_add(struct shares *shares, struct share *share, struct claim *claim, bool first)
{
    bool listed = !TAILQ_EMPTY(&share->claims);
    if (!listed)
        unlist(shares, share);
    if (first)
        TAILQ_INSERT_HEAD(&share->claims, claim, link);
    else
        TAILQ_INSERT_TAIL(&share->claims, claim, link);
    if (!listed)
        relist(shares, share);
}

void shares_remove(struct shares *shares, struct share *share, struct claim *claim)
{
    bool last = TAILQ_FIRST(&share->claims) == claim && !TAILQ_NEXT(claim, link);
    if (last)
        unlist(shares, share);
    TAILQ_REMOVE(&share->claims, claim, link);
    if (last)
        relist(shares, share);
}

struct claim *shares_next(struct shares *shares)
{
    struct share *share = RB_MIN(share_turns, &shares->waiting);
    return share ? TAILQ_FIRST(&share->claims) : NULL;
}

void shares_start(struct shares *shares, struct share *share)
{
    unlist(shares, share);
    share->running++;
    shares->running++;
    share->serial = ++shares->serial;
    relist(shares, share);
}

void shares_stop(struct shares *shares, struct share *share, int64_t used_us)
{
    unlist(shares, share);
    share->running--;
    shares->running--;
    share->used_us += max_of(used_us, 1);
    relist(shares, share);
}
