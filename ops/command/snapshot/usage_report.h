/* What each tenant has used on each of the last days. All of it lives in one arena. */
#pragma once

#include "common/protocol/outcome_summary.h"

struct usage_row {
    const char *day;    /* in UTC, as YYYY-MM-DD */
    const char *tenant; /* NULL for the sum of those that came after the day's `most_tenants` */
    struct usage_amount amount;
};

struct usage_report {
    int64_t days; /* how many were read, today included */
    int64_t kept_days, most_tenants;
    struct usage_row *rows; /* the newest day first, and in a day the most run time first */
    size_t count;
};

/* The hashes that the answer of usage.lua leaves for its reader to fetch, as a list of keys. */
const struct value *usage_report_keys(const struct value *answer);
/* `hashes` is a list of what HGETALL gave for each of those. Returns -1 if one is damaged. */
int usage_report_decode(struct usage_report *report, struct arena *arena,
                        const struct value *answer, const struct value *hashes,
                        struct fault *fault);

struct value *usage_report_json(struct arena *arena, const struct usage_report *report);
