#include "common/protocol/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/protocol/path.h"
#include "common/protocol/wire.h"

#define GIVEN_TWICE "a duplicate key: it is given twice"

enum {
    EXPLAIN_CHARS = 500,
    TRACE_CHARS = 500,
    MAX_WARNINGS = 20,
    SHOWN_BYTES = 80,
    INTERACTIVE_WAIT_MS = 300000,
};

static const struct field envelope[] = {
    {"v", FIELD_COUNT},
    {"id", FIELD_NAME, .required = true},
    {"conversation", FIELD_NAME, .required = true},
    {"op", FIELD_WORD, .required = true},
    {"tenant", FIELD_NAME},
    {"user", FIELD_NAME},
    {"priority", FIELD_WORD},
    {"explain", FIELD_TEXT},
    {"max_wait_ms", FIELD_COUNT},
    {"reply_to", FIELD_NAME},
    {"trace", FIELD_WORD},
    {0},
};

struct reader {
    struct arena *arena;
    struct value *warnings;
    struct fault *fault;
};

bool job_is_name(const char *text)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-";
    size_t size = strspn(text, alphabet);
    return size > 0 && size < JOB_NAME_SIZE && !text[size] && text[0] != '.';
}

static bool has_bytes(const struct value *value)
{
    return value_is(value, VALUE_STR) || value_is(value, VALUE_BIN);
}

static struct value *as_text(struct arena *arena, struct value *value)
{
    if (!has_bytes(value) || !text_is_valid(value->bytes, value->size))
        return NULL;
    return value->type == VALUE_STR ? value : value_new_strn(arena, value->bytes, value->size);
}

static struct value *as_word(struct arena *arena, struct value *value)
{
    struct value *text = as_text(arena, value);
    return text && strlen(text->bytes) == text->size ? text : NULL;
}

static struct value *as_name(struct arena *arena, struct value *value)
{
    struct value *word = as_word(arena, value);
    return word && job_is_name(word->bytes) ? word : NULL;
}

/* Larger numbers all mean "no limit", and this one leaves room for arithmetic. */
#define LARGEST_NUMBER ((int64_t)1 << 53)

static struct value *as_number(struct arena *arena, const struct value *value, int64_t least)
{
    double real = value_is(value, VALUE_INT)     ? (double)value->number
                  : value_is(value, VALUE_FLOAT) ? value->real
                                                 : NAN;
    if (!isfinite(real) || real != floor(real) || real < (double)least)
        return NULL;
    return value_new_int(arena, (int64_t)fmin(real, (double)LARGEST_NUMBER));
}

static struct value *as_scalar(struct arena *arena, struct value *value, enum field_type type)
{
    switch (type) {
    case FIELD_BOOL:
        return value_is(value, VALUE_BOOL) ? value : NULL;
    case FIELD_COUNT:
    case FIELD_POSITIVE:
        return as_number(arena, value, type == FIELD_POSITIVE);
    case FIELD_TEXT:
        return as_text(arena, value);
    case FIELD_WORD:
        return as_word(arena, value);
    case FIELD_NAME:
        return as_name(arena, value);
    case FIELD_BYTES:
        return has_bytes(value) ? value_new_bin(arena, value->bytes, value->size) : NULL;
    default:
        return NULL;
    }
}

static struct value *read_record(struct reader *reader, const struct value *map,
                                 const struct field *fields, const char *where);
static void warn_of_unknown(struct reader *reader, const struct value *map,
                            const struct field *fields, const struct field *more,
                            const char *where);

