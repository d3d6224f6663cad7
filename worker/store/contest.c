#include "worker/store/contest.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/log.h"
#include "worker/store/chores.h"
#include "worker/store/journal.h"

/* Afterwards the conversation is open anew, and the chores of whichever entry won are done. */
static int add_entry(struct conversation *conversation, struct entry *entry, struct fault *fault)
{
    if (chores_finish(conversation, fault) < 0)
        return -1;
    if (!*conversation->life)
        return 0;
    entry->state = conversation->state;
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

int contest_settle(struct conversation *conversation, const char *mark, struct fault *fault)
{
    if (!same(mark, conversation_next_mark(conversation)))
        return 0;
    return add_entry(conversation, &(struct entry){.op = "abort"}, fault);
}

int contest_collect(struct conversation *conversation, struct fault *fault)
{
    return add_entry(conversation, &(struct entry){.op = "abort", .chores.collect = true}, fault);
}

int contest_end(struct conversation *conversation, struct fault *fault)
{
    return add_entry(conversation, &(struct entry){.op = "end", .chores.end = true}, fault);
}

/* A chore might remove what the job under way has written or is reading. */
static bool is_passable(const struct entry *entry, const char *id, const char *tenant)
{
    return same(value_get_str(entry->result, "status"), "cancelled") && !entry_has_chores(entry) &&
           !same(entry->id, id) && same(entry->state.tenant, tenant);
}

bool contest_pass_cancellations(struct conversation *conversation, const char *id,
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
    for (int64_t number = conversation->head + 1; number <= now.head; number++) {
        struct entry entry;
        if (conversation_read_entry(&now, now.arena, number, &entry, &fault) < 0 ||
            !is_passable(&entry, id, tenant))
            return false;
    }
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
