#include "worker/runtimes/languages.h"

#include <string.h>
#include <strings.h>

#include "common/protocol/path.h"

static const struct language languages[] = {
    {"python", "py python3", "py", "snippet.py", NULL},
    {"shell", "bash sh", "sh bash", "snippet.sh", "bash"},
    {"javascript", "js node nodejs", "js mjs cjs", "snippet.js", LANGUAGE_LAUNCHER("javascript")},
    {"typescript", "ts", "ts mts cts", "snippet.ts", LANGUAGE_LAUNCHER("javascript")},
    {"java", "", "java", "snippet.java", LANGUAGE_LAUNCHER("java")},
    {"cpp", "c++ cxx", "cpp cc cxx", "snippet.cpp", LANGUAGE_LAUNCHER("cpp")},
    {"go", "golang", "go", "snippet.go", LANGUAGE_LAUNCHER("go")},
    {"ruby", "rb", "rb", "snippet.rb", LANGUAGE_LAUNCHER("ruby")},
    {"r", "rscript", "r", "snippet.R", LANGUAGE_LAUNCHER("r")},
};

static bool is_listed(const char *list, const char *word)
{
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (size == strlen(word) && strncasecmp(list, word, size) == 0)
            return true;
    }
    return false;
}

static const struct language *find(const char *name, const char *path)
{
    for (const struct language *row = languages; row < languages + COUNT_OF(languages); row++)
        if (name ? is_listed(row->name, name) || is_listed(row->aliases, name)
                 : is_listed(row->extensions, path_extension(path)))
            return row;
    return NULL;
}

const struct language *languages_choose(const struct value *image, const char *name,
                                        const char *path, struct fault *fault)
{
    const struct value *present = value_get(image, "languages");
    const struct language *language = find(name, path);
    if (language && value_get(present, language->name))
        return language;
    AUTO_BUFFER struct buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (value_get(present, languages[i].name))
            buffer_printf(&known, "%s%s", known.size ? ", " : "", languages[i].name);
    if (name || language)
        fault_format(fault, "unsupported_language", "this pool cannot run \"%.40s\"; it has: %s",
                     name ? name : language->name, buffer_text(&known));
    else
        fault_format(fault, "unsupported_language",
                     "the extension of \"%s\" names no language; set language to one of: %s", path,
                     buffer_text(&known));
    return NULL;
}

bool languages_is_code(const char *path)
{
    return find(NULL, path);
}
