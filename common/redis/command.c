#include "common/redis/command.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"

void command_add_bytes(struct command *command, const void *data, size_t size)
{
    if (command->count == COMMAND_MAX_WORDS)
        abort();
    command->words[command->count] = size ? data : "";
    command->sizes[command->count++] = size;
}

void command_add(struct command *command, const char *text)
{
    command_add_bytes(command, text, text ? strlen(text) : 0);
}

void command_add_int(struct command *command, int64_t number)
{
    command_add(command, log_decimal(command->numbers[command->count % COMMAND_MAX_WORDS], number));
}

void command_add_words(struct command *command, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        command_add(command, words[i]);
}
