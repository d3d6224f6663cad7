/* The store on a real folder, with no node, Redis or cell. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "worker/store/chores.h"
#include "worker/store/contest.h"
#include "worker/store/erase.h"
#include "worker/store/garbage.h"
#include "worker/store/history.h"
#include "worker/store/purge_plan.h"
#include "worker/store/reserve.h"
#include "worker/store/store.h"
#include "worker/store/sweep.h"
#include "worker/store/tenants.h"

static struct arena arena;
static char *folder;
static int store;
static struct settings settings;
static struct conversation chat;
static struct draft draft;
static struct fault fault;

static void open_as(struct conversation *conversation, struct draft *its_draft)
{
    assert_int_equal(conversation_open(conversation, &arena, store, "chat", &fault), 0);
    draft_start(its_draft, conversation, &settings.limits);
}

static void reopen(void)
{
    conversation_close(&chat);
    open_as(&chat, &draft);
}

static int set_up(void **state)
{
    folder = mkdtemp(arena_text(&arena, "/tmp/sandpool-unit.XXXXXX"));
    assert_int_equal(store_prepare(folder, &fault), 0);
    store = io_open_dir(AT_FDCWD, folder);
    settings = (struct settings){
        .limits = {.file_mb = 1, .workspace_mb = 1, .workspace_files = 10},
        .retention_hours = 1,
    };
    open_as(&chat, &draft);
    return 0;
}

static int tear_down(void **state)
{
    conversation_close(&chat);
    close(store);
    int verdict = io_remove_tree(AT_FDCWD, folder);
    arena_free(&arena);
    return verdict;
}

static void put(struct draft *into, const char *path, const char *text)
{
    struct source source = {.data = text, .size = (int64_t)strlen(text)};
    assert_int_equal(draft_put(into, &(struct file){.path = path}, &source, &fault), 0);
}

static void stage(struct draft *which, const char *id)
{
    which->state.tenant = "tenant";
    assert_int_equal(draft_stage(which, &(struct entry){.id = id, .op = "write"}, &fault), 0);
    assert_int_equal(draft_sync(which, &fault), 0);
}

static void commit(const char *id)
{
    stage(&draft, id);
    assert_int_equal(draft_commit(&draft, &fault), JOURNAL_ADDED);
    assert_int_equal(chores_follow(&chat, &fault), 0);
    reopen();
}

static void commit_text(const char *path, const char *text)
{
    put(&draft, path, text);
    commit(arena_printf(&arena, "job-%d", (int)chat.head + 1));
}

/* NULL if the revision has no such file. */
static const char *text_at(int64_t revision, const char *path)
{
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    assert_int_equal(history_load(&chat, revision, &manifest, &fault), 0);
    const struct file *file = manifest_get(&manifest, path);
    const char *text = file ? conversation_read_file(&chat, file, 0, file->size, &fault) : NULL;
    assert_true(!file || text);
    return text;
}

static size_t count_in(const char *name)
{
    return io_names(&arena, chat.dir, name)->size;
}

static void a_draft_has_no_effect_until_it_is_committed(void **state)
{
    commit_text("a", "first");
    put(&draft, "a", "second");
    stage(&draft, "unwanted");
    draft_discard(&draft);
    reopen();
    assert_string_equal(text_at(chat.state.revision, "a"), "first");
    assert_int_equal(count_in("data"), 2);
    assert_int_equal(count_in("tmp"), 0);
    struct entry entry;
    assert_int_equal(journal_find(&chat, "unwanted", &entry, &fault), 0);
    assert_int_equal(journal_find(&chat, "job-1", &entry, &fault), 1);
}

static void equal_bytes_share_a_blob_and_make_no_revision(void **state)
{
    commit_text("a", "same");
    commit_text("a", "same");
    assert_int_equal(chat.head, 2);
    assert_int_equal(chat.state.revision, 1);
    commit_text("b", "same");
    assert_string_equal(chat.manifest.files[0]->blob, chat.manifest.files[1]->blob);
}

static void a_settled_attempt_can_never_commit(void **state)
{
    commit_text("a", "first");
    AUTO_CONVERSATION struct conversation paused = CONVERSATION_CLOSED;
    struct draft its_draft;
    open_as(&paused, &its_draft);
    put(&its_draft, "a", "late");
    stage(&its_draft, "paused");
    assert_int_equal(contest_settle(&chat, conversation_next_mark(&paused), &fault), 0);
    assert_string_equal(chat.last.op, "abort");
    assert_int_equal(draft_commit(&its_draft, &fault), JOURNAL_TAKEN);
    reopen();
    assert_string_equal(text_at(chat.state.revision, "a"), "first");
}

static void the_next_to_come_finishes_what_a_crash_left(void **state)
{
    put(&draft, "a", "text");
    stage(&draft, "crashed");
    assert_int_equal(draft_commit(&draft, &fault), JOURNAL_ADDED);
    reopen();
    assert_int_equal(journal_is_indexed(&chat, &fault), 0);
    assert_int_equal(chores_finish(&chat, &fault), 0);
    commit_text("a", "later");
    struct entry entry;
    assert_int_equal(journal_find(&chat, "crashed", &entry, &fault), 1);
    assert_string_equal(text_at(1, "a"), "text");
}

