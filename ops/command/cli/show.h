/* Successful results as text for people. Names are escaped here, so each row is one line. */
#pragma once

#include "common/base/value.h"

void show_changes(struct buffer *out, const struct value *result);
void show_copied(struct buffer *out, const struct value *result);
void show_nothing(struct buffer *out, const struct value *result);
void show_files(struct buffer *out, const struct value *result);
void show_saved(struct buffer *out, const struct value *result);
void show_picture(struct buffer *out, const struct value *result);
void show_history(struct buffer *out, const struct value *result);
void show_skills(struct buffer *out, const struct value *result);
void show_cancelled(struct buffer *out, const struct value *result);
void show_capabilities(struct buffer *out, const struct value *result);
void show_conversations(struct buffer *out, const struct value *result);

/* These append the text unchanged. */
void show_text(struct buffer *out, const struct value *result);
void show_diff(struct buffer *out, const struct value *result);
