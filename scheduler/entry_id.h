/* The id of an entry in a Redis stream: "milliseconds-number", by Redis's clock. */
#pragma once

#include "common/base/base.h"

enum { ENTRY_ID_SIZE = 42 };

/* Precedes every entry. */
#define ENTRY_ID_START "0-0"

bool entry_id_is_after(const char *entry, const char *other);
/* When the entry was added. */
int64_t entry_id_ms(const char *entry);
