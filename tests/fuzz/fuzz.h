/* What the libFuzzer targets share. Each *.c beside this is one target; `make fuzz` runs them. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/protocol/wire.h"
#include "worker/operations/edit/lines.h"

/* Between the parts of an input; seeds.py has the same. */
#define FUZZ_SEPARATOR "~~~~"

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline _Noreturn void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: property broken: %s\n", file, line, condition);
    abort();
}

/* Takes the first part off an input. Once it is used up, every part is empty. */
static inline struct span fuzz_take(struct span *input)
{
    const char *end = memmem(input->data, input->size, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
    struct span part = {input->data, end ? (size_t)(end - input->data) : input->size};
    size_t taken = part.size + (end ? strlen(FUZZ_SEPARATOR) : 0);
    *input = (struct span){input->data + taken, input->size - taken};
    return part;
}

/* The next part up to any NUL, in memory of just that size, which the caller frees. */
static inline char *fuzz_take_text(struct span *input)
{
    struct span part = fuzz_take(input);
    return strndup(part.data, part.size);
}

static inline bool fuzz_equal(struct span a, struct span b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static inline bool fuzz_equal_values(const struct value *a, const struct value *b)
{
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    wire_encode(&first, a);
    wire_encode(&second, b);
    return fuzz_equal(span_of(&first), span_of(&second));
}

/* What a value is after it has been encoded and decoded. */
static inline struct value *fuzz_round_trip(struct arena *arena, const struct value *value)
{
    AUTO_BUFFER struct buffer bytes = {0};
    wire_encode(&bytes, value);
    struct value *again =
        wire_decode_own(arena, arena_copy(arena, bytes.data, bytes.size), bytes.size);
    REQUIRE(again && fuzz_equal_values(value, again));
    return again;
}

static inline bool fuzz_is_text(const char *text)
{
    return text_is_valid(text, strlen(text));
}

/* A refusal has a code and a message that a client can decode. */
static inline void fuzz_check_fault(const struct fault *fault)
{
    REQUIRE(fault->code && *fault->message && fuzz_is_text(fault->message));
}
