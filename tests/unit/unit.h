/* What the unit tests share. They run from the top of the checkout, where they read files. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/io.h"
#include "common/base/json.h"

/* A string literal as a pointer and a size, NULs included. */
#define BYTES(literal) (literal), sizeof(literal) - 1

/* Rounds of a property test. */
enum { ROUNDS = 5000 };

/* The same sequence on every run, so that a failure repeats. */
static inline size_t random_below(size_t bound)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % bound;
}

/* Up to `most` of the pieces, joined. */
static inline char *random_text(struct arena *arena, const char *const *pieces, size_t count,
                                size_t most)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t left = random_below(most + 1); left; left--)
        buffer_add_text(&text, pieces[random_below(count)]);
    return arena_text(arena, buffer_text(&text));
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}

static inline void assert_bytes(const struct buffer *buffer, const void *data, size_t size)
{
    assert_int_equal(buffer->size, size);
    assert_memory_equal(buffer_text(buffer), data, size);
}

static inline char *read_text(struct arena *arena, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    if (io_read_file(AT_FDCWD, path, &text, MB) < 0)
        fail_msg("cannot read %s; run this from the top of the checkout", path);
    return arena_text(arena, buffer_text(&text));
}

static inline struct value *parse_json(struct arena *arena, const char *text)
{
    struct fault fault;
    struct value *value = json_decode(arena, text, strlen(text), &fault);
    if (!value)
        fail_msg("%s", fault.message);
    return value;
}

/* Returns the path of a file that lasts until the caller closes *fd. */
static inline char *scratch_file(struct arena *arena, int *fd, const void *data, size_t size)
{
    *fd = memfd_create("scratch", MFD_CLOEXEC);
    assert_int_equal(io_write_all(*fd, data, size), 0);
    return arena_printf(arena, "/proc/self/fd/%d", *fd);
}
