#include "ops/command/gateway/http/shares.h"

#include <stdlib.h>

#include "common/base/table.h"

static struct {
    int64_t left;
    struct table held; /* amounts above 0, by tenant */
} kinds[SHARE_KINDS];

void shares_set_total(enum share_kind kind, int64_t total)
{
    kinds[kind].left = total;
}

static void change(const char *tenant, enum share_kind kind, int64_t amount)
{
    int64_t *held = table_get(&kinds[kind].held, tenant);
    if (!held) {
        held = must_alloc(sizeof *held);
        table_put(&kinds[kind].held, tenant, held);
    }
    *held += amount;
    kinds[kind].left -= amount;
    if (!*held) {
        table_remove(&kinds[kind].held, tenant);
        free(held);
    }
}

bool shares_take(const char *tenant, enum share_kind kind, int64_t amount)
{
    const int64_t *held = table_get(&kinds[kind].held, tenant);
    if (amount > (kinds[kind].left - (held ? *held : 0)) / 2)
        return false;
    change(tenant, kind, amount);
    return true;
}

void shares_give_back(const char *tenant, enum share_kind kind, int64_t amount)
{
    change(tenant, kind, -amount);
}
