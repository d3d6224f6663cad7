/* The warm Python interpreters that a node keeps. A smaller one is cheaper to fork and destroy. */
#pragma once

#include "common/base/base.h"

enum template_id {
    TEMPLATE_BARE,
    TEMPLATE_DOCUMENTS,
    TEMPLATE_DATA,
    TEMPLATE_COUNT,
    TEMPLATE_NONE = TEMPLATE_COUNT,
};

enum { TEMPLATES_SCANNED_BYTES = 64 * 1024 };

/* How many of them a node keeps, counted from the first. */
int templates_kept(bool preloads);
/* The name of its preload set in python/preload.py. */
const char *templates_preset(enum template_id id);
/* How many cells of it a worker keeps ready; TEMPLATE_NONE stands for those of no template. */
int templates_spare_cells(enum template_id id);

/*
 * The last template that has a library which the source mentions, or `least` if that comes later.
 * Any template can run any program, so a wrong guess costs only time.
 */
enum template_id templates_choose(enum template_id least, const char *source, size_t size);

/* Whether an environment variable is one that Python or a preloaded library reads as it starts. */
bool templates_have_read(const char *variable);
