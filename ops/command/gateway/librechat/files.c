#include "ops/command/gateway/librechat/files.h"

#include <time.h>

#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/librechat/storage.h"
#include "ops/command/gateway/pool/jobs.h"
#include "ops/command/gateway/pool/outgoing.h"

static const struct value *refuse_absent(struct http_request *request)
{
    fault_format(&request->fault, "not_found", "there is no such file; it may have expired");
    return NULL;
}

static const struct value *find_session(struct http_request *request, struct storage *storage)
{
    if (!storage_named(request, request_parameter(request, "session"), storage))
        return refuse_absent(request);
    const struct value *files = storage_list(request, storage);
    return files && !value_count(files) ? refuse_absent(request) : files;
}

static const struct value *find_file(struct http_request *request, struct storage *storage)
{
    const struct value *files = find_session(request, storage);
    if (!files)
        return NULL;
    for (size_t i = 0; i < value_count(files); i++)
        if (same(value_get_str(value_at(files, i), "id"), request_parameter(request, "file")))
            return value_at(files, i);
    return refuse_absent(request);
}

static struct value *describe(struct arena *arena, const struct storage *storage,
                              const struct value *file)
{
    const char *id = value_get_str(file, "id"), *path = value_get_str(file, "path");
    time_t modified = value_get_int(file, "modified_ms", 0) / 1000;
    char date[32];
    strftime(date, sizeof date, "%FT%TZ", gmtime_r(&modified, &(struct tm){0}));

    struct value *map = value_new(arena, VALUE_MAP);
    value_set_str(map, "id", id);
    storage_label(storage, map);
    value_set_str(map, "name", arena_printf(arena, "%s/%s", storage->id, id));
    value_set(map, "size", value_get(file, "size"));
    value_set_str(map, "lastModified", date);
    value_set_str(map, "originalFilename", path);
    value_set_str(value_set_new(map, "metadata", VALUE_MAP), "original-filename", path);
    return map;
}

int files_download(struct http_request *request)
{
    struct storage storage;
    struct outgoing outgoing;
    const struct value *file = find_file(request, &storage);
    if (!file || outgoing_find(request, storage.conversation, value_get_str(file, "path"),
                               OUTGOING_LATEST, &outgoing) < 0)
        return -1;
    return outgoing_answer(request, &outgoing);
}

int files_describe(struct http_request *request)
{
    struct storage storage;
    const struct value *file = find_file(request, &storage);
    return file ? answer_json(request, 200, describe(request->arena, &storage, file)) : -1;
}

int files_delete(struct http_request *request)
{
    struct storage storage;
    const struct value *file = find_file(request, &storage);
    if (!file)
        return -1;
    struct value *job = jobs_new(request, "delete", storage.conversation);
    value_set(job, "path", value_get(file, "path"));
    value_set_bool(job, "purge", true);
    if (!jobs_require(request, job))
        return -1;
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_str(answer, "message", "success");
    return answer_json(request, 200, answer);
}

int files_list(struct http_request *request)
{
    struct storage storage;
    const struct value *files = find_session(request, &storage);
    if (!files)
        return -1;
    struct value *answer = value_new(request->arena, VALUE_LIST);
    for (size_t i = 0; i < value_count(files); i++)
        value_push(answer, describe(request->arena, &storage, value_at(files, i)));
    return answer_json(request, 200, answer);
}
