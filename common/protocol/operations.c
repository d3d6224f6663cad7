#include "common/protocol/operations.h"

enum { MAX_ARGS = 4096, MAX_ARG_BYTES = 100 * 1024 };

#define FIELDS(...) ((const struct field[]){__VA_ARGS__, {0}})
#define NO_FIELDS ((const struct field[]){{0}})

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
#include "common/protocol/operations.def"
    {0},
};

const struct operation *operations_find(const char *name)
{
    for (const struct operation *op = operations; op->name; op++)
        if (same(op->name, name))
            return op;
    return NULL;
}
