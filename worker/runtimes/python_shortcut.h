/*
 * Recognises a shell snippet that does nothing but start Python, so that it can have a warm
 * interpreter. Only text whose meaning to bash is beyond doubt is taken: no expansion, redirection
 * or second command.
 *
 *     [cd /sandbox &&] python3 [-u] FILE [WORD]...
 *                      python3 [-u] -c WORD [WORD]...
 *                      python3 [-u] [- [WORD]...] <<'END' ... END
 */
#pragma once

#include "common/base/value.h"

struct python_shortcut {
    struct value *words;        /* the command line, unquoted */
    const char *script;         /* a clean path in the workspace, or NULL */
    const struct value *source; /* if there is no script */
    bool reads_source;          /* from stdin, which then has nothing more */
    bool changes_folder;
};

bool python_shortcut_recognise(struct python_shortcut *shortcut, struct arena *arena,
                               const struct value *snippet);
