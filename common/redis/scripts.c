#include "common/redis/scripts.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/assets.h"
#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/redis/pruning.h"

enum { MAX_SCRIPTS = 32 };

extern const struct asset lua_assets[];

/* Redis has no `require`, so the library's files are put in front of every script, in order. */
static bool is_library(const struct asset *asset)
{
    return starts_with(asset->name, "library/");
}

static void compose(struct buffer *source, const struct asset *script)
{
    /* A full Redis must still renew leases and finish jobs, or it would never drain. */
    buffer_add_text(source, "#!lua flags=allow-oom\n");
    for (const struct asset *asset = lua_assets; asset->name; asset++)
        if (is_library(asset))
            buffer_add_text(source, asset->data);
    buffer_add_text(source, script->data);
    pruning_blank_unused(source->data);
}

void scripts_load(struct redis *redis)
{
    for (const struct asset *asset = lua_assets; asset->name; asset++) {
        if (is_library(asset))
            continue;
        AUTO_BUFFER struct buffer source = {0};
        struct command command = {0};
        compose(&source, asset);
        COMMAND_ADD(&command, "SCRIPT", "LOAD", source.data);
        redis_send(redis, &command, NULL, NULL);
    }
}

static const char *hash_of(const char *name)
{
    static char hashes[MAX_SCRIPTS][SHA1_SIZE];
    for (size_t i = 0; i < MAX_SCRIPTS && lua_assets[i].name; i++) {
        const char *file = basename(lua_assets[i].name);
        if (!starts_with(file, name) || !same(file + strlen(name), ".lua"))
            continue;
        if (!*hashes[i]) {
            AUTO_BUFFER struct buffer source = {0};
            compose(&source, &lua_assets[i]);
            digest_sha1(source.data, source.size, hashes[i]);
        }
        return hashes[i];
    }
    abort();
}

void scripts_command(struct command *command, const char *name, const char *prefix)
{
    COMMAND_ADD(command, "EVALSHA", hash_of(name), "0", prefix);
    if (same(name, "finish"))
        command->shared_words = command->count;
}

bool scripts_require_rights(struct redis *redis, const char *prefix, const char *part,
                            redis_callback *callback, void *context)
{
    struct command command = {0};
    scripts_command(&command, "rights", prefix);
    command_add(&command, part);
    return redis_send(redis, &command, callback, context);
}

bool scripts_ask_memory(struct redis *redis, redis_callback *callback, void *context)
{
    struct command command = {.optional = true};
    COMMAND_ADD(&command, "INFO", "memory");
    return redis_send(redis, &command, callback, context);
}

void scripts_warn_of_unknown_policy(const struct value *memory)
{
    if (!value_str(memory) || !strstr(value_str(memory), "maxmemory_policy:"))
        LOG_WARNING("redis.policy_unknown", "message",
                    "INFO does not tell Redis's maxmemory-policy; make sure that it is noeviction");
}
