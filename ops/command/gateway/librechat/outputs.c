#include "ops/command/gateway/librechat/outputs.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/pool/jobs.h"

/* LibreChat ignores a report of skipped files that names more. */
enum { MOST_NAMED = 20 };

struct delivery {
    struct http_request *request;
    const char *workspace;
    const struct inputs *inputs;
    int64_t revision;
    struct storage storage;
    struct table paths;
    struct value *items; /* of the `copy` */
    struct value *answer, *files, *deleted;
};

/* LibreChat's word for a reason in a run's `omitted`. */
static const char *translate(const char *reason)
{
    static const char *const words[][2] = {
        {"too_many", "max_files"}, {"too_large", "size"}, {"quota_exceeded", "size"},
        {"disk_full", "size"},     {"bad_name", "path"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (same(reason, words[i][0]))
            return words[i][1];
    return "unreadable";
}

static void count_one_more(struct value *map, const char *key)
{
    value_set_int(map, key, value_get_int(map, key, 0) + 1);
}

static void skip(struct value *answer, const char *name, const char *reason)
{
    struct value *report = value_get(answer, "artifact_truncation");
    if (!report) {
        report = value_set_new(answer, "artifact_truncation", VALUE_MAP);
        value_set_str(report, "code", "artifact_truncated");
        value_set_new(report, "skipped", VALUE_LIST);
        value_set_new(report, "reasons", VALUE_MAP);
    }
    count_one_more(report, "skipped_count");
    count_one_more(value_get(report, "reasons"), translate(reason));
    if (value_count(value_get(report, "skipped")) < MOST_NAMED)
        value_push_str(value_get(report, "skipped"), name);
}

static void add_file(struct delivery *delivery, const char *source, const char *path,
                     const char *name)
{
    struct arena *arena = delivery->request->arena;
    struct value *item = value_push(delivery->items, value_new(arena, VALUE_MAP));
    value_set_str(item, "conversation", delivery->workspace);
    value_set_int(item, "revision", delivery->revision);
    value_set_str(item, "source", source);
    value_set_str(item, "destination", path);

    struct value *file = value_push(delivery->files, value_new(arena, VALUE_MAP));
    value_set_str(file, "id", storage_file_id(arena, &delivery->storage, path));
    value_set_str(file, "name", name);
    storage_label(&delivery->storage, file);
}

static void take_change(struct delivery *delivery, const struct value *change)
{
    struct arena *arena = delivery->request->arena;
    const char *source = value_get_str(change, "path");
    const char *path = text_nfc(arena, source);
    const struct input *input = table_get(&delivery->inputs->by_path, path);
    const char *name = input ? input->name : source;
    if (input && input->storage.is_read_only)
        return;
    if (same(value_get_str(change, "change"), "deleted"))
        value_push_str(delivery->deleted, name);
    else if (!path_is_clean(path) || !table_add(&delivery->paths, path))
        skip(delivery->answer, source, "bad_name"); /* it is too long in NFC, or has a twin there */
    else
        add_file(delivery, source, path, name);
}

static int store(const struct delivery *delivery)
{
    struct http_request *request = delivery->request;
    if (storage_make_expiring(request, delivery->storage.conversation) < 0)
        return -1;
    struct value *job = jobs_new(request, "copy", delivery->storage.conversation);
    value_set(job, "files", delivery->items);
    return jobs_require(request, job) ? 0 : -1;
}

static void report_loss(const struct delivery *delivery)
{
    int64_t count = (int64_t)value_count(delivery->files);
    if (!delivery->request->is_gone)
        LOG_WARNING("librechat_outputs_lost", "tenant", delivery->request->tenant, "files",
                    DECIMAL(count), "code", delivery->request->fault.code);
    struct value *report = value_set_new(delivery->answer, "artifact_delivery", VALUE_MAP);
    value_set_str(report, "code", "artifact_delivery_failed");
    value_set_str(report, "status", "failed");
    value_set_int(report, "attempted", count);
    value_set_int(report, "delivered", 0);
    value_set_int(report, "failed", count);
    value_set_new(delivery->answer, "files", VALUE_LIST);
}

void outputs_deliver(struct http_request *request, const char *workspace,
                     const struct inputs *inputs, const struct value *result, struct value *answer)
{
    struct delivery delivery = {
        .request = request,
        .workspace = workspace,
        .inputs = inputs,
        .revision = value_get_int(result, "revision", 0),
        .storage = storage_new(request, false, false),
        .items = value_new(request->arena, VALUE_LIST),
        .answer = answer,
        .files = value_set_new(answer, "files", VALUE_LIST),
        .deleted = value_new(request->arena, VALUE_LIST),
    };
    value_set_str(answer, "session_id", delivery.storage.id);
    const struct value *changes = value_get(result, "files");
    for (size_t i = 0; i < value_count(changes); i++)
        take_change(&delivery, value_at(changes, i));
    table_free(&delivery.paths);
    const struct value *omitted = value_get(result, "omitted");
    for (size_t i = 0; i < value_count(omitted); i++)
        skip(answer, value_get_str(value_at(omitted, i), "path"),
             value_get_str(value_at(omitted, i), "reason"));
    if (value_count(delivery.deleted))
        value_set(answer, "deleted_files", delivery.deleted);
    if (value_count(delivery.items) && store(&delivery) < 0)
        report_loss(&delivery);
}