static struct value *read_one(struct reader *reader, struct value *value, const struct field *field,
                              const char *name)
{
    static const char *const expected[] = {
        [FIELD_BOOL] = "true or false",
        [FIELD_COUNT] = "a whole number, 0 or more",
        [FIELD_POSITIVE] = "a whole number, 1 or more",
        [FIELD_TEXT] = "UTF-8 text",
        [FIELD_WORD] = "UTF-8 text without NUL",
        [FIELD_NAME] = (JOB_NAME_RULE),
        [FIELD_BYTES] = "bin or str",
        [FIELD_PATH] = "a path, as text",
        [FIELD_RECORD] = "a map",
    };
    if (field->type == FIELD_PATH && has_bytes(value)) {
        char *path = path_clean(reader->arena, value->bytes, value->size, reader->fault);
        return path ? value_new_str(reader->arena, path) : NULL;
    }
    if (field->type == FIELD_RECORD && value_is(value, VALUE_MAP)) {
        const char *where = arena_printf(reader->arena, "%s.", name);
        warn_of_unknown(reader, value, field->members, field->members, where);
        return read_record(reader, value, field->members, where);
    }
    struct value *scalar = as_scalar(reader->arena, value, field->type);
    if (!scalar)
        fault_format(reader->fault, "invalid_job", "%s must be %s", name, expected[field->type]);
    return scalar;
}

static struct value *read_list(struct reader *reader, const struct value *value,
                               const struct field *field, const char *name)
{
    if (!value_is(value, VALUE_LIST)) {
        fault_format(reader->fault, "invalid_job", "%s must be a list", name);
        return NULL;
    }
    struct value *list = value_new(reader->arena, VALUE_LIST);
    for (size_t i = 0; i < value->size; i++) {
        const char *item_name = arena_printf(reader->arena, "%s[%zu]", name, i);
        struct value *item = read_one(reader, value_at(value, i), field, item_name);
        if (!item)
            return NULL;
        value_push(list, item);
    }
    return list;
}

static const char *shown(struct arena *arena, const struct value *text)
{
    AUTO_BUFFER struct buffer inert = {0};
    if (value_is(text, VALUE_STR))
        text_escape(&inert, text->bytes, (size_t)min_of((int64_t)text->size, SHOWN_BYTES), "");
    return arena_text(arena, buffer_text(&inert));
}

static int by_key(const void *a, const void *b)
{
    return strcmp((*(struct value *const *)a)->bytes, (*(struct value *const *)b)->bytes);
}

/* Sorted, because a map's order must not change the job's fingerprint. A nil is absent here too. */
static struct value *read_named(struct reader *reader, const struct value *value,
                                const struct field *field, const char *name)
{
    if (!value_is(value, VALUE_MAP)) {
        fault_format(reader->fault, "invalid_job", "%s must be a map", name);
        return NULL;
    }
    struct value *map = value_new(reader->arena, VALUE_MAP);
    for (size_t i = 0; i < value->size; i++) {
        struct value *key = as_word(reader->arena, value->items[i * 2]), *item = value_at(value, i);
        if (!key || !key->size) {
            fault_format(reader->fault, "invalid_job",
                         "each name in %s must be UTF-8 text without NUL, and not empty", name);
            return NULL;
        }
        if (value_is(item, VALUE_NIL))
            continue;
        const char *where = arena_printf(reader->arena, "%s.%s", name, shown(reader->arena, key));
        if (!(item = read_one(reader, item, field, where)))
            return NULL;
        value_add_pair(map, key, item);
    }
    if (map->size)
        qsort(map->items, map->size, 2 * sizeof *map->items, by_key);
    for (size_t i = 1; i < map->size; i++) {
        if (same(value_key_at(map, i - 1), value_key_at(map, i))) {
            fault_format(reader->fault, "invalid_job", "%s.%s is " GIVEN_TWICE, name,
                         shown(reader->arena, map->items[i * 2]));
            return NULL;
        }
    }
    return map;
}

static bool is_key(const struct value *map, size_t index, const char *name)
{
    return same(value_key_at(map, index), name) && map->items[index * 2]->size == strlen(name);
}

/* Decoders disagree on which of two equal keys wins, so such a job has no one meaning. */
static bool is_repeated_key(const struct value *map, const char *name)
{
    size_t found = 0;
    for (size_t i = 0; i < map->size; i++)
        found += is_key(map, i, name);
    return found > 1;
}

