/* Two attempts at one staged upload, of which the one that opened it first acts last. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdlib.h>

#include "common/base/io.h"
#include "worker/store/staging/staged.h"
#include "worker/store/staging/staging.h"

static struct arena arena;
static const char *folder;
static struct staging staging;
static struct staged current, lost;
static struct fault fault;

static void open_upload(struct staged *staged)
{
    const char *path = staging_path(&staging, "upload");
    assert_int_equal(staged_open(staged, &arena, staging.store, path, &fault), 0);
}

static int append(struct staged *staged, const char *text)
{
    struct staged_step step = staged_plan(staged, text, (int64_t)strlen(text), NULL);
    return staged_append(staged, &step, &fault);
}

static int set_up(void **state)
{
    folder = mkdtemp(arena_text(&arena, "/tmp/sandpool-unit.XXXXXX"));
    staging = (struct staging){&arena, io_open_dir(AT_FDCWD, folder), "tenant", "chat"};
    open_upload(&current);
    assert_int_equal(staged_begin(&current, &fault), 0);
    assert_int_equal(append(&current, "one "), 0);
    open_upload(&lost);
    return 0;
}

static int tear_down(void **state)
{
    staged_close(&current);
    staged_close(&lost);
    close_fd(&staging.store);
    assert_int_equal(io_remove_tree(AT_FDCWD, folder), 0);
    arena_free(&arena);
    return 0;
}

static void assert_holds(const char *text)
{
    char sha256[DIGEST_SIZE];
    int64_t size = (int64_t)strlen(text);
    digest_bytes(text, (size_t)size, sha256);
    staged_close(&current);
    open_upload(&current);
    assert_int_equal(staged_seal(&current, size, &fault), 0);
    const char *name = staged_find(&current, 0, size, sha256, &fault);
    assert_non_null(name);
    assert_string_equal(io_read_range(&arena, current.files, name, 0, size), text);
}

static void the_same_part_written_late_sets_nothing_back(void **state)
{
    assert_int_equal(append(&current, "two "), 0);
    assert_int_equal(append(&current, "three"), 0);
    assert_int_equal(append(&lost, "two "), 0);
    assert_holds("one two three");
}

static void other_bytes_for_the_same_place_are_never_written(void **state)
{
    assert_int_equal(append(&current, "two"), 0);
    assert_int_equal(append(&lost, "TWO"), -1);
    assert_string_equal(fault.code, "upload_mismatch");
    assert_holds("one two");
}

static void a_sealed_file_cannot_grow(void **state)
{
    assert_holds("one ");
    assert_int_equal(append(&lost, "two"), -1);
    assert_holds("one ");
}

static void a_file_that_may_still_grow_cannot_be_sealed(void **state)
{
    assert_int_equal(checkpoint_claim(lost.dir, 4, "a part that is not yet written"), 1);
    assert_int_equal(staged_seal(&current, 4, &fault), -1);
    assert_string_equal(fault.code, "upload_mismatch");
}

static void a_part_of_a_dropped_upload_does_not_reach_its_namesake(void **state)
{
    assert_int_equal(staging_drop(&staging, "upload", &fault), 0);
    assert_int_equal(staged_begin(&current, &fault), 0);
    assert_int_equal(append(&current, "ONE "), 0);
    assert_int_equal(append(&lost, "two"), -1);
    assert_holds("ONE ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_same_part_written_late_sets_nothing_back, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(other_bytes_for_the_same_place_are_never_written, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_sealed_file_cannot_grow, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_that_may_still_grow_cannot_be_sealed, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_part_of_a_dropped_upload_does_not_reach_its_namesake,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
