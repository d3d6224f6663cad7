#include "ops/command/gateway/e2b/given.h"

#include <inttypes.h>
#include <string.h>

#include "common/protocol/path.h"

static bool is_text(const struct value *value)
{
    return value_str(value) && strlen(value_str(value)) == value->size;
}

int given_text(struct http_request *request, const struct value *from, const char *name)
{
    const struct value *text = value_get(from, name);
    if (text && !is_text(text))
        return REFUSE(request, "invalid_request", "%s must be text without NUL", name);
    return 0;
}

int given_texts(struct http_request *request, const struct value *from, const char *name)
{
    const struct value *map = value_get(from, name);
    bool is_sound = !map || value_is(map, VALUE_MAP);
    for (size_t i = 0; is_sound && i < value_count(map); i++)
        is_sound = is_text(value_at(map, i));
    if (!is_sound)
        return REFUSE(request, "invalid_request", "%s must map names to texts without NUL", name);
    return 0;
}

int given_number(struct http_request *request, const struct value *from, const char *name,
                 int64_t least, int64_t most, int64_t *number)
{
    const struct value *value = value_get(from, name);
    if (!value)
        return 0;
    int64_t found = value_int(value, least - 1);
    if (value->type == VALUE_FLOAT && value->real >= (double)least && value->real <= (double)most &&
        value->real == (double)(int64_t)value->real)
        found = (int64_t)value->real;
    if (found < least || found > most)
        return REFUSE(request, "invalid_request",
                      "%s must be a whole number from %" PRId64 " to %" PRId64, name, least, most);
    *number = found;
    return 0;
}

const char *given_path(struct http_request *request, const struct value *from, const char *name)
{
    const char *path = value_get_str(from, name);
    return given_text(request, from, name) < 0 ? NULL : given_clean_path(request, path ? path : "");
}

const char *given_clean_path(struct http_request *request, const char *path)
{
    if (path_within(path, "~"))
        path = arena_printf(request->arena, GIVEN_HOME "%s", path + 1);
    if (path_is_top(path))
        return "";
    const char *clean = path_clean(request->arena, path, strlen(path), &request->fault);
    if (!clean && *path == '/' && !path_in_workspace(path))
        fault_append(&request->fault, "; a sandbox has files only beneath " GIVEN_HOME);
    return clean;
}

const char *given_absolute(struct arena *arena, const char *path)
{
    return *path ? arena_printf(arena, GIVEN_HOME "/%s", path) : GIVEN_HOME;
}
