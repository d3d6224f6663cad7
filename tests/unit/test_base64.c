/* Base64 in both alphabets. */
#include "common/base/base64.h"

#include "tests/unit/unit.h"

static void known_texts_are_read_and_written(void **state)
{
    static const char *const rows[][3] = {
        {"", "", ""},
        {"f", "Zg==", "Zg"},
        {"fo", "Zm8=", "Zm8"},
        {"foo", "Zm9v", "Zm9v"},
        {"\xfb\xff\xbf\xff", "+/+//w==", "-_-__w"},
    };
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        for (int alphabet = BASE64_STANDARD; alphabet <= BASE64_URL_SAFE; alphabet++) {
            const char *bytes = rows[i][0], *text = rows[i][1 + alphabet];
            size_t size = 99;
            assert_string_equal(base64_encode(&arena, bytes, strlen(bytes), alphabet), text);
            assert_string_equal(base64_decode(&arena, text, strlen(text), alphabet, &size), bytes);
            assert_int_equal(size, strlen(bytes));
        }
    }
}

static void other_spellings_are_refused(void **state)
{
    static const char *const both[] = {"Z", "====", "Zh==", "Zh", "Zg==Zg==", " Zm9v", "Zm9v\n"};
    AUTO_ARENA struct arena arena = {0};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        assert_null(base64_decode(&arena, both[i], strlen(both[i]), BASE64_STANDARD, &size));
        assert_null(base64_decode(&arena, both[i], strlen(both[i]), BASE64_URL_SAFE, &size));
    }
    assert_null(base64_decode(&arena, BYTES("Zg"), BASE64_STANDARD, &size));
    assert_null(base64_decode(&arena, BYTES("-_-_"), BASE64_STANDARD, &size));
    assert_null(base64_decode(&arena, BYTES("Zg=="), BASE64_URL_SAFE, &size));
    assert_null(base64_decode(&arena, BYTES("+/+/"), BASE64_URL_SAFE, &size));
    assert_null(base64_decode(&arena, BYTES("Zg\0\0"), BASE64_URL_SAFE, &size));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_texts_are_read_and_written),
        cmocka_unit_test(other_spellings_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
