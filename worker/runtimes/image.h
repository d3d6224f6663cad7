/* What the image says about itself. */
#pragma once

#include "common/config/settings.h"

/*
 * Returns the image's /etc/sandpool/image.json, or NULL with a fault if the image is missing or
 * does not know the configured time zone.
 */
struct value *image_describe(struct arena *arena, const struct settings *settings,
                             struct fault *fault);
/* Sets the fields of `capabilities` that come from that description. */
void image_report(const struct value *image, struct value *result);
