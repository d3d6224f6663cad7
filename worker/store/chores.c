#include "worker/store/chores.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/log.h"
#include "worker/store/erase.h"
#include "worker/store/garbage.h"
#include "worker/store/history.h"
#include "worker/store/purge.h"
#include "worker/store/skills.h"

int chores_follow(struct conversation *conversation, struct fault *fault)
{
    if (erase_is_due(conversation))
        return erase_finish(conversation, fault);
    const struct value *chores = value_get(conversation->last, "chores");
    const struct value *skill = value_get(chores, "skill"), *purge = value_get(chores, "purge");
    if (journal_index_revision(conversation, fault) < 0 ||
        history_prune(conversation, value_get_int(chores, "prune_from", INT64_MAX), fault) < 0 ||
        (skill && skills_finish(conversation, skill, fault) < 0) ||
        (purge && purge_finish(conversation, purge, fault) < 0) ||
        (value_get_bool(chores, "collect", false) && garbage_collect(conversation, fault) < 0))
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
    const struct value *chores = value_get(conversation->last, "chores");
    return value_get(chores, "end") || value_get(chores, "purge") || value_get(chores, "skill");
}

int chores_add_entry(struct conversation *conversation, struct value *entry, struct fault *fault)
{
    if (chores_finish(conversation, fault) < 0)
        return -1;
    if (!*conversation->life)
        return 0;
    value_set(entry, "state", state_encode(conversation->arena, &conversation->state));
    const char *staged = journal_stage(conversation, entry, fault);
    if (!staged)
        return -1;
    if (journal_sync(conversation, staged, fault) < 0) {
        unlinkat(conversation->dir, staged, 0);
        return -1;
    }
    enum journal_outcome outcome = journal_add(conversation, staged, fault);
    if (outcome != JOURNAL_ADDED && outcome != JOURNAL_TAKEN)
        return -1;
    int64_t number = conversation->head + 1;
    if (conversation_reopen(conversation, fault) < 0)
        return -1;
    if (*conversation->life && conversation->head < number)
        return FAULT(fault, "storage", "journal entry %" PRId64 " is not visible yet", number);
    return chores_finish(conversation, fault);
}

int chores_collect(struct conversation *conversation, struct fault *fault)
{
    struct value *entry = value_new(conversation->arena, VALUE_MAP);
    value_set_str(entry, "op", "abort");
    value_set_bool(value_set_new(entry, "chores", VALUE_MAP), "collect", true);
    return chores_add_entry(conversation, entry, fault);
}

int chores_settle(struct conversation *conversation, const char *mark, struct fault *fault)
{
    struct arena *arena = conversation->arena;
    if (!same(mark, arena_printf(arena, "%s:%" PRId64, conversation->life, conversation->head + 1)))
        return 0;
    struct value *entry = value_new(arena, VALUE_MAP);
    value_set_str(entry, "op", "abort");
    return chores_add_entry(conversation, entry, fault);
}

/* A chore might remove what the job under way has written or is reading. */
static bool is_passable(const struct value *entry, const char *id, const char *tenant)
{
    return same(value_get_str(value_get(entry, "result"), "status"), "cancelled") &&
           !value_count(value_get(entry, "chores")) && !same(value_get_str(entry, "id"), id) &&
           same(value_get_str(value_get(entry, "state"), "tenant"), tenant);
}

bool chores_pass_cancellations(struct conversation *conversation, const char *id,
                               const char *tenant)
{
    AUTO_CONVERSATION struct conversation now = CONVERSATION_CLOSED;
    struct fault fault;
    bool existed = *conversation->life;
    if ((existed && faccessat(conversation->journal, DECIMAL(conversation->head + 1), F_OK, 0)) ||
        conversation_peek(&now, conversation->arena, conversation->store, conversation->name,
                          &fault) < 0 ||
        !*now.life || (existed && !same(now.life, conversation->life)))
        return false;
    for (int64_t number = conversation->head + 1; number <= now.head; number++)
        if (!is_passable(journal_read(&now, number, &fault), id, tenant))
            return false;
    if (chores_finish(&now, &fault) < 0)
        return false;
    if (existed) {
        conversation->head = now.head;
        conversation->last = now.last;
        conversation->state = now.state;
    } else {
        *conversation = now;
        now = CONVERSATION_CLOSED;
    }
    return true;
}
