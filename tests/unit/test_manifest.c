#include "common/protocol/wire.h"
#include "tests/unit/unit.h"
#include "worker/store/manifest_format.h"

#define COMPOSED "M\xc3\xa4rz"
#define DECOMPOSED "Ma\xcc\x88rz"

static void put(struct manifest *manifest, const char *path, int64_t size)
{
    manifest_put(
        manifest,
        &(struct file){
            .path = path, .size = size, .sha256 = "hash", .mime = "text/plain", .blob = "1.blob"});
}

static void entries_are_sorted_and_counted_with_their_folders(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    put(&manifest, "b/c/d", 5);
    put(&manifest, "a", 1);
    put(&manifest, "a", 2);
    const char *expected[] = {"a", "b", "b/c", "b/c/d"};
    assert_int_equal(manifest.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(manifest.files[i]->path, expected[i]);
    assert_int_equal(manifest.file_count, 2);
    assert_int_equal(manifest.file_bytes, 7);
    struct fault fault;
    assert_int_equal(manifest_check_place(&manifest, "a/x", false, &fault), -1);
    assert_string_equal(fault.code, "invalid_path");
}

static void a_folder_spans_its_children_and_not_its_neighbours(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    const char *paths[] = {"d.txt", "d/a", "d/b/c", "d0", "d-"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        put(&manifest, paths[i], 1);
    size_t first;
    assert_int_equal(manifest_span(&manifest, "d", &first), 3);
    assert_string_equal(manifest.files[first]->path, "d/a");
    assert_int_equal(manifest_span(&manifest, "d0", &first), 1);
    assert_string_equal(manifest.files[first]->path, "d0");
    assert_int_equal(manifest_span(&manifest, "absent", &first), 0);
}

static void a_name_is_found_in_the_spelling_that_is_stored(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    assert_string_equal(manifest_spell(&manifest, DECOMPOSED), COMPOSED);
    put(&manifest, DECOMPOSED "/a", 1);
    assert_string_equal(manifest_spell(&manifest, COMPOSED "/a"), DECOMPOSED "/a");
    assert_string_equal(manifest_spell(&manifest, COMPOSED "/new"), DECOMPOSED "/new");
    struct manifest copy;
    manifest_copy(&copy, &manifest);
    manifest_remove(&manifest, DECOMPOSED "/a");
    manifest_remove(&manifest, DECOMPOSED);
    assert_string_equal(manifest_spell(&manifest, DECOMPOSED "/a"), COMPOSED "/a");
    assert_string_equal(manifest_spell(&copy, COMPOSED "/a"), DECOMPOSED "/a");
}

static const char stored[] =
    "{\"files\": [{\"path\": \"d\"}, {\"path\": \"d/a\", \"blob\": \"2.b\", \"size\": 70000, "
    "\"sha256\": \"h\", \"mime\": \"m\", \"revision\": 2, \"modified_ns\": -5000000000, "
    "\"executable\": true, \"uploaded\": false}], "
    "\"released\": [{\"blob\": \"1.b\", \"size\": 3, \"sha256\": \"g\"}]}";

static int read_json(struct manifest *manifest, struct arena *arena, const char *json)
{
    AUTO_BUFFER struct buffer bytes = {0};
    wire_encode(&bytes, parse_json(arena, json));
    manifest_init(manifest, arena);
    return manifest_format_read(manifest, bytes.data, bytes.size);
}

static void format_1_is_read_and_written_byte_for_byte(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer expected = {0};
    AUTO_BUFFER struct buffer written = {0};
    struct manifest manifest;
    assert_int_equal(read_json(&manifest, &arena, stored), 0);
    assert_true(manifest.files[0]->folder);
    assert_int_equal(manifest.files[1]->modified_ns, -5000000000);
    assert_int_equal(manifest.file_bytes, 70000);
    assert_int_equal(manifest_released_bytes(&manifest), 3);
    wire_encode(&expected, parse_json(&arena, stored));
    manifest_format_write(&written, &manifest);
    assert_bytes(&written, expected.data, expected.size);
    for (size_t size = 0; size < written.size; size++) {
        manifest_init(&manifest, &arena);
        assert_int_equal(manifest_format_read(&manifest, written.data, size), -1);
    }
}

static void damage_is_refused_and_unknown_keys_are_not(void **state)
{
    static const char *const damaged[] = {
        "[]",
        "{\"files\": []}",
        "{\"files\": [{\"path\": \"../a\"}], \"released\": []}",
        "{\"files\": [{\"path\": \"b\"}, {\"path\": \"a\"}], \"released\": []}",
        "{\"files\": [{\"path\": \"a\", \"blob\": \"x\"}], \"released\": []}",
        "{\"files\": [], \"released\": [{\"blob\": \"../x\", \"size\": 1, \"sha256\": \"h\"}]}",
        "{\"files\": [], \"released\": [{\"blob\": \"x\", \"size\": -1, \"sha256\": \"h\"}]}",
    };
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    for (size_t i = 0; i < COUNT_OF(damaged); i++)
        assert_int_equal(read_json(&manifest, &arena, damaged[i]), -1);
    assert_int_equal(read_json(&manifest, &arena,
                               "{\"later\": {\"a\": [1]}, \"released\": [], "
                               "\"files\": [{\"later\": [[2]], \"path\": \"a\"}]}"),
                     0);
    assert_int_equal(manifest.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_sorted_and_counted_with_their_folders),
        cmocka_unit_test(a_folder_spans_its_children_and_not_its_neighbours),
        cmocka_unit_test(a_name_is_found_in_the_spelling_that_is_stored),
        cmocka_unit_test(format_1_is_read_and_written_byte_for_byte),
        cmocka_unit_test(damage_is_refused_and_unknown_keys_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
