#include "tests/unit/unit.h"

#include <math.h>

#include "common/protocol/wire.h"

static struct value *random_bytes(struct arena *arena, bool text)
{
    static const size_t sizes[] = {0, 1, 5, 31, 32, 255, 256};
    size_t size = sizes[random_below(COUNT_OF(sizes))];
    char *data = arena_alloc(arena, size + 1);
    for (size_t i = 0; i < size; i++)
        data[i] = (char)random_below(256);
    return text ? value_new_strn(arena, data, size) : value_new_bin(arena, data, size);
}

static struct value *random_value(struct arena *arena, int depth)
{
    enum value_type type = random_below(depth ? VALUE_MAP + 1 : VALUE_LIST);
    if (type == VALUE_STR || type == VALUE_BIN)
        return random_bytes(arena, type == VALUE_STR);
    struct value *value = value_new(arena, type);
    if (type == VALUE_BOOL)
        value->flag = random_below(2);
    if (type == VALUE_INT)
        value->number = (INT64_MAX >> random_below(64)) ^ -(int64_t)random_below(2);
    if (type == VALUE_FLOAT)
        value->real = (double)random_below(1000) + 0.1;
    for (size_t left = random_below(20); left && type == VALUE_LIST; left--)
        value_push(value, random_value(arena, depth - 1));
    for (size_t left = random_below(20); left && type == VALUE_MAP; left--)
        value_add_pair(value, random_bytes(arena, true), random_value(arena, depth - 1));
    return value;
}

static void assert_equal_values(const struct value *a, const struct value *b)
{
    assert_non_null(a);
    assert_int_equal(a->type, b->type);
    assert_int_equal(a->size, b->size);
    assert_true(a->type != VALUE_BOOL || a->flag == b->flag);
    assert_true(a->type != VALUE_INT || a->number == b->number);
    assert_true(a->type != VALUE_FLOAT || a->real == b->real);
    if (a->type == VALUE_STR || a->type == VALUE_BIN)
        assert_memory_equal(a->bytes, b->bytes, a->size);
    for (size_t i = 0; i < value_count(a) * (a->type == VALUE_MAP ? 2 : 1); i++)
        assert_equal_values(a->items[i], b->items[i]);
}

static void assert_refused(const void *data, size_t size, size_t max_items, const char *cause)
{
    AUTO_ARENA struct arena arena = {0};
    struct fault fault;
    assert_null(wire_decode(&arena, data, size, max_items, &fault));
    assert_string_equal(fault.code, "invalid_job");
    assert_contains(fault.message, cause);
}

static void any_value_survives_and_no_part_of_it_decodes(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer bytes = {0};
        const struct value *value = random_value(&arena, 2);
        wire_encode(&bytes, value);
        assert_equal_values(wire_decode_own(&arena, bytes.data, bytes.size), value);
        assert_refused(bytes.data, random_below(bytes.size), bytes.size, "cut short");
        buffer_add(&bytes, BYTES("\xc0"));
        assert_refused(bytes.data, bytes.size, bytes.size, "1 stray");
    }
}

/* Each format, with its lengths set to zero, is followed by a field that must still be found. */
static void every_format_is_measured_as_msgpack_c_measures_it(void **state)
{
    for (unsigned first = 0xc0; first < 0xe0; first++) {
        AUTO_ARENA struct arena arena = {0};
        int fits = 0;
        for (size_t padding = 0; padding <= 17; padding++) {
            unsigned char message[32] = {0x82, 0xa1, 'a', first};
            memcpy(message + 4 + padding, (unsigned char[]){0xa1, 'k', 0xa1, 'v'}, 4);
            if (!same(value_get_str(wire_decode_own(&arena, message, padding + 8), "k"), "v"))
                continue;
            assert_string_equal(value_get_str(wire_salvage(&arena, message, padding + 8), "k"),
                                "v");
            fits++;
        }
        assert_int_equal(fits, first != 0xc1);
    }
}

static void depth_is_bounded(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    unsigned char nested[WIRE_MAX_DEPTH + 2] = {0};
    memset(nested, 0x91, WIRE_MAX_DEPTH + 1);
    assert_non_null(wire_decode_own(&arena, nested + 1, sizeof nested - 1));
    assert_refused(nested, sizeof nested, WIRE_JOB_ITEMS, "nested deeper");
}

static void the_count_of_values_is_bounded(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct fault fault;
    assert_int_equal(value_count(wire_decode(&arena, BYTES("\x93\1\2\3"), 4, &fault)), 3);
    assert_refused(BYTES("\x93\1\2\3"), 3, "more than 3 values");
}

static void a_declared_size_is_not_believed(void **state)
{
    static const unsigned char firsts[] = {0xc6, 0xc9, 0xdb, 0xdd, 0xdf};
    for (size_t i = 0; i < sizeof firsts; i++)
        assert_refused((unsigned char[]){firsts[i], 255, 255, 255, 255}, 5, 100, "cut short");
    assert_refused(NULL, 0, 100, "cut short");
}

static void foreign_forms_are_mapped(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    assert_int_equal(value_get_int(wire_decode_own(&arena, BYTES("\x81\xc4\1k\7")), "k", 0), 7);
    assert_true(isnan(wire_decode_own(&arena, BYTES("\xd4\1\1"))->real));
    assert_true(wire_decode_own(&arena, BYTES("\xca\x3f\xc0\0\0"))->real == 1.5);
    assert_int_equal(wire_decode_own(&arena, BYTES("\xcf\xff\0\0\0\0\0\0\0"))->number, INT64_MAX);
}

static void salvage_reads_top_level_text_up_to_the_damage(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const struct value *map =
        wire_salvage(&arena, BYTES("\x84\xa1n\x91\x81\xa1k\xa1x\xa1k\xa1y\xa1q\xc1\xa1z\xa1z"));
    assert_int_equal(value_count(map), 1);
    assert_string_equal(value_get_str(map, "k"), "y");
    assert_int_equal(value_count(wire_salvage(&arena, BYTES("\x92\xa1k\xa1y"))), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_survives_and_no_part_of_it_decodes),
        cmocka_unit_test(every_format_is_measured_as_msgpack_c_measures_it),
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(the_count_of_values_is_bounded),
        cmocka_unit_test(a_declared_size_is_not_believed),
        cmocka_unit_test(foreign_forms_are_mapped),
        cmocka_unit_test(salvage_reads_top_level_text_up_to_the_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
