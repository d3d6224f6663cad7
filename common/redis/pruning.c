#include "common/redis/pruning.h"

#include <ctype.h>
#include <string.h>

#include "common/base/base.h"

static const char FUNCTION[] = "\nlocal function ", END[] = "\nend\n";

static void blank(char *from, const char *to)
{
    for (; from < to; from++)
        if (*from != '\n')
            *from = ' ';
}

static bool is_of_a_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* `code` starts with a line end. */
static bool names(const char *code, const char *name, size_t size)
{
    const char *end = code + strlen(code);
    for (const char *at = code; (at = memmem(at, (size_t)(end - at), name, size)); at++)
        if (!is_of_a_name(at[-1]) && !is_of_a_name(at[size]))
            return true;
    return false;
}

static char *last_function_before(char *source, const char *limit)
{
    char *last = NULL;
    for (char *at = source; (at = strstr(at, FUNCTION)) && at < limit; at++)
        last = at;
    return last;
}

void pruning_blank_unused(char *source)
{
    for (char *line = source; *line; line += *line == '\n') {
        char *end = strchrnul(line, '\n');
        if (starts_with(line + strspn(line, " "), "--"))
            blank(line, end);
        line = end;
    }
    /* From the last, since only later code can name a function. */
    for (char *start = source + strlen(source); (start = last_function_before(source, start));) {
        const char *name = start + strlen(FUNCTION), *end = strstr(start, END);
        const char *rest = end ? end + strlen(END) - 1 : NULL;
        if (rest && !names(rest, name, strcspn(name, "(")))
            blank(start, rest);
    }
}
