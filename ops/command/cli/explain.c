#include "ops/command/cli/explain.h"

#include <stdio.h>
#include <stdlib.h>

#include "ops/command/terminal/connect.h"
#include "ops/command/terminal/terminal.h"

static const struct choice {
    const char *word, *stored, *effect;
} choices[] = {
    {"on", "1", "is on"},
    {"off", "0", "is off"},
    {"default", NULL, "follows the scheduler's setting"},
};

static const struct choice *choice_of(const struct command_line *line)
{
    for (size_t i = 0; value_count(line->operands) == 1 && i < COUNT_OF(choices); i++)
        if (same(value_str(value_at(line->operands, 0)), choices[i].word))
            return &choices[i];
    options_fail(line, "give one of on, off and default");
}

int explain_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    struct command_line line = {
        .usage = "sandpool explain --redis URL on|off|default",
        .summary = "Decides whether the `explain` text of new jobs is passed on, with no restart.\n"
                   "It takes effect within a second; `default` returns to the scheduler's setting.",
        .takes_redis = true,
        .takes_operands = true,
    };
    options_parse(&line, &arena, argc, argv);
    const struct choice *choice = choice_of(&line);
    AUTO_CLIENT struct client client = {0};
    connect_client(&client, &line, NULL);
    const struct blocking_redis *connection = &client.streams.connection;
    struct command command = {0};
    COMMAND_ADD(&command, choice->stored ? "HSET" : "HDEL",
                blocking_key(connection, &arena, "config"), "explain_actions");
    if (choice->stored)
        command_add(&command, choice->stored);
    struct fault fault;
    if (!redis_call(connection->redis, &command, &arena, &fault)) {
        terminal_say("%s", fault.message);
        return EXIT_FAILURE;
    }
    printf("explain_actions %s\n", choice->effect);
    return EXIT_SUCCESS;
}
