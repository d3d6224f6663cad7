/* The texts of HTTP: URLs and the values of headers. */
#pragma once

#include "common/base/value.h"

/* NULL if an escape is malformed, or the outcome is not UTF-8 without NUL. */
char *syntax_decode(struct arena *arena, const char *text, size_t size);
/* Appends `text`, with %XX for each byte that is neither a letter, a digit nor in `kept`. */
void syntax_encode(struct buffer *out, const char *text, const char *kept);

/*
 * Matches the start of an undecoded `path` to a pattern as in api.h, and returns the rest of it, or
 * NULL. The parameters are set in the map, still undecoded.
 */
const char *syntax_match(const char *pattern, const char *path, struct value *parameters);

enum range_verdict { RANGE_WHOLE, RANGE_PART, RANGE_UNSATISFIABLE };

struct byte_range {
    enum range_verdict verdict;
    int64_t offset, length;
};

/* A Range header that is NULL, malformed or names several ranges asks for the whole. */
struct byte_range syntax_range(const char *header, int64_t size);

/* The value of Content-Disposition for a file of that name. */
char *syntax_attachment(struct arena *arena, const char *name);
/* The parameter of a header such as `form-data; name="file"`, or NULL. */
char *syntax_header_parameter(struct arena *arena, const char *header, const char *name);
