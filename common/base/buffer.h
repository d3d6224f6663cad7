/* A growing byte string. Start from {0}. Once anything is added, a NUL follows the data. */
#pragma once

#include "common/base/base.h"

struct buffer {
    char *data;
    size_t size;
    size_t room;
};

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

/* Makes room for `extra` more bytes and returns where they go. Follow it with buffer_grew. */
char *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_grew(struct buffer *buffer, size_t added);

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_truncate(struct buffer *buffer, size_t size);
/* Never NULL. */
const char *buffer_text(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);
