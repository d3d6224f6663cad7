/* What the image says about itself. */
#pragma once

#include "common/config/settings.h"

/*
 * Returns {id, languages: {NAME: {version, libraries}}}, or NULL with a fault if the image is
 * missing or does not know the configured time zone.
 */
struct value *image_describe(struct arena *arena, const struct settings *settings,
                             struct fault *fault);
