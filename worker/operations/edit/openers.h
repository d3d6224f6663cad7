/* What to use on a file that is not text. */
#pragma once

#include "common/base/base.h"

/* A clause of advice, from the media type and the leading bytes. NULL if there is none. */
const char *openers_advise(const char *mime, const char *data, size_t size);
