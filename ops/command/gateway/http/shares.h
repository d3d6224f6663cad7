/*
 * What the tenants hold of the gateway's requests and memory. A tenant never holds more than stays
 * free: alone it gets half, and whatever it takes, there is as much left for the others.
 */
#pragma once

#include "common/base/base.h"

enum share_kind { SHARE_REQUESTS, SHARE_MEMORY, SHARE_KINDS };

void shares_set_total(enum share_kind kind, int64_t total);
/* Returns false, and takes nothing, if the tenant may not have that much more. */
bool shares_take(const char *tenant, enum share_kind kind, int64_t amount);
void shares_give_back(const char *tenant, enum share_kind kind, int64_t amount);
