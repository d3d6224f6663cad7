/* Only parses; nothing here connects. */
#include "tests/unit/unit.h"

#include "common/redis/redis_url.h"

static int resolve(struct redis_url *url, const char *text, const char *password_file,
                   struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct settings settings;
    settings_init(&settings, &arena);
    assert_int_equal(settings_set(&settings, "redis.url", text, fault), 0);
    assert_int_equal(settings_set(&settings, "redis.password_file", password_file, fault), 0);
    return redis_url_from_settings(url, &settings, fault);
}

static struct redis_url valid(const char *text, const char *password_file)
{
    struct redis_url url;
    struct fault fault;
    if (resolve(&url, text, password_file, &fault) < 0)
        fail_msg("%s: %s", text, fault.message);
    return url;
}

static void assert_endpoint(const struct redis_url *url, int index, const char *host, int port)
{
    assert_string_equal(url->hosts[index].host, host);
    assert_int_equal(url->hosts[index].port, port);
}

static void a_server_has_a_default_port_and_database(void **state)
{
    struct redis_url url = valid("redis://queue.example/", "");
    assert_endpoint(&url, 0, "queue.example", 6379);
    assert_int_equal(url.database, 0);
    url = valid("redis://[::1]:7000/3", "");
    assert_endpoint(&url, 0, "::1", 7000);
    assert_int_equal(url.database, 3);
    url = valid("redis://[::1]", "");
    assert_endpoint(&url, 0, "::1", 6379);
}

static void credentials_are_unescaped_and_never_shown(void **state)
{
    struct redis_url url = valid("redis://pool:p%40ss:/@100%@queue.example:7000/2", "");
    assert_string_equal(url.user, "pool");
    assert_string_equal(url.password, "p@ss:/@100%");
    assert_string_equal(url.shown, "redis://queue.example:7000/2");
}

static void a_socket_path_may_hold_an_at_sign(void **state)
{
    struct redis_url url = valid("unix:///pools/a@b/redis.sock", "");
    assert_string_equal(url.socket_path, "/pools/a@b/redis.sock");
    url = valid("unix://:secret@/pools/redis.sock", "");
    assert_string_equal(url.password, "secret");
    assert_string_equal(url.shown, "unix:///pools/redis.sock");
}

static void sentinels_are_listed_before_the_masters_name(void **state)
{
    struct redis_url url = valid("redis+sentinel://a.example,b.example:5000/main/1", "");
    assert_int_equal(url.host_count, 2);
    assert_endpoint(&url, 0, "a.example", 26379);
    assert_endpoint(&url, 1, "b.example", 5000);
    assert_string_equal(url.master, "main");
    assert_int_equal(url.database, 1);
}

static void a_refusal_names_its_cause_and_no_secret(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    const char *const cases[][2] = {
        {"", "--redis"},
        {":secret@h:6379", "must start with"},
        {"http://:secret@h", "must start with"},
        {"redissx://:secret@h", "must start with"},
        {"redis://:secret@", "host or port"},
        {"redis://pool:secret", "host or port"},
        {"redis://:secret@h:65536", "host or port"},
        {"redis://:secret@h/-1", "database"},
        {"redis://:secret@a,b", "too many hosts"},
        {"redis://h?password=secret", "query"},
        {"unix:///pools/redis.sock?password=secret", "query"},
        {"redis+sentinel://:secret@h", "master's name"},
        {"redis+sentinel://a,b,c,d,e,f,g,h,i/main", "too many hosts"},
        {"unix://", "107 bytes"},
        {arena_printf(&arena, "unix:///%0107d", 0), "107 bytes"},
        {arena_printf(&arena, "redis://%0256d:secret@h", 0), "too long"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct redis_url url;
        struct fault fault;
        if (resolve(&url, cases[i][0], "", &fault) == 0)
            fail_msg("%s was accepted", cases[i][0]);
        assert_contains(fault.message, cases[i][1]);
        assert_null(strstr(fault.message, "secret"));
    }
}

static void a_password_comes_from_the_url_then_a_file_then_the_environment(void **state)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = -1;
    const char *file = scratch_file(&arena, &fd, BYTES("\xef\xbb\xbfin a file\r\nmore\r\n"));
    setenv("SANDPOOL_REDIS_PASSWORD", "inherited", 1);
    struct redis_url found[] = {valid("redis://:typed@h", file), valid("redis://pool@h", file),
                                valid("redis://h", "")};
    unsetenv("SANDPOOL_REDIS_PASSWORD");
    assert_string_equal(found[0].password, "typed");
    assert_string_equal(found[1].password, "in a file");
    assert_string_equal(found[2].password, "inherited");
    struct fault fault;
    assert_int_equal(resolve(&found[0], "redis://h", "tests/unit/absent", &fault), -1);
    assert_contains(fault.message, "redis.password_file tests/unit/absent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_has_a_default_port_and_database),
        cmocka_unit_test(credentials_are_unescaped_and_never_shown),
        cmocka_unit_test(a_socket_path_may_hold_an_at_sign),
        cmocka_unit_test(sentinels_are_listed_before_the_masters_name),
        cmocka_unit_test(a_refusal_names_its_cause_and_no_secret),
        cmocka_unit_test(a_password_comes_from_the_url_then_a_file_then_the_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
