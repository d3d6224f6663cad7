/* A table for people, with each column as wide as its widest cell. */
#pragma once

#include "common/base/arena.h"

enum { COLUMNS_MOST = 8 };

/* Start from {count}, and add the cells row by row, the titles first. It copies their text. */
struct columns {
    size_t count;
    size_t widths[COLUMNS_MOST]; /* in characters */
    size_t cells;
    struct buffer text; /* each cell, followed by a NUL */
};

#define AUTO_COLUMNS __attribute__((cleanup(columns_free)))

/* The text is escaped, so each row is one line and cannot control a terminal. */
void columns_add(struct columns *columns, const char *text, size_t size);
void columns_write(const struct columns *columns, struct buffer *out);
void columns_free(struct columns *columns);
