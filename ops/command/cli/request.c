#include "ops/command/cli/request.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/client/exchange.h"
#include "common/protocol/operations.h"
#include "ops/command/cli/named_texts.h"
#include "ops/command/local/input.h"
#include "ops/command/terminal/connect.h"
#include "ops/command/terminal/terminal.h"

enum { MAX_OPTIONS = 24 };

/* What the command line says for one parameter. */
struct given {
    const char *text;
    bool flag;
    struct value *pairs;
};

struct words {
    const char *conversation, *tenant, *user, *wait_s;
    struct given given[MAX_OPTIONS];
};

const struct request_verb *request_find(const char *word)
{
    AUTO_FREE char *op = must_copy(word);
    for (char *dash = op; (dash = strchr(dash, '-'));)
        *dash = '_';
    for (const struct request_verb *verb = request_verbs; verb->op; verb++)
        if (same(verb->op, op))
            return verb;
    return NULL;
}

static const struct field *field_of(const struct cli_request *request, const struct parameter *p)
{
    static const struct field own_flag = {"", FIELD_BOOL}, own_text = {"", FIELD_WORD};
    static const struct field own_list = {"", FIELD_WORD, .required = true, .repeated = true};
    if (p->own)
        return p->repeated ? &own_list : p->argument ? &own_text : &own_flag;
    const struct field *field = operations_find(request->verb->op)->fields;
    while (field->name && !same(field->name, p->name))
        field++;
    return field;
}

static const char *option_name(struct arena *arena, const struct parameter *p)
{
    char *name = arena_text(arena, p->name);
    for (char *bar = name; (bar = strchr(bar, '_'));)
        *bar = '-';
    return name;
}

static const char *label(struct arena *arena, const struct parameter *p)
{
    return p->help ? arena_printf(arena, "--%s", option_name(arena, p)) : p->argument;
}

static const char *usage(const struct cli_request *request)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "sandpool %s%s [OPTION]...", request->verb->op,
                  request->verb->needs_no_conversation ? "" : " --conversation ID");
    for (const struct parameter *p = request->verb->parameters; p && p->name; p++) {
        const struct field *field = field_of(request, p);
        if (!p->help)
            buffer_printf(&text, field->required ? " %s%s" : " [%s]%s", p->argument,
                          field->repeated ? "..." : "");
        else if (field->required && !p->or_stdin)
            buffer_printf(&text, " %s %s", label(request->arena, p), p->argument);
    }
    return arena_text(request->arena, text.data);
}

static void read_command_line(struct cli_request *request, struct words *words, int argc,
                              char **argv)
{
    const struct request_verb *verb = request->verb;
    struct option_spec options[MAX_OPTIONS] = {0}, *next = options;
    struct given *given = words->given;
    for (const struct parameter *p = verb->parameters; p && p->name; p++, given++)
        if (field_of(request, p)->by_name)
            *next++ = (struct option_spec){option_name(request->arena, p), p->argument, p->help,
                                           .list = &given->pairs};
        else if (p->help)
            *next++ = (struct option_spec){option_name(request->arena, p), p->argument, p->help,
                                           .flag = p->argument ? NULL : &given->flag,
                                           .text = p->argument ? &given->text : NULL};
    const struct option_spec shared[] = {
        {"conversation", "ID", "whose workspace", .text = &words->conversation},
        {"tenant", "ID", "who owns the conversation and the skills", .text = &words->tenant},
        {"user", "ID", "the person who asks, and whose own skills count", .text = &words->user},
        {"wait", "SECONDS", "for an absent or full pool; by default 10", .text = &words->wait_s},
        {"json", NULL, "print the result as one line of JSON", .flag = &request->json},
    };
    memcpy(next, shared, sizeof shared);
    request->line = (struct command_line){
        .usage = usage(request),
        .summary = arena_printf(request->arena, "%s: %s.", verb->op, verb->summary),
        .options = options,
        .takes_redis = true,
        .takes_operands = true,
    };
    options_parse(&request->line, request->arena, argc, argv);
    request->line.options = NULL;
    if (!words->conversation && !verb->needs_no_conversation)
        options_fail(&request->line, "--conversation is required");
}

static struct value *convert(const struct cli_request *request, const struct parameter *p,
                             const char *text)
{
    struct arena *arena = request->arena;
    enum field_type type = field_of(request, p)->type;
    if (type == FIELD_COUNT || type == FIELD_POSITIVE)
        return value_new_int(arena, options_number(&request->line, label(arena, p), text,
                                                   type == FIELD_POSITIVE, INT64_MAX, 0));
    if (type != FIELD_BOOL)
        return value_new_str(arena, text);
    if (!same(text, "true") && !same(text, "false"))
        options_fail(&request->line, "%s must be true or false", label(arena, p));
    return value_new_bool(arena, same(text, "true"));
}