static struct value *read_record(struct reader *reader, const struct value *map,
                                 const struct field *fields, const char *where)
{
    struct value *record = value_new(reader->arena, VALUE_MAP);
    for (const struct field *field = fields; field->name; field++) {
        struct value *value = value_get(map, field->name);
        bool twice = is_repeated_key(map, field->name);
        if (twice || (!value && field->required)) {
            fault_format(reader->fault, "invalid_job", "%s%s is %s", where, field->name,
                         twice ? GIVEN_TWICE : "missing");
            return NULL;
        }
        if (!value)
            continue;
        const char *name =
            *where ? arena_printf(reader->arena, "%s%s", where, field->name) : field->name;
        value = field->repeated  ? read_list(reader, value, field, name)
                : field->by_name ? read_named(reader, value, field, name)
                                 : read_one(reader, value, field, name);
        if (!value_set(record, field->name, value))
            return NULL;
    }
    return record;
}

static bool is_listed(const struct value *map, size_t index, const struct field *fields)
{
    while (fields->name && !is_key(map, index, fields->name))
        fields++;
    return fields->name;
}

static void warn_of_unknown(struct reader *reader, const struct value *map,
                            const struct field *fields, const struct field *more, const char *where)
{
    for (size_t i = 0; i < map->size && reader->warnings->size < MAX_WARNINGS; i++)
        if (!value_is(value_at(map, i), VALUE_NIL) && !is_listed(map, i, fields) &&
            !is_listed(map, i, more))
            value_push_str(reader->warnings,
                           arena_printf(reader->arena, "the unknown field \"%s%s\" was ignored",
                                        where, shown(reader->arena, map->items[i * 2])));
}

static const char *cut(struct arena *arena, const struct value *text, size_t characters)
{
    if (!text)
        return NULL;
    char *line = arena_copy(arena, text->bytes, text_prefix(text->bytes, text->size, characters));
    for (char *end = line; (end = strpbrk(end, "\r\n"));)
        *end = ' ';
    return *line ? line : NULL;
}

/* Takes what a reply needs from a message that may be wrong in any other way. */
static void read_address(struct job *job, struct arena *arena, const struct value *map)
{
    job->id = value_str(as_name(arena, value_get(map, "id")));
    job->conversation = value_str(as_name(arena, value_get(map, "conversation")));
    job->reply_to = value_str(as_name(arena, value_get(map, "reply_to")));
    job->tenant = value_str(as_name(arena, value_get(map, "tenant")));
    job->user = value_str(as_name(arena, value_get(map, "user")));
    job->explain = cut(arena, as_text(arena, value_get(map, "explain")), EXPLAIN_CHARS);
    job->trace = cut(arena, as_word(arena, value_get(map, "trace")), TRACE_CHARS);
    if (!job->reply_to)
        job->reply_to = job->conversation;
    if (!job->tenant)
        job->tenant = "default";
}

static int check_version(struct arena *arena, const struct value *map, struct fault *fault)
{
    const struct value *version = as_number(arena, value_get(map, "v"), INT64_MIN);
    if (!version)
        return FAULT(fault, "invalid_job", "v is missing or not a number; send v: %d", JOB_VERSION);
    if (version->number != JOB_VERSION)
        return FAULT(fault, "unsupported_version", "v is %" PRId64 ", but this pool speaks %d",
                     version->number, JOB_VERSION);
    return 0;
}

static int unknown_op(struct arena *arena, const struct value *name, struct fault *fault)
{
    AUTO_BUFFER struct buffer known = {0};
    for (const struct operation *op = operations; op->name; op++)
        buffer_printf(&known, "%s%s", known.size ? ", " : "", op->name);
    return FAULT(fault, "invalid_job", "unknown op \"%s\"; use one of: %s", shown(arena, name),
                 buffer_text(&known));
}

