#include "tests/unit/unit.h"

#include "common/base/text.h"

static const char *const pieces[] = {"a",    "\n",   "\x1b", "é",    "東",       "😀",
                                     "\x80", "\xc3", "\xe2", "\xff", "\xf0\x9f", "\xed\xa0\x80"};

static void assert_escapes_to(const char *data, size_t size, const char *keep, const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};
    text_escape(&out, data, size, keep);
    assert_string_equal(buffer_text(&out), expected);
}

static void only_well_formed_utf8_is_valid(void **state)
{
    static const char *const bad[] = {"\x80",         "\xc3",         "\xc0\xaf",        "\xe2\x82",
                                      "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(text_is_valid(bad[i], strlen(bad[i])));
    assert_true(text_is_valid(BYTES("")));
    assert_true(text_is_valid(BYTES("a\0é東😀\xef\xbf\xbf\xf4\x8f\xbf\xbf")));
}

static void repair_replaces_each_stray_byte(void **state)
{
    AUTO_BUFFER struct buffer out = {0};
    text_repair(&out, BYTES("Gr\xf6\xdf\0é\xe2\x82"));
    assert_bytes(&out, BYTES("Gr\uFFFD\uFFFD\0é\uFFFD\uFFFD"));
}

static void repair_gives_valid_text_wherever_the_input_is_split(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        AUTO_BUFFER struct buffer whole = {0};
        AUTO_BUFFER struct buffer joined = {0};
        const char *data = random_text(&arena, pieces, COUNT_OF(pieces), 8);
        size_t size = strlen(data), split = random_below(size + 1);
        text_repair(&whole, data, size);
        assert_true(text_is_valid(whole.data, whole.size));
        assert_int_equal(same(buffer_text(&whole), data), text_is_valid(data, size));
        split -= text_unfinished(data, split);
        text_repair(&joined, data, split);
        text_repair(&joined, data + split, size - split);
        assert_bytes(&joined, buffer_text(&whole), whole.size);
    }
}

static void only_the_start_of_a_character_is_unfinished(void **state)
{
    assert_int_equal(text_unfinished(BYTES("a\xf0\x9f\x98")), 3);
    assert_int_equal(text_unfinished(BYTES("a😀")), 0);
    assert_int_equal(text_unfinished(BYTES("a\xff")), 0);
    assert_int_equal(text_unfinished(BYTES("\x80\x80")), 0);
}

static void characters_are_code_points(void **state)
{
    static const size_t ends[] = {0, 1, 3, 6, 10, 10};
    assert_int_equal(text_count(BYTES("aé東😀")), 4);
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        assert_int_equal(text_prefix(BYTES("aé東😀"), i), ends[i]);
}

static void nfc_composes_but_keeps_compatibility_forms(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    assert_string_equal(text_nfc(&arena, "e\xcc\x81 ﬁ²"), "\xc3\xa9 ﬁ²");
}

static void escaping_leaves_nothing_that_a_terminal_obeys(void **state)
{
    assert_escapes_to(BYTES("é\x1b[2J\n\t\x7f\xff"), "", "é\\x1b[2J\\n\\x09\\x7f\\xff");
    assert_escapes_to(BYTES("\n\t\r\0"), "\n\t", "\n\t\\x0d\\x00");
    assert_escapes_to(BYTES("\xc2\x9b\xe2\x80\xa8"), "", "\\u009b\\u2028");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_well_formed_utf8_is_valid),
        cmocka_unit_test(repair_replaces_each_stray_byte),
        cmocka_unit_test(repair_gives_valid_text_wherever_the_input_is_split),
        cmocka_unit_test(only_the_start_of_a_character_is_unfinished),
        cmocka_unit_test(characters_are_code_points),
        cmocka_unit_test(nfc_composes_but_keeps_compatibility_forms),
        cmocka_unit_test(escaping_leaves_nothing_that_a_terminal_obeys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
