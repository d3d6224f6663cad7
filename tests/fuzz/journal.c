/* The journal's readers. The parts of the input are the files of one stored conversation. */
#include "worker/store/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/protocol/job.h"
#include "common/protocol/path.h"
#include "tests/fuzz/fuzz.h"
#include "worker/store/history.h"
#include "worker/store/manifest_format.h"

#define LIFE "conversations/chat/life/"

/* In the order of the parts. An empty part is a file that is missing. */
static const struct slot {
    const char *path;
    bool link;
} slots[] = {
    {LIFE "journal/1"},        {LIFE "journal/2"},         {LIFE "journal/3"},
    {LIFE "data/1.manifest"},  {LIFE "data/2.manifest"},   {LIFE "journal/r1", true},
    {LIFE "journal/r2", true}, {LIFE "journal/@j1", true}, {LIFE "journal/@j2", true},
};

static char folder[] = "/dev/shm/sandpool-fuzz.XXXXXX";

static void remove_store(void)
{
    io_remove_tree(AT_FDCWD, folder);
}

static int open_store(void)
{
    static int store = -1;
    if (store >= 0)
        return store;
    REQUIRE(mkdtemp(folder) && atexit(remove_store) == 0);
    store = io_open_dir(AT_FDCWD, folder);
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        REQUIRE(io_make_parents(store, slots[i].path, 0700) == 0);
    return store;
}

static void fill(struct arena *arena, int store, struct span input)
{
    for (const struct slot *slot = slots; slot < slots + COUNT_OF(slots); slot++) {
        struct span part = fuzz_take(&input);
        unlinkat(store, slot->path, 0);
        if (slot->link && part.size && *part.data)
            REQUIRE(symlinkat(arena_copy(arena, part.data, (size_t)min_of((int64_t)part.size, KB)),
                              store, slot->path) == 0);
        else if (!slot->link && part.size)
            REQUIRE(io_write_file(store, slot->path, part.data, part.size, 0600) == 0);
    }
}

/* Damage is never taken for a mistake of the job's. */
static void check_damage(const struct fault *fault)
{
    REQUIRE(same(fault->code, "storage") && *fault->message);
}

static void check_manifest(const struct manifest *manifest)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        const struct file *file = manifest->files[i];
        REQUIRE(path_is_clean(file->path) && manifest_get(manifest, file->path) == file);
        REQUIRE(file->folder || (!strchr(file->blob, '/') && file->size >= 0));
        bytes += file->size;
    }
    REQUIRE(bytes == manifest->file_bytes && manifest_released_bytes(manifest) >= 0);
    struct manifest again;
    manifest_init(&again, manifest->arena);
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    manifest_format_write(&first, manifest);
    REQUIRE(manifest_format_read(&again, first.data, first.size) == 0);
    manifest_format_write(&second, &again);
    REQUIRE(manifest_equal(manifest, &again) && first.size == second.size);
    REQUIRE(memcmp(first.data, second.data, first.size) == 0);
}

static void check_state(const struct conversation *conversation)
{
    const struct conversation_state *state = &conversation->state;
    REQUIRE(!state->tenant || job_is_name(state->tenant));
    REQUIRE(!state->manifest || !strchr(state->manifest, '/'));
    REQUIRE(state->oldest >= 1 && state->oldest <= max_of(state->revision, 1));
    /* The next commit makes these sums; UBSan reports one that overflows. */
    REQUIRE(state->revision + 1 > 0 && state->history_bytes >= 0 && state->journal_bytes >= 0);
    REQUIRE(state->history_bytes + state->journal_bytes + conversation->manifest.file_bytes >= 0);
    struct arena *arena = conversation->arena;
    struct entry again;
    if (conversation->head == 0)
        return;
    const struct value *encoded = fuzz_round_trip(arena, entry_encode(arena, &conversation->last));
    REQUIRE(entry_decode(&again, encoded) == 0);
    REQUIRE(fuzz_equal_values(encoded, entry_encode(arena, &again)));
}

static void check_jobs(const struct conversation *conversation)
{
    static const char *const ids[] = {"j1", "j2", "j3"};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        struct entry entry;
        struct fault fault = {0};
        int found = journal_find(conversation, ids[i], &entry, &fault);
        if (found < 0)
            check_damage(&fault);
        else
            REQUIRE(!found || same(entry.id, ids[i]));
    }
}

static void check_history(const struct conversation *conversation)
{
    const struct conversation_state *state = &conversation->state;
    struct fault fault = {0};
    for (int64_t revision = 1; revision <= 3; revision++) {
        struct manifest manifest;
        manifest_init(&manifest, conversation->arena);
        int verdict = history_load(conversation, revision, &manifest, &fault);
        if (revision < state->oldest || revision > state->revision)
            REQUIRE(verdict < 0 && same(fault.code, "not_found"));
        else if (verdict < 0)
            check_damage(&fault);
        else
            check_manifest(&manifest);
        if (revision == state->revision)
            REQUIRE(verdict == 0 && manifest_equal(&manifest, &conversation->manifest));
    }
    struct conversation_state next = *state;
    if (history_plan(conversation, &next, &conversation->manifest, 0, &fault) < 0)
        check_damage(&fault);
    else
        REQUIRE(next.history_bytes == 0 && next.oldest >= state->oldest);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CONVERSATION struct conversation conversation = CONVERSATION_CLOSED;
    struct fault fault = {0};
    fill(&arena, open_store(), (struct span){(const char *)data, size});
    if (conversation_open(&conversation, &arena, open_store(), "chat", &fault) < 0) {
        check_damage(&fault);
        return 0;
    }
    REQUIRE(conversation.head <= 3 &&
            (conversation.head > 0) == (conversation.last.stored != NULL));
    check_state(&conversation);
    check_manifest(&conversation.manifest);
    check_jobs(&conversation);
    check_history(&conversation);
    return 0;
}
