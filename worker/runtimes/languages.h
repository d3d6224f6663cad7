/* The languages that a run can be in. Another one is a row here and a folder in ops/image. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"
#include "common/protocol/cell_paths.h"

#define LANGUAGE_LAUNCHER(name) CELL_ASSETS "/launch/" name

struct language {
    const char *name;       /* also that of its folder in ops/image/languages */
    const char *aliases;    /* with spaces between, as are the next */
    const char *extensions; /* of its programs */
    const char *snippet;    /* the name that a snippet gets in /run/job */
    /*
     * Executed with the program's path and arguments after it. A launcher finds the run's limit in
     * /run/job/memory_mb, and reports a compile error by creating /run/job/compile_error. NULL for
     * Python, which runs in a warm interpreter.
     */
    const char *command;
};

/* By its name if that is not NULL, or else by the path. It must be one of the image's. */
const struct language *languages_choose(const struct value *image, const char *name,
                                        const char *path, struct fault *fault);
/* Whether the extension is that of a language, in the image or not. */
bool languages_is_code(const char *path);
