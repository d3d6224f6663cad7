#include "ops/command/gateway/librechat/receive.h"

#include "common/base/table.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/librechat/storage.h"
#include "ops/command/gateway/pool/incoming.h"
#include "ops/command/gateway/pool/jobs.h"

enum { MOST_FIELDS = 20 };

struct reception {
    struct http_request *request;
    struct multipart *form;
    bool is_batch;
    int fields;
    bool is_shared, is_read_only; /* as the fields so far have it */
    struct storage storage;       /* its id is NULL until the first file */
    struct incoming *incoming;    /* NULL until the first file that is kept */
    struct table paths;
    struct value *receipts;
};

static int take_field(struct reception *reception, const char *name)
{
    struct http_request *request = reception->request;
    if (++reception->fields > MOST_FIELDS)
        return REFUSE(request, "too_large", "the form has more than %d fields", MOST_FIELDS);
    if (same(name, "file"))
        return REFUSE(request, "invalid_request", "the part \"file\" has no file name");
    const char *text = multipart_text(reception->form);
    if (!text)
        return -1;
    if (same(name, "kind") && !same(text, "user") && !same(text, "agent") && !same(text, "skill"))
        return REFUSE(request, "invalid_request", "kind must be user, agent or skill");
    /* Earlier versions of LibreChat mark an agent's files with `entity_id`. */
    if (same(name, "kind") || same(name, "entity_id"))
        reception->is_shared = same(name, "kind") ? !same(text, "user") : *text != '\0';
    else if (same(name, "read_only"))
        reception->is_read_only = same(text, "true");
    if (reception->storage.id && (reception->is_shared != reception->storage.is_shared ||
                                  reception->is_read_only != reception->storage.is_read_only))
        return REFUSE(request, "invalid_request", "%s must come before the files", name);
    return 0;
}

static const char *choose_path(struct reception *reception, const char *name, struct fault *fault)
{
    struct arena *arena = reception->request->arena;
    const char *path = storage_path(arena, value_new_str(arena, name), fault);
    if (!path || table_add(&reception->paths, path))
        return path;
    fault_format(fault, "invalid_path", "the upload has two files named \"%s\"", path);
    return NULL;
}

static int store(struct reception *reception, const char *path)
{
    struct http_request *request = reception->request;
    const char *conversation = reception->storage.conversation;
    if (!reception->incoming) {
        if (storage_make_expiring(request, conversation) < 0)
            return -1;
        reception->incoming = incoming_open(request, jobs_new(request, "upload", conversation));
    }
    return incoming_add_part(reception->incoming, path, reception->form) < 0 ? -1 : 0;
}

static int take_file(struct reception *reception, const char *name)
{
    struct http_request *request = reception->request;
    if (value_count(reception->receipts) == STORAGE_MOST_FILES)
        return REFUSE(request, "too_large", "an upload may have %d files", STORAGE_MOST_FILES);
    if (!reception->storage.id)
        reception->storage = storage_new(request, reception->is_shared, reception->is_read_only);
    struct fault flaw;
    const char *path = choose_path(reception, name, &flaw);
    if (!path && !reception->is_batch)
        return REFUSE(request, flaw.code, "%s", flaw.message);

    struct value *receipt = value_push(reception->receipts, value_new(request->arena, VALUE_MAP));
    value_set_str(receipt, "status", path ? "success" : "error");
    /* LibreChat tells the model this name, so it is spelt as a run will find it. */
    value_set_str(receipt, "filename", path ? path : name);
    if (!path) {
        value_set_str(receipt, "error", flaw.message);
        return 0;
    }
    value_set_str(receipt, "fileId", storage_file_id(request->arena, &reception->storage, path));
    return store(reception, path);
}

static int take_parts(struct reception *reception)
{
    struct form_part part;
    int more;
    while ((more = multipart_next(reception->form, &part)) > 0) {
        int taken =
            part.filename ? take_file(reception, part.filename) : take_field(reception, part.name);
        if (taken < 0)
            return -1;
    }
    if (more < 0)
        return -1;
    if (!reception->storage.id)
        return REFUSE(reception->request, "invalid_request", "the form has no file");
    return reception->incoming && !incoming_finish(reception->incoming) ? -1 : 0;
}

static int answer(const struct reception *reception)
{
    int64_t succeeded = (int64_t)table_count(&reception->paths);
    int64_t failed = (int64_t)value_count(reception->receipts) - succeeded;
    struct value *body = value_new(reception->request->arena, VALUE_MAP);
    value_set_str(body, "message", !failed ? "success" : succeeded ? "partial_success" : "error");
    storage_label(&reception->storage, body);
    value_set(body, "files", reception->receipts);
    value_set_int(body, "succeeded", succeeded);
    value_set_int(body, "failed", failed);
    return answer_json(reception->request, 200, body);
}

static int receive(struct http_request *request, bool is_batch)
{
    struct reception reception = {
        .request = request,
        .form = incoming_form(request),
        .is_batch = is_batch,
        .receipts = value_new(request->arena, VALUE_LIST),
    };
    int outcome = !reception.form || take_parts(&reception) < 0 ? -1 : answer(&reception);
    incoming_close(&reception.incoming);
    table_free(&reception.paths);
    return outcome;
}

int receive_one(struct http_request *request)
{
    return receive(request, false);
}

int receive_batch(struct http_request *request)
{
    return receive(request, true);
}
