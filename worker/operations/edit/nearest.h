/* Tells someone who looked for a text that is not there what they probably meant. */
#pragma once

#include "worker/operations/edit/lines.h"

/* Appends under 1,700 bytes of advice, in linear time. Both texts have LF line ends only. */
void nearest_describe(struct buffer *out, struct span text, struct span wanted);
