#include "ops/command/status/status.h"

#include <stdlib.h>
#include <unistd.h>

#include "ops/command/snapshot/snapshot_json.h"
#include "ops/command/snapshot/source.h"
#include "ops/command/status/sections.h"
#include "ops/command/status/summary.h"
#include "ops/command/terminal/terminal.h"

enum { SILENCE_MS = 10000 };

static int show(struct arena *arena, const struct pool_reading *reading, bool json)
{
    const struct pool_snapshot snapshot = snapshot_build(arena, reading);
    if (json)
        return terminal_json(snapshot_json(arena, &snapshot));
    if (reading->error)
        return 0;
    AUTO_BUFFER struct buffer out = {0};
    summary_write(&out, arena, &snapshot);
    sections_write(&out, arena, &snapshot);
    return terminal_relay(STDOUT_FILENO, out.data, out.size);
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
        .summary = "Says whether the pool is healthy, and shows its queue, nodes and failures.",
        .options = options,
        .takes_redis = true,
    };
    options_parse(&line, &arena, argc, argv);
    AUTO_SOURCE struct status_source source = {0};
    source_open(&source, &line, SILENCE_MS);
    const struct pool_reading reading = source_read(&source, &arena, true);
    const char *error = reading.error;
    struct fault fault;
    if (show(&arena, &reading, json) < 0) {
        fault_format_errno(&fault, NULL, "cannot write the status");
        error = fault.message;
    }
    if (error)
        terminal_say("%s", error);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
