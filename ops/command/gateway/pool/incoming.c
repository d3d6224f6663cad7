#include "ops/command/gateway/pool/incoming.h"

#include <string.h>

#include "common/client/upload_sender.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/pool/carrier.h"
#include "ops/command/gateway/pool/jobs.h"
#include "ops/command/gateway/pool/names.h"

enum {
    READ_BYTES = 128 << 10,
    MOST_HELD_BYTES = 8 << 20, /* by upload_parts */
    COPIES = 3,
};

struct incoming {
    struct http_request *request;
    struct client client;
    struct upload_sender sender;
    struct value *job; /* NULL once the upload has failed */
    struct value *expect;
    int64_t added, reserved;
    bool is_open, has_files;
};

static ssize_t read_request(void *request, void *bytes, size_t most)
{
    return request_read(request, bytes, most);
}

struct multipart *incoming_form(struct http_request *request)
{
    return multipart_open(request->arena, request_header(request, "Content-Type"), read_request,
                          request, &request->fault);
}

struct incoming *incoming_open(struct http_request *request, const struct value *job)
{
    struct incoming *files = arena_alloc(request->arena, sizeof *files);
    files->request = request;
    files->job = names_confine_job(request->arena, request->tenant, job, &request->fault);
    files->is_open = files->job;
    if (!files->job)
        return files;
    files->expect = value_new(request->arena, VALUE_LIST);
    carrier_lend(&files->client, request);
    const struct transfer_watcher watcher = {.interrupted = &request->is_gone};
    files->sender =
        upload_sender_open(&files->client, request->arena, files->job, files->expect, &watcher);
    files->sender.window.listener.leaves_job = request->leaves_jobs_running;
    files->sender.window.listener.only_trace = jobs_mark(request, files->job);
    return files;
}

void incoming_close(struct incoming **files)
{
    if (*files && (*files)->is_open)
        upload_sender_close(&(*files)->sender);
    *files = NULL;
}

static int fail(struct incoming *files)
{
    files->job = NULL;
    return -1;
}

static int reserve(struct incoming *files, int64_t size)
{
    int64_t more = COPIES * min_of(size, MOST_HELD_BYTES) - files->reserved;
    files->reserved += max_of(0, more);
    return request_reserve(files->request, more) < 0 ? fail(files) : 0;
}

/* Returns once there is room for more bytes, or the upload is stored. */
static int advance(struct incoming *files)
{
    struct http_request *request = files->request;
    /* Once bytes are staged, a full queue is worth waiting for. */
    files->client.is_hasty = !upload_parts_staged(files->sender.parts);
    int verdict = upload_sender_advance(&files->sender, &request->fault);
    if (files->sender.is_lost)
        verdict =
            REFUSE(request, "unavailable",
                   "the pool lost a part of the upload, so nothing was stored; send it again");
    else if (verdict == 0)
        verdict = jobs_check(request, files->sender.result);
    return verdict < 0 ? fail(files) : 0;
}

/* With its size, the pool can refuse the first file before its bytes are read. */
static int begin_file(struct incoming *files, const char *path, int64_t size)
{
    struct http_request *request = files->request;
    if (!files->job || !path_clean(request->arena, path, strlen(path), &request->fault))
        return fail(files);
    if (!files->has_files) {
        struct value *file = value_push(files->expect, value_new(request->arena, VALUE_MAP));
        value_set_str(file, "path", path);
        value_set_int(file, "size", max_of(0, size));
        upload_parts_foresee(files->sender.parts, size);
    }
    files->has_files = true;
    upload_parts_begin_file(files->sender.parts, path);
    return reserve(files, size) < 0 ? -1 : advance(files);
}

static int add(struct incoming *files, const void *bytes, size_t size)
{
    files->added += (int64_t)size;
    if (reserve(files, files->added) < 0)
        return -1;
    upload_parts_add(files->sender.parts, bytes, size);
    return advance(files);
}

int64_t incoming_add_body(struct incoming *files, const char *path)
{
    if (begin_file(files, path, request_body_size(files->request)) < 0)
        return -1;
    AUTO_FREE char *bytes = must_resize(NULL, READ_BYTES);
    int64_t start = files->added;
    ssize_t got;
    while ((got = request_read(files->request, bytes, READ_BYTES)) > 0)
        if (add(files, bytes, (size_t)got) < 0)
            return -1;
    return got < 0 ? fail(files) : files->added - start;
}

int64_t incoming_add_part(struct incoming *files, const char *path, struct multipart *form)
{
    if (begin_file(files, path, -1) < 0)
        return -1;
    int64_t start = files->added;
    const char *bytes;
    ssize_t got;
    while ((got = multipart_read(form, &bytes)) > 0)
        if (add(files, bytes, (size_t)got) < 0)
            return -1;
    return got < 0 ? fail(files) : files->added - start;
}

int64_t incoming_add_bytes(struct incoming *files, const char *path, const void *bytes, size_t size)
{
    return begin_file(files, path, (int64_t)size) < 0 || add(files, bytes, size) < 0
               ? -1
               : (int64_t)size;
}

struct value *incoming_finish(struct incoming *files)
{
    if (!files->job)
        return NULL;
    upload_parts_end(files->sender.parts);
    if (advance(files) < 0)
        return NULL;
    jobs_restore_event(files->request, files->sender.result);
    return files->sender.result;
}
