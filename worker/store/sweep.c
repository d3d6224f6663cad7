#include "worker/store/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "worker/store/chores.h"
#include "worker/store/contest.h"
#include "worker/store/erase.h"
#include "worker/store/garbage.h"
#include "worker/store/last_use.h"
#include "worker/store/reserve.h"
#include "worker/store/staging/staging.h"
#include "worker/store/store.h"
#include "worker/store/tenants.h"

enum { HOUR_S = 3600 };

static int is_idle(const struct sweep *sweep, const struct conversation *conversation,
                   struct fault *fault)
{
    int idle = io_is_older(conversation->dir, ".", sweep->settings->retention_hours * HOUR_S);
    if (idle < 0)
        return FAULT_ERRNO(fault, "storage", "cannot tell the time of the last use");
    return idle ? 1 : last_use_has_lapsed(conversation, 0, fault);
}

static int expire(const struct sweep *sweep, struct conversation *conversation, struct fault *fault)
{
    if (conversation_reopen(conversation, fault) < 0)
        return -1;
    /* A use after this point makes an entry or was a read; one before it shows in the time. */
    int idle = *conversation->life ? is_idle(sweep, conversation, fault) : 0;
    if (idle <= 0)
        return idle;
    if (contest_end(conversation, fault) < 0)
        return -1;
    if (!*conversation->life)
        LOG_INFO("conversation.expired", "conversation", conversation->name);
    return 0;
}

static int finish(const struct sweep *sweep, struct conversation *conversation, struct fault *fault)
{
    return conversation_reopen(conversation, fault) < 0 ? -1 : chores_finish(conversation, fault);
}

static int collect(const struct sweep *sweep, struct conversation *conversation,
                   struct fault *fault)
{
    return conversation_reopen(conversation, fault) < 0 ? -1 : contest_collect(conversation, fault);
}

static int with_reserve(const struct sweep *sweep, struct conversation *conversation,
                        int (*erase)(const struct sweep *, struct conversation *, struct fault *),
                        struct fault *fault)
{
    reserve_spend(sweep->store, RESERVE_END, false);
    int verdict = erase(sweep, conversation, fault);
    if (verdict < 0 && reserve_would_help(fault)) {
        reserve_spend(sweep->store, RESERVE_END, true);
        verdict = erase(sweep, conversation, fault);
    }
    reserve_refill(sweep->store);
    return verdict;
}

/* One that is damaged has no owner to be listed under. */
static int check_index(const struct sweep *sweep, const char *name, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation conversation = CONVERSATION_CLOSED;
    if (conversation_peek(&conversation, &arena, sweep->store, name, fault) < 0)
        return conversation_is_damaged(fault) ? 0 : -1;
    const char *tenant = conversation.state.tenant;
    return tenant ? tenants_add(&conversation, tenant, fault) : 0;
}

static int visit_living(struct sweep *sweep, const char *name, struct fault *fault)
{
    if (sweep->checking && check_index(sweep, name, fault) < 0) {
        LOG_ERROR("sweep.failed", "conversation", name, "message", fault->message);
        sweep->checking = false;
    }
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation conversation = CONVERSATION_CLOSED;
    /* One whose last entry is damaged has no time to live that could be told. */
    if (conversation_peek(&conversation, &arena, sweep->store, name, fault) < 0 &&
        (conversation.journal < 0 || !conversation_is_damaged(fault)))
        return -1;
    if (!*conversation.life) {
        unlinkat(dirfd(sweep->listing), name, AT_REMOVEDIR);
        return 0;
    }
    int ending = erase_has_begun(&conversation, fault);
    if (ending)
        return ending < 0 ? -1 : with_reserve(sweep, &conversation, finish, fault);
    int idle = is_idle(sweep, &conversation, fault);
    if (idle)
        return idle < 0 ? -1 : with_reserve(sweep, &conversation, expire, fault);
    int flagged = garbage_is_flagged(&conversation, NULL, HOUR_S, fault);
    if (flagged < 0 || (flagged && with_reserve(sweep, &conversation, collect, fault) < 0))
        return -1;
    /* A killed worker leaves its hold, which keeps pruned blobs on the disk. */
    if (*conversation.life && store_clear_scratch(conversation.dir) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot clear the conversation's temporary files");
    return 0;
}

static int visit_ended(struct sweep *sweep, const char *name, struct fault *fault)
{
    return erase_tidy(sweep->store, name, fault);
}

static int visit_tenant(struct sweep *sweep, const char *name, struct fault *fault)
{
    return tenants_tidy(sweep->store, name, fault);
}

/* Removing a gigabyte takes a while, so each upload is a step of its own. */
static int visit_staging(struct sweep *sweep, const char *name, struct fault *fault)
{
    int64_t age_s = sweep->settings->abandon_uploads_after_s;
    int removed = staging_collect(sweep->store, name, age_s, fault);
    if (removed < 0 && reserve_would_help(fault)) {
        reserve_spend(sweep->store, RESERVE_END, true);
        removed = staging_collect(sweep->store, name, age_s, fault);
        reserve_refill(sweep->store);
    }
    if (removed > 0)
        LOG_INFO("upload.abandoned", "tenant", name);
    return removed;
}

/* A visit returns 1 if the same name needs another. */
static const struct sweep_stage {
    const char *folder, *holds;
    int (*visit)(struct sweep *sweep, const char *name, struct fault *fault);
} stages[] = {
    {"conversations", "conversation", visit_living},
    {"ended", "conversation", visit_ended},
    {"tenants", "tenant", visit_tenant},
    {STAGING_FOLDER, "tenant", visit_staging},
};

static void report(const char *folder)
{
    LOG_ERROR("sweep.failed", "folder", folder, "message", strerror(errno));
}

static void begin_round(struct sweep *sweep)
{
    int needed = tenants_begin_check(sweep->store, sweep->token);
    if (needed < 0)
        report("tenants");
    sweep->checking = needed > 0;
}

static void end_stage(struct sweep *sweep)
{
    if (sweep->checking && tenants_end_check(sweep->store, sweep->token) < 0)
        report("tenants");
    sweep->checking = false;
    io_close_listing(&sweep->listing);
    sweep->stage = (sweep->stage + 1) % (int)COUNT_OF(stages);
    if (sweep->stage == 0 && store_clear_scratch(sweep->store) < 0)
        report("tmp");
}

bool sweep_step(struct sweep *sweep)
{
    const struct sweep_stage *stage = &stages[sweep->stage];
    if (!sweep->listing && sweep->stage == 0)
        begin_round(sweep);
    if (!sweep->listing)
        sweep->listing = io_open_listing(sweep->store, stage->folder);
    if (!sweep->item && sweep->listing)
        sweep->item = io_next(sweep->listing);
    if (sweep->item) {
        struct fault fault;
        int verdict = stage->visit(sweep, sweep->item->d_name, &fault);
        if (verdict < 0)
            LOG_ERROR("sweep.failed", stage->holds, sweep->item->d_name, "message", fault.message);
        if (verdict <= 0)
            sweep->item = NULL;
        return true;
    }
    /* The later stages' folders are made only when they are first needed. */
    if (errno && (errno != ENOENT || sweep->stage == 0)) {
        report(stage->folder);
        sweep->checking = false;
    }
    end_stage(sweep);
    return sweep->stage != 0;
}
