#include "ops/command/gateway/librechat/inputs.h"

#include "ops/command/gateway/librechat/refusal.h"
#include "ops/command/gateway/pool/jobs.h"

enum {
    MOST_INPUTS = 5000,
    MOST_IN_A_COPY = 1000,
    MOST_NAMED = 20,
};

static const char *session_of(const struct value *map)
{
    const char *id = value_get_str(map, "storage_session_id");
    return id ? id : value_get_str(map, "session_id");
}

static int read_one(struct http_request *request, const struct value *body,
                    const struct value *reference, struct input *input)
{
    const char *session = session_of(reference) ? session_of(reference) : session_of(body);
    *input = (struct input){.name = value_get_str(reference, "name"),
                            .file_id = value_get_str(reference, "id")};
    if (!input->name || !input->file_id || !session)
        return REFUSE(request, "invalid_request",
                      "each of files needs an id, a storage_session_id and a name, as text");
    storage_named(request, session, &input->storage);
    input->path = storage_path(request->arena, value_get(reference, "name"), &request->fault);
    return input->path ? 0 : -1;
}

int inputs_read(struct http_request *request, const struct value *body, struct inputs *inputs)
{
    const struct value *references = value_get(body, "files");
    size_t count = value_count(references);
    if ((references && !value_is(references, VALUE_LIST)) || count > MOST_INPUTS)
        return REFUSE(request, "invalid_request", "files must be a list of up to %d", MOST_INPUTS);
    inputs->items = arena_alloc(request->arena, count * sizeof *inputs->items);
    while (count--) {
        struct input *input = &inputs->items[inputs->count];
        if (read_one(request, body, value_at(references, count), input) < 0)
            return -1;
        if (table_get(&inputs->by_path, input->path))
            continue;
        table_put(&inputs->by_path, input->path, input);
        inputs->count++;
    }
    return 0;
}

void inputs_free(struct inputs *inputs)
{
    table_free(&inputs->by_path);
}

struct copying {
    struct http_request *request;
    const char *workspace;
    struct table listed;  /* sessions */
    struct table sources; /* their file entries, by "session/id" */
    struct value *items;  /* for the next `copy` */
    struct value *missing, *notes;
};

static int look_through(struct copying *copying, const struct storage *storage)
{
    const struct value *files = storage_list(copying->request, storage);
    for (size_t i = 0; i < value_count(files); i++) {
        struct value *file = value_at(files, i);
        AUTO_FREE char *key = must_format("%s/%s", storage->id, value_get_str(file, "id"));
        table_put(&copying->sources, key, file);
    }
    return files ? 0 : -1;
}

/* Most files are asked for under the name that they were stored with, which takes no job. */
static int find_source(struct copying *copying, const struct input *input, const char **source)
{
    const struct storage *storage = &input->storage;
    if (same(input->file_id, storage_file_id(copying->request->arena, storage, input->path))) {
        *source = input->path;
        return 0;
    }
    if (table_add(&copying->listed, storage->id) && look_through(copying, storage) < 0)
        return -1;
    AUTO_FREE char *key = must_format("%s/%s", storage->id, input->file_id);
    *source = value_get_str(table_get(&copying->sources, key), "path");
    return 0;
}

static int send_items(struct copying *copying)
{
    struct http_request *request = copying->request;
    struct value *job = jobs_new(request, "copy", copying->workspace);
    size_t count = value_count(value_set(job, "files", copying->items));
    value_set_bool(job, "skip_missing", true);
    copying->items = value_new(request->arena, VALUE_LIST);
    const struct value *result = jobs_require(request, job);
    if (!result && !refusal_is_lasting(request))
        return -1;
    if (!result)
        value_push_str(copying->notes,
                       arena_printf(request->arena,
                                    "%zu of this chat's files could not be put in /mnt/data, so "
                                    "the program ran without them: %s",
                                    count, request->fault.message));
    const struct value *missing = value_get(result, "missing");
    for (size_t i = 0; i < value_count(missing); i++)
        value_push(copying->missing, value_at(missing, i));
    return 0;
}

static int copy_all(struct copying *copying, const struct inputs *inputs)
{
    for (const struct input *input = inputs->items; input < inputs->items + inputs->count;
         input++) {
        const char *source = NULL;
        if (input->storage.id && find_source(copying, input, &source) < 0)
            return -1;
        if (!source) {
            value_push_str(copying->missing, input->name);
            continue;
        }
        struct value *item =
            value_push(copying->items, value_new(copying->request->arena, VALUE_MAP));
        value_set_str(item, "conversation", input->storage.conversation);
        value_set_str(item, "source", source);
        value_set_str(item, "destination", input->name);
        if (value_count(copying->items) == MOST_IN_A_COPY && send_items(copying) < 0)
            return -1;
    }
    return value_count(copying->items) ? send_items(copying) : 0;
}

static void note_missing(const struct value *missing, struct value *notes)
{
    AUTO_BUFFER struct buffer note = {0};
    buffer_add_text(&note, "these files are no longer stored, so they were not put in /mnt/data:");
    for (size_t i = 0; i < value_count(missing) && i < MOST_NAMED; i++)
        buffer_printf(&note, "%s \"%s\"", i ? "," : "", value_str(value_at(missing, i)));
    if (value_count(missing) > MOST_NAMED)
        buffer_printf(&note, " and %zu more", value_count(missing) - MOST_NAMED);
    buffer_add_text(&note, "; make them again, or ask the user to attach them again");
    value_push_str(notes, note.data);
}

int inputs_copy(struct http_request *request, const struct inputs *inputs, const char *workspace,
                struct value *notes)
{
    struct copying copying = {
        .request = request,
        .workspace = workspace,
        .items = value_new(request->arena, VALUE_LIST),
        .missing = value_new(request->arena, VALUE_LIST),
        .notes = notes,
    };
    int outcome = copy_all(&copying, inputs);
    table_free(&copying.listed);
    table_free(&copying.sources);
    if (value_count(copying.missing))
        note_missing(copying.missing, notes);
    return outcome;
}
