#include "common/protocol/operations.h"

enum { MAX_ARGS = 4096, MAX_ARG_BYTES = 100 * 1024 };

#define FIELDS(...) ((const struct field[]){__VA_ARGS__, {0}})
#define NO_FIELDS ((const struct field[]){{0}})
#define THE_PATH                                                                                   \
    {                                                                                              \
        "path", FIELD_PATH, .required = true                                                       \
    }
#define THE_NAME                                                                                   \
    {                                                                                              \
        "name", FIELD_NAME, .required = true                                                       \
    }

static int check_args(const struct value *args, struct fault *fault)
{
    size_t bytes = 0;
    for (size_t i = 0; i < value_count(args); i++)
        bytes += value_at(args, i)->size + 1;
    if (value_count(args) > MAX_ARGS || bytes > MAX_ARG_BYTES)
        return FAULT(fault, "too_large",
                     "args may hold %d items and %d KB; pass more through stdin or a file",
                     MAX_ARGS, MAX_ARG_BYTES / 1024);
    return 0;
}

static int check_run(const struct value *fields, struct fault *fault)
{
    if (!value_get(fields, "code") && !value_get(fields, "path"))
        return FAULT(fault, "invalid_job", "run needs code, a path, or both");
    if (!value_get(fields, "language") && !value_get(fields, "path"))
        return FAULT(fault, "invalid_job", "a snippet needs a language, such as \"python\"");
    if (value_get(fields, "revision") && value_get_bool(fields, "commit", true))
        return FAULT(fault, "invalid_job", "a run may name a revision only with commit: false");
    if (value_get_bool(fields, "return_files", false) && value_get_bool(fields, "commit", true))
        return FAULT(fault, "invalid_job",
                     "return_files needs commit: false; download a committed run's files");
    return check_args(value_get(fields, "args"), fault);
}

static int check_upload(const struct value *fields, struct fault *fault)
{
    if (value_count(value_get(fields, "files")) == 0)
        return FAULT(fault, "invalid_job", "files is empty; upload needs at least one file");
    return 0;
}

const struct operation operations[] = {
    {"run",
     FIELDS({"language", FIELD_WORD}, {"code", FIELD_TEXT}, {"path", FIELD_PATH},
            {"args", FIELD_WORD, .repeated = true}, {"stdin", FIELD_BYTES}, {"stream", FIELD_BOOL},
            {"inputs", FIELD_PATH, .repeated = true},
            {"limits", FIELD_RECORD,
             .members = FIELDS({"timeout_ms", FIELD_POSITIVE}, {"memory_mb", FIELD_POSITIVE})},
            {"revision", FIELD_COUNT}, {"commit", FIELD_BOOL}, {"return_files", FIELD_BOOL}),
     LANE_WORKER, .journalled = true, .check = check_run},
    {"upload",
     FIELDS({"files", FIELD_RECORD, .required = true, .repeated = true,
             .members = FIELDS(THE_PATH, {"data", FIELD_BYTES, .required = true})}),
     LANE_CLERK, .journalled = true, .check = check_upload},
    {"download",
     FIELDS(THE_PATH, {"revision", FIELD_COUNT}, {"offset", FIELD_COUNT}, {"length", FIELD_COUNT}),
     LANE_CLERK},
    {"list", NO_FIELDS, LANE_CLERK},
    {"write", FIELDS(THE_PATH, {"text", FIELD_TEXT, .required = true}), LANE_CLERK,
     .journalled = true},
    {"read",
     FIELDS(THE_PATH, {"offset", FIELD_POSITIVE}, {"limit", FIELD_POSITIVE},
            {"column", FIELD_POSITIVE}, {"encoding", FIELD_WORD}),
     LANE_CLERK},
    {"edit",
     FIELDS(THE_PATH, {"old", FIELD_TEXT, .required = true}, {"new", FIELD_TEXT, .required = true},
            {"all", FIELD_BOOL}, {"encoding", FIELD_WORD}),
     LANE_CLERK, .journalled = true},
    {"view", FIELDS(THE_PATH, {"page", FIELD_POSITIVE}), LANE_WORKER},
    {"delete", FIELDS(THE_PATH, {"purge", FIELD_BOOL}), LANE_CLERK, .journalled = true},
    {"history", FIELDS({"after", FIELD_COUNT}, {"limit", FIELD_POSITIVE}), LANE_CLERK},
    {"restore", FIELDS({"revision", FIELD_COUNT, .required = true}), LANE_CLERK,
     .journalled = true},
    {"skill_list", NO_FIELDS, LANE_CLERK},
    {"skill_mount", FIELDS(THE_NAME), LANE_CLERK, .journalled = true},
    {"skill_create",
     FIELDS(THE_NAME, {"description", FIELD_WORD, .required = true},
            {"text", FIELD_WORD, .required = true}, {"paths", FIELD_PATH, .repeated = true}),
     LANE_CLERK, .journalled = true},
    {"skill_delete", FIELDS(THE_NAME), LANE_CLERK, .journalled = true},
    {"configure", FIELDS({"enabled", FIELD_BOOL, .required = true}), LANE_CLERK,
     .journalled = true},
    {"cancel", FIELDS({"target", FIELD_NAME, .required = true}), LANE_CLERK, .out_of_turn = true},
    {"end", NO_FIELDS, LANE_CLERK, .journalled = true},
    {"capabilities", NO_FIELDS, LANE_CLERK, .out_of_turn = true},
    {"conversations",
     FIELDS({"after", FIELD_NAME}, {"limit", FIELD_POSITIVE}, {"all_tenants", FIELD_BOOL}),
     LANE_CLERK, .out_of_turn = true},
    {0},
};

const struct operation *operations_find(const char *name)
{
    for (const struct operation *op = operations; op->name; op++)
        if (same(op->name, name))
            return op;
    return NULL;
}
