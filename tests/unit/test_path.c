#include "tests/unit/unit.h"

#include "common/protocol/path.h"

static void assert_cleans_to(const char *path, const char *expected)
{
    AUTO_ARENA struct arena arena = {0};
    struct fault fault;
    const char *clean = path_clean(&arena, path, strlen(path), &fault);
    assert_string_equal(clean ? clean : fault.message, expected);
}

static void assert_refused(const char *path, size_t size, const char *cause)
{
    AUTO_ARENA struct arena arena = {0};
    struct fault fault;
    assert_null(path_clean(&arena, path, size, &fault));
    assert_string_equal(fault.code, "invalid_path");
    assert_contains(fault.message, cause);
}

/* `size` letters, of which every `period`th is a slash. */
static char *long_path(struct arena *arena, size_t size, size_t period)
{
    char *path = arena_alloc(arena, size + 1);
    for (size_t i = 0; i < size; i++)
        path[i] = (i + 1) % period ? 'x' : '/';
    return path;
}

static void paths_are_resolved(void **state)
{
    assert_cleans_to("/sandbox/in/a.csv", "in/a.csv");
    assert_cleans_to("./in//old/../a.csv/", "in/a.csv");
    assert_cleans_to("in/../a", "a");
    assert_cleans_to("sandbox/a", "sandbox/a");
    assert_cleans_to(".../..a/back\\slash 東", ".../..a/back\\slash 東");
    assert_cleans_to("e\xcc\x81", "e\xcc\x81");
}

static void a_refusal_names_its_cause(void **state)
{
    assert_refused(BYTES(""), "workspace itself");
    assert_refused(BYTES("/sandbox/"), "workspace itself");
    assert_refused(BYTES("a/.."), "workspace itself");
    assert_refused(BYTES("/sandboxed/a"), "outside");
    assert_refused(BYTES("a/../../sandbox/a"), "leads out");
    assert_refused(BYTES("a\0.png"), "\"a\\x00.png\" contains a control character");
    assert_refused(BYTES("caf\xe9"), "not valid UTF-8");
}

static void limits_are_exact(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const struct {
        size_t most, step, period;
        const char *cause;
    } limits[] = {
        {PATH_MAX_PART, 1, 1000, "255 bytes"},
        {PATH_MAX_BYTES, 1, 100, "1024 bytes"},
        {PATH_MAX_DEPTH * 2 - 1, 2, 2, "deep"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *fits = long_path(&arena, limits[i].most, limits[i].period);
        size_t over = limits[i].most + limits[i].step;
        assert_cleans_to(fits, fits);
        assert_refused(long_path(&arena, over, limits[i].period), over, limits[i].cause);
    }
}

static void a_name_must_also_fit_once_normalised(void **state)
{
    AUTO_BUFFER struct buffer name = {0};
    for (int i = 0; i < 80; i++)
        buffer_add_text(&name, "\xe0\xa5\x98"); /* U+0958 is two characters in NFC */
    assert_refused(name.data, name.size, "NFC");
}

static void whatever_is_accepted_is_clean_and_stays_so(void **state)
{
    static const char *const pieces[] = {"/", "/", ".", "..", "../", "a", "b/", "é", "/sandbox"};
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_ARENA struct arena arena = {0};
        struct fault fault;
        const char *path = random_text(&arena, pieces, COUNT_OF(pieces), 8);
        const char *clean = path_clean(&arena, path, strlen(path), &fault);
        assert_int_equal(path_is_clean(path), same(clean, path));
        if (!clean)
            continue;
        accepted++;
        const char *fenced = arena_printf(&arena, "/%s/", clean);
        assert_false(strstr(fenced, "//") || strstr(fenced, "/./") || strstr(fenced, "/../"));
        assert_cleans_to(clean, clean);
    }
    assert_in_range(accepted, ROUNDS / 10, ROUNDS - 1);
}

static void paths_are_taken_apart(void **state)
{
    assert_true(path_within("a/b", "a") && path_within("a", "a"));
    assert_false(path_within("ab", "a") || path_within("a", "a/b"));
    assert_string_equal(path_name("a/b/c.txt"), "c.txt");
    assert_string_equal(path_extension("a.tar.gz"), "gz");
    assert_string_equal(path_extension("a.d/file"), "");
    assert_string_equal(path_extension("a/.profile"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_resolved),
        cmocka_unit_test(a_refusal_names_its_cause),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(a_name_must_also_fit_once_normalised),
        cmocka_unit_test(whatever_is_accepted_is_clean_and_stays_so),
        cmocka_unit_test(paths_are_taken_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