static void what_a_lost_attempt_wrote_is_flagged_and_collected(void **state)
{
    commit_text("a", "kept");
    assert_int_equal(garbage_is_flagged(&chat, NULL, 0, &fault), 0);
    put(&draft, "b", "lost");
    stage(&draft, "lost");
    assert_int_equal(garbage_is_flagged(&chat, draft.flag, 0, &fault), 0);
    reopen();
    assert_int_equal(garbage_is_flagged(&chat, NULL, 0, &fault), 1);
    assert_int_equal(contest_collect(&chat, &fault), 0);
    assert_int_equal(count_in("data"), 2);
    assert_int_equal(count_in("tmp"), 0);
    assert_string_equal(text_at(1, "a"), "kept");
}

static void history_gives_way_to_the_quota(void **state)
{
    enum { SIZE = 400000 };
    char *text = memset(arena_alloc(&arena, SIZE + 1), 'x', SIZE);
    for (text[0] = 'a'; text[0] <= 'e'; text[0]++)
        commit_text("a", text);
    assert_int_equal(chat.state.oldest, 4);
    assert_int_equal(count_in("data"), 4);
    assert_int_equal(text_at(4, "a")[0], 'd');
    struct manifest manifest;
    manifest_init(&manifest, &arena);
    assert_int_equal(history_load(&chat, 3, &manifest, &fault), -1);
    assert_string_equal(fault.code, "not_found");
    assert_int_equal(draft_check(&draft, "b", MB, &fault), -1);
    assert_string_equal(fault.code, "quota_exceeded");
}

static void a_purge_follows_a_rename_and_gives_the_room_back(void **state)
{
    commit_text("kept", "kept");
    commit_text("a", "secret");
    commit_text("a", "edited");
    manifest_remove(&draft.manifest, "a");
    commit_text("b", "edited");
    manifest_remove(&draft.manifest, "b");
    struct purge_request request = {parse_json(&arena, "[\"b\"]")};
    struct purge_survivors survivors;
    assert_int_equal(purge_plan(&draft, &request, &survivors, &fault), 3);
    assert_int_equal(survivors.copies->size + survivors.suspects->size, 0);
    commit("purge");
    for (int64_t revision = 1; revision <= 5; revision++) {
        assert_null(text_at(revision, "a"));
        assert_null(text_at(revision, "b"));
        assert_string_equal(text_at(revision, "kept"), "kept");
    }
    assert_int_equal(count_in("data"), 1 + 5);
    assert_int_equal(chat.state.history_bytes, 4 * manifest_entry_bytes("kept"));
}

static size_t count_listed(const char *tenant)
{
    return tenants_candidates(&arena, store, tenant, &fault)->size;
}

static void sweep_once(void)
{
    struct sweep sweep = {store, &settings};
    while (sweep_step(&sweep))
        continue;
}

static void an_end_keeps_only_the_ids(void **state)
{
    commit_text("a", "text");
    sweep_once();
    draft.chores.end = true;
    commit("the-end");
    assert_int_equal(chat.head, 0);
    assert_int_equal(count_listed("tenant"), 0);
    struct entry end;
    assert_int_equal(erase_recall(&chat, "job-1", &end, &fault), 1);
    assert_string_equal(end.id, "the-end");
    assert_int_equal(erase_recall(&chat, "unknown", &end, &fault), 0);
}

static void the_index_is_trusted_only_after_a_whole_check(void **state)
{
    commit_text("a", "text");
    assert_int_equal(count_listed("other"), 1);
    char token[TOKEN_SIZE] = "";
    assert_int_equal(tenants_begin_check(store, token), 1);
    assert_int_equal(tenants_distrust(store), 0);
    assert_int_equal(tenants_end_check(store, token), 0);
    assert_int_equal(count_listed("other"), 1);
    assert_int_equal(tenants_remove(&chat, &fault), 0);
    sweep_once();
    assert_int_equal(count_listed("other"), 0);
    assert_int_equal(count_listed("tenant"), 1);
}

static void the_sweep_ends_only_what_is_idle(void **state)
{
    commit_text("a", "text");
    sweep_once();
    reopen();
    assert_int_equal(chat.head, 1);
    assert_int_equal(futimens(chat.dir, (struct timespec[]){{1}, {1}}), 0);
    sweep_once();
    reopen();
    assert_int_equal(chat.head, 0);
}

static void each_right_spends_only_its_part_of_the_reserve(void **state)
{
    reserve_refill(store);
    const enum reserve_right rights[] = {RESERVE_NONE, RESERVE_PURGE, RESERVE_END};
    for (size_t i = 0; i < COUNT_OF(rights); i++) {
        reserve_spend(store, rights[i], true);
        assert_int_equal(io_exists(store, "reserve/purge.0"), rights[i] < RESERVE_PURGE);
        assert_int_equal(io_exists(store, "reserve/end.0"), rights[i] < RESERVE_END);
    }
    assert_int_equal(reserve_check(store, RESERVE_NONE, &fault), 0);
    assert_int_equal(io_exists(store, "reserve/purge.0"), 1);
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_draft_has_no_effect_until_it_is_committed),
        STORE_TEST(equal_bytes_share_a_blob_and_make_no_revision),
        STORE_TEST(a_settled_attempt_can_never_commit),
        STORE_TEST(the_next_to_come_finishes_what_a_crash_left),
        STORE_TEST(what_a_lost_attempt_wrote_is_flagged_and_collected),
        STORE_TEST(history_gives_way_to_the_quota),
        STORE_TEST(a_purge_follows_a_rename_and_gives_the_room_back),
        STORE_TEST(an_end_keeps_only_the_ids),
        STORE_TEST(the_index_is_trusted_only_after_a_whole_check),
        STORE_TEST(the_sweep_ends_only_what_is_idle),
        STORE_TEST(each_right_spends_only_its_part_of_the_reserve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
