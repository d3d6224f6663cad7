/* The warm Python interpreters that a node keeps. */
#pragma once

enum template_id { TEMPLATE_DATA, TEMPLATE_COUNT, TEMPLATE_NONE = TEMPLATE_COUNT };

/* The name of its preload set in python/preload.py. */
const char *templates_preset(enum template_id id);