static int read_envelope(struct job *job, struct reader *reader, const struct value *map)
{
    const struct value *head = read_record(reader, map, envelope, "");
    if (!head)
        return -1;
    job->op = operations_find(value_get_str(head, "op"));
    if (!job->op)
        return unknown_op(reader->arena, value_get(head, "op"), reader->fault);
    const char *priority = value_get_str(head, "priority");
    job->batch = same(priority, "batch");
    if (priority && !job->batch && !same(priority, "interactive"))
        return FAULT(reader->fault, "invalid_job", "priority must be interactive or batch");
    job->max_wait_ms =
        value_get_int(head, "max_wait_ms", job->batch ? JOB_NO_WAIT_LIMIT : INTERACTIVE_WAIT_MS);
    return 0;
}

int job_check_size(size_t size, int64_t limit_mb, struct fault *fault)
{
    if (size > (size_t)(limit_mb * MB))
        return FAULT(fault, "too_large",
                     "the job is %zu bytes, over the limit of %" PRId64
                     " MB (limits.job_mb); " JOB_STREAM_ADVICE,
                     size, limit_mb);
    return 0;
}

static struct value *read_message(struct arena *arena, const void *data, size_t size,
                                  int64_t limit_mb, struct fault *fault)
{
    if (job_check_size(size, limit_mb, fault) < 0)
        return NULL;
    struct value *map = wire_decode(arena, data, size, WIRE_JOB_ITEMS, fault);
    if (map && map->type != VALUE_MAP) {
        fault_format(fault, "invalid_job", "a job must be a msgpack map");
        return NULL;
    }
    return map;
}

int job_decode(struct job *job, struct arena *arena, const void *data, size_t size,
               int64_t limit_mb, struct fault *fault)
{
    *job = (struct job){.warnings = value_new(arena, VALUE_LIST)};
    const struct value *map = read_message(arena, data, size, limit_mb, fault);
    read_address(job, arena, map ? map : wire_salvage(arena, data, size));
    struct reader reader = {arena, job->warnings, fault};
    if (!map || check_version(arena, map, fault) < 0 || read_envelope(job, &reader, map) < 0)
        return -1;
    warn_of_unknown(&reader, map, envelope, job->op->fields, "");
    job->fields = read_record(&reader, map, job->op->fields, "");
    if (!job->fields)
        return -1;
    return job->op->check ? job->op->check(job->fields, fault) : 0;
}

bool job_is_answerable(const struct job *job)
{
    return job->id && job->conversation;
}

bool job_is_journalled(const struct job *job)
{
    return job->op->journalled && value_get_bool(job->fields, "commit", true);
}

bool job_takes_turn(const struct job *job)
{
    return !job->op->out_of_turn && value_get_bool(job->fields, "commit", true);
}

/* A file that came with its bytes was never compared by what else a client said of it. */
static struct value *without_notes(struct arena *arena, const struct value *files)
{
    struct value *plain = value_new(arena, VALUE_LIST);
    for (size_t i = 0; i < value_count(files); i++) {
        struct value *file = value_push(plain, value_new(arena, VALUE_MAP));
        value_merge(file, value_at(files, i));
        if (value_get(file, "data")) {
            value_remove(file, "size");
            value_remove(file, "sha256");
        }
    }
    return plain;
}

void job_fingerprint(const struct job *job, char hex[DIGEST_SIZE])
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    struct value *fields = value_new(&arena, VALUE_MAP);
    value_merge(fields, job->fields);
    if (same(job->op->name, "upload")) {
        /* Where the bytes were staged makes no difference to what is asked for. */
        value_remove(fields, "upload");
        value_set(fields, "files", without_notes(&arena, value_get(fields, "files")));
    }
    buffer_add_text(&bytes, job->op->name);
    wire_encode(&bytes, fields);
    if (job->user)
        wire_write_str(&bytes, job->user);
    digest_bytes(bytes.data, bytes.size, hex);
}
