#include "worker/store/sweep.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "common/io.h"
#include "common/log.h"
#include "worker/store/aftermath.h"
#include "worker/store/ending.h"
#include "worker/store/store.h"

enum { HOUR_S = 3600 };

static int expire(struct conversation *conversation, struct fault *fault)
{
    if (!ending_is_due(conversation)) {
        struct value *entry = value_new(conversation->arena, VALUE_MAP);
        value_set_str(entry, "op", "end");
        value_set_bool(value_set_new(entry, "chores", VALUE_MAP), "end", true);
        /* If a job takes the entry first, the conversation is in use again. */
        if (aftermath_add_entry(conversation, entry, fault) < 0)
            return -1;
    }
    return aftermath_finish(conversation, fault);
}

static bool is_idle(int conversations, const char *name, int64_t retention_hours)
{
    AUTO_DIR DIR *lives = io_open_listing(conversations, name);
    const struct dirent *life = lives ? io_next(lives) : NULL;
    struct stat status;
    return life && fstatat(dirfd(lives), life->d_name, &status, 0) == 0 &&
           wall_ms() / 1000 - status.st_mtime > retention_hours * HOUR_S;
}

/* A killed worker leaves its overlay's links, which keep pruned blobs on the disk. */
static void clear_scratch(int conversations, const char *name)
{
    AUTO_DIR DIR *lives = io_open_listing(conversations, name);
    const struct dirent *life = lives ? io_next(lives) : NULL;
    AUTO_CLOSE int dir = life ? io_open_dir(dirfd(lives), life->d_name) : -1;
    if (dir >= 0)
        store_clear_scratch(dir, STORE_ABANDONED_S);
}

static void visit_living(int store, int folder, const char *name, const struct settings *settings)
{
    clear_scratch(folder, name);
    if (!is_idle(folder, name, settings->retention_hours))
        return;
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation conversation = CONVERSATION_CLOSED;
    struct fault fault;
    int verdict = conversation_open(&conversation, &arena, store, name, &fault);
    /* A use after this point makes an entry or was a read; one before it shows in the time. */
    if (verdict == 0 && (!*conversation.life || !is_idle(folder, name, settings->retention_hours)))
        return;
    if (verdict < 0 || expire(&conversation, &fault) < 0)
        LOG_ERROR("sweep.failed", "conversation", name, "message", fault.message);
    else if (!*conversation.life)
        LOG_INFO("conversation.expired", "conversation", name);
}

static void visit_ended(int store, int folder, const char *name, const struct settings *settings)
{
    if (ending_tidy(store, name) < 0)
        LOG_ERROR("sweep.failed", "conversation", name, "message", strerror(errno));
}

bool sweep_step(struct sweep *sweep, int store, const struct settings *settings)
{
    static const struct {
        const char *folder;
        void (*visit)(int store, int folder, const char *name, const struct settings *settings);
    } stages[] = {{"conversations", visit_living}, {"ended", visit_ended}};
    if (!sweep->listing)
        sweep->listing = io_open_listing(store, stages[sweep->stage].folder);
    const struct dirent *item = sweep->listing ? io_next(sweep->listing) : NULL;
    if (item) {
        stages[sweep->stage].visit(store, dirfd(sweep->listing), item->d_name, settings);
        return true;
    }
    io_close_listing(&sweep->listing);
    sweep->stage = (sweep->stage + 1) % (int)COUNT_OF(stages);
    if (sweep->stage == 0)
        store_clear_scratch(store, STORE_ABANDONED_S);
    return sweep->stage != 0;
}
