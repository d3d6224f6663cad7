#include "worker/runtimes/templates.h"

static const char *const presets[TEMPLATE_COUNT] = {[TEMPLATE_DATA] = "data"};

const char *templates_preset(enum template_id id)
{
    return presets[id];
}
