#include "scheduler/sendings.h"

#include <string.h>

enum { KEY_SIZE = JOB_NAME_SIZE * 2 };

static const char *key_of(char key[KEY_SIZE], const char *conversation, const char *id)
{
    stpcpy(stpcpy(stpcpy(key, conversation), " "), id);
    return key;
}

/* The table holds the earliest, and only that one's `latest` is kept up. */
void sendings_add(struct table *sendings, struct queued *queued)
{
    char key[KEY_SIZE];
    struct queued *first =
        table_get(sendings, key_of(key, queued->job.conversation, queued->job.id));
    if (first) {
        queued->earlier = first->latest;
        first->latest = first->latest->later = queued;
    } else {
        table_put(sendings, key, queued->latest = queued);
    }
}

void sendings_remove(struct table *sendings, struct queued *queued)
{
    char key[KEY_SIZE];
    key_of(key, queued->job.conversation, queued->job.id);
    if (queued->later)
        queued->later->earlier = queued->earlier;
    if (queued->earlier) {
        struct queued *first = table_get(sendings, key);
        queued->earlier->later = queued->later;
        first->latest = queued->later ? first->latest : queued->earlier;
        return;
    }
    table_remove(sendings, key);
    if (queued->later) {
        queued->later->latest = queued->latest;
        table_put(sendings, key, queued->later);
    }
}

struct queued *sendings_find(const struct table *sendings, const char *conversation, const char *id)
{
    char key[KEY_SIZE];
    return table_get(sendings, key_of(key, conversation, id));
}
