#include "ops/command/snapshot/usage_report.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DAY_S = 86400 };

const struct value *usage_report_keys(const struct value *answer)
{
    return value_get(answer, "keys");
}

static const char *name_of_day(struct arena *arena, int64_t day)
{
    char name[32] = "";
    struct tm utc;
    if (gmtime_r(&(time_t){day * DAY_S}, &utc))
        strftime(name, sizeof name, "%Y-%m-%d", &utc);
    return arena_text(arena, name);
}

static bool decode_amount(struct usage_amount *amount, struct arena *arena, const char *text)
{
    int64_t *const parts[] = {&amount->jobs, &amount->run_ms, &amount->cpu_ms};
    char *rest = arena_text(arena, text);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!rest || !parse_int(strsep(&rest, " "), parts[i]))
            return false;
    return !rest;
}

static int most_used_first(const void *first, const void *second)
{
    const struct usage_row *a = first, *b = second;
    if (!a->tenant || !b->tenant)
        return !a->tenant - !b->tenant;
    if (a->amount.run_ms != b->amount.run_ms)
        return a->amount.run_ms > b->amount.run_ms ? -1 : 1;
    return strcmp(a->tenant, b->tenant);
}

static int add_day(struct usage_report *report, struct arena *arena, const char *day,
                   const struct value *hash, struct fault *fault)
{
    size_t first = report->count;
    for (size_t i = 0; i + 1 < hash->size; i += 2) {
        const char *field = value_str(value_at(hash, i));
        struct usage_row *row = &report->rows[report->count++];
        *row = (struct usage_row){day, job_is_name(field) ? field : NULL};
        if (!decode_amount(&row->amount, arena, value_str(value_at(hash, i + 1))))
            return FAULT(fault, NULL, "the usage of %s on %s is damaged in Redis", field, day);
    }
    if (report->count > first)
        qsort(report->rows + first, report->count - first, sizeof *report->rows, most_used_first);
    return 0;
}

int usage_report_decode(struct usage_report *report, struct arena *arena,
                        const struct value *answer, const struct value *hashes, struct fault *fault)
{
    size_t room = 0;
    for (size_t i = 0; i < hashes->size; i++)
        room += value_at(hashes, i)->size / 2;
    *report = (struct usage_report){
        .days = (int64_t)hashes->size,
        .kept_days = value_get_int(answer, "kept_days", 0),
        .most_tenants = value_get_int(answer, "most_tenants", 0),
        .rows = arena_alloc(arena, room * sizeof *report->rows),
    };
    int64_t day = value_get_int(answer, "today", 0);
    for (size_t i = 0; i < hashes->size; i++)
        if (add_day(report, arena, name_of_day(arena, day--), value_at(hashes, i), fault) < 0)
            return -1;
    return 0;
}

struct value *usage_report_json(struct arena *arena, const struct usage_report *report)
{
    struct value *json = value_new(arena, VALUE_MAP);
    value_set_int(json, "days", report->days);
    value_set_int(json, "kept_days", report->kept_days);
    value_set_int(json, "most_tenants", report->most_tenants);
    struct value *rows = value_set_new(json, "usage", VALUE_LIST);
    for (size_t i = 0; i < report->count; i++) {
        const struct usage_row *row = &report->rows[i];
        struct value *item = value_push(rows, value_new(arena, VALUE_MAP));
        value_set_str(item, "day", row->day);
        value_set(item, "tenant",
                  row->tenant ? value_new_str(arena, row->tenant) : value_new(arena, VALUE_NIL));
        value_set_int(item, "jobs", row->amount.jobs);
        value_set_int(item, "run_ms", row->amount.run_ms);
        value_set_int(item, "cpu_ms", row->amount.cpu_ms);
    }
    return json;
}
