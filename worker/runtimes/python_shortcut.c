#include "worker/runtimes/python_shortcut.h"

#include <ctype.h>
#include <string.h>

#include "common/protocol/path.h"

#define BLANKS " \t"
#define EXPANDING "$`\\"

/* Longer ones would not fit in a request, or on a command line. */
enum { MAX_LINE_BYTES = 64 * 1024 };

struct shell_reader {
    struct arena *arena;
    const char *at;
    bool quoted; /* some of the last word was */
};

static bool skip(struct shell_reader *reader, const char *text)
{
    reader->at += strspn(reader->at, BLANKS);
    if (!starts_with(reader->at, text))
        return false;
    reader->at += strlen(text);
    return true;
}

static bool is_plain(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80 ||
           (byte && strchr("_./,:=+@%-", byte));
}

/* Returns NULL, having read only blanks, unless a whole word that needs no expansion is next. */
static struct value *read_word(struct shell_reader *reader)
{
    AUTO_BUFFER struct buffer word = {0};
    const char *at = reader->at += strspn(reader->at, BLANKS);
    reader->quoted = false;
    while (is_plain(*at) || *at == '\'' || *at == '"') {
        if (is_plain(*at)) {
            buffer_add(&word, at++, 1);
            continue;
        }
        size_t size = strcspn(at + 1, *at == '"' ? "\"" EXPANDING : "'");
        if (at[1 + size] != *at)
            return NULL;
        buffer_add(&word, at + 1, size);
        at += size + 2;
        reader->quoted = true;
    }
    if (at == reader->at || !strchr(BLANKS "\n", *at))
        return NULL;
    reader->at = at;
    return value_new_strn(reader->arena, buffer_text(&word), word.size);
}

static const struct value *read_here_document(struct shell_reader *reader)
{
    const struct value *end = starts_with(reader->at, "-") ? NULL : read_word(reader);
    if (!end || !end->size || strchr(end->bytes, '\n') || !skip(reader, "\n"))
        return NULL;
    const char *body = reader->at;
    for (const char *line = body; *line; line = reader->at) {
        size_t size = strcspn(line, "\n");
        reader->at = line + size + (line[size] == '\n');
        if (size != end->size || !starts_with(line, end->bytes))
            continue;
        const struct value *source = value_new_strn(reader->arena, body, (size_t)(line - body));
        return reader->quoted || !strpbrk(source->bytes, EXPANDING) ? source : NULL;
    }
    return NULL;
}

bool python_shortcut_recognise(struct python_shortcut *shortcut, struct arena *arena,
                               const struct value *snippet)
{
    *shortcut = (struct python_shortcut){.words = value_new(arena, VALUE_LIST)};
    struct shell_reader reader = {arena, snippet->bytes + strspn(snippet->bytes, BLANKS "\n")};
    shortcut->changes_folder = skip(&reader, "cd " PATH_WORKSPACE);
    if (strlen(snippet->bytes) != snippet->size ||
        (shortcut->changes_folder && !skip(&reader, "&&") && !skip(&reader, "\n")))
        return false;
    for (struct value *word; (word = read_word(&reader));) {
        if (reader.at - snippet->bytes > MAX_LINE_BYTES)
            return false;
        value_push(shortcut->words, word);
    }
    const char *command = value_str(value_at(shortcut->words, 0));
    if (!same(command, "python") && !same(command, "python3"))
        return false;
    if (skip(&reader, "<<") && !(shortcut->input = read_here_document(&reader)))
        return false;
    return !reader.at[strspn(reader.at, BLANKS "\n")];
}
