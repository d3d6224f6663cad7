#include "tests/unit/unit.h"

#include "common/config/settings_file.h"
#include "image_path.h"

/* What settings keep of their tenants. */
static struct arena tenants;

static int load(struct settings *settings, const char *data, size_t size, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    settings_init(settings, &tenants);
    if (settings_file_load(settings, scratch_file(&arena, &fd, data, size), fault) < 0)
        return -1;
    return settings_finish(settings, fault);
}

static struct settings loaded(const char *data, size_t size)
{
    struct settings settings;
    struct fault fault;
    if (load(&settings, data, size, &fault) < 0)
        fail_msg("%s: %s", data, fault.message);
    return settings;
}

static void assert_file_refused(const char *text, const char *cause)
{
    struct settings settings;
    struct fault fault;
    assert_int_equal(load(&settings, text, strlen(text), &fault), -1);
    assert_contains(fault.message, cause);
    assert_null(strstr(fault.message, "secret"));
}

static void values_are_assigned_by_type(void **state)
{
    struct settings settings;
    struct fault fault;
    settings_init(&settings, &tenants);
    assert_int_equal(settings_assign(&settings, "limits.memory_mb=64", &fault), 0);
    assert_int_equal(settings_assign(&settings, "explain_actions=Off", &fault), 0);
    assert_int_equal(settings_assign(&settings, "image=/a=b", &fault), 0);
    assert_int_equal(settings.limits.memory_mb, 64);
    assert_false(settings.explain_actions);
    assert_string_equal(settings.image, "/a=b");
}

static void a_bad_assignment_is_explained_and_changes_nothing(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *const cases[][2] = {
        {"lease_ms", "key=value"},
        {"colour=red", "unknown setting \"colour\""},
        {"timeout_ms=5", "did you mean limits.timeout_ms?"},
        {"lease_ms=", "whole number"},
        {"lease_ms=5s", "from 100 to 3600000, not \"5s\""},
        {"limits.file_mb=1.000", "whole number"},
        {"limits.file_mb=99999999999999999999", "whole number"},
        {"log_jobs=maybe", "true or false"},
        {"prefix=a b", "prefix must be"},
        {"timezone=../UTC", "Europe/Vienna"},
        {"redis.appendfsync=no", "always or everysec"},
        {arena_printf(&arena, "image=%01024d", 0), "longer than 1023"},
    };
    struct settings settings, before;
    settings_init(&settings, &tenants);
    settings_init(&before, &tenants);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fault fault;
        assert_int_equal(settings_assign(&settings, cases[i][0], &fault), -1);
        assert_contains(fault.message, cases[i][1]);
        assert_memory_equal(&settings, &before, sizeof settings);
    }
}

