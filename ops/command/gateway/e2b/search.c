#include "ops/command/gateway/e2b/search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/e2b/sandbox.h"
#include "ops/command/gateway/e2b/times.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/syntax.h"
#include "ops/command/gateway/pool/jobs.h"

enum { USUAL_PAGE = 100, MOST_PAGE = 1000, ROW_BYTES = 2048 };

struct match {
    const char *place; /* sorts by the start, and serves as the token of a page */
    const struct e2b_sandbox *sandbox;
};

struct sandbox_search {
    const struct value *metadata;
    const char *template, *past;
    int64_t earliest_ms, limit;
    bool is_ascending;
    struct match *matches;
    size_t count, room;
};

static char *decode_twice(struct arena *arena, const char *text, size_t size)
{
    char *spaced = arena_copy(arena, text, size);
    for (char *plus = spaced; (plus = strchr(plus, '+'));)
        *plus = ' ';
    const char *once = syntax_decode(arena, spaced, size);
    return once ? syntax_decode(arena, once, strlen(once)) : NULL;
}

struct value *search_read_metadata(struct arena *arena, const char *text, struct fault *fault)
{
    struct value *pairs = value_new(arena, VALUE_MAP);
    while (*text) {
        size_t size = strcspn(text, "&"), name_size = strcspn(text, "=&");
        const char *name = name_size < size ? decode_twice(arena, text, name_size) : NULL;
        const char *wanted =
            name ? decode_twice(arena, text + name_size + 1, size - name_size - 1) : NULL;
        if (!wanted) {
            fault_format(fault, "invalid_request",
                         "metadata must be KEY=TEXT pairs, joined by & and escaped twice");
            return NULL;
        }
        value_add_pair(pairs, value_new_str(arena, name), value_new_str(arena, wanted));
        text += size + (text[size] == '&');
    }
    return pairs;
}

static int read_query(struct http_request *request, struct sandbox_search *search)
{
    const char *metadata = request_query(request, "metadata"),
               *order = request_query(request, "order");
    const char *earliest = request_query(request, "startedAfter");
    search->template = request_query(request, "template");
    search->past = request_query(request, "nextToken");
    search->is_ascending = same(order, "asc");
    if (order && !search->is_ascending && !same(order, "desc"))
        return REFUSE(request, "invalid_request", "order must be asc or desc");
    if (earliest && !times_read(earliest, &search->earliest_ms))
        return REFUSE(request, "invalid_request", "startedAfter must be like 2026-01-31T12:00:00Z");
    search->metadata =
        search_read_metadata(request->arena, metadata ? metadata : "", &request->fault);
    if (!search->metadata)
        return -1;
    return given_number(request, request->query, "limit", 1, MOST_PAGE, &search->limit);
}

static bool is_wanted(const struct sandbox_search *search, const struct match *match)
{
    const struct e2b_sandbox *sandbox = match->sandbox;
    for (size_t i = 0; i < value_count(search->metadata); i++)
        if (!same(value_get_str(sandbox->metadata, value_key_at(search->metadata, i)),
                  value_str(value_at(search->metadata, i))))
            return false;
    if (search->past && *search->past) {
        int side = strcmp(match->place, search->past);
        if (search->is_ascending ? side <= 0 : side >= 0)
            return false;
    }
    return sandbox->ends_ms > wall_ms() && sandbox->started_ms >= search->earliest_ms &&
           (!search->template || same(search->template, sandbox->template));
}

static void consider(struct arena *arena, struct sandbox_search *search, const struct value *row)
{
    const char *id = value_get_str(row, "conversation") + strlen(SANDBOX_RECORD);
    const struct e2b_sandbox *sandbox = sandbox_read(arena, id, value_get(row, "metadata"));
    if (!sandbox || !value_get_int(row, "files", 0))
        return;
    struct match match = {arena_printf(arena, "%015" PRId64 "%s", sandbox->started_ms, id),
                          sandbox};
    if (!is_wanted(search, &match))
        return;
    search->matches =
        arena_extend(arena, search->matches, search->count, &search->room, sizeof match);
    search->matches[search->count++] = match;
}

static int gather(struct http_request *request, struct sandbox_search *search)
{
    for (const char *after = SANDBOX_RECORD;;) {
        struct value *job = jobs_new(request, "conversations", "e2b");
        value_set_str(job, "after", after);
        value_set_int(job, "limit", MOST_PAGE);
        const struct value *result = jobs_require(request, job);
        const struct value *rows = value_get(result, "conversations");
        if (!result || request_reserve(request, (int64_t)value_count(rows) * ROW_BYTES) < 0)
            return -1;
        for (size_t i = 0; i < value_count(rows); i++) {
            after = value_get_str(value_at(rows, i), "conversation");
            if (!starts_with(after, SANDBOX_RECORD))
                return 0;
            consider(request->arena, search, value_at(rows, i));
        }
        if (!value_get_bool(result, "more", false))
            return 0;
    }
}

static int compare_places(const void *a, const void *b)
{
    return strcmp(((const struct match *)a)->place, ((const struct match *)b)->place);
}

int search_sandboxes(struct http_request *request)
{
    struct sandbox_search search = {.limit = USUAL_PAGE};
    const char *states = request_query(request, "state");
    bool wants_running = !states || strstr(states, "running");
    if (read_query(request, &search) < 0 || (wants_running && gather(request, &search) < 0))
        return -1;
    if (search.count)
        qsort(search.matches, search.count, sizeof *search.matches, compare_places);
    struct value *page = value_new(request->arena, VALUE_LIST);
    for (size_t i = 0; i < search.count && i < (size_t)search.limit; i++) {
        const struct match *match = &search.matches[search.is_ascending ? i : search.count - 1 - i];
        value_push(page, sandbox_describe(request->arena, match->sandbox));
        if (page->size == (size_t)search.limit && page->size < search.count)
            answer_header(request, "X-Next-Token", match->place);
    }
    return answer_json(request, 200, page);
}
