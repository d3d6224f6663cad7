/*
 * The operations of the wire and their fields, as data. schemas/operations/ describes them, and
 * worker/operations carries them out.
 */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

enum field_type {
    FIELD_BOOL,
    FIELD_COUNT,    /* a whole number from 0 */
    FIELD_POSITIVE, /* a whole number from 1 */
    FIELD_TEXT,     /* UTF-8 */
    FIELD_WORD,     /* UTF-8 without NUL */
    FIELD_NAME,     /* in the alphabet of ids */
    FIELD_BYTES,
    FIELD_PATH,
    FIELD_RECORD,
};

/* A list of fields ends with a NULL name. */
struct field {
    const char *name;
    enum field_type type;
    bool required;
    bool repeated;               /* a list of the type */
    bool by_name;                /* a map from names of the sender's choice to the type */
    const struct field *members; /* of a record */
};

enum lane { LANE_WORKER, LANE_CLERK, LANE_COUNT };

struct operation {
    const char *name;
    const struct field *fields;
    enum lane lane;
    bool journalled;
    bool out_of_turn;
    /* Rules that span several fields; may be NULL. */
    int (*check)(const struct value *fields, struct fault *fault);
};

/* Ends with a NULL name. */
extern const struct operation operations[];
const struct operation *operations_find(const char *name);
