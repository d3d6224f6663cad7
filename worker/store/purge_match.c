#include "worker/store/purge_match.h"

#include <string.h>

#include "common/base/text.h"

static void add_all(struct table *set, const struct value *texts)
{
    for (size_t i = 0; i < value_count(texts); i++)
        table_add(set, value_str(value_at(texts, i)));
}

void purge_match_load(struct purge_match *match, const struct purge_chore *chore)
{
    match->uploads_only = chore->uploads_only;
    add_all(&match->paths, chore->paths);
    add_all(&match->hashes, chore->hashes);
    add_all(&match->aliases, chore->aliases);
}

void purge_match_free(struct purge_match *match)
{
    table_free(&match->paths);
    table_free(&match->hashes);
    table_free(&match->aliases);
    table_free(&match->named);
}

/* Whether a set of paths in NFC has this one, or a folder above it. */
static bool covers(const struct table *paths, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    char *composed = text_nfc(&arena, path);
    for (char *end = strchr(composed, '\0'); end; end = strrchr(composed, '/')) {
        *end = '\0';
        if (table_get(paths, composed))
            return true;
    }
    return false;
}

bool purge_match_name(struct purge_match *match, const char *path, bool uploaded)
{
    static bool answers[] = {false, true};
    if (match->uploads_only && !uploaded)
        return false;
    bool *named = table_get(&match->named, path);
    if (!named)
        table_put(&match->named, path, named = &answers[covers(&match->paths, path)]);
    return *named;
}

bool purge_match_content(const struct purge_match *match, const char *sha256)
{
    return sha256 && table_get(&match->hashes, sha256);
}

bool purge_match_redact(const struct purge_match *match, struct entry *entry)
{
    static const char *const bodies[] = {"code", "old", "new"};
    struct value *job = entry->job;
    const char *path = value_get_str(job, "path");
    bool spared = match->uploads_only && value_get(job, "code");
    if (!path || spared || (!covers(&match->paths, path) && !covers(&match->aliases, path)))
        return false;
    bool changed = value_remove(entry->result, "diff");
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        if (value_remove(job, bodies[i])) {
            value_push_str(entry->left_out, bodies[i]);
            changed = true;
        }
    }
    return changed;
}
