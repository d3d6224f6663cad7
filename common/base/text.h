/* UTF-8. A "character" is one code point. */
#pragma once

#include "common/base/arena.h"

bool text_is_valid(const char *text, size_t size);
/* How many bytes at the start of `data` are valid. */
size_t text_valid_prefix(const char *data, size_t size);
/* Appends `data` with U+FFFD in place of each byte that is not part of a character. */
void text_repair(struct buffer *out, const char *data, size_t size);
/* How many bytes at the end of `data` begin a character that more input could complete. */
size_t text_unfinished(const char *data, size_t size);

bool text_is_ascii(const char *text);

/* These take valid text. */
size_t text_count(const char *text, size_t size);
/* The bytes that the first `characters` take up, or `size` if there are fewer. */
size_t text_prefix(const char *text, size_t size, size_t characters);
char *text_nfc(struct arena *arena, const char *text);

/*
 * Appends `data` so that it is inert on a terminal and in a log: control characters, direction
 * overrides and invalid bytes become backslash escapes. Those in `keep` (such as "\n\t") stay.
 */
void text_escape(struct buffer *out, const char *data, size_t size, const char *keep);