static void a_file_may_be_typed_in_many_ways(void **state)
{
    static const char *const files[] = {
        "limits.file_mb=77",
        "[limits]\nfile_mb = 77\n",
        "\xef\xbb\xbf[limits]\r\n\r\nfile_mb: 77\r\n",
        "# Gr\366\337e\r[limits]\rfile_mb = 77 ; MB\r",
        "[limits] # of a run\n  skills = 3\n\tfile_mb = \"77\"  # MB\n",
        "\u00a0[ limits ]\nfile_mb\u00a0=\u00a077\u00a0\n",
        "limits.file_mb = 5\nlimits.file_mb = '77'\n",
        "[limits]\n\u00a0\n\u00a0; note = 5\n\u00a0\u00a0file_mb=\u00a0'77'\u00a0\t; MB",
        "[redis]\n[]\nlimits.file_mb=77\n[uploads] anything",
        "[limits]\240\nfile_mb\240=\24077\r\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_int_equal(loaded(files[i], strlen(files[i])).limits.file_mb, 77);
    assert_int_equal(loaded(BYTES("\xff\xfe"
                                  "c\0l\0e\0r\0k\0s\0=\0"
                                  "7\0"))
                         .clerks,
                     7);
    assert_int_equal(loaded(BYTES("\xfe\xff\0c\0l\0e\0r\0k\0s\0=\0\x37\0\r\0\n")).clerks, 7);
    assert_int_equal(loaded(BYTES("")).clerks, 2);
}

static void a_comment_starts_only_after_a_blank_and_outside_quotes(void **state)
{
    static const char *const cases[][2] = {
        {"image = /a#b;c # note", "/a#b;c"},
        {"image = \"/a #b ;c\" # \"note\"", "/a #b ;c"},
        {"image = /it's # it's", "/it's"},
        {"image = # note", ""},
        {"image =\t; note", ""},
        {"image=#a", "#a"},
        {"image: ';a'\t;'note'", ";a"},
        {"image = ' a '", " a "},
        {"image = ''", ""},
        {"image = 'it's' # note", "it's"},
        {"image = /a\u00a0#b\u00a0", "/a\u00a0#b"},
        {"image = /gr\366\337e", "/gr\u00f6\u00dfe"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings = loaded(cases[i][0], strlen(cases[i][0]));
        assert_string_equal(settings.image, cases[i][1]);
    }
}

static void a_file_holds_values_as_long_as_a_command_line_does(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *line = arena_printf(&arena, "redis.url = %01023d", 0);
    struct settings settings = loaded(line, strlen(line));
    assert_int_equal(strlen(settings.redis_url), 1023);
}

static void a_line_of_any_length_stays_one_line(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text =
        arena_printf(&arena, "#%0500000d\n%5000sclerks = 7 #%5000s\n", 0, "", "clerks=9");
    assert_int_equal(loaded(text, strlen(text)).clerks, 7);
    assert_file_refused(arena_printf(&arena, "%s\nclerks = 0", text), ":4: clerks must be");
    assert_file_refused(arena_printf(&arena, "\nredis.url = secret%05000d", 0),
                        ":2: redis.url is longer than 1023 bytes");
}

static void a_mistake_in_a_file_is_reported_with_its_line(void **state)
{
    assert_file_refused("# one\r\n\r\nclerks = many\r\nlease_ms = 1\r\n", ":3: clerks must be");
    assert_file_refused("clerks = 1\nsecret\n", ":2: expected key = value");
    assert_file_refused("clerks = 1\r  secret\rclerks = 0\r", ":2: expected key = value");
    assert_file_refused("clerks = 0\nsecret\n", ":1: clerks must be");
    assert_file_refused("image = '/a' b\n", ":1: image lacks its closing quote");
    assert_file_refused("image = '/a # b\n", ":1: image lacks its closing quote");
    assert_file_refused("[limits\n", ":1: expected key = value");
    assert_file_refused("[limits]\nlease_ms = 500\n", "did you mean lease_ms?");
    assert_file_refused("redis.url = \"redis://:secret@h\n",
                        ":1: redis.url lacks its closing quote");
    assert_file_refused("redis.url redis://:secret@h\n", ":1: unknown setting");
    struct settings settings;
    struct fault fault;
    assert_int_equal(load(&settings, BYTES("a\0b"), &fault), -1);
    assert_contains(fault.message, "not text");
    assert_int_equal(settings_file_load(&settings, "tests/unit/absent", &fault), -1);
    assert_contains(fault.message, "tests/unit/absent: No such file");
}

static void a_tenant_may_have_any_name_in_any_form(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *const names[] = {
        "acme", "Acme.EU:7", "a:", "a.limits.b:c", "limits", arena_printf(&arena, "%0128d", 0)};
    static const char *const forms[][2] = {
        {"tenant.", ".limits.skills=7"},
        {"tenant.", ".limits.skills: 7 # a=b: c"},
        {"[redis]\ntenant.", ".limits.skills = '7' ; a: b"},
        {"[tenant.other.limits]\ntenant.", ".limits.skills:7"},
        {"[tenant.", ".limits]\nskills = 5\nskills: 7"},
        {"\xef\xbb\xbf[ tenant.", " ] # note\r\n  limits.skills = 7\r\n"},
        {"[tenant]\n", ".limits.skills : 7"},
    };
    for (size_t i = 0; i < COUNT_OF(names) * COUNT_OF(forms); i++) {
        const char *name = names[i / COUNT_OF(forms)], *const *form = forms[i % COUNT_OF(forms)];
        const char *text =
            arena_printf(&arena, "%s%s%s\n[limits]\nfile_mb = 3", form[0], name, form[1]);
        struct settings settings = loaded(text, strlen(text));
        assert_int_equal(settings.tenants.count, 1);
        assert_int_equal(settings_limits(&settings, name)->skills, 7);
        assert_int_equal(settings_limits(&settings, name)->file_mb, 3);
        assert_int_equal(settings_limits(&settings, "ACME")->skills, 100);
    }
}

static void a_slip_in_a_tenants_limit_is_refused(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *const cases[][2] = {
        {"tenant.a.limits.skills = 0", ":1: tenant.a.limits.skills must be a whole number"},
        {"tenant.a.limits.skills =", "whole number"},
        {"tenant.a.limits.tenant_running = 0", "from 1 to"},
        {"tenant.a.limits.skils = 1", "is written tenant.NAME.limits.KEY"},
        {"[tenant.a]\nskills = 1", "is written tenant.NAME.limits.skills"},
        {"[tenant a]\nskills = 1", "is written tenant.NAME.limits.skills"},
        {"[Tenants.a.limits]\nskills = 1", "is written tenant.NAME.limits.skills"},
        {"tenant.limits.skills = 1", "is written tenant.NAME.limits.skills"},
        {"tenant. = 1", "unknown setting"},
        {"tenant.a.limits.skills", "expected key = value"},
        {"tenant.a.limits.queued_mb = 1", "limits.queued_mb holds for the whole pool"},
        {"tenant.a.timezone = UTC", "timezone holds for the whole pool"},
        {"tenant..limits.skills = 1", "a tenant's name must be"},
        {"[tenant.\"a\".limits]\nskills = 1", "a tenant's name must be"},
        {arena_printf(&arena, "[tenant.%0129d.limits]\nskills = 1", 0), "a tenant's name must be"},
        {"[tenant.a.limits]\nlimits.skills = 1", ":2: limits.skills does not belong under"},
        {"[tenant.a]\nb.limits.skills = 1", "does not belong under"},
        {"limits.max_output_files = 9", "limits.max_output_files is 9, which is below the 10"},
        {"tenant.a.limits.max_memory_mb = 64", "or lower tenant.a.limits.memory_mb"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_file_refused(cases[i][0], cases[i][1]);
}

static void a_ceiling_is_never_below_its_limit(void **state)
{
    struct settings settings = loaded(BYTES("[limits]\n"
                                            "max_timeout_ms = 60000\noutput_chars = 2000000\n"
                                            "[tenant.more.limits]\n"
                                            "timeout_ms = 90000\nmemory_mb = 1024\n"
                                            "[tenant.less.limits]\n"
                                            "timeout_ms = 5\nmemory_mb = 64\noutput_chars = 9\n"));
    const struct limits *more = settings_limits(&settings, "more");
    const struct limits *less = settings_limits(&settings, "less");
    assert_int_equal(settings.limits.max_output_chars, 2000000);
    assert_int_equal(settings.limits.max_memory_mb, 512);
    assert_int_equal(more->max_timeout_ms, 90000);
    assert_int_equal(more->max_memory_mb, 1024);
    assert_int_equal(less->max_timeout_ms, 60000);
    assert_int_equal(less->max_memory_mb, 64);
    assert_int_equal(less->max_output_chars, 1000000);
    assert_int_equal(settings.widest.max_timeout_ms, 90000);
}

static void a_file_holds_thousands_of_tenants(void **state)
{
    enum { TENANTS = 10000 };
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    for (int i = TENANTS; i > 0; i--)
        buffer_printf(&text, "[tenant.%0128d.limits]\nskills = %d\n", i, i);
    struct settings settings = loaded(text.data, text.size);
    for (int i = 1; i <= TENANTS; i++)
        assert_int_equal(settings_limits(&settings, arena_printf(&arena, "%0128d", i))->skills, i);
}

static char *next_cell(char **row)
{
    char *cell = strsep(row, "|");
    assert_non_null(*row);
    cell += strspn(cell, " `");
    for (char *end = cell + strlen(cell); end > cell && strchr(" `", end[-1]);)
        *--end = '\0';
    return cell;
}

static bool accepts(const char *key, int64_t number)
{
    struct settings settings;
    struct fault fault;
    AUTO_FREE char *text = must_format("%lld", (long long)number);
    return settings_set(&settings, key, text, &fault) == 0;
}

static void assert_range(const char *key, const char *range)
{
    char *rest;
    int64_t least = strtoll(range, &rest, 10), most = strtoll(rest + strspn(rest, " to"), NULL, 10);
    if (!accepts(key, least) || !accepts(key, most) || accepts(key, least - 1) ||
        accepts(key, most + 1))
        fail_msg("the range of %s is not %s", key, range);
}

/* Checks "`key` | `default` | range | ...", and takes the key out of `undocumented`. */
static void check_row(struct arena *arena, char *row, struct value *undocumented)
{
    const char *key = next_cell(&row), *initial = next_cell(&row), *range = next_cell(&row);
    const struct value *actual = value_get(undocumented, key);
    if (!value_remove(undocumented, key))
        fail_msg("%s is no setting, or is listed twice", key);
    if (!actual) {
        assert_string_equal(initial, "");
        assert_range(key, range);
    } else if (value_is(actual, VALUE_INT)) {
        assert_string_equal(initial, arena_printf(arena, "%lld", (long long)value_int(actual, 0)));
        assert_range(key, range);
    } else if (value_is(actual, VALUE_BOOL)) {
        assert_string_equal(initial, actual->flag ? "true" : "false");
    } else {
        const char *own = same(key, "image") ? SANDPOOL_IMAGE : SANDPOOL_RUNSC;
        assert_string_equal(same(initial, "its own") ? own : initial, value_str(actual));
    }
}

static void the_manual_has_every_key_default_and_range(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    struct settings settings;
    settings_init(&settings, &tenants);
    struct value *undocumented = settings_describe(&arena, &settings);
    char *page = read_text(&arena, "ops/docs/settings.md");
    for (char *line; (line = strsep(&page, "\n"));)
        if (starts_with(line, "| `"))
            check_row(&arena, line + 1, undocumented);
    if (value_count(undocumented))
        fail_msg("ops/docs/settings.md lacks %s", value_key_at(undocumented, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_assigned_by_type),
        cmocka_unit_test(a_bad_assignment_is_explained_and_changes_nothing),
        cmocka_unit_test(a_file_may_be_typed_in_many_ways),
        cmocka_unit_test(a_comment_starts_only_after_a_blank_and_outside_quotes),
        cmocka_unit_test(a_file_holds_values_as_long_as_a_command_line_does),
        cmocka_unit_test(a_line_of_any_length_stays_one_line),
        cmocka_unit_test(a_mistake_in_a_file_is_reported_with_its_line),
        cmocka_unit_test(a_tenant_may_have_any_name_in_any_form),
        cmocka_unit_test(a_slip_in_a_tenants_limit_is_refused),
        cmocka_unit_test(a_ceiling_is_never_below_its_limit),
        cmocka_unit_test(a_file_holds_thousands_of_tenants),
        cmocka_unit_test(the_manual_has_every_key_default_and_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
