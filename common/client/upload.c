#include "common/client/upload.h"

#include "common/client/upload_sender.h"

enum { READ_BYTES = 128 << 10, MOST_PASSES = 3 };

/* One pass over the files, from its first byte. */
struct upload_pass {
    const struct upload *upload;
    struct upload_sender sender;
    size_t next;             /* the source to begin next */
    struct local_file *file; /* the one that is open, or NULL */
};

static int begin_source(struct upload_pass *pass, struct fault *fault)
{
    if (pass->next == pass->upload->count) {
        upload_parts_end(pass->sender.parts);
        return 0;
    }
    struct upload_source *source = &pass->upload->sources[pass->next++];
    upload_parts_begin_file(pass->sender.parts, source->path);
    if (source->data) {
        upload_parts_add(pass->sender.parts, source->data->bytes, source->data->size);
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
    size_t most = (size_t)min_of(READ_BYTES, (int64_t)upload_parts_room(pass->sender.parts));
    ssize_t got = local_file_read(pass->file, bytes, most, fault);
    if (got > 0)
        upload_parts_add(pass->sender.parts, bytes, (size_t)got);
    else
        close_source(pass);
    return got < 0 ? -1 : 0;
}

static void make_pass(struct upload_pass *pass, struct fault *fault)
{
    while (upload_sender_advance(&pass->sender, fault) > 0) {
        if (window_is_interrupted(&pass->sender.window)) {
            fault_format(fault, NULL, "interrupted");
            break;
        }
        if (read_more(pass, fault) < 0)
            break;
    }
    close_source(pass);
    upload_sender_close(&pass->sender);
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
        struct upload_pass pass = {
            upload, upload_sender_open(client, arena, upload->job, expect, upload->watcher)};
        pass.sender.total = can_read_again(upload) ? total : 0;
        make_pass(&pass, fault);
        if (!pass.sender.is_lost || passes == MOST_PASSES) {
            /* A part's refusal is the upload's. */
            if (pass.sender.result)
                value_set(pass.sender.result, "id", value_get(upload->job, "id"));
            return pass.sender.result;
        }
        if (!can_read_again(upload)) {
            fault_format(fault, NULL,
                         "the pool lost the bytes that it was sent, and a pipe cannot be read "
                         "again; nothing was stored");
            return NULL;
        }
    }
}
