#include "common/base/converter.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

enum { NAME_BYTES = 40, CHARACTER_BYTES = 4, ESCAPE_BYTES = 16, SKIP_BYTES = 4096 };

/* iconv drops other characters from a name, and takes an empty one for the locale's encoding. */
static bool is_plain_name(const char *name)
{
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) ||
           (size && name[size] && strchr("-_.:()", name[size])))
        size++;
    return size && size <= NAME_BYTES && !name[size];
}

static bool is_windows(const char *name)
{
    return strcasecmp(name, "WINDOWS-1252") == 0 || strcasecmp(name, "CP1252") == 0;
}

int converter_open(struct converter *converter, const char *to, const char *from)
{
    if (!is_plain_name(to) || !is_plain_name(from)) {
        errno = EINVAL;
        return -1;
    }
    iconv_t handle = iconv_open(to, from);
    if ((intptr_t)handle == -1)
        return -1;
    *converter = (struct converter){handle, is_windows(from), is_windows(to)};
    return 0;
}

void converter_close(struct converter *converter)
{
    if (converter->handle)
        iconv_close(converter->handle);
    converter->handle = NULL;
}

/* Five bytes are unassigned in Windows-1252. Windows reads them as the C1 controls, as we do. */
static bool pass_unassigned(const struct converter *converter, struct buffer *out, char **in,
                            size_t *left)
{
    static const unsigned char unassigned[] = {0x81, 0x8d, 0x8f, 0x90, 0x9d};
    size_t lead = converter->to_windows;
    if (!(converter->from_windows || converter->to_windows) || *left <= lead ||
        (lead && **in != '\xc2') || !memchr(unassigned, (*in)[lead], sizeof unassigned))
        return false;
    buffer_add(out, "\xc2", 1 - lead);
    buffer_add(out, *in + lead, 1);
    *in += lead + 1;
    *left -= lead + 1;
    return true;
}

/* One call of iconv. Returns its errno, or 0. */
static int step(struct converter *converter, struct buffer *out, char **in, size_t *left)
{
    size_t room = 64 * KB, unused = room;
    /* Some of glibc's converters have written an escape sequence past the room that they got. */
    char *end = buffer_reserve(out, room + ESCAPE_BYTES);
    int error = iconv(converter->handle, in, left, &end, &unused) == (size_t)-1 ? errno : 0;
    buffer_grew(out, room - unused);
    return error;
}

size_t converter_run(struct converter *converter, struct buffer *out, const char *data, size_t size)
{
    char *in = (char *)data;
    size_t left = size;
    int error;
    do
        error = step(converter, out, &in, &left);
    while (error == E2BIG || (error == EILSEQ && pass_unassigned(converter, out, &in, &left)));
    converter->unfinished = error == EINVAL;
    step(converter, out, NULL, NULL);
    return size - left;
}

size_t converter_skip(struct converter *converter, const char *data, size_t size, size_t wanted)
{
    char scratch[SKIP_BYTES + ESCAPE_BYTES], *in = (char *)data;
    while (wanted) {
        size_t room = wanted < SKIP_BYTES ? wanted : SKIP_BYTES, unused = room;
        /* iconv works ahead through all that it is given, whether or not there is room for it. */
        size_t left =
            (size_t)min_of(data + size - in, (int64_t)(room * CHARACTER_BYTES + ESCAPE_BYTES));
        char *end = scratch, *before = in;
        iconv(converter->handle, &in, &left, &end, &unused);
        if (in == before && unused == room)
            break;
        wanted -= room - unused;
    }
    return (size_t)(in - data);
}
