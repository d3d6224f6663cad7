#include "ops/command/gateway/open_webui/contents.h"

#include <string.h>
#include <strings.h>

#include "common/base/encoding.h"
#include "common/base/text.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/http/answer.h"
#include "ops/command/gateway/open_webui/sandboxed.h"
#include "ops/command/gateway/open_webui/workspace.h"
#include "ops/command/gateway/pool/incoming.h"
#include "ops/command/gateway/pool/outgoing.h"

/* The editor saves what it was given, so a longer text is refused and never cut. */
enum { MOST_TEXT_MB = 8 };

/*
 * Open WebUI relays a page from its own origin. This gives the page an origin apart, even if it is
 * opened outside the preview's frame.
 */
#define PAGE_POLICY "sandbox allow-scripts allow-forms allow-downloads"

static int find_file_part(struct multipart *form, struct form_part *part)
{
    int found;
    while ((found = multipart_next(form, part)) > 0)
        if (part->filename)
            return 1;
    return found;
}

static const char *path_for(struct http_request *request, const char *folder, const char *filename)
{
    const char *path = arena_printf(request->arena, PATH_WORKSPACE "/%s/%s", folder, filename);
    const char *name = path_name(filename);
    if (*name && !same(name, ".") && !same(name, ".."))
        return path_clean(request->arena, path, strlen(path), &request->fault);
    fault_format(&request->fault, "invalid_path", "The file has no name.");
    return NULL;
}

int contents_upload(struct http_request *request)
{
    const char *folder = workspace_folder(request, request->query, "directory");
    const struct value *job = folder ? workspace_job(request, "upload") : NULL;
    struct multipart *form = job ? incoming_form(request) : NULL;
    struct form_part part;
    int found = form ? find_file_part(form, &part) : -1;
    if (found <= 0)
        return found ? -1 : REFUSE(request, "invalid_request", "The form holds no file.");
    const char *path = path_for(request, folder, part.filename);
    if (!path)
        return -1;
    AUTO_INCOMING struct incoming *files = incoming_open(request, job);
    int64_t size = incoming_add_part(files, path, form);
    found = size < 0 ? -1 : find_file_part(form, &part);
    if (found)
        return found < 0 ? -1 : REFUSE(request, "invalid_request", "Send one file at a time.");
    const struct value *result = incoming_finish(files);
    if (!result)
        return -1;
    const char *stored = value_get_str(value_at(value_get(result, "files"), 0), "path");
    struct value *answer = workspace_about(request, stored ? stored : path);
    value_set_int(answer, "size", size);
    return answer_json(request, 200, answer);
}

static int find(struct http_request *request, const struct value *from, struct outgoing *file)
{
    const char *path = workspace_path(request, from, "path");
    const char *conversation = path ? workspace_name(request) : NULL;
    return conversation ? outgoing_find(request, conversation, path, OUTGOING_LATEST, file) : -1;
}

int contents_view(struct http_request *request)
{
    struct outgoing file;
    if (find(request, request->query, &file) < 0)
        return -1;
    const char *extension = path_extension(file.path);
    bool has_preview = !strcasecmp(extension, "docx") || !strcasecmp(extension, "pptx");
    if (has_preview && same(request_query(request, "preview"), "true")) {
        /* Without a PDF, Open WebUI draws the file itself, less faithfully. */
        const struct value *pdf = sandboxed_preview(request, file.path);
        if (pdf)
            return answer_bytes(request, 200, "application/pdf", pdf->bytes, pdf->size);
    }
    return outgoing_answer(request, &file);
}

static int collect(void *buffer, const char *bytes, size_t size, struct fault *fault)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

static int64_t count_lines(const char *text)
{
    int64_t lines = 0;
    for (; *text; lines++) {
        text += strcspn(text, "\r\n");
        text += starts_with(text, "\r\n") ? 2 : *text != '\0';
    }
    return lines;
}

static int answer_text(struct http_request *request, const char *path, const struct buffer *bytes)
{
    struct encoded file = {buffer_text(bytes), bytes->size};
    AUTO_BUFFER struct buffer text = {0};
    if (encoding_read(&file, NULL, &text) != ENCODING_TEXT)
        return REFUSE(request, "not_text", "%s is not text. Download it instead.",
                      workspace_absolute(request, path));
    /* Excel needs the mark of UTF-8, so it goes to the editor and back with the text. */
    const char *content = text_is_valid(file.data, file.size) ? file.data : buffer_text(&text);
    struct value *answer = workspace_about(request, path);
    value_set_int(answer, "total_lines", count_lines(content));
    value_set_str(answer, "content", content);
    value_set_str(answer, "encoding", file.encoding);
    return answer_json(request, 200, answer);
}

int contents_read(struct http_request *request)
{
    struct outgoing file;
    if (find(request, request->query, &file) < 0)
        return -1;
    if (starts_with(file.mime, "image/") && !same(file.mime, "image/svg+xml"))
        return outgoing_answer(request, &file);
    if (file.size > MOST_TEXT_MB * MB)
        return REFUSE(request, "too_large", "%s is over %d MB, so it can only be downloaded.",
                      workspace_absolute(request, file.path), MOST_TEXT_MB);
    AUTO_BUFFER struct buffer bytes = {0};
    if (request_reserve(request, 3 * file.size) < 0 ||
        outgoing_read(request, &file, 0, file.size, collect, &bytes) < 0)
        return -1;
    return answer_text(request, file.path, &bytes);
}

int contents_serve(struct http_request *request)
{
    struct value *absolute = value_new(request->arena, VALUE_MAP);
    value_set_str(absolute, "path",
                  arena_printf(request->arena, "/%s", request_parameter(request, "path")));
    struct outgoing file;
    if (find(request, absolute, &file) < 0)
        return -1;
    file.is_inline = true;
    file.shown_type = starts_with(file.mime, "text/")
                          ? arena_printf(request->arena, "%s; charset=utf-8", file.mime)
                          : file.mime;
    answer_header(request, "Content-Security-Policy", PAGE_POLICY);
    return outgoing_answer(request, &file);
}

/* Open WebUI shows the user a file even after a refusal, unless `exists` is false. */
int contents_display(struct http_request *request)
{
    struct outgoing file;
    bool exists = find(request, request->query, &file) == 0;
    struct value *answer = value_new(request->arena, VALUE_MAP);
    value_set_bool(answer, "exists", exists);
    value_set_str(answer, "error", exists ? NULL : request->fault.message);
    const char *path = workspace_path(request, request->query, "path");
    value_set_str(answer, "path", path ? workspace_absolute(request, path) : NULL);
    return answer_json(request, 200, answer);
}
