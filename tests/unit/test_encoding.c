#include "tests/unit/unit.h"

#include "common/encoding.h"
#include "common/text.h"

static const struct encoding *assert_reads_as(const char *data, size_t size, const char *name,
                                              const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer again = {0};
    const struct encoding *encoding = encoding_decode(&text, data, size);
    assert_string_equal(encoding ? encoding->name : "not text", name);
    assert_string_equal(buffer_text(&text), expected);
    assert_null(encoding_encode(&again, encoding, buffer_text(&text), text.size));
    assert_bytes(&again, data, size);
    return encoding;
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
    assert_null(encoding_decode(&text, BYTES("x\0y\0")));
    assert_null(encoding_decode(&text, BYTES("\x89PNG\1\2\3")));
    assert_null(encoding_decode(&text, BYTES("\xff\xfe\0\0x\0\0\0")));
    assert_bytes(&text, BYTES("kept"));
}

static void a_character_that_the_encoding_lacks_is_pointed_out(void **state)
{
    AUTO_BUFFER struct buffer out = {0};
    const struct encoding *windows = assert_reads_as(BYTES("\xe9"), "WINDOWS-1252", "é");
    const char *text = "é東x";
    assert_ptr_equal(encoding_encode(&out, windows, text, strlen(text)), text + 2);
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
        const struct encoding *encoding = encoding_decode(&text, buffer_text(&data), data.size);
        if (!encoding)
            continue;
        read++;
        assert_true(text_is_valid(buffer_text(&text), text.size));
        assert_reads_as(buffer_text(&data), data.size, encoding->name, buffer_text(&text));
    }
    assert_in_range(read, ROUNDS / 2, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_encoding_is_recognised),
        cmocka_unit_test(unassigned_windows_bytes_pass_through),
        cmocka_unit_test(binary_data_is_not_text_and_adds_nothing),
        cmocka_unit_test(a_character_that_the_encoding_lacks_is_pointed_out),
        cmocka_unit_test(a_long_file_is_converted_whole),
        cmocka_unit_test(whatever_is_read_as_text_is_written_back_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
