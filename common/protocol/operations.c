#include "common/protocol/operations.h"

#include <ctype.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/base/text.h"

enum {
    MAX_ARGS = 4096,
    MAX_ARG_BYTES = 100 * 1024,
    MAX_STARTS = 256,
    MAX_COPIES = 1000,
    SHOWN_BYTES = 80
};
enum { MAX_NOTES = 64, MAX_NOTE_KB = 8, MAX_VARIABLES = 256, MAX_VARIABLE_KB = 32 };

#define FIELDS(...) ((const struct field[]){__VA_ARGS__, {0}})
#define NO_FIELDS ((const struct field[]){{0}})

static size_t bytes_of_texts(const struct value *map)
{
    size_t bytes = 0;
    for (size_t i = 0; i < value_count(map); i++)
        bytes += strlen(value_key_at(map, i)) + value_at(map, i)->size;
    return bytes;
}

/* They travel to the cell in one packet, with the environment. */
static int check_args(const struct value *args, const struct value *env, struct fault *fault)
{
    size_t bytes = bytes_of_texts(env);
    for (size_t i = 0; i < value_count(args); i++)
        bytes += value_at(args, i)->size + 1;
    if (value_count(args) > MAX_ARGS || bytes > MAX_ARG_BYTES)
        return FAULT(fault, "too_large",
                     "args may hold %d items and %d KB%s; pass more through stdin or a file",
                     MAX_ARGS, MAX_ARG_BYTES / 1024, env ? ", less what env holds" : "");
    return 0;
}

static int check_texts(const struct value *fields, const char *name, int most, int most_kb,
                       struct fault *fault)
{
    const struct value *map = value_get(fields, name);
    size_t bytes = bytes_of_texts(map);
    if (value_count(map) > (size_t)most || bytes > (size_t)most_kb * KB)
        return FAULT(
            fault, "too_large",
            "%s may hold %d names and %d KB, but has %zu and %zu bytes; put more in a file", name,
            most, most_kb, value_count(map), bytes);
    return 0;
}

static int check_configure(const struct value *fields, struct fault *fault)
{
    if (!value_count(fields))
        return FAULT(fault, "invalid_job",
                     "enabled is missing, and so are ttl_s and metadata; configure needs one");
    return check_texts(fields, "metadata", MAX_NOTES, MAX_NOTE_KB, fault);
}

static int check_env(const struct value *fields, struct fault *fault)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
    const struct value *env = value_get(fields, "env");
    for (size_t i = 0; i < value_count(env); i++) {
        const char *name = value_key_at(env, i);
        if (same(name, "PWD"))
            return FAULT(fault, "invalid_job", "env may not set PWD; use cwd");
        if (!name[strspn(name, alphabet)] && !isdigit((unsigned char)*name))
            continue;
        AUTO_BUFFER struct buffer shown = {0};
        text_escape(&shown, name, strnlen(name, SHOWN_BYTES), "");
        return FAULT(fault, "invalid_job",
                     "env has the name \"%s\"; use A-Z a-z 0-9 _, and start with no digit",
                     buffer_text(&shown));
    }
    return check_texts(fields, "env", MAX_VARIABLES, MAX_VARIABLE_KB, fault);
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
    if (check_env(fields, fault) < 0)
        return -1;
    return check_args(value_get(fields, "args"), value_get(fields, "env"), fault);
}

static int check_hash(const char *sha256, size_t index, struct fault *fault)
{
    if (strlen(sha256) != DIGEST_SIZE - 1 || sha256[strspn(sha256, "0123456789abcdef")])
        return FAULT(fault, "invalid_job", "files[%zu].sha256 must be 64 of 0-9 a-f", index);
    return 0;
}

static int check_copy(const struct value *fields, struct fault *fault)
{
    const struct value *files = value_get(fields, "files");
    if (files->size == 0)
        return FAULT(fault, "invalid_job", "files is empty; copy needs at least one source");
    if (files->size > MAX_COPIES)
        return FAULT(fault, "too_large",
                     "files may hold %d items; copy whole folders, or send several jobs",
                     MAX_COPIES);
    for (size_t i = 0; i < files->size; i++) {
        const char *sha256 = value_get_str(value_at(files, i), "sha256");
        if (sha256 && check_hash(sha256, i, fault) < 0)
            return -1;
    }
    return 0;
}

static int check_staged_file(const struct value *file, size_t index, struct fault *fault)
{
    const char *sha256 = value_get_str(file, "sha256");
    char of_nothing[DIGEST_SIZE];
    digest_bytes("", 0, of_nothing);
    if (!sha256 || !value_get(file, "size"))
        return FAULT(fault, "invalid_job",
                     "files[%zu].data is missing; a file that was staged needs size and sha256",
                     index);
    if (check_hash(sha256, index, fault) < 0)
        return -1;
    if (value_get_int(file, "size", 0) == 0 && !same(sha256, of_nothing))
        return FAULT(fault, "invalid_job", "files[%zu].sha256 is not that of an empty file", index);
    return 0;
}

static int check_upload(const struct value *fields, struct fault *fault)
{
    const struct value *files = value_get(fields, "files");
    if (value_count(files) == 0)
        return FAULT(fault, "invalid_job", "files is empty; upload needs at least one file");
    for (size_t i = 0; i < files->size; i++) {
        const struct value *file = value_at(files, i);
        if (value_get(file, "data"))
            continue;
        if (check_staged_file(file, i, fault) < 0)
            return -1;
        if (!value_get(fields, "upload"))
            return FAULT(fault, "invalid_job",
                         "files[%zu].data is missing, and no upload is named that has its bytes",
                         i);
    }
    return 0;
}

static int check_upload_part(const struct value *fields, struct fault *fault)
{
    const struct value *starts = value_get(fields, "starts");
    int64_t least = value_get_int(fields, "offset", 0);
    int64_t end = least + (int64_t)value_get(fields, "data")->size;
    if (value_count(starts) > MAX_STARTS)
        return FAULT(fault, "too_large", "at most %d files may begin in one part; cut it shorter",
                     MAX_STARTS);
    for (size_t i = 0; i < value_count(starts); i++) {
        int64_t start = value_int(value_at(starts, i), 0);
        if (start < least || start >= end)
            return FAULT(fault, "invalid_job",
                         "starts[%zu] must be the offset in the upload of one of this part's "
                         "bytes, and none may be lower than the one before",
                         i);
        least = start;
    }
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
