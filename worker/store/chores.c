#include "worker/store/chores.h"

#include "worker/store/erase.h"
#include "worker/store/garbage.h"
#include "worker/store/history.h"
#include "worker/store/purge.h"
#include "worker/store/skills.h"
#include "worker/store/staging/staging.h"

/* A run's purge of the uploads that it saw has no claim to those that are still arriving. */
static int erase_staged(const struct conversation *conversation, struct fault *fault)
{
    const struct chores *chores = &conversation->last.chores;
    struct staging staging = {conversation->arena, conversation->store, conversation->state.tenant,
                              conversation->name};
    if (!staging.tenant || (!chores->end && !chores->purge))
        return 0;
    return staging_erase(&staging, !chores->end && chores->purge->uploads_only, fault);
}

int chores_follow(struct conversation *conversation, struct fault *fault)
{
    if (erase_staged(conversation, fault) < 0)
        return -1;
    if (erase_is_due(conversation))
        return erase_finish(conversation, fault);
    const struct chores *chores = &conversation->last.chores;
    if (journal_index_revision(conversation, fault) < 0 ||
        (chores->prune_from && history_prune(conversation, chores->prune_from, fault) < 0) ||
        (chores->skill && skills_finish(conversation, chores->skill, fault) < 0) ||
        (chores->purge && purge_finish(conversation, chores->purge, fault) < 0) ||
        (chores->collect && garbage_collect(conversation, fault) < 0))
        return -1;
    return journal_index_job(conversation, fault);
}

int chores_finish(struct conversation *conversation, struct fault *fault)
{
    int done = erase_is_due(conversation) ? 0 : journal_is_indexed(conversation, fault);
    if (done)
        return done < 0 ? -1 : 0;
    return journal_make_durable(conversation, fault) < 0 ? -1 : chores_follow(conversation, fault);
}

bool chores_are_promised(const struct conversation *conversation)
{
    const struct chores *chores = &conversation->last.chores;
    return chores->end || chores->purge || chores->skill;
}
