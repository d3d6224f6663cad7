/* One stream of output, as valid UTF-8 of bounded length: its start and its end. Start from {0}. */
#pragma once

#include "common/base/value.h"

struct capture {
    size_t limit;       /* in characters; set it before use */
    struct buffer head; /* valid text, up to the limit */
    size_t head_chars;
    struct buffer tail; /* raw bytes that follow it, or the latest of them */
    int64_t dropped;    /* bytes between the two */
};

void capture_add(struct capture *capture, const char *data, size_t size);
/* Takes in a file, reading no more of it than will be kept. */
void capture_add_file(struct capture *capture, int fd);
/* At the end of the stream, an unfinished character is known to be invalid. */
void capture_end(struct capture *capture);

bool capture_is_cut(const struct capture *capture);
struct value *capture_text(struct arena *arena, const struct capture *capture);
void capture_free(struct capture *capture);
