/* Allocation, scope-bound clean-up and the few macros that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SANDPOOL_VERSION "0.1.0"

#define KB ((int64_t)1 << 10)
#define MB ((int64_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

#define AUTO_CLOSE __attribute__((cleanup(close_fd), unused))
#define AUTO_FREE __attribute__((cleanup(free_pointer), unused))

/*
 * These abort when memory runs out. Every size that a job controls is bounded before it gets
 * here, and every process can be killed and replaced at any moment without losing work.
 */
void *must_alloc(size_t size); /* zeroed */
void *must_resize(void *memory, size_t size);
char *must_copy(const char *text);
char *must_format(const char *format, ...) PRINTF_LIKE(1);

/*
 * For a process through which parts of large files pass. It then reuses a few tens of MB, where the
 * C library would have the kernel map and clear fresh pages for every copy of every part.
 */
void keep_freed_memory(void);

/* Closes *fd if it is open and sets it to -1. errno is kept. */
void close_fd(int *fd);
/* Takes the address of a pointer. */
void free_pointer(void *pointer);

/* Moves a descriptor out of an AUTO_CLOSE variable. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline int64_t min_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* String equality that accepts NULL, which equals nothing. */
bool same(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
/* Reads a whole string as a decimal number. */
bool parse_int(const char *text, int64_t *number);

/* For durations; it never jumps. */
int64_t monotonic_us(void);
int64_t monotonic_ms(void);
/* Since the epoch. */
int64_t wall_ms(void);
