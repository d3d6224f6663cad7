#include "common/client/download.h"

#include "common/client/exchange.h"

enum { PIECE_BYTES = 8 << 20 };

/* By a reply stream of its own, so that the chat's is spared. */
static struct value *fetch(struct client *client, struct arena *arena,
                           const struct download *download, int64_t most, struct fault *fault)
{
    struct value *job = client_new_job(client, arena, "download", download->conversation);
    value_set(job, "reply_to", value_get(job, "id"));
    value_set_str(job, "path", download->path);
    value_set_int(job, "revision", download->revision);
    value_set_int(job, "offset", download->offset);
    value_set_int(job, "length", min_of(download->length, most));
    return exchange_call(client, arena, job, NULL, fault);
}

int download_run(struct client *client, struct download download, struct fault *fault)
{
    for (int64_t most = PIECE_BYTES;;) {
        AUTO_ARENA struct arena arena = {0};
        const struct value *result = fetch(client, &arena, &download, most, fault);
        if (same(value_get_str(value_get(result, "error"), "code"), "too_large") && most > MB) {
            most /= 2;
            continue;
        }
        if (!result || client_outcome(result, fault) < 0)
            return -1;
        const struct value *data = value_get(result, "data");
        size_t size = value_is(data, VALUE_BIN) ? data->size : 0;
        if (size && download.on_piece(download.context, data->bytes, size, fault) < 0)
            return -1;
        download.offset += (int64_t)size;
        download.length -= (int64_t)size;
        if (download.length <= 0 || download.offset >= value_get_int(result, "size", INT64_MAX))
            return 0;
        if (!size)
            return FAULT(fault, NULL, "the pool sent only a part of it");
    }
}
