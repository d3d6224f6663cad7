#include "ops/command/gateway/open_webui/tools/fences.h"

#include <ctype.h>
#include <string.h>

#define SPACE " \t\r\n"

struct fence {
    size_t indent, marks; /* a line that is no fence has no marks */
    char mark;
    const char *info;
};

static struct fence read_fence(const char *line)
{
    struct fence fence = {.indent = strspn(line, " \t")};
    fence.mark = line[fence.indent];
    size_t marks = strspn(line + fence.indent, fence.mark == '~' ? "~" : "`");
    fence.marks = marks >= 3 ? marks : 0;
    fence.info = line + fence.indent + marks;
    return fence;
}

static const char *language_in(struct arena *arena, const char *info)
{
    info += strspn(info, " \t{.");
    size_t size = 0;
    while (isalnum((unsigned char)info[size]) || info[size] == '+')
        size++;
    return isalpha((unsigned char)*info) ? arena_copy(arena, info, size) : NULL;
}

static bool is_blank(const char *text)
{
    return !text[strspn(text, SPACE)];
}

static char *next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    size_t size = strlen(line);
    if (size && line[size - 1] == '\r')
        line[size - 1] = '\0';
    return line;
}

/*
 * Collects the lines up to the closing fence, and returns whether that ends the text. A fence
 * within that names a language is taken for part of a text in the program.
 */
static bool collect(struct arena *arena, char *rest, const char *first, struct buffer *program)
{
    struct fence opening = read_fence(first);
    for (int depth = 1; rest && depth;) {
        const char *line = next_line(&rest);
        struct fence fence = read_fence(line);
        if (fence.marks >= opening.marks && fence.mark == opening.mark) {
            if (!rest || is_blank(rest))
                return is_blank(fence.info);
            depth += is_blank(fence.info) ? -1 : language_in(arena, fence.info) != NULL;
        }
        bool is_indented = strncmp(line, first, opening.indent) == 0;
        buffer_printf(program, "%s\n", is_indented ? line + opening.indent : line);
    }
    return false;
}

const char *fences_remove(struct arena *arena, const char *code, const char **language,
                          struct fault *fault)
{
    *language = NULL;
    const char *start = code + strspn(code, SPACE);
    while (start > code && start[-1] != '\n')
        start--;
    if (!read_fence(start).marks)
        return code;
    char *rest = arena_text(arena, start);
    const char *first = next_line(&rest);
    AUTO_BUFFER struct buffer program = {0};
    if (collect(arena, rest, first, &program)) {
        *language = language_in(arena, read_fence(first).info);
        return arena_text(arena, buffer_text(&program));
    }
    if (read_fence(first).mark == '~') /* A program can begin with tildes, which are operators. */
        return code;
    fault_format(fault, "invalid_job",
                 "The code begins with a Markdown fence, but is not one whole fenced block. "
                 "Send the program alone, without fences or prose.");
    return NULL;
}
