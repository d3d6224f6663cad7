/* Chooses the paths under which files are kept whose own are not UTF-8. */
#pragma once

#include "common/base/table.h"
#include "worker/store/manifest.h"

/* Start from {manifest}. Its files keep their names, and its arena holds the new ones. */
struct readable_names {
    const struct manifest *manifest;
    struct table taken;  /* paths in the cell, and those that a rename there would have made */
    struct table chosen; /* the new path for each old one, both with a slash at the end */
};

#define AUTO_READABLE_NAMES __attribute__((cleanup(readable_names_free)))

/* Call it for each path that the run wrote, before choosing any. */
void readable_names_reserve(struct readable_names *names, const char *path);
/* A folder must come before its contents. Returns NULL if the new path would be too long. */
const char *readable_names_choose(struct readable_names *names, const char *path);
void readable_names_free(struct readable_names *names);
