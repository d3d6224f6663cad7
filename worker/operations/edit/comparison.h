/* Which lines differ between two texts. As for diff and patch, only LF ends a line here. */
#pragma once

#include "common/base/arena.h"
#include "worker/operations/edit/lines.h"

enum side { SIDE_BEFORE, SIDE_AFTER };

/* Whole lines of one text; possibly none. `line` counts from 0. */
struct stretch {
    size_t from, to;
    size_t line, lines;
};

struct difference {
    struct stretch side[2];
};

struct comparison {
    struct span text[2];
    struct difference *differences; /* in order, with equal lines between them */
    size_t count;
};

/*
 * Fills in the differences, and stops early once they hold more than `most_lines`. They are the
 * fewest lines possible unless thousands differ or they lie many thousand lines apart; then they
 * are still right, and the time still grows only with the texts' size and `most_lines`.
 */
void comparison_make(struct comparison *comparison, struct arena *arena, size_t most_lines);

/* The offset after the line that starts at `at`. */
size_t comparison_next_line(struct span text, size_t at);
