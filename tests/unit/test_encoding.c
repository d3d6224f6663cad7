#include "tests/unit/unit.h"

#include "common/base/encoding.h"
#include "common/base/text.h"
#include "worker/operations/edit/replacement.h"

static void assert_reads_as(const char *data, size_t size, const char *name, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_REWRITE struct rewrite again = {0};
    struct encoded file = {data, size};
    assert_int_equal(encoding_read(&file, NULL, &text), ENCODING_TEXT);
    assert_string_equal(file.encoding, name);
    assert_int_equal(file.assumed, same(name, "WINDOWS-1252"));
    assert_string_equal(buffer_text(&text), expected);
    assert_int_equal(rewrite_begin(&again, &file, span_of(&text)), 0);
    assert_true(rewrite_finish(&again, span_of(&text)));
    assert_bytes(&again.bytes, data, size);
}

static void each_encoding_is_recognised(void **state)
{
    assert_reads_as(BYTES(""), "UTF-8", "");
    assert_reads_as(BYTES("ß€\r\n"), "UTF-8", "ß€\r\n");
    assert_reads_as(BYTES("\xef\xbb\xbfß"), "UTF-8", "ß");
    assert_reads_as(BYTES("\xff\xfe"), "UTF-16LE", "");
    assert_reads_as(BYTES("\xff\xfex\0\x3d\xd8\0\xde"), "UTF-16LE", "x😀");
    assert_reads_as(BYTES("\xfe\xff\0x\x20\xac"), "UTF-16BE", "x€");
    assert_reads_as(BYTES("\xdf\x80"), "UTF-8", "\xdf\x80");
    assert_reads_as(BYTES("Ma\xdf \x80"), "WINDOWS-1252", "Maß €");
}

static void unassigned_windows_bytes_pass_through(void **state)
{
    assert_reads_as(BYTES("\x81 \x9d"), "WINDOWS-1252", "\xc2\x81 \xc2\x9d");
}

static void binary_data_is_not_text_and_adds_nothing(void **state)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, "kept");
    assert_false(encoding_decode(&text, BYTES("x\0y\0")));
    assert_false(encoding_decode(&text, BYTES("\x89PNG\1\2\3")));
    assert_false(encoding_decode(&text, BYTES("\xff\xfe\0\0x\0\0\0")));
    assert_bytes(&text, BYTES("kept"));
}

static void a_marked_file_may_be_cut_but_not_where_it_must_be_whole(void **state)
{
    AUTO_BUFFER struct buffer text = {0};
    assert_reads_as(BYTES("\xef\xbb\xbfß\xe2\x82"), "UTF-8", "ß");
    assert_reads_as(BYTES("\xff\xfex\0\x3d\xd8"), "UTF-16LE", "x");
    assert_false(encoding_decode(&text, BYTES("\xef\xbb\xbfß\xe2\x82")));
}

/* Each of these spells a character in a way that iconv reads, but never writes. */
static void an_edit_keeps_every_other_byte(void **state)
{
    static const struct {
        const char *encoding, *pieces[4];
    } cases[] = {
        {"CP932", {"\xee\xe0", "\xfb\xfc", "\x87\x90", "\x83\x58"}},
        {"BIG5", {"\xa2\xcc", "\xa4\x51", "\xa2\xce", "\xb3\x58"}},
    };
    for (int round = 0; round < 300; round++) {
        size_t which = random_below(COUNT_OF(cases));
        AUTO_BUFFER struct buffer before = {0};
        AUTO_BUFFER struct buffer after = {0};
        for (size_t count = 1 + random_below(4); count; count--) {
            buffer_add_text(&before, "X");
            buffer_add_text(&after, "yz");
            for (size_t left = random_below(random_below(2) ? 4 : 4000); left; left--) {
                const char *piece = cases[which].pieces[random_below(4)];
                buffer_add_text(&before, piece);
                buffer_add_text(&after, piece);
            }
        }
        AUTO_BUFFER struct buffer text = {0};
        AUTO_BUFFER struct buffer edited = {0};
        AUTO_REWRITE struct rewrite rewrite = {0};
        struct encoded file = {before.data, before.size};
        struct replacement edit = {"f", {"X", 1}, {"yz", 2}, true, 1, "limit", &rewrite};
        assert_int_equal(encoding_read(&file, cases[which].encoding, &text), ENCODING_TEXT);
        assert_int_equal(rewrite_begin(&rewrite, &file, span_of(&text)), 0);
        assert_int_equal(replacement_apply(&edit, span_of(&text), &edited, &(struct fault){0}), 0);
        assert_true(rewrite_finish(&rewrite, span_of(&edited)));
        assert_bytes(&rewrite.bytes, after.data, after.size);
    }
}

static void a_long_file_is_converted_whole(void **state)
{
    AUTO_BUFFER struct buffer data = {0};
    AUTO_BUFFER struct buffer expected = {0};
    for (int i = 0; i < 100000; i++) {
        buffer_add_text(&data, "\x80");
        buffer_add_text(&expected, "€");
    }
    assert_reads_as(data.data, data.size, "WINDOWS-1252", expected.data);
}

static void whatever_is_read_as_text_is_written_back_unchanged(void **state)
{
    static const char *const boms[] = {"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"};
    int read = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUFFER struct buffer data = {0};
        AUTO_BUFFER struct buffer text = {0};
        buffer_add_text(&data, boms[random_below(COUNT_OF(boms))]);
        for (size_t left = random_below(9); left; left--)
            buffer_add(&data, &(unsigned char){random_below(256)}, 1);
        struct encoded file = {buffer_text(&data), data.size};
        if (encoding_read(&file, NULL, &text) != ENCODING_TEXT)
            continue;
        read++;
        assert_true(text_is_valid(buffer_text(&text), text.size));
        assert_reads_as(buffer_text(&data), data.size, file.encoding, buffer_text(&text));
    }
    assert_in_range(read, ROUNDS / 2, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_encoding_is_recognised),
        cmocka_unit_test(unassigned_windows_bytes_pass_through),
        cmocka_unit_test(binary_data_is_not_text_and_adds_nothing),
        cmocka_unit_test(a_marked_file_may_be_cut_but_not_where_it_must_be_whole),
        cmocka_unit_test(an_edit_keeps_every_other_byte),
        cmocka_unit_test(a_long_file_is_converted_whole),
        cmocka_unit_test(whatever_is_read_as_text_is_written_back_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
