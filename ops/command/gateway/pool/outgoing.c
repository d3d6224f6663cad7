#include "ops/command/gateway/pool/outgoing.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <string.h>

#include "common/client/download.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/http/syntax.h"
#include "ops/command/gateway/pool/carrier.h"
#include "ops/command/gateway/pool/jobs.h"
#include "ops/command/gateway/pool/names.h"

enum { MOST_PIECE_BYTES = 2 << 20, COPIES = 4 };

#define PLAIN_BYTES "application/octet-stream"

struct file_answer {
    struct http_request *request;
    const struct outgoing *file;
    struct byte_range range;
};

static bool could_be_page(const char *mime)
{
    size_t size = strcspn(mime, ";");
    return strstr(mime, "html") || strstr(mime, "script") || strstr(mime, "xsl") ||
           (size >= 3 && starts_with(mime + size - 3, "xml"));
}

static struct value *download_job(struct http_request *request, const struct outgoing *file,
                                  int64_t offset, int64_t length)
{
    struct value *job = jobs_new(request, "download", file->conversation);
    value_set_str(job, "path", file->path);
    if (file->revision != OUTGOING_LATEST)
        value_set_int(job, "revision", file->revision);
    value_set_int(job, "offset", offset);
    value_set_int(job, "length", length);
    return job;
}

int outgoing_find(struct http_request *request, const char *conversation, const char *path,
                  int64_t revision, struct outgoing *file)
{
    *file = (struct outgoing){conversation, path, revision, .shown_name = path};
    const struct value *result = jobs_require(request, download_job(request, file, 0, 0));
    if (!result)
        return -1;
    if (revision == OUTGOING_LATEST)
        file->revision = value_get_int(result, "revision", 0);
    file->size = value_get_int(result, "size", 0);
    file->sha256 = value_get_str(result, "sha256");
    file->mime = value_get_str(result, "mime");
    file->shown_type = !file->mime || could_be_page(file->mime) ? PLAIN_BYTES : file->mime;
    return 0;
}

int outgoing_read(struct http_request *request, const struct outgoing *file, int64_t offset,
                  int64_t length, outgoing_sink *sink, void *context)
{
    const struct value *job =
        names_confine_job(request->arena, request->tenant,
                          download_job(request, file, offset, length), &request->fault);
    if (!job || request_reserve_passing(request, COPIES * min_of(length, MOST_PIECE_BYTES)) < 0)
        return -1;
    struct client client;
    carrier_lend(&client, request);
    client.is_hasty = false;
    const struct transfer_watcher watcher = {.interrupted = &request->is_gone};
    const struct download download = {job, sink, context, &watcher, file->sha256};
    if (!length || download_run(&client, &download, &request->fault) == 0)
        return 0;
    if (same(request->fault.code, DOWNLOAD_REFUSED))
        request->fault.code = "not_found";
    else if (same(request->fault.code, DOWNLOAD_UNANSWERED))
        request->fault.code = "unavailable";
    return -1;
}

static const char *tag_of(struct http_request *request, const struct outgoing *file)
{
    return file->sha256 ? arena_printf(request->arena, "\"%s\"", file->sha256) : NULL;
}

static void begin_answer(const struct file_answer *answer)
{
    struct http_request *request = answer->request;
    const struct outgoing *file = answer->file;
    const struct byte_range *range = &answer->range;
    if (!file->is_inline)
        answer_as_attachment(request, file->shown_name);
    answer_header(request, "Accept-Ranges", "bytes");
    if (file->sha256)
        answer_header(request, "ETag", tag_of(request, file));
    if (range->verdict == RANGE_PART)
        answer_header(request, "Content-Range",
                      arena_printf(request->arena, "bytes %" PRId64 "-%" PRId64 "/%" PRId64,
                                   range->offset, range->offset + range->length - 1, file->size));
    answer_begin(request, range->verdict == RANGE_PART ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK,
                 file->shown_type, range->length);
}

/* The answer begins with the first piece, so that a failure before it still gets its status. */
static int write_piece(void *context, const char *bytes, size_t size, struct fault *fault)
{
    const struct file_answer *answer = context;
    if (!answer_has_begun(answer->request))
        begin_answer(answer);
    return answer_write(answer->request, bytes, size);
}

int outgoing_answer(struct http_request *request, const struct outgoing *file)
{
    const char *condition = request_header(request, "If-Range");
    bool has_changed = condition && !same(condition, tag_of(request, file));
    struct file_answer answer = {
        request, file,
        syntax_range(has_changed ? NULL : request_header(request, "Range"), file->size)};
    if (answer.range.verdict == RANGE_UNSATISFIABLE) {
        answer_header(request, "Content-Range",
                      arena_printf(request->arena, "bytes */%" PRId64, file->size));
        return REFUSE(request, "range_not_satisfiable",
                      "the range lies outside the file, which has %" PRId64 " bytes", file->size);
    }
    if (answer.range.length && !same(request->method, "HEAD"))
        return outgoing_read(request, file, answer.range.offset, answer.range.length, write_piece,
                             &answer);
    begin_answer(&answer);
    return 0;
}
