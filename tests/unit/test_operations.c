/* Holds the table of operations and schemas/job.schema.json to each other, field by field. */
#include "tests/unit/unit.h"

#include "common/protocol/operations.h"

static const char *const references[] = {
    [FIELD_BOOL] = "#/$defs/flag",         [FIELD_COUNT] = "#/$defs/count",
    [FIELD_POSITIVE] = "#/$defs/positive", [FIELD_TEXT] = "#/$defs/text",
    [FIELD_WORD] = "#/$defs/word",         [FIELD_NAME] = "#/$defs/name",
    [FIELD_BYTES] = "#/$defs/bytes",       [FIELD_PATH] = "#/$defs/path",
};

static bool is_required(const struct value *record, const char *name)
{
    const struct value *required = value_get(record, "required");
    for (size_t i = 0; i < value_count(required); i++)
        if (same(value_str(value_at(required, i)), name))
            return true;
    return false;
}

static void compare_record(const char *op, const struct field *fields, const struct value *record)
{
    const struct value *properties = value_get(record, "properties");
    size_t count = value_get(properties, "op") != NULL;
    for (const struct field *field = fields; field->name; field++, count++) {
        const struct value *schema = value_get(properties, field->name);
        if (field->repeated)
            schema = value_get(schema, "items");
        if (field->by_name)
            schema = value_get(schema, "additionalProperties");
        if (field->required != is_required(record, field->name))
            fail_msg("%s: code and schema differ on whether %s is required", op, field->name);
        if (field->type == FIELD_RECORD)
            compare_record(op, field->members, schema);
        else if (!same(value_get_str(schema, "$ref"), references[field->type]))
            fail_msg("%s: the schema must give %s as %s", op, field->name, references[field->type]);
    }
    if (count != value_count(properties))
        fail_msg("%s: the schema has a field that the code lacks", op);
}

static void the_schema_has_exactly_the_codes_operations_and_fields(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const struct value *schema = parse_json(&arena, read_text(&arena, "schemas/job.schema.json"));
    size_t count = 0;
    for (const struct operation *op = operations; op->name; op++, count++) {
        const struct value *definition = value_get(value_get(schema, "$defs"), op->name);
        const struct value *selector = value_get(value_get(definition, "properties"), "op");
        if (!same(value_get_str(selector, "const"), op->name))
            fail_msg("the schema does not define %s", op->name);
        compare_record(op->name, op->fields, definition);
        assert_ptr_equal(operations_find(op->name), op);
    }
    assert_int_equal(value_count(value_get(schema, "oneOf")), count);
}

static void add_names(struct buffer *out, const struct field *fields)
{
    for (; fields && fields->name; fields++) {
        buffer_printf(out, " %s", fields->name);
        add_names(out, fields->members);
    }
}

/* Journals hold fingerprints, which depend on this order. A new field goes last. */
static void released_fields_keep_their_order(void **state)
{
    static const char *const released[][2] = {
        {"run", " language code path args stdin stream inputs limits timeout_ms memory_mb"
                " output_chars output_files revision commit return_files"},
        {"upload", " files path data"},
        {"write", " path text"},
        {"edit", " path old new all encoding"},
        {"delete", " path purge"},
        {"skill_create", " name description text paths"},
    };
    for (size_t i = 0; i < COUNT_OF(released); i++) {
        AUTO_BUFFER struct buffer names = {0};
        add_names(&names, operations_find(released[i][0])->fields);
        if (strncmp(buffer_text(&names), released[i][1], strlen(released[i][1])) != 0)
            fail_msg("%s has the fields%s", released[i][0], buffer_text(&names));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_schema_has_exactly_the_codes_operations_and_fields),
        cmocka_unit_test(released_fields_keep_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
