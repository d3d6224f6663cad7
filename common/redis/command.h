/* The words of one Redis command, and the callback that gets its reply. */
#pragma once

#include "common/base/value.h"

/* Enough to finish 32 jobs at once. */
enum { COMMAND_MAX_WORDS = 132 };

/* Start from {0}. The words are borrowed until the command is sent; a NULL text is empty. */
struct command {
    int count;
    const char *words[COMMAND_MAX_WORDS];
    size_t sizes[COMMAND_MAX_WORDS];
    char numbers[COMMAND_MAX_WORDS][24];
    int64_t blocks_ms; /* how long Redis may hold back the reply */
    bool optional;     /* a server that lacks or denies it answers nil, and stays connected */
    /*
     * If not 0, commands whose first so many words are the same may go as one, with the other words
     * of each in turn. Redis must answer with a list, of which each callback gets its own item.
     */
    int shared_words;
};

/* The reply lives until the callback returns. NULL means that the outcome is unknown. */
typedef void redis_callback(void *context, const struct value *reply);

void command_add(struct command *command, const char *text);
void command_add_int(struct command *command, int64_t number);
void command_add_bytes(struct command *command, const void *data, size_t size);
void command_add_words(struct command *command, const char *const *words, size_t count);
#define COMMAND_ADD(command, ...)                                                                  \
    command_add_words(command, (const char *const[]){__VA_ARGS__},                                 \
                      COUNT_OF(((const char *const[]){__VA_ARGS__})))
