/* A verb that sends one operation of the wire, described as data. catalogue.c has the rows. */
#pragma once

#include "common/client/client.h"
#include "common/config/options.h"

/* The operation's field of this name decides how the text is read. */
struct parameter {
    const char *name;
    const char *argument; /* its name in the help; NULL for a flag */
    const char *help;     /* NULL for an operand; a list takes all the remaining ones */
    bool own;             /* not a field: its text or flag goes to the request's `own` */
    bool repeated;        /* for an own operand, of which there must be at least one */
    bool or_stdin;        /* read from stdin if it is not given */
};

struct cli_request {
    const struct request_verb *verb;
    struct arena *arena;
    struct command_line line;
    struct client *client;
    struct value *job, *own;
    bool json;
};

struct request_verb {
    const char *op;
    const char *summary;
    const struct parameter *parameters; /* ends with a NULL name; may be NULL */
    /* Appends a successful result for people to read; may be NULL. */
    void (*show)(struct buffer *out, const struct value *result);
    /* Optional steps before the job is sent, and after it has succeeded. */
    int (*prepare)(struct cli_request *request, struct fault *fault);
    int (*finish)(struct cli_request *request, struct value *result, struct fault *fault);
    /* Optional, in place of sending the job as it is. Returns as exchange_call does. */
    struct value *(*send)(struct cli_request *request, struct fault *fault);
    /* For a result that comes in pages: the key of an item that `after` takes. */
    const char *cursor;
    bool needs_no_conversation;
};

/* Ends with a NULL op. */
extern const struct request_verb request_verbs[];

/* Takes `skill-list` for `skill_list`. Returns NULL if there is no such verb. */
const struct request_verb *request_find(const char *word);
int request_main(const struct request_verb *verb, int argc, char **argv);
