/* A manifest as the store holds it. ops/docs/store.md gives the format. */
#pragma once

#include "worker/store/manifest.h"

void manifest_format_write(struct buffer *out, const struct manifest *manifest);
/* Fills an empty manifest, which keeps nothing of `data`. Returns -1 if that is damaged. */
int manifest_format_read(struct manifest *manifest, const char *data, size_t size);
