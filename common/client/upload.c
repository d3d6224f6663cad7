#include "common/client/upload.h"

#include "common/client/upload_parts.h"
#include "common/protocol/wire.h"

enum { READ_BYTES = 128 << 10, MOST_PASSES = 3 };

_Static_assert((int)UPLOAD_PARTS_WINDOW <= (int)WINDOW_MOST_JOBS, "the window holds every part");

/* One pass over the files, from its first byte. */
struct upload_pass {
    const struct upload *upload;
    struct upload_parts *parts;
    struct job_window window;
    int64_t total;           /* 0 if it is not known */
    size_t next;             /* the source to begin next */
    struct local_file *file; /* the one that is open, or NULL */
    struct value *result;    /* of the whole upload */
    bool is_lost;
};

static int begin_source(struct upload_pass *pass, struct fault *fault)
{
    if (pass->next == pass->upload->count) {
        upload_parts_end(pass->parts);
        return 0;
    }
    struct upload_source *source = &pass->upload->sources[pass->next++];
    upload_parts_begin_file(pass->parts, source->path);
    if (source->data) {
        upload_parts_add(pass->parts, source->data->bytes, source->data->size);
        return 0;
    }
    pass->file = &source->local;
    return local_file_open(pass->file, fault);
}

static void close_source(struct upload_pass *pass)
{
    if (pass->file)
        local_file_close(pass->file);
    pass->file = NULL;
}

static int read_more(struct upload_pass *pass, struct fault *fault)
{
    if (!pass->file)
        return begin_source(pass, fault);
    char bytes[READ_BYTES];
    size_t most = (size_t)min_of(READ_BYTES, (int64_t)upload_parts_room(pass->parts));
    ssize_t got = local_file_read(pass->file, bytes, most, fault);
    if (got > 0)
        upload_parts_add(pass->parts, bytes, (size_t)got);
    else
        close_source(pass);
    return got < 0 ? -1 : 0;
}

/* After a job got no result: 0 if smaller ones may. */
static int go_smaller(struct upload_pass *pass, const struct fault *fault)
{
    window_forget(&pass->window);
    return same(fault->code, "too_large") && upload_parts_shrink(pass->parts) ? 0 : -1;
}

static int take_result(struct upload_pass *pass, struct arena *arena, struct fault *fault)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct value *result = window_receive(&pass->window, &scratch, fault);
    if (!result)
        return go_smaller(pass, fault);
    enum upload_verdict verdict = upload_parts_take_result(pass->parts, result);
    if (verdict == UPLOAD_GOES_ON) {
        window_report(&pass->window, upload_parts_staged(pass->parts), pass->total);
    } else if (verdict == UPLOAD_GOES_BACK) {
        window_forget(&pass->window);
    } else {
        AUTO_BUFFER struct buffer packed = {0};
        wire_encode(&packed, result);
        pass->result =
            wire_decode_own(arena, arena_copy(arena, packed.data, packed.size), packed.size);
        pass->is_lost = verdict == UPLOAD_IS_LOST;
    }
    return 0;
}

static int advance(struct upload_pass *pass, struct arena *arena, struct fault *fault)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct value *job = upload_parts_next_job(pass->parts, &scratch);
    if (job)
        return window_send(&pass->window, job, fault) < 0 ? go_smaller(pass, fault) : 0;
    if (!upload_parts_room(pass->parts))
        return take_result(pass, arena, fault);
    return window_is_interrupted(&pass->window) ? FAULT(fault, NULL, "interrupted")
                                                : read_more(pass, fault);
}

/* It is sent once and not awaited. If that fails, the pool collects the bytes in time. */
static void drop_staged(const struct upload_pass *pass)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer payload = {0};
    const struct value *job = upload_parts_drop_job(pass->parts, &arena);
    struct fault ignored;
    bool too_large = false;
    if (job && client_encode(&payload, job, &ignored) == 0)
        streams_add_job(&pass->window.client->streams, &arena, &payload, &too_large, &ignored);
}

static struct value *expected_files(struct arena *arena, const struct upload *upload,
                                    int64_t *total)
{
    struct value *files = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < upload->count; i++) {
        const struct upload_source *source = &upload->sources[i];
        int64_t size = source->data ? (int64_t)source->data->size : source->local.size;
        struct value *file = value_push(files, value_new(arena, VALUE_MAP));
        value_set_str(file, "path", source->path);
        value_set_int(file, "size", size);
        *total += size;
    }
    return files;
}

static bool can_read_again(const struct upload *upload)
{
    for (size_t i = 0; i < upload->count; i++)
        if (!upload->sources[i].data && !upload->sources[i].local.is_regular)
            return false;
    return true;
}

struct value *upload_run(struct client *client, struct arena *arena, const struct upload *upload,
                         struct fault *fault)
{
    int64_t total = 0;
    struct value *expect = expected_files(arena, upload, &total);
    for (int passes = 1;; passes++) {
        struct upload_pass pass = {upload, upload_parts_new(upload->job, expect),
                                   window_open(client, upload->watcher),
                                   .total = can_read_again(upload) ? total : 0};
        while (!pass.result && advance(&pass, arena, fault) == 0)
            continue;
        close_source(&pass);
        window_forget(&pass.window);
        drop_staged(&pass);
        upload_parts_free(pass.parts);
        if (!pass.is_lost || passes == MOST_PASSES) {
            /* A part's refusal is the upload's. */
            if (pass.result)
                value_set(pass.result, "id", value_get(upload->job, "id"));
            return pass.result;
        }
        if (!can_read_again(upload)) {
            fault_format(fault, NULL,
                         "the pool lost the bytes that it was sent, and a pipe cannot be read "
                         "again; nothing was stored");
            return NULL;
        }
    }
}
