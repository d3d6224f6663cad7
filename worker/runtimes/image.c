#include "worker/runtimes/image.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/io.h"
#include "common/base/json.h"

struct value *image_describe(struct arena *arena, const struct settings *settings,
                             struct fault *fault)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *path = arena_printf(arena, "%s/etc/sandpool/image.json", settings->image);
    if (io_read_file(AT_FDCWD, path, &text, MB) < 0) {
        fault_format_errno(fault, "sandbox", "there is no image at %s; `make setup` builds it",
                           settings->image);
        return NULL;
    }
    struct stat status;
    path = arena_printf(arena, "%s/usr/share/zoneinfo/%s", settings->image, settings->timezone);
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode)) {
        fault_format(fault, "sandbox", "timezone: the image does not know \"%s\"",
                     settings->timezone);
        return NULL;
    }
    return json_decode(arena, buffer_text(&text), text.size, fault);
}

void image_report(const struct value *image, struct value *result)
{
    static const struct {
        const char *name;
        enum value_type type; /* of the empty value, for an image that does not have the field */
    } fields[] = {{"languages", VALUE_MAP},
                  {"programs", VALUE_MAP},
                  {"ocr_languages", VALUE_LIST},
                  {"without", VALUE_LIST}};
    value_set(result, "image", value_get(image, "id"));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct value *field = value_get(image, fields[i].name);
        if (field)
            value_set(result, fields[i].name, field);
        else
            value_set_new(result, fields[i].name, fields[i].type);
    }
}
