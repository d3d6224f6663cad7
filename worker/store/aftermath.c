#include "worker/store/aftermath.h"

#include <inttypes.h>
#include <unistd.h>

#include "worker/store/history.h"
#include "worker/store/journal.h"

int aftermath_finish(struct conversation *conversation, struct fault *fault)
{
    if (journal_is_indexed(conversation))
        return 0;
    const struct value *chores = value_get(conversation->last, "chores");
    if (journal_index_revision(conversation, fault) < 0 ||
        history_prune(conversation, value_get_int(chores, "prune_from", INT64_MAX), fault) < 0 ||
        (value_get_bool(chores, "collect", false) && history_collect(conversation, fault) < 0))
        return -1;
    return journal_index_job(conversation, fault);
}

int aftermath_settle(struct conversation *conversation, const char *mark, struct fault *fault)
{
    struct arena *arena = conversation->arena;
    if (!same(mark, arena_printf(arena, "%s:%" PRId64, conversation->life, conversation->head + 1)))
        return 0;
    struct value *entry = value_new(arena, VALUE_MAP);
    value_set_str(entry, "op", "abort");
    value_set(entry, "state", state_encode(arena, &conversation->state));
    const char *staged = journal_stage(conversation, entry, fault);
    if (!staged)
        return -1;
    enum journal_outcome outcome = journal_add(conversation, staged, fault);
    if (outcome != JOURNAL_ADDED && outcome != JOURNAL_TAKEN)
        return -1;
    int64_t settled = conversation->head + 1;
    if (conversation_reopen(conversation, fault) < 0)
        return -1;
    if (*conversation->life && conversation->head < settled)
        return FAULT(fault, "storage", "journal entry %" PRId64 " is not visible yet", settled);
    return aftermath_finish(conversation, fault);
}
