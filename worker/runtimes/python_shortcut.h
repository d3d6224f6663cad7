/*
 * Recognises a shell snippet that does nothing but start Python, so that a runner can be that
 * program itself, which saves starting bash and forking. Only text whose meaning to bash is beyond
 * doubt is taken: no expansion, redirection or second command.
 *
 *     [cd /sandbox &&] python3 [WORD]... [<<'END' ... END]
 */
#pragma once

#include "common/base/value.h"

struct python_shortcut {
    struct value *words;       /* the command line, unquoted */
    const struct value *input; /* the here-document, or NULL */
    bool changes_folder;
};

bool python_shortcut_recognise(struct python_shortcut *shortcut, struct arena *arena,
                               const struct value *snippet);
