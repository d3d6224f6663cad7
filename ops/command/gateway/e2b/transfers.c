#include "ops/command/gateway/e2b/transfers.h"

#include "common/protocol/path.h"
#include "ops/command/gateway/e2b/foreground.h"
#include "ops/command/gateway/e2b/given.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/pool/incoming.h"
#include "ops/command/gateway/pool/jobs.h"
#include "ops/command/gateway/pool/outgoing.h"

enum { MOST_PARTS = 10000 };

/* `given` may be NULL. */
static const char *file_path(struct http_request *request, const char *given)
{
    const char *path = given_clean_path(request, given ? given : "");
    if (path && !*path)
        fault_format(&request->fault, "invalid_path",
                     "the path must name a file beneath " GIVEN_HOME);
    return path && *path ? path : NULL;
}

int transfers_read(struct http_request *request)
{
    const char *path = file_path(request, request_query(request, "path"));
    const struct e2b_sandbox *sandbox = path ? foreground_enter(request) : NULL;
    struct outgoing file;
    if (!sandbox || outgoing_find(request, sandbox->conversation, path, OUTGOING_LATEST, &file) < 0)
        return -1;
    return outgoing_answer(request, &file);
}

static struct value *receipt_for(struct arena *arena, const char *path)
{
    struct value *receipt = value_new(arena, VALUE_MAP);
    value_set_str(receipt, "name", path_name(path));
    value_set_str(receipt, "type", "file");
    value_set_str(receipt, "path", given_absolute(arena, path));
    return receipt;
}

static int receive(struct http_request *request, struct incoming *files, struct value *receipts)
{
    const char *only_path = request_query(request, "path");
    struct multipart *form = incoming_form(request);
    struct form_part part;
    int more = -1;
    while (form && (more = multipart_next(form, &part)) > 0) {
        if (!same(part.name, "file"))
            return REFUSE(request, "invalid_request",
                          "each part of the form must be named \"file\"");
        if (receipts->size == (only_path ? 1 : MOST_PARTS))
            return REFUSE(request, "too_large",
                          "a form may have %d files, or one with ?path=", MOST_PARTS);
        const char *path = file_path(request, only_path ? only_path : part.filename);
        if (!path || incoming_add_part(files, path, form) < 0)
            return -1;
        value_push(receipts, receipt_for(request->arena, path));
    }
    if (more == 0 && !receipts->size)
        return REFUSE(request, "invalid_request", "the form has no file");
    return more;
}

int transfers_write(struct http_request *request)
{
    const struct e2b_sandbox *sandbox = foreground_enter(request);
    if (!sandbox)
        return -1;
    AUTO_INCOMING struct incoming *files =
        incoming_open(request, jobs_new(request, "upload", sandbox->conversation));
    struct value *receipts = value_new(request->arena, VALUE_LIST);
    if (receive(request, files, receipts) < 0 ||
        sandbox_confirm(request, sandbox, incoming_finish(files)) < 0)
        return -1;
    return answer_json(request, 200, receipts);
}
