/* `sandpool status`: the queue at a glance. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/scripts.h"
#include "ops/cli/client.h"
#include "ops/cli/terminal.h"
#include "ops/cli/verbs.h"

/* In the order in which status.lua returns them. */
static const char *const counts[] = {"queued", "running", "workers"};

static struct value *fetch(struct client *client, struct arena *arena, struct fault *fault)
{
    int scheduler = client_has_key(client, "scheduler", fault);
    if (scheduler < 0)
        return NULL;
    struct command command = {0};
    scripts_load(client->redis);
    scripts_command(&command, "status", client->prefix);
    const struct value *reply = redis_call(client->redis, &command, arena, fault);
    if (!reply)
        return NULL;
    struct value *status = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        value_set(status, counts[i], value_at(reply, i));
    value_set_bool(status, "scheduler", scheduler);
    return status;
}

static int print_table(const struct value *status)
{
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        printf("%-11s%" PRId64 "\n", counts[i], value_get_int(status, counts[i], 0));
    printf("%-11s%s\n", "scheduler",
           value_get_bool(status, "scheduler", false) ? "active" : "none");
    return fflush(stdout);
}

int status_main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    bool json = false;
    const struct option_spec options[] = {
        {"json", NULL, "print one line of JSON", .flag = &json},
        {0},
    };
    struct command_line line = {
        .usage = "sandpool status --redis URL [OPTION]...",
        .summary = "Counts the waiting jobs, the running jobs and the workers of live nodes.",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    AUTO_CLIENT struct client client = {0};
    client_open(&client, &line);
    struct fault fault;
    const struct value *status = fetch(&client, &arena, &fault);
    if (status && (json ? terminal_json(status) : print_table(status)) == 0)
        return EXIT_SUCCESS;
    if (status)
        fault_format_errno(&fault, NULL, "cannot write the status");
    terminal_say("%s", fault.message);
    return EXIT_FAILURE;
}
