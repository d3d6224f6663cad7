#include "ops/command/reprocess/selection.h"

#include <bsd/string.h>

#include "common/base/table.h"
#include "common/protocol/job.h"

enum { WHOLE_PAGE = 1000, SEARCH_PAGE = 50 };

static void consider(const struct bulk *bulk, const struct value *stored, struct value *selected)
{
    const char *tenant = value_get_str(stored, "tenant");
    int64_t used_ms = value_get_int(stored, "last_use", 0);
    bool in_time =
        bulk->dates_select_runs || (used_ms >= bulk->since_ms && used_ms < bulk->until_ms);
    if (in_time && (!bulk->tenant || same(tenant, bulk->tenant)))
        value_add_pair(selected, value_new_str(bulk->arena, value_get_str(stored, "conversation")),
                       value_new_str(bulk->arena, tenant));
}

/*
 * Considers the conversation `wanted`, or all if that is NULL. Returns how many it met. The listing
 * is sorted, so a search can begin at the name without its last character.
 */
static int64_t scan(struct visit *visit, const char *wanted, struct value *selected)
{
    char after[JOB_NAME_SIZE] = "";
    if (wanted)
        memcpy(after, wanted, strlen(wanted) - 1);
    int64_t met = 0;
    for (bool more = true; more;) {
        AUTO_ARENA struct arena arena = {0};
        struct value *job = visit_new_job(visit, &arena, "conversations");
        value_set_str(job, "after", *after ? after : NULL);
        value_set_int(job, "limit", wanted ? SEARCH_PAGE : WHOLE_PAGE);
        value_set_bool(job, "all_tenants", wanted || !visit->bulk->tenant);
        const struct value *result = visit_require(visit, &arena, job);
        if (!result)
            return -1;
        const struct value *page = value_get(result, "conversations");
        for (size_t i = 0; i < value_count(page); i++) {
            strlcpy(after, value_get_str(value_at(page, i), "conversation"), sizeof after);
            if (!wanted || same(after, wanted)) {
                consider(visit->bulk, value_at(page, i), selected);
                met++;
            }
        }
        more = value_get_bool(result, "more", false) && !(wanted && strcmp(after, wanted) >= 0);
    }
    return met;
}

struct value *selection_make(struct visit *visit)
{
    const struct bulk *bulk = visit->bulk;
    struct value *selected = value_new(bulk->arena, VALUE_MAP);
    struct table seen = {0};
    int64_t met = bulk->named->size ? 0 : scan(visit, NULL, selected);
    for (size_t i = 0; i < bulk->named->size && met >= 0; i++) {
        struct value *name = value_at(bulk->named, i);
        if (table_get(&seen, name->bytes))
            continue;
        table_put(&seen, name->bytes, name);
        if ((met = scan(visit, name->bytes, selected)) == 0)
            value_add_pair(selected, name, value_new(bulk->arena, VALUE_NIL));
    }
    table_clear(&seen, NULL);
    return met < 0 ? NULL : selected;
}
