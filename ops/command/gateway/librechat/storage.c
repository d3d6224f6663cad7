#include "ops/command/gateway/librechat/storage.h"

#include <bsd/stdlib.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/path.h"
#include "ops/command/gateway/librechat/identity.h"
#include "ops/command/gateway/pool/jobs.h"

enum {
    ID_LENGTH = 21, /* LibreChat's download links accept no other */
    RANDOM_BYTES = (ID_LENGTH - 1) / 4 * 3,
    /* LibreChat counts on a file for 23 hours, and offers a link to it for 24. */
    KEPT_S = 25 * 60 * 60,
    BYTES_OF_AN_ENTRY = 1024,
};

/* The first character of an id says what the session is. Its index is a sum of these. */
static const char kinds[] = "uUsS";
enum { READ_ONLY = 1, SHARED = 2 };

static struct storage describe(struct http_request *request, const char *id, long kind)
{
    enum identity_scope scope = kind & SHARED ? IDENTITY_ORGANISATION : IDENTITY_USER;
    return (struct storage){
        .id = id,
        .conversation = identity_conversation(request, scope, "files", id),
        .is_shared = kind & SHARED,
        .is_read_only = kind & READ_ONLY,
    };
}

struct storage storage_new(struct http_request *request, bool is_shared, bool is_read_only)
{
    unsigned char bytes[RANDOM_BYTES];
    arc4random_buf(bytes, sizeof bytes);
    const char *random = base64_encode(request->arena, bytes, sizeof bytes, BASE64_URL_SAFE);
    int kind = (is_shared ? SHARED : 0) | (is_read_only ? READ_ONLY : 0);
    return describe(request, arena_printf(request->arena, "%c%s", kinds[kind], random), kind);
}

bool storage_named(struct http_request *request, const char *id, struct storage *storage)
{
    const char *kind = strlen(id) == ID_LENGTH ? strchr(kinds, id[0]) : NULL;
    if (kind)
        *storage = describe(request, id, kind - kinds);
    return kind != NULL;
}

int storage_make_expiring(struct http_request *request, const char *conversation)
{
    struct value *job = jobs_new(request, "configure", conversation);
    value_set_int(job, "ttl_s", KEPT_S);
    return jobs_require(request, job) ? 0 : -1;
}

const char *storage_path(struct arena *arena, const struct value *name, struct fault *fault)
{
    const char *path = path_clean(arena, name->bytes, name->size, fault);
    return path ? text_nfc(arena, path) : NULL;
}

const char *storage_file_id(struct arena *arena, const struct storage *storage, const char *path)
{
    AUTO_FREE char *both = must_format("%s/%s", storage->id, path);
    char hash[DIGEST_SIZE];
    digest_bytes(both, strlen(both), hash);
    return arena_copy(arena, hash, ID_LENGTH);
}

struct value *storage_list(struct http_request *request, const struct storage *storage)
{
    const struct value *result =
        jobs_require(request, jobs_new(request, "list", storage->conversation));
    struct value *files = value_get(result, "files");
    if (!result || request_reserve(request, (int64_t)value_count(files) * BYTES_OF_AN_ENTRY) < 0)
        return NULL;
    for (size_t i = 0; i < value_count(files); i++) {
        struct value *file = value_at(files, i);
        value_set_str(file, "id",
                      storage_file_id(request->arena, storage, value_get_str(file, "path")));
    }
    return files;
}

void storage_label(const struct storage *storage, struct value *map)
{
    value_set_str(map, "storage_session_id", storage->id);
    value_set_str(map, "session_id", storage->id);
}
