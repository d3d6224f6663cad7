/* Settings files. inih parses them; ops/docs/settings.md describes their form. */
#pragma once

#include "common/config/settings.h"

/* A key under `[limits]` is the same as one that starts with `limits.`. Faults name the line. */
int settings_file_load(struct settings *settings, const char *path, struct fault *fault);