/* Returns NULL if the parameter is not given. `used` counts the operands that are taken. */
static struct value *take(const struct cli_request *request, const struct parameter *p,
                          const struct given *given, size_t *used)
{
    const struct value *operands = request->line.operands;
    if (given->pairs)
        return named_texts_read(&request->line, label(request->arena, p), given->pairs);
    if (given->flag)
        return value_new_bool(request->arena, true);
    if (p->help)
        return given->text ? convert(request, p, given->text) : NULL;
    if (*used == value_count(operands))
        return NULL;
    if (!field_of(request, p)->repeated)
        return convert(request, p, value_str(value_at(operands, (*used)++)));
    struct value *list = value_new(request->arena, VALUE_LIST);
    while (*used < value_count(operands))
        value_push(list, convert(request, p, value_str(value_at(operands, (*used)++))));
    return list;
}

static void fill_job(struct cli_request *request, const struct given *given)
{
    size_t used = 0;
    for (const struct parameter *p = request->verb->parameters; p && p->name; p++, given++) {
        struct value *value = take(request, p, given, &used);
        if (!value && field_of(request, p)->required && !p->or_stdin)
            options_fail(&request->line, "%s is required", label(request->arena, p));
        value_set(p->own ? request->own : request->job, p->name, value);
    }
    if (used < value_count(request->line.operands))
        options_fail(&request->line, "unexpected argument \"%s\"",
                     value_str(value_at(request->line.operands, used)));
}

static int fill_from_stdin(struct cli_request *request, struct fault *fault)
{
    for (const struct parameter *p = request->verb->parameters; p && p->name; p++) {
        if (!p->or_stdin || value_get(request->job, p->name))
            continue;
        if (isatty(STDIN_FILENO))
            terminal_say("type the %s, and then Ctrl-D", p->name);
        if (!value_set(request->job, p->name, input_read(request->arena, "-", fault)))
            return -1;
    }
    return 0;
}

static bool is_ok(const struct value *result)
{
    return same(value_get_str(result, "status"), "ok");
}

/* Joins pages, whose list is named after the operation, until there are `limit` items or all. */
static struct value *call(struct cli_request *request, struct fault *fault)
{
    const struct request_verb *verb = request->verb;
    int64_t limit = value_get_int(request->job, "limit", 0);
    struct value *items = value_new(request->arena, VALUE_LIST);
    for (;;) {
        struct value *result =
            exchange_call(request->client, request->arena, request->job, NULL, fault);
        if (!verb->cursor || !is_ok(result))
            return result;
        const struct value *page = value_get(result, verb->op), *last = NULL;
        for (size_t i = 0; i < value_count(page); i++)
            last = value_push(items, value_at(page, i));
        int64_t left = limit - (int64_t)value_count(items);
        if (!last || !value_get_bool(result, "more", false) || (limit && left <= 0)) {
            value_set(result, verb->op, items);
            return result;
        }
        char id[TOKEN_SIZE];
        digest_token(id);
        value_set_str(request->job, "id", id);
        value_set(request->job, "after", value_get(last, verb->cursor));
        if (limit)
            value_set_int(request->job, "limit", left);
    }
}

static int show(const struct cli_request *request, const struct value *result)
{
    AUTO_BUFFER struct buffer text = {0};
    if (is_ok(result) && request->verb->show)
        request->verb->show(&text, result);
    if (terminal_relay(STDOUT_FILENO, buffer_text(&text), text.size) < 0)
        return -1;
    const struct value *warnings = value_get(result, "warnings");
    for (size_t i = 0; i < value_count(warnings); i++)
        terminal_say("warning: %s", value_str(value_at(warnings, i)));
    if (value_get_bool(result, "truncated", false))
        terminal_say("the text was cut; read on with --offset, or download the file");
    if (value_get_bool(result, "more", false))
        terminal_say("there are more; go on with --after");
    return 0;
}

static int execute(struct cli_request *request, struct fault *fault)
{
    const struct request_verb *verb = request->verb;
    if ((verb->prepare && verb->prepare(request, fault) < 0) || fill_from_stdin(request, fault) < 0)
        return -1;
    struct value *result = (verb->send ? verb->send : call)(request, fault);
    if (!result || (is_ok(result) && verb->finish && verb->finish(request, result, fault) < 0))
        return -1;
    if ((request->json ? terminal_json(result) : show(request, result)) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot write the result");
    return client_outcome(result, fault);
}

int request_main(const struct request_verb *verb, int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLIENT struct client client = {0};
    struct cli_request request = {verb, &arena, .client = &client,
                                  .own = value_new(&arena, VALUE_MAP)};
    struct words words = {0};
    read_command_line(&request, &words, argc, argv);
    connect_client(&client, &request.line, words.wait_s);
    client.tenant = words.tenant;
    client.user = words.user;
    /* Skill changes are journalled, so a new name each time would litter the store. */
    if (!words.conversation)
        words.conversation =
            arena_printf(&arena, "cli-%.120s", words.tenant ? words.tenant : "default");
    request.job = client_new_job(&client, &arena, verb->op, words.conversation);
    fill_job(&request, words.given);
    struct fault fault;
    if (execute(&request, &fault) == 0)
        return EXIT_SUCCESS;
    terminal_say("%s", fault.message);
    return EXIT_FAILURE;
}
